//! OTLP over HTTP and over gRPC. A unary gRPC call is an HTTP/2 request with a five-byte prefix, so the two share
//! one path, with one set of limits.

use std::{convert::Infallible, io::Read, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use bytes::{Buf, Bytes};
use http_body_util::{BodyExt, Full};
use runtower_sources::otlp::{self, Encoding, Signal};
use tokio::time::{Instant, timeout};

use super::State;
use crate::{
    App,
    access::Sender,
    failure::{Failure, Result},
    pipeline::Admission,
};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// A sender that is refused early may be unable to read why until it has finished writing.
const DRAIN_TIME: Duration = Duration::from_secs(2);
const INFLATE_STEP_BYTES: u64 = 1 << 20;
const GRPC_PREFIX_BYTES: usize = 5;
const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");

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
    let router = Router::new().route("/v1/info", get(logfire_project));
    PATHS.into_iter().fold(router, |router, (signal, path)| {
        let refuse_method = || async {
            let body = otlp::status_body(Encoding::Json, 12, "OTLP takes POST".into());
            (StatusCode::METHOD_NOT_ALLOWED, [(header::CONTENT_TYPE, "application/json")], body)
        };
        router.route(path, post(move |app: State, request| export(app, signal, request)).fallback(refuse_method))
    })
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
    let Sender { project } = app.access.sender(headers)?;
    let limit = app.pipeline.limits.max_request_bytes;
    let mut is_gzip = is_gzip(headers, if protocol == Protocol::Grpc { "grpc-encoding" } else { "content-encoding" })?;
    let mut admission = app.pipeline.admit()?;
    let read = timeout(BODY_TIMEOUT, read_body(body, limit, &mut admission)).await;
    let mut bytes =
        read.map_err(|_| Failure::Unavailable("the request's body took over a minute to arrive".into()))??;

    if protocol == Protocol::Grpc {
        let (is_compressed, length) = bytes.try_get_u8().ok().zip(bytes.try_get_u32().ok()).unzip();
        if length != Some(bytes.len() as u32) || is_compressed == Some(1) && !is_gzip {
            return Err(Failure::Invalid("the body is not one gRPC message".into()));
        }
        is_gzip = is_compressed == Some(1);
    }
    if is_gzip && !bytes.is_empty() {
        (bytes, admission) =
            app.pipeline.compute(false, move |_| Ok((inflate(&bytes, limit, &mut admission)?, admission))).await?;
    }
    if bytes.len() > limit {
        return Err(too_large(limit));
    }

    let ingested = app.pipeline.ingest(project, (signal, protocol.encoding()), bytes, admission).await?;
    app.metrics.accepted_records.inc_by(ingested.accepted);
    app.metrics.rejected_records.inc_by(ingested.rejections.count);
    app.metrics.metric_requests.inc_by((signal == Signal::Metrics).into());
    app.metrics.ingest_seconds.observe(began.elapsed().as_secs_f64());
    Ok(protocol.succeed(otlp::success_body(signal, protocol.encoding(), &ingested.rejections)))
}

fn is_gzip(headers: &HeaderMap, name: &str) -> Result<bool> {
    match headers.get(name).map(|value| value.as_bytes().to_ascii_lowercase()).as_deref() {
        None | Some(b"identity" | b"") => Ok(false),
        Some(b"gzip" | b"x-gzip") => Ok(true),
        Some(_) => Err(Failure::Unsupported(format!("{name} must be gzip or absent"))),
    }
}

/// Bytes count against the queue as they arrive, so a slow sender holds only what it has sent.
async fn read_body(body: &mut Body, limit: usize, admission: &mut Admission) -> Result<Bytes> {
    let announced = axum::body::HttpBody::size_hint(body).lower() as usize;
    let check = |length| if length > limit + GRPC_PREFIX_BYTES { Err(too_large(limit)) } else { Ok(()) };
    check(announced)?;
    let mut bytes = Vec::with_capacity(announced);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| Failure::Invalid(format!("the body broke off: {error}")))?;
        let data = frame.data_ref().map(|data| &data[..]).unwrap_or_default();
        check(bytes.len() + data.len())?;
        admission.cover(bytes.len() + data.len())?;
        bytes.extend_from_slice(data);
    }
    Ok(bytes.into())
}

/// Stops just past `limit`, so a bomb costs no more than a large request.
fn inflate(compressed: &[u8], limit: usize, admission: &mut Admission) -> Result<Bytes> {
    let (mut decoder, mut bytes) = (flate2::bufread::MultiGzDecoder::new(compressed), Vec::new());
    while bytes.len() <= limit {
        let read = decoder.by_ref().take(INFLATE_STEP_BYTES).read_to_end(&mut bytes);
        if read.map_err(|error| Failure::Invalid(format!("the body is not valid gzip: {error}")))? == 0 {
            break;
        }
        admission.cover(bytes.len())?;
    }
    Ok(bytes.into())
}

fn too_large(limit: usize) -> Failure {
    Failure::TooLarge(format!(
        "the request is over {} MiB (the max-request-mib setting); send smaller batches",
        limit >> 20
    ))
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
