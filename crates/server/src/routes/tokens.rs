//! Managing tokens. An admin of some projects sees and makes only tokens that reach no further.

use axum::{
    Json,
    extract::{Path, Query},
    http::StatusCode,
};
use runtower_model::{
    Timestamp,
    api::{CreatedToken, Grant, NewToken, Problem, Token, TokenExpiry, TokenPage},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{State, page_size};
use crate::{
    access::{Admin, Reader},
    failure::{Failure, Result},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TokenQuery {
    /// Part of a name, in any letter case.
    q: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[utoipa::path(get, path = "/api/v1/tokens", params(TokenQuery), responses((status = OK, body = TokenPage)))]
pub async fn list_tokens(app: State, Admin(admin): Admin, Query(query): Query<TokenQuery>) -> Result<Json<TokenPage>> {
    let (words, limit) = (query.q.unwrap_or_default().to_lowercase(), page_size(query.limit, 100));
    let position = |token: &Token| format!("{}_{}", token.created_at, token.id);
    let cursor = query.cursor.filter(|cursor| !cursor.is_empty());
    let mut items: Vec<Token> = (app.access.tokens.within(&admin.grant).await?.into_iter().map(|(_, token)| token))
        .filter(|token| token.name.to_lowercase().contains(&words))
        .filter(|token| cursor.as_ref().is_none_or(|cursor| position(token) < *cursor))
        .collect();
    items.sort_by_cached_key(|token| std::cmp::Reverse(position(token)));
    let next_cursor = items.get(limit).map(|_| position(&items[limit - 1]));
    items.truncate(limit);
    Ok(Json(TokenPage { items, next_cursor }))
}

#[utoipa::path(post, path = "/api/v1/tokens", responses((status = CREATED, body = CreatedToken), (status = 403, body = Problem)))]
pub async fn create_token(
    app: State,
    Admin(admin): Admin,
    Json(asked): Json<NewToken>,
) -> Result<(StatusCode, Json<CreatedToken>)> {
    let name = asked.name.trim();
    // A person's name ends in brackets, so no token can pass for one.
    let is_allowed = |character: char| character.is_alphanumeric() || " -_.".contains(character);
    if !((1..=64).contains(&name.chars().count()) && name.chars().all(is_allowed)) {
        return Err(Failure::Invalid("a token's name is 1 to 64 letters, digits, spaces, '-', '_' or '.'".into()));
    }
    if name.eq_ignore_ascii_case("admin") {
        return Err(Failure::Invalid(format!("{name} is what the server's own token is called; choose another name")));
    }
    let grant =
        Grant::new(asked.role, asked.payloads, asked.projects).map_err(|cause| Failure::Invalid(cause.into()))?;
    if !admin.grant.reaches_all_of(&grant) {
        return Err(Failure::Forbidden("a new token can have only projects that yours has".into()));
    }
    if asked.expires_at.is_some_and(|end| end <= Timestamp::now()) {
        return Err(Failure::Invalid("expiresAt is in the past".into()));
    }
    let created = app.access.tokens.create(name.into(), grant, admin.name.clone(), asked.expires_at).await?;
    Ok((StatusCode::CREATED, Json(created)))
}

/// Brings a token's end forward, as when a new one is about to replace it.
#[utoipa::path(put, path = "/api/v1/tokens/{token}/expiry", params(("token" = String, Path)), responses((status = OK, body = Token)))]
pub async fn expire_token(
    app: State,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Json(TokenExpiry { expires_at }): Json<TokenExpiry>,
) -> Result<Json<Token>> {
    let (key, token) = find(&app, &admin, &id).await?;
    if token.expires_at.is_some_and(|end| end < expires_at) {
        return Err(Failure::Invalid(
            "this token expires before that, and cannot be extended; create a new one".into(),
        ));
    }
    let token = Token { expires_at: Some(expires_at), ..token };
    app.access.tokens.replace(key, token.clone()).await?;
    tracing::info!(id, %expires_at, "a token's expiry was set");
    Ok(Json(token))
}

#[utoipa::path(delete, path = "/api/v1/tokens/{token}", params(("token" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn revoke_token(app: State, Admin(admin): Admin, Path(id): Path<String>) -> Result<StatusCode> {
    app.access.tokens.revoke(find(&app, &admin, &id).await?.0).await?;
    tracing::info!(id, "a token was revoked");
    Ok(StatusCode::NO_CONTENT)
}

async fn find(app: &State, admin: &Reader, id: &str) -> Result<(String, Token)> {
    let mut tokens = app.access.tokens.within(&admin.grant).await?.into_iter();
    tokens.find(|(_, token)| token.id == id).ok_or(Failure::NotFound("token"))
}
