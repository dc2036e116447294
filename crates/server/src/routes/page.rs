//! The page's files. They hold no data, so anyone may fetch them.

use std::{
    io::Read,
    path::{Component, Path},
    sync::LazyLock,
};

use axum::{
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{State, otlp::Protocol};
use crate::{Settings, failure::Failure};

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/web"]
struct Embedded;

/// The first steps of the paths that the page's own router handles.
pub const PAGES: [&str; 8] = ["", "runs", "approvals", "search", "agents", "activity", "settings", "sign-in"];

static COMPRESSED: LazyLock<Mutex<HashMap<String, Bytes>>> = LazyLock::new(Mutex::default);

pub async fn serve(app: State, method: Method, uri: Uri, headers: HeaderMap) -> Response {
    let asked = uri.path().trim_start_matches('/');
    if !matches!(method, Method::GET | Method::HEAD) {
        let failure = Failure::NotFound("path; OTLP goes to /v1/traces, /v1/logs and /v1/metrics");
        let protocol = Protocol::of(&headers).ok().filter(|_| !asked.starts_with("api/v1"));
        return protocol.map_or_else(|| failure.clone().into_response(), |protocol| protocol.refuse(&failure));
    }
    let has =
        |name, word| headers.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(word));
    let find = |name, status| file(&app.settings, name).map(|file| (name, status, file));
    let name = if PAGES.contains(&asked.split('/').next().unwrap_or_default()) { "index.html" } else { asked };
    // A person who mistypes an address is told so by the page.
    let is_person = has(header::ACCEPT, "text/html") && !asked.starts_with("api/");
    let found = find(name, StatusCode::OK).or_else(|| find("index.html", StatusCode::NOT_FOUND).filter(|_| is_person));
    let Some((name, status, file)) = found else { return Failure::NotFound("path").into_response() };
    // The page is built with relative addresses, as only the server knows where it is.
    let rooted = || String::from_utf8_lossy(&file).replace("=\"./", &format!("=\"{}/", app.settings.path_prefix()));
    let file = if name == "index.html" { rooted().into() } else { file };

    let media_type = mime_guess::from_path(name).first_or_octet_stream();
    // The bundler puts a hash of its content in each asset's name.
    let is_immutable = name.starts_with("assets/");
    let caching = if is_immutable { "public, max-age=31536000, immutable" } else { "no-cache" };
    let is_compressed = has(header::ACCEPT_ENCODING, "gzip") && is_immutable && media_type.type_() == "text";
    let body = if is_compressed {
        COMPRESSED.lock().entry(name.to_owned()).or_insert_with(|| gzip(&file)).clone()
    } else {
        file
    };
    let headers = [
        (header::CONTENT_TYPE, media_type.as_ref()),
        (header::CACHE_CONTROL, caching),
        (header::VARY, "accept-encoding"),
    ];
    (status, headers, is_compressed.then_some([(header::CONTENT_ENCODING, "gzip")]), body).into_response()
}

pub fn file(settings: &Settings, name: &str) -> Option<Bytes> {
    let stays_inside = Path::new(name).components().all(|step| matches!(step, Component::Normal(_)));
    match &settings.web_dir {
        Some(folder) => stays_inside.then(|| std::fs::read(folder.join(name)).ok()).flatten().map(Bytes::from),
        None => Embedded::get(name).map(|file| Bytes::from_owner(file.data)),
    }
}

fn gzip(file: &[u8]) -> Bytes {
    let mut compressed = Vec::new();
    let mut encoder = flate2::bufread::GzEncoder::new(file, flate2::Compression::default());
    encoder.read_to_end(&mut compressed).expect("memory can be read");
    compressed.into()
}
