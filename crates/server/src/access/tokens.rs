//! Named tokens and sign-ins. The store has each under its secret's hash, and a replica remembers it for a moment.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use runtower_model::{
    Timestamp,
    api::{CreatedToken, Grant, Role, Token},
};
use runtower_store::Store;
use tokio::{
    sync::{OnceCell, watch},
    time::timeout,
};

use super::{NO_LONGER_WORKS, hash};
use crate::{
    failure::{Failure, Result},
    pipeline::{Notice, Pipeline},
    random_hex,
};

/// The redactor knows `rt_`, and the server's own tokens go on in hex.
pub const PREFIX: &str = "rt_t";
const TOKENS: &str = "token";
const REVOKED: &str = "revoked-token";
/// With another replica's notice lost, a request can pass for this long, and a stream go on for twice as long.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
const MOST_REMEMBERED: usize = 4_096;

/// Requests that come together share one read.
type Lookup = Arc<OnceCell<Option<Token>>>;

pub struct Tokens {
    pipeline: Arc<Pipeline>,
    remembered: Mutex<HashMap<String, (Instant, Lookup)>>,
    /// The ingest tokens as last read. While the database is away, a hook must still get the policy's answer.
    senders: Mutex<HashMap<String, Token>>,
    changed: watch::Sender<()>,
}

impl Tokens {
    pub fn new(pipeline: Arc<Pipeline>) -> Self {
        Self { pipeline, remembered: Mutex::default(), senders: Mutex::default(), changed: watch::Sender::default() }
    }

    pub async fn create(
        &self,
        name: String,
        grant: Grant,
        created_by: String,
        expires_at: Option<Timestamp>,
    ) -> Result<CreatedToken> {
        let (id, created_at) = (random_hex(6), Timestamp::now());
        self.add(Token { id, name, grant, is_sign_in: false, created_at, created_by, expires_at }).await
    }

    /// Gives the bearer for a person whom `by` vouches for.
    pub async fn sign_in(&self, name: String, grant: Grant, by: &str, lasts: Duration) -> Result<String> {
        let (id, created_at) = (random_hex(6), Timestamp::now());
        let (created_by, expires_at) = (by.into(), Some(created_at.plus(lasts)));
        Ok(self.add(Token { id, name, grant, is_sign_in: true, created_at, created_by, expires_at }).await?.secret)
    }

    /// Those that an admin with this grant manages, with their keys.
    pub async fn within(&self, grant: &Grant) -> Result<Vec<(String, Token)>> {
        let all = self.pipeline.blocking(|pipeline| Ok(pipeline.store.entries(TOKENS)?)).await?;
        let all = all.into_iter().filter_map(|(key, json)| Some((key, decode(&json)?)));
        Ok(all.filter(|(_, token)| grant.reaches_all_of(&token.grant)).collect())
    }

    pub async fn replace(&self, key: String, token: Token) -> Result<()> {
        self.change(move |store| {
            put(store, &key, &token)?;
            // Otherwise this could bring back a token that was revoked since it was read.
            if store.entry(REVOKED, &key)?.is_some() {
                store.take_entry(TOKENS, &key)?;
            }
            Ok(())
        })
        .await
    }

    pub async fn revoke(&self, key: String) -> Result<()> {
        self.change(move |store| {
            store.put_entry(REVOKED, &key, "", Some(Timestamp::now().plus(Duration::from_secs(3_600))))?;
            Ok(store.take_entry(TOKENS, &key).map(drop)?)
        })
        .await
    }

    /// Has every request and open stream ask the store again.
    pub fn forget(&self) {
        self.remembered.lock().clear();
        self.senders.lock().clear();
        self.changed.send_replace(());
    }

    pub(super) async fn find(&self, key: &str) -> Result<Option<Token>> {
        let lookup = self.lookup(key);
        let read = || {
            let key = key.to_owned();
            self.pipeline.blocking(move |pipeline| Ok(pipeline.store.entry(TOKENS, &key)?.as_deref().and_then(decode)))
        };
        // The caller may be anyone, so the cause is only in the log.
        let unknown = |_| Failure::Unavailable("the token cannot be checked, as the database does not answer".into());
        let token = match lookup.get_or_try_init(read).await {
            Ok(token) => {
                match token.as_ref().filter(|token| token.grant.role == Role::Ingest) {
                    Some(sender) => self.senders.lock().insert(key.into(), sender.clone()),
                    None => self.senders.lock().remove(key),
                };
                token.clone()
            }
            Err(failure) => Some(self.senders.lock().get(key).cloned().ok_or_else(|| unknown(failure))?),
        };
        Ok(token.filter(|token| token.expires_at.is_none_or(|end| end > Timestamp::now())))
    }

    pub(super) async fn lapsed(&self, key: &str) -> Failure {
        let mut changes = self.changed.subscribe();
        loop {
            let left = match self.find(key).await {
                Ok(Some(token)) => token.expires_at.map_or(TRUSTED_FOR, |end| end.since(Timestamp::now())),
                Ok(None) => return NO_LONGER_WORKS,
                Err(failure) => return failure,
            };
            _ = timeout(left.min(TRUSTED_FOR), changes.changed()).await;
        }
    }

    fn lookup(&self, key: &str) -> Lookup {
        let mut remembered = self.remembered.lock();
        if let Some((_, lookup)) = remembered.get(key).filter(|(since, _)| since.elapsed() < TRUSTED_FOR) {
            return lookup.clone();
        }
        if remembered.len() >= MOST_REMEMBERED {
            remembered.clear();
        }
        let lookup = Lookup::default();
        remembered.insert(key.into(), (Instant::now(), lookup.clone()));
        lookup
    }

    async fn add(&self, token: Token) -> Result<CreatedToken> {
        let secret = format!("{PREFIX}{}", random_hex(24));
        self.pipeline
            .blocking(move |pipeline| {
                put(&pipeline.store, &hash(&secret), &token)?;
                tracing::info!(id = token.id, role = token.grant.role.name(), "a token was created");
                Ok(CreatedToken { token, secret })
            })
            .await
    }

    async fn change(&self, write: impl FnOnce(&Store) -> Result<()> + Send + 'static) -> Result<()> {
        let written = self.pipeline.blocking(|pipeline| {
            write(&pipeline.store)?;
            pipeline.announce(&Notice::Tokens);
            Ok(())
        });
        written.await.map(|()| self.forget())
    }
}

fn put(store: &Store, key: &str, token: &Token) -> Result<()> {
    let json = serde_json::to_string(token).expect("a token is plain data");
    Ok(store.put_entry(TOKENS, key, &json, token.expires_at)?)
}

/// One with a role that only a newer replica knows lets nobody in here.
fn decode(json: &str) -> Option<Token> {
    serde_json::from_str(json).ok()
}
