//! Facts about the server itself.

use axum::{
    Json,
    http::{StatusCode, header},
    response::IntoResponse,
};
use runtower_model::api::{ClientMetrics, Problem};

use super::State;
use crate::{
    access::Reader,
    failure::{Failure, Result},
};

const READY_WITHIN: std::time::Duration = std::time::Duration::from_secs(2);

#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, body = String)))]
pub async fn health() -> &'static str {
    "ok\n"
}

/// Whether to send this server traffic: it is not stopping, and its database answers.
#[utoipa::path(get, path = "/readyz", security(()), responses((status = OK, body = String), (status = 503, body = Problem)))]
pub async fn readiness(app: State) -> Result<&'static str> {
    let ping = tokio::time::timeout(READY_WITHIN, app.pipeline.blocking(|pipeline| Ok(pipeline.store.ping()?)));
    match ping.await {
        _ if *app.closing.borrow() => Err(Failure::Unavailable("the server is stopping".into())),
        Ok(Ok(())) => Ok("ok\n"),
        // Anyone may ask, so the cause is only in the log.
        _ => Err(Failure::Unavailable("the database does not answer".into())),
    }
}

#[utoipa::path(get, path = "/api/v1/openapi.json", security(()), responses((status = OK, description = "This document")))]
pub async fn describe_api() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], super::openapi())
}

#[utoipa::path(get, path = "/metrics", responses((status = OK, description = "Prometheus metrics", body = String)))]
pub async fn metrics(app: State, reader: Reader) -> Result<impl IntoResponse> {
    reader.needs_every_project()?;
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        app.metrics.encode(&app.pipeline),
    ))
}

#[utoipa::path(post, path = "/api/v1/client-metrics", responses((status = NO_CONTENT)))]
pub async fn client_metrics(app: State, _: Reader, Json(metrics): Json<ClientMetrics>) -> StatusCode {
    metrics.samples.into_iter().for_each(|sample| app.metrics.record_page_sample(sample));
    StatusCode::NO_CONTENT
}
