//! Every route. A handler is protected by taking one of the callers in `access`.

mod agents;
mod body;
mod coding_agents;
mod commands;
mod correlation;
mod devtools;
mod files;
mod inbox;
mod maintenance;
mod monitoring;
pub mod otlp;
mod page;
pub mod prefix;
mod run;
mod run_list;
mod sdk;
mod search;
mod session;
mod sign_in;
mod span;
mod stream;
mod tokens;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{FromRequestParts, Path, Query},
    http::request::Parts,
    middleware,
};
use runtower_model::{Project, RunId, api};
use serde::Deserialize;
use utoipa::{
    IntoParams, OpenApi,
    openapi::security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    App,
    access::Reader,
    failure::{Failure, Result},
    guard,
    pipeline::{Pipeline, Slot},
};

type State = axum::extract::State<Arc<App>>;

#[derive(OpenApi)]
#[openapi(
    info(title = "Runtower", description = "docs/api.md explains how the parts fit together."),
    components(schemas(api::Problem, api::JobProgress, api::CommandAccepted, api::StreamNotice, api::RunSort, api::SortOrder, api::PayloadKind)),
    security(("token" = [])),
)]
struct Document;

pub fn router(app: Arc<App>) -> Router {
    let router = Router::from(api_routes())
        .merge(otlp::routes())
        .fallback(page::serve)
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard));
    prefix::around(router.with_state(app.clone()), &app.settings)
}

/// The OpenAPI document, as docs/openapi.json holds it.
pub fn openapi() -> String {
    let mut document = api_routes().into_openapi();
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", token);
    document.to_pretty_json().expect("the document is plain data") + "\n"
}

fn api_routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(monitoring::health))
        .routes(routes!(monitoring::readiness))
        .routes(routes!(monitoring::describe_api))
        .routes(routes!(sign_in::sign_in_methods, sign_in::sign_in))
        .routes(routes!(sign_in::sign_in_link))
        .routes(routes!(sign_in::start_oidc))
        .routes(routes!(sign_in::finish_oidc))
        .routes(routes!(tokens::list_tokens, tokens::create_token))
        .routes(routes!(tokens::expire_token))
        .routes(routes!(tokens::revoke_token))
        .routes(routes!(session::session, session::sign_out))
        .routes(routes!(monitoring::metrics))
        .routes(routes!(monitoring::client_metrics))
        .routes(routes!(run_list::list_runs))
        .routes(routes!(run_list::run_activity))
        .routes(routes!(run_list::run_facets))
        .routes(routes!(search::search))
        .routes(routes!(inbox::approval_inbox))
        .routes(routes!(run::snapshot, maintenance::delete_run))
        .routes(routes!(maintenance::delete_session))
        .routes(routes!(maintenance::delete_project))
        .routes(routes!(maintenance::redact_stored))
        .routes(routes!(maintenance::rebuild))
        .routes(routes!(run::insights))
        .routes(routes!(run::critical_path))
        .routes(routes!(run::conversation))
        .routes(routes!(agents::run_graph))
        .routes(routes!(agents::run_record))
        .routes(routes!(agents::agent_directory))
        .routes(routes!(agents::agent_view))
        .routes(routes!(agents::agent_activity))
        .routes(routes!(agents::agent_steps))
        .routes(routes!(files::export))
        .routes(routes!(files::import))
        .routes(routes!(devtools::feed))
        .routes(routes!(stream::events))
        .routes(routes!(stream::changes))
        .routes(routes!(span::span_detail))
        .routes(routes!(span::span_raw))
        .routes(routes!(span::payload))
        .routes(routes!(span::download_payload))
        .routes(routes!(commands::stop))
        .routes(routes!(commands::retry))
        .routes(routes!(commands::decide))
        .routes(routes!(sdk::ask_approval))
        .routes(routes!(sdk::await_approval, sdk::withdraw_approval))
        .routes(routes!(sdk::renew_lease))
        .routes(routes!(sdk::stream_text))
        .routes(routes!(coding_agents::hook))
        .routes(routes!(coding_agents::transcript))
        .routes(routes!(correlation::graph))
        .routes(routes!(correlation::explain))
        .routes(routes!(correlation::timeline))
        .routes(routes!(correlation::conflicts))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct RunPath {
    run: RunId,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct InProject {
    project_id: Option<Project>,
}

/// The run in the path, if it is in one of the reader's projects.
struct OpenRun {
    reader: Reader,
    slot: Arc<Slot>,
}

impl FromRequestParts<Arc<App>> for OpenRun {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let reader = Reader::from_request_parts(parts, app).await?;
        let Path(RunPath { run }) = Path::from_request_parts(parts, app).await.map_err(|_| Failure::NotFound("run"))?;
        let Query(InProject { project_id }) =
            Query::try_from_uri(&parts.uri).map_err(|error| Failure::Invalid(error.body_text()))?;
        Ok(Self { slot: app.pipeline.find_among(run, reader.among(project_id)).await?, reader })
    }
}

fn page_size(limit: Option<usize>, default: usize) -> usize {
    limit.unwrap_or(default).clamp(1, 1_000)
}

/// Reads the derived tables once they show everything that has been acknowledged.
async fn settled<T: Send + 'static>(
    app: &State,
    read: impl FnOnce(&Pipeline) -> Result<T> + Send + 'static,
) -> Result<Json<T>> {
    let read = app.pipeline.blocking(|pipeline| {
        pipeline.settle();
        read(pipeline)
    });
    read.await.map(Json)
}
