//! Who a request is from, and what they may do. docs/access.md has the rules.

mod callers;
mod headers;
mod links;
pub mod oidc;
mod tokens;

use std::{io, sync::Arc};

pub use callers::{Admin, FeedReader, Operator, PayloadReader, Reader, Sender, SenderPass, ServerAdmin};
pub use links::{Links, keep_sharing_link};
use ring::digest::{SHA256, digest};
use runtower_model::api::{Grant, Role};
use subtle::ConstantTimeEq;
pub use tokens::{PREFIX as NAMED_PREFIX, Tokens};

use crate::{
    App, DataFolder, Secret, Settings,
    failure::{Failure, Result},
    pipeline::Pipeline,
};

const NO_LONGER_WORKS: Failure = Failure::Unauthenticated("this token has expired or been revoked, or never existed");

pub struct Access {
    admin_token: String,
    read_token: String,
    /// `None` while only this machine can reach the server.
    ingest_key: Option<String>,
    pub tokens: Tokens,
    pub links: Links,
}

/// What a credential turned out to be.
#[derive(Debug, Clone)]
pub struct Pass {
    pub name: String,
    pub grant: Grant,
    /// The key in the store of one that can be revoked. The server's own three have none.
    key: Option<String>,
}

impl Access {
    pub fn new(settings: &Settings, folder: &DataFolder, pipeline: &Arc<Pipeline>) -> io::Result<Self> {
        let given_or_stored =
            |given: &Option<String>, secret| given.clone().map_or_else(|| folder.secret_or_new(secret), Ok);
        Ok(Self {
            admin_token: given_or_stored(&settings.admin_token, Secret::AdminToken)?,
            read_token: folder.secret_or_new(Secret::ReadToken)?,
            ingest_key: (settings.needs_ingest_key().then(|| given_or_stored(&settings.ingest_key, Secret::IngestKey)))
                .transpose()?,
            tokens: Tokens::new(pipeline.clone()),
            links: Links::new(pipeline.clone()),
        })
    }

    /// `None` for text that is none of our credentials.
    async fn identify(&self, secret: &str) -> Result<Option<Pass>> {
        let own = [
            (Some(&self.admin_token), Role::Admin),
            (Some(&self.read_token), Role::Viewer),
            (self.ingest_key.as_ref(), Role::Ingest),
        ];
        if let Some((_, role)) = own.into_iter().find(|(known, _)| known.is_some_and(|known| same(known, secret))) {
            return Ok(Some(Pass::of_server(role)));
        }
        if !secret.starts_with(tokens::PREFIX) {
            return Ok(None);
        }
        let key = hash(secret);
        let token = self.tokens.find(&key).await?.ok_or(NO_LONGER_WORKS)?;
        Ok(Some(Pass { name: token.name, grant: token.grant, key: Some(key) }))
    }
}

impl Pass {
    fn of_server(role: Role) -> Self {
        Self { name: role.name().into(), grant: Grant::everywhere(role), key: None }
    }

    pub fn is_servers_own(&self) -> bool {
        self.key.is_none()
    }

    /// Resolves once the pass no longer works, or the store cannot say that it does.
    pub async fn lapsed(&self, app: &App) -> Failure {
        match &self.key {
            Some(key) => app.access.tokens.lapsed(key).await,
            None => std::future::pending().await,
        }
    }

    /// For a request that waits.
    pub async fn while_valid<T>(&self, app: &App, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            outcome = work => outcome,
            failure = self.lapsed(app) => Err(failure),
        }
    }

    /// Ends a person's sign-in. A token that was typed into the page goes on working elsewhere.
    pub async fn sign_out(&self, app: &App) -> Result<()> {
        let (tokens, Some(key)) = (&app.access.tokens, &self.key) else { return Ok(()) };
        match tokens.find(key).await? {
            Some(token) if token.is_sign_in => tokens.revoke(key.clone()).await,
            _ => Ok(()),
        }
    }
}

/// Every secret that is hashed here is long and random, so a slow hash would add nothing.
fn hash(secret: &str) -> String {
    hex::encode(digest(&SHA256, secret.as_bytes()))
}

fn same(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}
