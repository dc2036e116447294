//! Reads a sender's body within the request limit, and counts it against the queue.

use std::{io::Read, time::Duration};

use axum::{body::Body, http::HeaderMap};
use bytes::{Buf, Bytes};
use http_body_util::BodyExt;

use crate::{
    App,
    failure::{Failure, Result},
    pipeline::Admission,
};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);
const INFLATE_STEP_BYTES: u64 = 1 << 20;
const GRPC_PREFIX_BYTES: usize = 5;

pub async fn read(app: &App, headers: &HeaderMap, body: &mut Body) -> Result<(Bytes, Admission)> {
    let is_gzip = is_gzip(headers, "content-encoding")?;
    let (bytes, admission) = receive(app, body).await?;
    decode(app, bytes, is_gzip, admission).await
}

/// The one message of a unary call.
pub async fn read_grpc(app: &App, headers: &HeaderMap, body: &mut Body) -> Result<(Bytes, Admission)> {
    let is_gzip = is_gzip(headers, "grpc-encoding")?;
    let (mut bytes, admission) = receive(app, body).await?;
    let (is_compressed, length) = bytes.try_get_u8().ok().zip(bytes.try_get_u32().ok()).unzip();
    if length != Some(bytes.len() as u32) || is_compressed == Some(1) && !is_gzip {
        return Err(Failure::Invalid("the body is not one gRPC message".into()));
    }
    decode(app, bytes, is_compressed == Some(1), admission).await
}

async fn receive(app: &App, body: &mut Body) -> Result<(Bytes, Admission)> {
    let mut admission = app.pipeline.admit()?;
    let read =
        tokio::time::timeout(BODY_TIMEOUT, read_body(body, app.pipeline.limits.max_request_bytes, &mut admission));
    let bytes =
        read.await.map_err(|_| Failure::Unavailable("the request's body took over a minute to arrive".into()))??;
    Ok((bytes, admission))
}

async fn decode(app: &App, mut bytes: Bytes, is_gzip: bool, mut admission: Admission) -> Result<(Bytes, Admission)> {
    let limit = app.pipeline.limits.max_request_bytes;
    if is_gzip && !bytes.is_empty() {
        (bytes, admission) =
            app.pipeline.compute(false, move |_| Ok((inflate(&bytes, limit, &mut admission)?, admission))).await?;
    }
    if bytes.len() > limit { Err(too_large(limit)) } else { Ok((bytes, admission)) }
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
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| Failure::Invalid(format!("the body broke off: {error}")))?;
        let data = frame.data_ref().map(|data| &data[..]).unwrap_or_default();
        check(bytes.len() + data.len())?;
        admission.cover(bytes.len() + data.len())?;
        // A sender's word for the length is believed only as it is borne out.
        let length = bytes.len() + data.len();
        if length > bytes.capacity() {
            bytes.reserve((16 * length).min(announced).max(length) - bytes.len());
        }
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
