//! The ways to come by a bearer.

use axum::Json;
use runtower_model::api::{Bearer, OidcFinish, OidcStart, Problem, SignIn, SignInLink, SignInMethods};

use super::State;
use crate::{
    access::{ServerAdmin, oidc},
    failure::{Failure, Result},
};

#[utoipa::path(get, path = "/api/v1/sign-in", security(()), responses((status = OK, body = SignInMethods)))]
pub async fn sign_in_methods(app: State) -> Json<SignInMethods> {
    Json(SignInMethods { provider: app.settings.oidc.as_ref().map(|oidc| oidc.name().into()) })
}

#[utoipa::path(post, path = "/api/v1/sign-in", security(()), responses((status = OK, body = Bearer), (status = 401, body = Problem)))]
pub async fn sign_in(app: State, Json(SignIn { code }): Json<SignIn>) -> Result<Json<Bearer>> {
    Ok(Json(Bearer { token: app.access.links.redeem(&app, &code).await? }))
}

/// Only for the server's own admin token: a link leads to that token, which can be neither narrowed nor revoked.
#[utoipa::path(get, path = "/api/v1/sign-in-link", responses((status = OK, body = SignInLink)))]
pub async fn sign_in_link(app: State, ServerAdmin(admin): ServerAdmin) -> Result<Json<SignInLink>> {
    if !admin.is_servers_own() {
        let message = format!("only the server's own admin token gets a link; enter this one at {}/sign-in", app.url);
        return Err(Failure::Forbidden(message));
    }
    let links = &app.access.links;
    Ok(Json(SignInLink { url: links.lasting(&app), single_use_url: links.single_use(&app).await? }))
}

#[utoipa::path(post, path = "/api/v1/oidc/start", security(()), responses((status = OK, body = OidcStart)))]
pub async fn start_oidc(app: State) -> Result<Json<OidcStart>> {
    oidc::start(&app).await.map(Json)
}

#[utoipa::path(
    post, path = "/api/v1/oidc/finish", security(()),
    responses((status = OK, body = Bearer), (status = 401, body = Problem), (status = 403, body = Problem)),
)]
pub async fn finish_oidc(app: State, Json(answer): Json<OidcFinish>) -> Result<Json<Bearer>> {
    Ok(Json(Bearer { token: oidc::finish(&app, answer).await? }))
}
