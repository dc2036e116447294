//! Signing in through OpenID Connect, by authorization code with PKCE.
//!
//! The browser that begins is given a random proof. State, nonce and verifier are all derived from it, so only that
//! browser can finish, it can do so on any replica, and a stranger can make the server store nothing.

mod id_token;
mod person;
mod provider;
mod settings;

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use person::Person;
use provider::Provider;
use ring::digest::{SHA256, digest};
use runtower_model::{
    Timestamp,
    api::{OidcFinish, OidcStart},
};
pub use settings::OidcSettings;
use tokio::sync::Semaphore;

use super::{hash, same};
use crate::{
    App,
    failure::{Failure, Result},
    random_hex,
};

/// Anyone can start a sign-in, and a slow provider must not take the threads that reads need.
static CALLS: Semaphore = Semaphore::const_new(4);

pub async fn start(app: &Arc<App>) -> Result<OidcStart> {
    with_provider(app, |settings, provider, redirect_uri| {
        let (proof, facts) = (random_hex(32), &provider.facts);
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, derive(&proof, "verifier").as_bytes()));
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs([
            ("response_type", "code"),
            ("client_id", &settings.client_id),
            ("redirect_uri", redirect_uri),
            ("scope", &settings.scope()),
            ("state", &derive(&proof, "state")),
            ("nonce", &derive(&proof, "nonce")),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ]);
        // A fragment keeps the code out of every proxy's log.
        if facts.response_modes_supported.iter().any(|mode| mode == "fragment") {
            query.append_pair("response_mode", "fragment");
        }
        let separator = if facts.authorization_endpoint.contains('?') { '&' } else { '?' };
        Ok(OidcStart { url: format!("{}{separator}{}", facts.authorization_endpoint, query.finish()), proof })
    })
    .await
}

/// Gives a bearer.
pub async fn finish(app: &Arc<App>, OidcFinish { code, state, proof }: OidcFinish) -> Result<String> {
    let settings = settings_of(app)?;
    if !same(&state, &derive(&proof, "state")) {
        return Err(Failure::Unauthenticated("this sign-in was begun in another browser or tab; start again"));
    }
    let person = with_provider(app, move |settings, provider, redirect_uri| {
        let tokens = provider.redeem(&code, &derive(&proof, "verifier"), redirect_uri)?;
        let expected = id_token::Expected {
            issuer: &provider.facts.issuer,
            client_id: &settings.client_id,
            nonce: &derive(&proof, "nonce"),
            now_seconds: Timestamp::now().unix_ms() as f64 / 1e3,
        };
        let claims = id_token::verify(tokens["id_token"].as_str().unwrap_or_default(), &provider.keys()?, &expected)
            .map_err(|fault| Failure::Forbidden(format!("the provider's ID token {fault}")))?;
        let lacks_claims = claims["email_verified"].is_null()
            || settings.has_group_rule() && claims[settings.groups_claim()].is_null();
        let more = provider.user_information(tokens["access_token"].as_str().filter(|_| lacks_claims))?;
        let more = more.filter(|more| more["sub"] == claims["sub"]).unwrap_or_default();
        Ok(Person::new([&claims, &more], settings.groups_claim()))
    });
    let person = person.await?;
    let Some(grant) = settings.grant_for(&person) else {
        let note = if person.verified_email.is_some() { "" } else { ", who has no verified email" };
        return Err(Failure::Forbidden(format!("no oidc.allow rule in the settings lets in {}{note}", person.name)));
    };
    app.access.tokens.sign_in(person.name, grant.clone(), settings.name(), settings.session_length()).await
}

fn derive(proof: &str, purpose: &str) -> String {
    hash(&format!("{purpose} {proof}"))
}

fn settings_of(app: &App) -> Result<&OidcSettings> {
    app.settings.oidc.as_ref().ok_or(Failure::NotFound("sign-in provider in the settings"))
}

async fn with_provider<T: Send + 'static>(
    app: &Arc<App>,
    call: impl FnOnce(&OidcSettings, &Provider, &str) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (app, turn) = (app.clone(), CALLS.acquire().await);
    let work = move || {
        let (_turn, settings) = (turn, settings_of(&app)?);
        call(settings, &Provider::discover(settings)?, &format!("{}/sign-in", app.url))
    };
    tokio::task::spawn_blocking(work).await?
}
