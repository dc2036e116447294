//! Reads of one whole run.

use axum::{
    Json,
    extract::Query,
    response::{IntoResponse, Response},
};
use runtower_model::{
    SpanId, Timestamp,
    api::{AgentRun, ConversationPage, CriticalPath, Problem, RunInsights, RunSnapshot, SCHEMA_VERSION},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{InProject, OpenRun, RunPath, State, page_size, stream::Cursor};
use crate::{
    App,
    access::{PayloadReader, Reader},
    control,
    export::without_payloads,
    failure::{Failure, Result},
    pipeline::Slot,
    reading,
};

const MOST_CRITICAL_ROWS: usize = 500;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SnapshotQuery {
    #[param(inline)]
    encoding: Option<SnapshotEncoding>,
}

#[derive(Clone, Copy, Deserialize, ToSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum SnapshotEncoding {
    Objects,
    Compact,
    None,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Rows {
    /// Comma-separated span ids.
    spans: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ConversationQuery {
    limit: Option<usize>,
    cursor: Option<SpanId>,
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}", params(RunPath, InProject, SnapshotQuery),
    responses((status = OK, body = RunSnapshot), (status = NOT_FOUND, body = Problem)),
)]
pub async fn snapshot(
    app: State,
    OpenRun { reader, slot }: OpenRun,
    Query(query): Query<SnapshotQuery>,
) -> Result<Response> {
    let (shared, encoding) = (app.0.clone(), query.encoding.unwrap_or(SnapshotEncoding::Objects));
    app.pipeline.blocking(move |_| Ok(Json(snapshot_of(&shared, &slot, reader, encoding)?).into_response())).await
}

pub fn snapshot_of(app: &App, slot: &Slot, reader: Reader, encoding: SnapshotEncoding) -> Result<RunSnapshot> {
    let pipeline = &*app.pipeline;
    let run = pipeline.existing(slot)?;
    let (rows, approvals) = (run.rows(), run.approvals().cloned().collect());
    let capabilities = control::capabilities(app, &run, &reader);
    drop(run);
    let snapshot = RunSnapshot {
        schema_version: SCHEMA_VERSION,
        server_time: Timestamp::now(),
        run: AgentRun { capabilities, ..AgentRun::clone(&rows.summary) },
        spans: if encoding == SnapshotEncoding::Objects { rows.objects() } else { Vec::new() },
        columns: (encoding == SnapshotEncoding::Compact).then(|| rows.columns()),
        approvals,
        snapshot_version: rows.sequence,
        latest_contiguous_sequence: rows.sequence,
        resume_cursor: Cursor::new(pipeline, slot, rows.sequence).to_string(),
        redaction_version: pipeline.rules(),
    };
    Ok(reader.shown(snapshot, without_payloads::snapshot))
}

#[utoipa::path(get, path = "/api/v1/agent-runs/{run}/insights", params(RunPath, InProject), responses((status = OK, body = RunInsights)))]
pub async fn insights(app: State, OpenRun { reader, slot }: OpenRun) -> Result<Json<RunInsights>> {
    let insights = app.pipeline.blocking(move |pipeline| reading::insights(pipeline, &slot)).await?;
    Ok(Json(reader.shown(insights, without_payloads::insights)))
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/critical-path", params(RunPath, InProject, Rows),
    responses((status = OK, body = CriticalPath)),
)]
pub async fn critical_path(
    app: State,
    OpenRun { slot, .. }: OpenRun,
    Query(rows): Query<Rows>,
) -> Result<Json<CriticalPath>> {
    let spans = rows.spans.split(',').filter(|id| !id.is_empty()).map(str::parse).collect::<Result<Vec<SpanId>, _>>();
    let spans = spans.map_err(|error| Failure::Invalid(format!("spans: {error}")))?;
    if spans.len() > MOST_CRITICAL_ROWS {
        return Err(Failure::Invalid(format!("spans takes {MOST_CRITICAL_ROWS} ids at most")));
    }
    app.pipeline.blocking(move |pipeline| Ok(pipeline.critical_paths(&slot)?.through(spans))).await.map(Json)
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/conversation", params(RunPath, InProject, ConversationQuery),
    responses((status = OK, body = ConversationPage)),
)]
pub async fn conversation(
    app: State,
    _: PayloadReader,
    run: OpenRun,
    Query(query): Query<ConversationQuery>,
) -> Result<Json<ConversationPage>> {
    let limit = page_size(query.limit, 25).min(100);
    app.pipeline
        .blocking(move |pipeline| reading::conversation(pipeline, &run.slot, query.cursor, limit))
        .await
        .map(Json)
}
