//! Who is signed in.

use axum::{Json, http::StatusCode};
use runtower_model::api::{Role, Session};

use super::State;
use crate::{access::Reader, failure::Result};

#[utoipa::path(get, path = "/api/v1/session", responses((status = OK, body = Session)))]
pub async fn session(app: State, reader: Reader) -> Result<Json<Session>> {
    let projects = match reader.visible() {
        Some(own) => own.to_vec(),
        None => app.pipeline.blocking(|pipeline| Ok(pipeline.store.projects()?)).await?,
    };
    Ok(Json(Session {
        name: reader.name.clone(),
        can_read_payloads: reader.grant.payloads,
        can_administer: reader.grant.role == Role::Admin,
        has_every_project: reader.grant.projects.is_none(),
        can_operate: reader.can_operate(),
        version: env!("CARGO_PKG_VERSION").into(),
        endpoint: app.url.clone(),
        needs_ingest_key: app.settings.needs_ingest_key(),
        projects,
    }))
}

/// Revokes the bearer if it is a person's sign-in. Any other token goes on working.
#[utoipa::path(delete, path = "/api/v1/session", responses((status = NO_CONTENT)))]
pub async fn sign_out(app: State, reader: Reader) -> Result<StatusCode> {
    reader.sign_out(&app).await.map(|()| StatusCode::NO_CONTENT)
}
