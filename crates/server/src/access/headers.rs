//! Where in a request a credential can be.

use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

pub fn reader_credential(headers: &HeaderMap) -> Option<String> {
    with_scheme(headers, "bearer").map(str::to_owned).or_else(|| websocket_bearer(headers))
}

/// Each SDK has its own place for a key: Langfuse's is a Basic password, Logfire's is bare, LangSmith's is a header.
pub fn sender_credentials(headers: &HeaderMap) -> Vec<String> {
    let basic =
        with_scheme(headers, "basic").and_then(|pair| String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok());
    let password = basic.and_then(|pair| Some(pair.split_once(':')?.1.to_owned()));
    let plain = [with_scheme(headers, "bearer"), text(headers, header::AUTHORIZATION), text(headers, "x-api-key")];
    plain.into_iter().flatten().map(str::to_owned).chain(password).collect()
}

/// A browser can set no header on a WebSocket but this one.
fn websocket_bearer(headers: &HeaderMap) -> Option<String> {
    let mut protocols = text(headers, header::SEC_WEBSOCKET_PROTOCOL)?.split(',');
    let encoded = protocols.find_map(|protocol| protocol.trim().strip_prefix("bearer."))?;
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}

fn with_scheme<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, value) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| value.trim())
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
