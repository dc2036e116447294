//! The AgentsKit devtools feed, as server-sent events.

use std::time::Duration;

use axum::{
    body::Body,
    extract::Query,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use runtower_hub::{Interest, SSE_HEARTBEAT};
use runtower_model::{Project, RunId};
use serde::Deserialize;
use tokio::time::timeout;
use utoipa::IntoParams;

use super::State;
use crate::{
    access::{FeedReader, Reader},
    devtools::FeedEvent,
    failure::Result,
};

const HEARTBEAT_EVERY: Duration = Duration::from_secs(4);

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct FeedQuery {
    project_id: Option<Project>,
    run_id: Option<RunId>,
}

/// Protocol 1 of the AgentsKit devtools. It also takes the read token as `token=`.
#[utoipa::path(
    get, path = "/agentskit/devtools", params(FeedQuery),
    responses((status = OK, content_type = "text/event-stream", body = String)),
)]
pub async fn feed(
    app: State,
    FeedReader(reader): FeedReader,
    headers: HeaderMap,
    Query(query): Query<FeedQuery>,
) -> Result<Response> {
    let last_event = headers.get("last-event-id").and_then(|id| id.to_str().ok());
    let own = reader.clone();
    let interest = Interest::default().after(last_event).only(move |event| query.admits(&own, event));
    let shared = app.0.clone();
    let client = app.pipeline.blocking(move |pipeline| Ok(shared.devtools.attach(pipeline, interest))).await?;
    let frames = stream::unfold(Some(client), |client| async {
        let mut client = client?;
        Some(match timeout(HEARTBEAT_EVERY, client.next()).await {
            Ok(Ok(envelope)) => (envelope.to_sse_frame(), Some(client)),
            Ok(Err(farewell)) => (Ok(farewell.to_sse_frame()), None),
            Err(_) => (Ok(SSE_HEARTBEAT.to_owned()), Some(client)),
        })
    });
    let headers = [("content-type", "text/event-stream"), ("x-accel-buffering", "no")];
    Ok((headers, Body::from_stream(frames.take_until(super::stream::end(app.0, reader)))).into_response())
}

impl FeedQuery {
    fn admits(&self, reader: &Reader, event: &FeedEvent) -> bool {
        reader.grant.reaches(&event.project_id)
            && self.project_id.as_ref().is_none_or(|project| *project == event.project_id)
            && self.run_id.is_none_or(|run| run == event.run_id)
    }
}
