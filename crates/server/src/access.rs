//! Who a request is from, and what they may do.

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::Arc,
};

use axum::{
    extract::{FromRequestParts, Query},
    http::{HeaderMap, header, request::Parts},
};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use runtower_model::Project;
use subtle::ConstantTimeEq;

use crate::{
    App, DataFolder, Secret, Settings,
    failure::{Failure, Result},
    random_hex,
};

const UNUSED_SINGLE_USE_CODES: usize = 8;

pub struct Access {
    admin_token: String,
    read_token: String,
    /// `None` while only this machine can reach the server.
    ingest_key: Option<String>,
    sign_in_code: String,
    single_use_codes: Mutex<VecDeque<String>>,
}

/// Someone who holds a token. Taking it as a parameter is what protects a route.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Viewer,
    Admin,
}

/// A reader who may have given the read token in the address, as an `EventSource` can set no header.
pub struct FeedReader(pub Reader);

/// A reader who may decide, stop and retry.
pub struct Operator {
    pub name: String,
}

/// A reader who may delete and rewrite.
pub struct Admin;

/// An agent or exporter. It can read no run and decide nothing.
pub struct Sender {
    pub project: Project,
}

impl Access {
    pub fn new(settings: &Settings, folder: &DataFolder) -> io::Result<Self> {
        let given_or_stored =
            |given: &Option<String>, secret| given.clone().map_or_else(|| folder.secret_or_new(secret), Ok);
        Ok(Self {
            admin_token: given_or_stored(&settings.admin_token, Secret::AdminToken)?,
            read_token: folder.secret_or_new(Secret::ReadToken)?,
            ingest_key: (settings.needs_ingest_key().then(|| given_or_stored(&settings.ingest_key, Secret::IngestKey)))
                .transpose()?,
            sign_in_code: random_hex(24),
            single_use_codes: Mutex::default(),
        })
    }

    pub fn lasting_code(&self) -> &str {
        &self.sign_in_code
    }

    pub fn single_use_code(&self) -> String {
        let (mut codes, code) = (self.single_use_codes.lock(), random_hex(24));
        codes.truncate(UNUSED_SINGLE_USE_CODES - 1);
        codes.push_front(code.clone());
        code
    }

    pub fn sign_in(&self, code: &str) -> Result<&str> {
        let mut codes = self.single_use_codes.lock();
        let used = codes.iter().position(|known| same(known, code)).and_then(|position| codes.remove(position));
        if used.is_some() || same(&self.sign_in_code, code) {
            Ok(&self.admin_token)
        } else {
            Err(Failure::Unauthenticated("this sign-in link no longer works; run `runtower open` for a new one"))
        }
    }

    fn reader(&self, headers: &HeaderMap) -> Result<Reader> {
        match bearer(headers).map(str::to_owned).or_else(|| websocket_bearer(headers)) {
            Some(token) if same(&token, &self.admin_token) => Ok(Reader::Admin),
            Some(token) if same(&token, &self.read_token) => Ok(Reader::Viewer),
            Some(_) => Err(Failure::Unauthenticated("this token cannot read runs; run `runtower open` to sign in")),
            None => {
                Err(Failure::Unauthenticated("send `Authorization: Bearer TOKEN`, or run `runtower open` to sign in"))
            }
        }
    }

    pub fn sender(&self, headers: &HeaderMap) -> Result<Sender> {
        if let Some(key) = &self.ingest_key
            && !sender_credentials(headers).any(|given| same(&given, key) || same(&given, &self.admin_token))
        {
            return Err(Failure::Unauthenticated(
                "this server needs its ingest key (RUNTOWER_KEY): send `Authorization: Bearer KEY`",
            ));
        }
        let project = headers.get("x-runtower-project").map(|name| name.to_str().unwrap_or_default().parse());
        let project = project.transpose().map_err(|error| Failure::Invalid(format!("x-runtower-project: {error}")))?;
        Ok(Sender { project: project.unwrap_or_default() })
    }
}

impl Reader {
    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Admin => "admin",
        }
    }

    pub fn can_operate(self) -> bool {
        self == Self::Admin
    }
}

fn same(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn with_scheme<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, value) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| value.trim())
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    with_scheme(headers, "bearer")
}

/// A browser can set no header on a WebSocket but this one.
fn websocket_bearer(headers: &HeaderMap) -> Option<String> {
    let mut protocols = text(headers, header::SEC_WEBSOCKET_PROTOCOL)?.split(',');
    let encoded = protocols.find_map(|protocol| protocol.trim().strip_prefix("bearer."))?;
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}

/// Each SDK has its own place for a key: Langfuse's is a Basic password, Logfire's is bare, LangSmith's is a header.
fn sender_credentials(headers: &HeaderMap) -> impl Iterator<Item = String> {
    let basic =
        with_scheme(headers, "basic").and_then(|pair| String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok());
    let password = basic.and_then(|pair| Some(pair.split_once(':')?.1.to_owned()));
    let plain = [bearer(headers), text(headers, header::AUTHORIZATION), text(headers, "x-api-key")];
    plain.into_iter().flatten().map(str::to_owned).chain(password)
}

impl FromRequestParts<Arc<App>> for Reader {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        app.access.reader(&parts.headers)
    }
}

impl FromRequestParts<Arc<App>> for FeedReader {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let query = Query::<HashMap<String, String>>::try_from_uri(&parts.uri).unwrap_or_default();
        match query.get("token") {
            Some(token) if same(token, &app.access.read_token) => Ok(Self(Reader::Viewer)),
            // Addresses end up in logs and histories, where a token that can approve must never be.
            Some(_) => {
                Err(Failure::Unauthenticated("token= takes only the read token, from the data folder's read-token"))
            }
            None => app.access.reader(&parts.headers).map(Self),
        }
    }
}

impl FromRequestParts<Arc<App>> for Operator {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let reader = app.access.reader(&parts.headers)?;
        let operator = reader.can_operate().then(|| Self { name: reader.name().into() });
        operator.ok_or_else(|| Failure::Forbidden("this token can only read".into()))
    }
}

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        Operator::from_request_parts(parts, app).await.map(|_| Self)
    }
}

impl FromRequestParts<Arc<App>> for Sender {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        app.access.sender(&parts.headers)
    }
}
