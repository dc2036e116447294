//! Calls to the provider. Everything here blocks. Nothing is cached, so a change of keys needs no restart.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use ureq::{
    Agent, Body,
    http::{Response, Uri},
};

use super::OidcSettings;
use crate::{
    failure::{Failure, Result},
    outgoing, text,
};

const ANSWER_WITHIN: Duration = Duration::from_secs(10);

pub struct Provider<'a> {
    settings: &'a OidcSettings,
    agent: Agent,
    pub facts: Discovery,
}

#[derive(Deserialize)]
pub struct Discovery {
    pub issuer: String,
    pub authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    pub response_modes_supported: Vec<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl<'a> Provider<'a> {
    pub fn discover(settings: &'a OidcSettings) -> Result<Self> {
        let config = outgoing::config_for(&settings.issuer).http_status_as_error(false);
        let agent: Agent = config.timeout_global(Some(ANSWER_WITHIN)).build().into();
        let issuer = settings.issuer.trim_end_matches('/');
        let document = read("discovery", agent.get(format!("{issuer}/.well-known/openid-configuration")).call())?;
        let facts = Discovery::deserialize(document).map_err(|error| fault("discovery", error))?;
        if facts.issuer.trim_end_matches('/') != issuer {
            return Err(fault("discovery", format!("it calls itself {}, which is not oidc.issuer", facts.issuer)));
        }
        let endpoints = [&facts.authorization_endpoint, &facts.token_endpoint, &facts.jwks_uri];
        if !endpoints.into_iter().chain(&facts.userinfo_endpoint).all(|url| is_private_channel(url)) {
            return Err(fault("discovery", "its endpoints must be https:// URLs"));
        }
        Ok(Self { settings, agent, facts })
    }

    /// Trades a code for the provider's tokens.
    pub fn redeem(&self, code: &str, verifier: &str, redirect_uri: &str) -> Result<Value> {
        let OidcSettings { client_id, client_secret, .. } = self.settings;
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", redirect_uri),
        ];
        let mut request = self.agent.post(&self.facts.token_endpoint);
        let methods = self.facts.token_endpoint_auth_methods_supported.as_ref();
        match client_secret {
            Some(secret) if methods.is_none_or(|all| all.iter().any(|method| method == "client_secret_basic")) => {
                let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                let pair = BASE64_STANDARD.encode(format!("{}:{}", encode(client_id), encode(secret)));
                request = request.header("authorization", format!("Basic {pair}"));
            }
            Some(secret) => form.extend([("client_id", &**client_id), ("client_secret", secret)]),
            None => form.push(("client_id", client_id)),
        }
        read("token", request.send_form(form))
    }

    pub fn keys(&self) -> Result<Vec<Value>> {
        let set = read("key", self.agent.get(&self.facts.jwks_uri).call())?;
        Ok(set["keys"].as_array().cloned().unwrap_or_default())
    }

    pub fn user_information(&self, access_token: Option<&str>) -> Result<Option<Value>> {
        let ask = |(url, token)| self.agent.get(url).header("authorization", format!("Bearer {token}")).call();
        self.facts.userinfo_endpoint.as_ref().zip(access_token).map(ask).map(|answer| read("user", answer)).transpose()
    }
}

/// Whether nobody on the network can read or change what goes there.
pub fn is_private_channel(url: &str) -> bool {
    url.parse::<Uri>().is_ok_and(|uri| match uri.scheme_str() {
        Some("http") => outgoing::is_local(url),
        scheme => scheme == Some("https"),
    })
}

fn read(step: &'static str, answer: Result<Response<Body>, ureq::Error>) -> Result<Value> {
    let (head, mut body) = answer.map_err(|error| fault(step, error))?.into_parts();
    match body.read_json::<Value>() {
        Ok(json) if head.status.is_success() => Ok(json),
        Ok(json) if json["error"] == "invalid_grant" => {
            Err(Failure::Unauthenticated("this sign-in has expired or was already used; start again"))
        }
        Ok(json) => Err(fault(step, format!("{} {}", head.status, json["error"].as_str().unwrap_or_default()))),
        Err(_) => Err(fault(step, format!("{} with no JSON", head.status))),
    }
}

fn fault(step: &'static str, cause: impl ToString) -> Failure {
    let cause = text::cut(&text::line(&cause.to_string()), 300);
    tracing::warn!(step, cause, "the sign-in provider failed");
    Failure::Unavailable(format!("the {step} request to the sign-in provider failed: {cause}"))
}
