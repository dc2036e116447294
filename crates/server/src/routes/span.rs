//! Reads of one span.

use axum::{
    Json,
    extract::{Path, Query},
    http::header,
    response::IntoResponse,
};
use runtower_model::{
    SpanId,
    api::{ContentType, PayloadKind, PayloadResponse, Problem, SpanDetail},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{InProject, OpenRun, RunPath, State};
use crate::{access::PayloadReader, export::without_payloads, failure::Result, reading};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct SpanPath {
    span: SpanId,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PayloadQuery {
    kind: PayloadKind,
    #[param(value_type = Option<String>)]
    cursor: Option<usize>,
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/spans/{span}", params(RunPath, SpanPath, InProject),
    responses((status = OK, body = SpanDetail), (status = NOT_FOUND, body = Problem)),
)]
pub async fn span_detail(
    app: State,
    OpenRun { reader, slot }: OpenRun,
    Path(SpanPath { span }): Path<SpanPath>,
) -> Result<Json<SpanDetail>> {
    let detail = app.pipeline.blocking(move |pipeline| reading::detail(pipeline, &slot, span)).await?;
    Ok(Json(reader.shown(detail, without_payloads::detail)))
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/spans/{span}/raw", params(RunPath, SpanPath, InProject),
    responses((status = OK, description = "One OTLP JSON request for each source record", body = Vec<serde_json::Value>)),
)]
pub async fn span_raw(
    app: State,
    _: PayloadReader,
    run: OpenRun,
    Path(SpanPath { span }): Path<SpanPath>,
) -> Result<impl IntoResponse> {
    app.pipeline.blocking(move |pipeline| Ok(Json(reading::raw(pipeline, &run.slot, span)?).into_response())).await
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/spans/{span}/payload", params(RunPath, SpanPath, InProject, PayloadQuery),
    responses((status = OK, body = PayloadResponse), (status = NOT_FOUND, body = Problem)),
)]
pub async fn payload(
    app: State,
    _: PayloadReader,
    run: OpenRun,
    Path(SpanPath { span }): Path<SpanPath>,
    Query(query): Query<PayloadQuery>,
) -> Result<Json<PayloadResponse>> {
    let from = query.cursor.unwrap_or(0);
    app.pipeline.blocking(move |pipeline| reading::payload(pipeline, &run.slot, span, query.kind, from)).await.map(Json)
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/spans/{span}/payload/download", params(RunPath, SpanPath, InProject, PayloadQuery),
    responses((status = OK, description = "The whole payload", body = String)),
)]
pub async fn download_payload(
    app: State,
    _: PayloadReader,
    run: OpenRun,
    Path(SpanPath { span }): Path<SpanPath>,
    Query(query): Query<PayloadQuery>,
) -> Result<impl IntoResponse> {
    let (kind, text) =
        app.pipeline.blocking(move |pipeline| reading::download(pipeline, &run.slot, span, query.kind)).await?;
    let (media_type, ending) =
        if kind == ContentType::Json { ("application/json", "json") } else { ("text/plain; charset=utf-8", "txt") };
    let side = if query.kind == PayloadKind::Input { "input" } else { "output" };
    let disposition = format!("attachment; filename=\"{span}-{side}.{ending}\"");
    Ok(([(header::CONTENT_TYPE, media_type.to_owned()), (header::CONTENT_DISPOSITION, disposition)], text))
}
