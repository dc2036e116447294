//! Sealed payloads in an S3-compatible store. An object is written once, under a new key, and is listed as garbage
//! whenever no block refers to it, so that neither a crash nor a race leaves one behind.

use std::{fmt, hash::BuildHasher, time::Duration};

use runtower_model::Timestamp;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};

use crate::{
    Error, Result, Store,
    database::Durability,
    outgoing,
    parallel::in_parallel,
    read::Stream,
    seal::SealedBlock,
    sql::{Connection, Row, values},
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const SIGNATURE_LIFE: Duration = Duration::from_secs(900);
const ATTEMPTS: u32 = 3;
const PARALLEL_REQUESTS: usize = 8;
/// A reader that began before a block was replaced has this long to fetch its object.
const GRACE: Duration = Duration::from_secs(600);
/// An upload has this long to get its block into the database.
const UPLOAD_TIME: Duration = Duration::from_secs(3_600);
const GARBAGE_STEP: u32 = 500;

#[derive(Clone)]
pub struct ObjectStore {
    /// `s3://bucket` or `s3://bucket/prefix`.
    pub url: String,
    /// For a service other than AWS's.
    pub endpoint: Option<String>,
    pub region: String,
    pub key_id: String,
    pub secret: String,
    pub session_token: Option<String>,
}

pub(crate) struct Objects {
    bucket: Bucket,
    prefix: String,
    credentials: Credentials,
    agent: ureq::Agent,
}

impl fmt::Debug for ObjectStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url)
    }
}

impl Objects {
    pub fn new(settings: &ObjectStore) -> Result<Self> {
        let wrong = |cause: &str| Error::Setting(format!("object-store: {cause}"));
        let path = settings.url.strip_prefix("s3://").ok_or_else(|| wrong("it must look like s3://bucket/prefix"))?;
        let (name, prefix) = path.split_once('/').unwrap_or((path, ""));
        let style =
            if settings.endpoint.is_some() || name.contains('.') { UrlStyle::Path } else { UrlStyle::VirtualHost };
        let endpoint =
            settings.endpoint.clone().unwrap_or_else(|| format!("https://s3.{}.amazonaws.com", settings.region));
        let endpoint: url::Url = endpoint.parse().map_err(|_| wrong("AWS_ENDPOINT_URL must be a URL"))?;
        let config = outgoing::config_for(endpoint.as_str()).timeout_global(Some(REQUEST_TIMEOUT));
        let config = config.max_idle_connections_per_host(PARALLEL_REQUESTS);
        let (key, secret) = (&settings.key_id, &settings.secret);
        Ok(Self {
            bucket: Bucket::new(endpoint, style, name.to_owned(), settings.region.clone())
                .map_err(|error| wrong(&error.to_string()))?,
            prefix: prefix.split('/').filter(|step| !step.is_empty()).map(|step| format!("{step}/")).collect(),
            credentials: settings
                .session_token
                .as_ref()
                .map_or_else(|| Credentials::new(key, secret), |token| Credentials::new_with_token(key, secret, token)),
            agent: config.build().into(),
        })
    }

    pub fn needed(objects: Option<&Self>) -> Result<&Self> {
        objects.ok_or_else(|| Error::Setting("some payloads are in an object store; give its --object-store".into()))
    }

    pub fn get(&self, key: &str) -> Result<Vec<u8>> {
        let url = self.bucket.get_object(Some(&self.credentials), &self.path(key)).sign(SIGNATURE_LIFE);
        request(|| self.agent.get(url.as_str()).call()?.into_body().into_with_config().read_to_vec())
    }

    fn put(&self, key: &str, data: &[u8]) -> Result<()> {
        let url = self.bucket.put_object(Some(&self.credentials), &self.path(key)).sign(SIGNATURE_LIFE);
        request(|| self.agent.put(url.as_str()).send(data)?.into_body().read_to_vec().map(drop))
    }

    fn delete(&self, key: &str) -> Result<()> {
        let url = self.bucket.delete_object(Some(&self.credentials), &self.path(key)).sign(SIGNATURE_LIFE);
        request(|| match self.agent.delete(url.as_str()).call() {
            Err(ureq::Error::StatusCode(404)) => Ok(()),
            answer => answer?.into_body().read_to_vec().map(drop),
        })
    }

    fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

impl Store {
    /// Fails at the start, not at the first read or seal, if the object store is missing or refuses.
    pub(crate) fn check_objects(&self) -> Result<()> {
        if let Some(objects) = &self.objects {
            objects.put("check", b"runtower")?;
            return self.put_entry("store", "objects", "used", None);
        }
        let query = "SELECT 1 FROM sealed_blocks WHERE object IS NOT NULL LIMIT 1";
        let is_used = self.entry("store", "objects")?.is_some()
            && self.database.glance(|sql| sql.first(query, vec![], |_| Ok(())))?.is_some();
        if is_used { Objects::needed(None).map(drop) } else { Ok(()) }
    }

    /// Moves the blocks of pieces to the object store, if there is one. A caller in a transaction gives it.
    pub(crate) fn upload(&self, blocks: &mut [SealedBlock], within: Option<&dyn Connection>) -> Result<()> {
        let Some(objects) = &self.objects else { return Ok(()) };
        let (random, due) = (std::hash::RandomState::new(), Timestamp::now().plus(UPLOAD_TIME));
        let mut uploads = Vec::new();
        for (number, block) in blocks.iter_mut().filter(|block| block.stream == Stream::Pieces).enumerate() {
            let key = block.object.insert(format!("{}/{:016x}.zst", block.run, random.hash_one((due.0, number))));
            uploads.push((&**key, &*block.data));
        }
        let rows: Vec<_> = uploads.iter().map(|(key, _)| values![*key, due]).collect();
        let list = |sql: &dyn Connection| sql.execute_all("INSERT INTO garbage VALUES (?1, ?2)", &rows);
        within.map_or_else(|| self.database.write(Durability::Synced, list), list)?;
        in_parallel(PARALLEL_REQUESTS, &uploads, |(key, data)| objects.put(key, data)).map(drop)
    }

    /// Deletes some unused objects, and says whether more are due. `at_once` waits for no slow reader or upload.
    pub fn collect_garbage(&self, at_once: bool) -> Result<bool> {
        let Some(objects) = &self.objects else { return Ok(false) };
        // Once claimed, an upload can no longer become a block's.
        let claim = "UPDATE garbage SET due = 0 WHERE object IN (SELECT object FROM garbage WHERE due <= ?1 LIMIT ?2) RETURNING object";
        let due = if at_once { Timestamp(u64::MAX) } else { Timestamp::now() };
        let read = |row: &dyn Row| Ok(row.text(0)?.unwrap_or_default().into_owned());
        let keys = self.database.write(Durability::Synced, |sql| sql.all(claim, values![due, GARBAGE_STEP], read))?;
        in_parallel(PARALLEL_REQUESTS, &keys, |key| objects.delete(key))?;
        let rows: Vec<_> = keys.iter().map(|key| values![&**key]).collect();
        self.database
            .write(Durability::Relaxed, |sql| sql.execute_all("DELETE FROM garbage WHERE object = ?1", &rows))?;
        Ok(keys.len() == GARBAGE_STEP as usize)
    }
}

/// When an object that is discarded now may be deleted.
pub(crate) fn due() -> Timestamp {
    Timestamp::now().plus(GRACE)
}

/// The statement that discards the objects of some sealed blocks. Its first value is [`due`].
pub(crate) fn discard_where(condition: &str) -> String {
    format!(
        "INSERT INTO garbage SELECT object, CAST(?1 AS BIGINT) FROM sealed_blocks WHERE object IS NOT NULL AND {condition}"
    )
}

pub(crate) fn keep(sql: &dyn Connection, blocks: &[SealedBlock]) -> Result<()> {
    let keys: Vec<_> = blocks.iter().filter_map(|block| Some(values![block.object.as_deref()?])).collect();
    let listed =
        sql.first_of_each("DELETE FROM garbage WHERE object = ?1 AND due > 0 RETURNING due", &keys, |_| Ok(()))?;
    if listed.contains(&None) {
        Err(Error::Objects("an upload was discarded before its block was stored".into()))
    } else {
        Ok(())
    }
}

fn request<T>(send: impl Fn() -> Result<T, ureq::Error>) -> Result<T> {
    let mut attempt = 1;
    loop {
        match send() {
            Ok(answer) => return Ok(answer),
            Err(ureq::Error::StatusCode(status @ 300..500)) if status != 429 => {
                return Err(Error::Objects(format!("it answered {status}; check the bucket, the region and the keys")));
            }
            Err(error) if attempt == ATTEMPTS => return Err(Error::Objects(error.to_string())),
            Err(_) => std::thread::sleep(Duration::from_millis(100) * attempt),
        }
        attempt += 1;
    }
}
