//! The codes in sign-in links, which stand for the admin token.

use std::{sync::Arc, time::Duration};

use runtower_model::{
    Timestamp,
    api::{Grant, Role},
};

use super::{hash, same};
use crate::{
    App,
    failure::{Failure, Result},
    pipeline::Pipeline,
    random_hex,
};

const SINGLE_USE: &str = "single-use-code";
const LASTING: &str = "lasting-code";
const SINGLE_USE_WITHIN: Duration = Duration::from_secs(600);
/// A replica keeps renewing its link, so that the link does not outlive it for long.
const RENEW_EVERY: Duration = Duration::from_secs(20);
const SIGN_IN_LASTS: Duration = Duration::from_secs(30 * 86_400);

pub struct Links {
    pipeline: Arc<Pipeline>,
    lasting_code: String,
}

impl Links {
    pub fn new(pipeline: Arc<Pipeline>) -> Self {
        Self { pipeline, lasting_code: random_hex(24) }
    }

    pub fn lasting(&self, app: &App) -> String {
        link(app, &self.lasting_code)
    }

    pub async fn single_use(&self, app: &App) -> Result<String> {
        let code = random_hex(24);
        let (key, expires) = (hash(&code), Timestamp::now().plus(SINGLE_USE_WITHIN));
        self.pipeline
            .blocking(move |pipeline| Ok(pipeline.store.put_entry(SINGLE_USE, &key, "", Some(expires))?))
            .await?;
        Ok(link(app, &code))
    }

    /// Gives a bearer.
    pub async fn redeem(&self, app: &App, code: &str) -> Result<String> {
        if !(same(&self.lasting_code, code) || self.spend(hash(code)).await?) {
            return Err(Failure::Unauthenticated(
                "this sign-in link no longer works; run `runtower open` for a new one",
            ));
        }
        // Replicas that were given no admin token each have their own, which the others would refuse.
        if self.pipeline.store.is_shared() && app.settings.admin_token.is_none() {
            let grant = Grant::everywhere(Role::Admin);
            return app.access.tokens.sign_in(Role::Admin.name().into(), grant, "a sign-in link", SIGN_IN_LASTS).await;
        }
        Ok(app.access.admin_token.clone())
    }

    async fn spend(&self, key: String) -> Result<bool> {
        let is_known = self.pipeline.blocking(move |Pipeline { store, .. }| {
            // Read first, so that a stranger's guess never takes the writer's turn.
            if store.entry(SINGLE_USE, &key)?.is_some() {
                return Ok(store.take_entry(SINGLE_USE, &key)?.is_some());
            }
            Ok(store.is_shared() && store.entries(LASTING)?.iter().any(|(_, known)| *known == key))
        });
        is_known.await
    }
}

/// Lets other replicas take this one's link. It is kept under the data folder's identity, so the next start replaces it.
pub async fn keep_sharing_link(app: Arc<App>) {
    share(&app).await;
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            share(&app).await;
        }
    });
}

async fn share(app: &App) {
    let (folder, code) = (hash(&app.access.read_token), hash(&app.access.links.lasting_code));
    let expires = Some(Timestamp::now().plus(3 * RENEW_EVERY));
    _ = app.pipeline.blocking(move |pipeline| Ok(pipeline.store.put_entry(LASTING, &folder, &code, expires)?)).await;
}

/// The code is in the fragment, which a browser sends to no server and no proxy's log.
fn link(app: &App, code: &str) -> String {
    format!("{}/runs#code={code}", app.url)
}
