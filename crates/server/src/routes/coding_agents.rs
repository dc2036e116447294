//! What a coding agent's hooks and `runtower import` send.

use std::time::Duration;

use axum::{
    Json,
    body::Body,
    extract::{Path, Query},
    http::HeaderMap,
};
use runtower_model::{
    Timestamp,
    api::{Connector, TranscriptReceipt},
};
use runtower_sources::{
    connectors::{self, Hook},
    json,
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{State, body};
use crate::{
    access::{Sender, SenderPass},
    control::{self, Delivery},
    failure::{Failure, Result},
    random_hex,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct ConnectorPath {
    connector: Connector,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HookQuery {
    /// Seconds for which the hook may wait for a person. Absent, nothing is asked on the page.
    approvals: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TranscriptQuery {
    /// The end of the file's path, which can name its session and agent. The server never opens it.
    file: Option<String>,
}

/// The agent's own hook JSON in, and its own answer format out.
#[utoipa::path(
    post, path = "/api/v1/hooks/{connector}", params(ConnectorPath, HookQuery), security(()),
    request_body = serde_json::Value, responses((status = OK, body = serde_json::Value)),
)]
pub async fn hook(
    app: State,
    Sender { project }: Sender,
    SenderPass(pass): SenderPass,
    Path(ConnectorPath { connector }): Path<ConnectorPath>,
    Query(query): Query<HookQuery>,
    headers: HeaderMap,
    mut body: Body,
) -> Result<Json<serde_json::Value>> {
    let (bytes, admission) = body::read(&app, &headers, &mut body).await?;
    let payload = String::from_utf8_lossy(&bytes);
    if json::depth(&payload) > app.pipeline.limits.max_json_depth {
        return Err(Failure::Invalid("the hook nests too deep (the max-json-depth setting)".into()));
    }
    let hook = Hook::parse(connector, &payload).map_err(|cause| Failure::Invalid(cause.into()))?;
    let header = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let observed_at = header("x-runtower-observed-at").map(|time| time.parse()).transpose();
    let decided = header("x-runtower-decision").map(|decision| serde_json::from_str(&decision)).transpose();
    let delivery = Delivery {
        project,
        id: header("x-runtower-delivery")
            .map(String::from)
            .or_else(|| hook.text(&["source_event_id"]))
            .unwrap_or_else(|| random_hex(16)),
        observed_at: observed_at
            .map_err(|_| Failure::Invalid("x-runtower-observed-at must be an RFC 3339 time".into()))?
            .unwrap_or_else(Timestamp::now),
        wait: query.approvals.filter(|seconds| *seconds > 0).map(|seconds| Duration::from_secs(seconds.into())),
        decided: decided.map_err(|_| Failure::Invalid("x-runtower-decision must be a HookDecision".into()))?,
        admission,
    };
    let verdict = control::deliver_hook(&app, &hook, payload.trim_start_matches('\u{feff}'), delivery);
    Ok(Json(hook.answer(&pass.while_valid(&app, verdict).await?)))
}

/// JSON Lines from one transcript file. The first must be the file's first, and the rest can be any of its others.
#[utoipa::path(
    post, path = "/api/v1/transcripts/{connector}", params(ConnectorPath, TranscriptQuery), security(()),
    request_body = String, responses((status = OK, body = TranscriptReceipt)),
)]
pub async fn transcript(
    app: State,
    Sender { project }: Sender,
    Path(ConnectorPath { connector }): Path<ConnectorPath>,
    Query(query): Query<TranscriptQuery>,
    headers: HeaderMap,
    mut body: Body,
) -> Result<Json<TranscriptReceipt>> {
    let (bytes, admission) = body::read(&app, &headers, &mut body).await?;
    let read = app.pipeline.compute(false, move |_| {
        connectors::transcript_records(connector, &query.file.unwrap_or_default(), &String::from_utf8_lossy(&bytes))
            .map_err(Failure::Invalid)
    });
    let (records, skipped) = read.await?;
    let receipt = TranscriptReceipt { rows: records.len() as u64, skipped };
    app.pipeline.ingest_records(project, records, admission).await?;
    Ok(Json(receipt))
}
