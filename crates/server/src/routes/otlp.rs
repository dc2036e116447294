//! OTLP over HTTP and over gRPC. A unary gRPC call is an HTTP/2 request with a five-byte prefix, so the two share
//! one path, with one set of limits.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use runtower_sources::otlp::{self, Encoding, Signal};
use tokio::time::{Instant, timeout};

use super::{State, body};
use crate::{
    App,
    access::Sender,
    failure::{Failure, Result},
};

/// A sender that is refused early may be unable to read why until it has finished writing.
const DRAIN_TIME: Duration = Duration::from_secs(2);

const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");

const LOGFIRE_PATH: &str = "/v1/info";
const PATHS: [(Signal, &str); 9] = [
    (Signal::Traces, "/v1/traces"),
    (Signal::Logs, "/v1/logs"),
    (Signal::Metrics, "/v1/metrics"),
    (Signal::Traces, "/opentelemetry.proto.collector.trace.v1.TraceService/Export"),
    (Signal::Logs, "/opentelemetry.proto.collector.logs.v1.LogsService/Export"),
    (Signal::Metrics, "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"),
    // Where Langfuse's and LangSmith's SDKs post, given this server as their host.
    (Signal::Traces, "/api/public/otel/v1/traces"),
    (Signal::Traces, "/otel/v1/traces"),
    (Signal::Traces, "/otel"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Http(Encoding),
    Grpc,
}

pub fn routes() -> Router<Arc<App>> {
    let router = Router::new().route(LOGFIRE_PATH, get(logfire_project));
    PATHS.into_iter().fold(router, |router, (signal, path)| {
        let refuse_method = || async {
            let body = otlp::status_body(Encoding::Json, 12, "OTLP takes POST".into());
            (StatusCode::METHOD_NOT_ALLOWED, [(header::CONTENT_TYPE, "application/json")], body)
        };
        router.route(path, post(move |app: State, request| export(app, signal, request)).fallback(refuse_method))
    })
}

/// The method and path of each route here. They follow others' protocols, so the OpenAPI document leaves them out.
pub fn paths() -> impl Iterator<Item = (&'static str, &'static str)> {
    PATHS.into_iter().map(|(_, path)| ("POST", path)).chain([("GET", LOGFIRE_PATH)])
}

/// Logfire's exporter checks its token here before it sends anything.
async fn logfire_project(app: State, sender: Sender) -> Json<serde_json::Value> {
    Json(serde_json::json!({"project_name": sender.project, "project_url": format!("{}/runs", app.url)}))
}

async fn export(app: State, signal: Signal, request: Request) -> Response {
    let (parts, mut body) = request.into_parts();
    let protocol = Protocol::of(&parts.headers);
    let answer = async { receive(&app, signal, protocol.clone()?, &parts.headers, &mut body).await }.await;
    let failure = match answer {
        Ok(response) => return response,
        Err(failure) => failure,
    };
    app.metrics.refused_requests.get_or_create(&[("status", failure.codes().http.as_u16())]).inc();
    if !parts.headers.contains_key(header::EXPECT) {
        _ = timeout(DRAIN_TIME, async { while let Some(Ok(_)) = body.frame().await {} }).await;
    }
    protocol.unwrap_or(Protocol::Http(Encoding::Json)).refuse(&failure)
}

async fn receive(
    app: &App,
    signal: Signal,
    protocol: Protocol,
    headers: &HeaderMap,
    body: &mut Body,
) -> Result<Response> {
    let began = Instant::now();
    let Sender { project } = app.access.sender(headers).await?;
    let (bytes, admission) = match protocol {
        Protocol::Grpc => body::read_grpc(app, headers, body).await?,
        Protocol::Http(_) => body::read(app, headers, body).await?,
    };
    let ingested = app.pipeline.ingest(project, (signal, protocol.encoding()), bytes, admission).await?;
    app.metrics.accepted_records.inc_by(ingested.accepted);
    app.metrics.rejected_records.inc_by(ingested.rejections.count);
    app.metrics.metric_requests.inc_by((signal == Signal::Metrics).into());
    app.metrics.ingest_seconds.observe(began.elapsed().as_secs_f64());
    Ok(protocol.succeed(otlp::success_body(signal, protocol.encoding(), &ingested.rejections)))
}

impl Protocol {
    pub fn of(headers: &HeaderMap) -> Result<Self> {
        let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        match content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "application/x-protobuf" | "application/protobuf" => Ok(Self::Http(Encoding::Protobuf)),
            "application/json" => Ok(Self::Http(Encoding::Json)),
            "application/grpc" | "application/grpc+proto" => Ok(Self::Grpc),
            _ => Err(Failure::Unsupported("Content-Type must be application/x-protobuf or application/json".into())),
        }
    }

    pub fn refuse(self, failure: &Failure) -> Response {
        let (code, message) = (failure.codes().grpc, failure.to_string());
        if self != Self::Grpc {
            return failure.respond_with((self.headers(), otlp::status_body(self.encoding(), code, message)));
        }
        let escape = |byte: u8| {
            if matches!(byte, b' '..=b'~') && byte != b'%' { char::from(byte).into() } else { format!("%{byte:02X}") }
        };
        let message: String = message.bytes().map(escape).collect();
        (self.headers(), [(GRPC_STATUS, code.to_string())], [("grpc-message", message)], Body::empty()).into_response()
    }

    fn succeed(self, message: Vec<u8>) -> Response {
        if self != Self::Grpc {
            return (self.headers(), message).into_response();
        }
        let framed = [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat();
        let trailers = HeaderMap::from_iter([(GRPC_STATUS, HeaderValue::from_static("0"))]);
        let body = Full::new(Bytes::from(framed)).with_trailers(async { Some(Ok::<_, Infallible>(trailers)) });
        (self.headers(), [("grpc-accept-encoding", "gzip")], Body::new(body)).into_response()
    }

    fn encoding(self) -> Encoding {
        if self == Self::Http(Encoding::Json) { Encoding::Json } else { Encoding::Protobuf }
    }

    fn headers(self) -> [(HeaderName, &'static str); 1] {
        let content_type = match self {
            Self::Http(Encoding::Protobuf) => "application/x-protobuf",
            Self::Http(Encoding::Json) => "application/json",
            Self::Grpc => "application/grpc",
        };
        [(header::CONTENT_TYPE, content_type)]
    }
}
