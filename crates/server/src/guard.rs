//! What every request passes first. Any site can make a browser call localhost, so `Host` and `Origin` are checked.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, Uri, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::{
    App, Settings,
    failure::{Failure, Result},
    routes::otlp::Protocol,
};

const CONTENT_POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; \
                              form-action 'none'; frame-ancestors 'none'";

pub async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let foreign_origin = match check(&app.settings, &request) {
        Ok(origin) => origin,
        Err(failure) => {
            return match Protocol::of(request.headers()).ok().filter(|_| !request.uri().path().starts_with("/api/v1")) {
                Some(protocol) => protocol.refuse(&failure),
                None => failure.into_response(),
            };
        }
    };
    let mut response = if foreign_origin.is_some() && request.method() == Method::OPTIONS {
        preflight(&request)
    } else {
        explain(next.run(request).await).await
    };
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if let Some(origin) = foreign_origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.append(header::VARY, HeaderValue::from_static("origin"));
    }
    response
}

/// Returns the request's origin if it is another site's and the settings allow it.
fn check(settings: &Settings, request: &Request) -> Result<Option<HeaderValue>> {
    let header_host = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let authority = request.uri().authority().cloned().or(header_host);
    let authority = authority.ok_or_else(|| Failure::Invalid("the request has no valid Host header".into()))?;
    let public = settings.public_url.as_ref().and_then(|url| url.parse::<Uri>().ok()?.into_parts().authority);
    let is_public = public.as_ref().is_some_and(|public| public.host().eq_ignore_ascii_case(authority.host()));
    // A health probe uses whatever name it likes, and learns nothing.
    if !(is_public
        || is_known_host(settings, authority.host())
        || matches!(request.uri().path(), "/healthz" | "/readyz"))
    {
        let host = authority.host();
        return Err(Failure::Forbidden(format!(
            "the host name {host} is not allowed; to use it, start Runtower with --allowed-host {host}"
        )));
    }

    let Some(origin) = request.headers().get(header::ORIGIN) else { return Ok(None) };
    let text = String::from_utf8_lossy(origin.as_bytes());
    let site = text.strip_prefix("http://").or_else(|| text.strip_prefix("https://"));
    if [Some(authority), public].iter().flatten().any(|own| site.is_some_and(|site| own == site)) {
        Ok(None)
    } else if settings.allowed_origins.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(&text)) {
        Ok(Some(origin.clone()))
    } else {
        Err(Failure::Forbidden(format!(
            "pages from {text} may not call this server; to let them, start Runtower with --allowed-origin {text}"
        )))
    }
}

/// An address cannot be rebound as a name can, so on an open bind every address is known.
fn is_known_host(settings: &Settings, host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let is_listed =
        |allowed: &String| allowed.parse::<Authority>().is_ok_and(|allowed| allowed.host().eq_ignore_ascii_case(host));
    host.eq_ignore_ascii_case("localhost")
        || address.is_some_and(|address| address.is_loopback() || !settings.host.is_loopback())
        || settings.allowed_hosts.iter().any(is_listed)
}

fn preflight(request: &Request) -> Response {
    let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let methods = [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, DELETE")];
    (StatusCode::NO_CONTENT, methods, asked.map(|asked| [(header::ACCESS_CONTROL_ALLOW_HEADERS, asked)]), ())
        .into_response()
}

/// The framework refuses a bad path, query or body in plain text. Callers get it in our one shape.
async fn explain(response: Response) -> Response {
    let status = response.status();
    let is_plain =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain"));
    if !(status.is_client_error() && is_plain) {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    let message: String = String::from_utf8_lossy(&body).chars().take(500).collect();
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => Failure::TooLarge("the body is over this route's limit of 2 MiB".into()),
        StatusCode::UNSUPPORTED_MEDIA_TYPE => Failure::Unsupported(message),
        _ => Failure::Invalid(message),
    }
    .into_response()
}
