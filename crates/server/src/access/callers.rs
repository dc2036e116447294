//! The kinds of caller. Taking one as a parameter is what protects a route.

use std::{collections::HashMap, ops::Deref, sync::Arc};

use axum::{
    extract::{FromRequestParts, Query},
    http::{HeaderMap, request::Parts},
};
use runtower_model::{Project, api::Role};

use super::{Access, Pass, headers, same};
use crate::{
    App,
    failure::{Failure, Result},
};

/// A viewer, an operator or an admin. What it is given must be of its projects, and passed through [`Self::shown`].
#[derive(Debug, Clone)]
pub struct Reader(Arc<Pass>);

pub struct PayloadReader(pub Reader);

/// A reader of payloads who may have given the read token in the address, as an `EventSource` can set no header.
pub struct FeedReader(pub Reader);

/// A reader who may decide, stop and retry.
pub struct Operator {
    pub name: String,
}

/// A reader who may delete, and manage tokens, within its projects.
pub struct Admin(pub Reader);

/// An admin of every project.
pub struct ServerAdmin(pub Reader);

/// An agent or exporter. It can read no run and decide nothing.
pub struct Sender {
    pub project: Project,
}

/// What let a sender in, for a request that must end if that is revoked.
pub struct SenderPass(pub Pass);

impl Reader {
    pub fn can_operate(&self) -> bool {
        self.grant.role >= Role::Operator
    }

    /// Its projects, if not all.
    pub fn visible(&self) -> Option<Arc<[Project]>> {
        self.grant.projects.clone()
    }

    /// The projects to look in, if not all, for a request that may name one.
    pub fn among(&self, asked: Option<Project>) -> Option<Arc<[Project]>> {
        let only = |project| Some(project).into_iter().filter(|project| self.grant.reaches(project)).collect();
        asked.map(only).or_else(|| self.visible())
    }

    /// `answer`, after `leave_out` if this reader may not see payloads.
    pub fn shown<T>(&self, mut answer: T, leave_out: impl FnOnce(&mut T)) -> T {
        if !self.grant.payloads {
            leave_out(&mut answer);
        }
        answer
    }

    pub fn needs_payloads(&self) -> Result<()> {
        require(self.grant.payloads, "this token cannot read payloads")
    }

    pub fn needs_every_project(&self) -> Result<()> {
        require(self.grant.projects.is_none(), "this concerns the whole server, so it needs a token for every project")
    }
}

impl Deref for Reader {
    type Target = Pass;

    fn deref(&self) -> &Pass {
        &self.0
    }
}

impl Access {
    pub async fn sender(&self, headers: &HeaderMap) -> Result<Sender> {
        let grant = self.sender_pass(headers).await?.grant;
        let asked = headers.get("x-runtower-project").map(|name| name.to_str().unwrap_or_default().parse());
        let asked = asked.transpose().map_err(|error| Failure::Invalid(format!("x-runtower-project: {error}")))?;
        let project: Project = asked.or_else(|| grant.projects.as_ref()?.first().cloned()).unwrap_or_default();
        if !grant.reaches(&project) {
            return Err(Failure::Forbidden(format!("this token cannot send to the project {project}")));
        }
        Ok(Sender { project })
    }

    async fn sender_pass(&self, headers: &HeaderMap) -> Result<Pass> {
        let mut given = None;
        for secret in headers::sender_credentials(headers) {
            given = self.identify(&secret).await?.or(given);
            if let Some(pass) = given.take_if(|pass| matches!(pass.grant.role, Role::Ingest | Role::Admin)) {
                return Ok(pass);
            }
        }
        match given {
            // On loopback any key will do, but a named token is held to its terms even there.
            _ if self.ingest_key.is_none() && given.as_ref().is_none_or(Pass::is_servers_own) => {
                Ok(Pass::of_server(Role::Ingest))
            }
            Some(_) => Err(Failure::Forbidden("this token cannot send; that takes an ingest or admin token".into())),
            None => Err(Failure::Unauthenticated(
                "this server needs its ingest key (RUNTOWER_KEY) or an ingest token: send `Authorization: Bearer KEY`",
            )),
        }
    }

    async fn reader(&self, headers: &HeaderMap) -> Result<Reader> {
        let secret = headers::reader_credential(headers)
            .ok_or(Failure::Unauthenticated("send `Authorization: Bearer TOKEN`, or run `runtower open` to sign in"))?;
        let pass = self.identify(&secret).await?.filter(|pass| pass.grant.role >= Role::Viewer);
        let pass = pass.ok_or(Failure::Unauthenticated("this token cannot read runs; run `runtower open` to sign in"));
        pass.map(Arc::new).map(Reader)
    }
}

fn require(is_allowed: bool, otherwise: &str) -> Result<()> {
    if is_allowed { Ok(()) } else { Err(Failure::Forbidden(otherwise.into())) }
}

macro_rules! caller {
    ($name:ident, |$parts:ident, $app:ident| $body:expr) => {
        impl FromRequestParts<Arc<App>> for $name {
            type Rejection = Failure;

            async fn from_request_parts($parts: &mut Parts, $app: &Arc<App>) -> Result<Self> {
                $body
            }
        }
    };
}

caller!(Sender, |parts, app| app.access.sender(&parts.headers).await);
caller!(SenderPass, |parts, app| app.access.sender_pass(&parts.headers).await.map(Self));
caller!(Reader, |parts, app| app.access.reader(&parts.headers).await);

caller!(PayloadReader, |parts, app| {
    let reader = Reader::from_request_parts(parts, app).await?;
    reader.needs_payloads().map(|()| Self(reader))
});

caller!(FeedReader, |parts, app| {
    let query = Query::<HashMap<String, String>>::try_from_uri(&parts.uri).unwrap_or_default();
    match query.get("token") {
        Some(token) if same(token, &app.access.read_token) => Ok(Self(Reader(Pass::of_server(Role::Viewer).into()))),
        // Addresses end up in logs and histories, where a token that can approve must never be.
        Some(_) => Err(Failure::Unauthenticated("token= takes only the read token, from the data folder's read-token")),
        None => Ok(Self(PayloadReader::from_request_parts(parts, app).await?.0)),
    }
});

caller!(Operator, |parts, app| {
    let reader = Reader::from_request_parts(parts, app).await?;
    require(reader.can_operate(), "this token can only read").map(|()| Self { name: reader.name.clone() })
});

caller!(Admin, |parts, app| {
    let reader = Reader::from_request_parts(parts, app).await?;
    require(reader.grant.role == Role::Admin, "this needs an admin's token").map(|()| Self(reader))
});

caller!(ServerAdmin, |parts, app| {
    let Admin(reader) = Admin::from_request_parts(parts, app).await?;
    reader.needs_every_project().map(|()| Self(reader))
});
