//! Serving under the path of `--public-url`. A proxy may strip it or not, so every route answers both ways.

use axum::{
    Router,
    extract::Request,
    http::{Uri, uri::Parts},
    middleware,
};

use super::page::PAGES;
use crate::Settings;

/// With the pages, the first steps of our own paths. A prefix like these could not be told from them.
const OWN_STEPS: [&str; 9] = ["api", "v1", "otel", "assets", "agentskit", "metrics", "healthz", "readyz", "icon.svg"];

pub fn check(settings: &Settings) -> Result<(), &'static str> {
    let is_plain = |step: &str| {
        !["", ".", ".."].contains(&step)
            && step.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte))
    };
    let steps: Vec<&str> = settings.path_prefix().split('/').skip(1).collect();
    if settings.public_url.as_ref().is_some_and(|url| url.contains(['?', '#', '@']))
        || !steps.iter().copied().all(is_plain)
    {
        return Err("public-url takes a host and a plain path, such as https://example.net/tower");
    }
    if steps.first().is_some_and(|first| OWN_STEPS.contains(first) || PAGES.contains(first)) {
        return Err(
            "the path of public-url cannot start as one of Runtower's own does, such as /api, /runs or /agents",
        );
    }
    Ok(())
}

pub fn around(router: Router, settings: &Settings) -> Router {
    let prefix = settings.path_prefix().to_owned();
    if prefix.is_empty() {
        return router;
    }
    // The outer router is there so that this runs before a route is chosen.
    Router::new().fallback_service(router).layer(middleware::map_request(move |mut request: Request| {
        if let Some(uri) = without(&prefix, request.uri()) {
            *request.uri_mut() = uri;
        }
        async { request }
    }))
}

fn without(prefix: &str, uri: &Uri) -> Option<Uri> {
    let rest = uri.path_and_query()?.as_str().strip_prefix(prefix)?;
    let rest = if rest.is_empty() || rest.starts_with('?') { format!("/{rest}") } else { rest.into() };
    let mut parts = Parts::from(uri.clone());
    parts.path_and_query = Some(rest.starts_with('/').then_some(rest)?.parse().ok()?);
    Uri::from_parts(parts).ok()
}
