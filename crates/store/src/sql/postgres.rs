//! The database that replicas share. Its sockets are driven by a thread of their own, so callers simply block.

use std::{cell::RefCell, error::Error as _, net::IpAddr, pin::pin, sync::Arc, time::Duration};

use bytes::BytesMut;
use foldhash::HashMap;
use futures_executor::block_on;
use futures_util::{StreamExt, TryStreamExt, stream};
use rustls::{
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio::{runtime::Runtime, sync::mpsc};
use tokio_postgres::{
    AsyncMessage, Client, Config, Statement,
    config::{Host, SslMode},
    types::{IsNull, ToSql, Type, to_sql_checked},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Connection, Dialect, Engine, Row, Value, Visit, values};
use crate::{Error, FORMAT_VERSION, Listener, Result, database::missing_formats};

/// How many statements are sent before the first is answered.
const PIPELINE_DEPTH: usize = 128;
const CACHED_STATEMENTS: usize = 128;
const PURGE_ATTEMPTS: usize = 40;
const WAITING_ANNOUNCEMENTS: usize = 4_096;
const NETWORK_TIMEOUT: Duration = Duration::from_secs(10);
const RECONNECT_EVERY: Duration = Duration::from_millis(250);
/// A replica that hangs while it holds a run must not hold it for long.
const SESSION: &str = "SET lock_timeout = '10s'; SET jit = off; SET client_min_messages = error";

pub struct Postgres {
    /// Taken when it is dropped, which may happen inside another runtime.
    runtime: Option<Runtime>,
    config: Config,
    tls: MakeRustlsConnect,
    announcements: mpsc::Sender<String>,
    unsent: parking_lot::Mutex<Option<mpsc::Receiver<String>>>,
}

struct Session {
    client: Client,
    statements: RefCell<HashMap<String, Statement>>,
}

impl Postgres {
    /// Beyond this machine it takes TLS and a certificate that checks out, unless the URL says `sslmode=disable`.
    pub fn new(url: &str) -> Result<Self> {
        let wrong = |cause: &dyn std::fmt::Display| Error::Setting(format!("database-url: {cause}"));
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        if !(address.starts_with("postgres://") || address.starts_with("postgresql://")) {
            return Err(wrong(&"it must start with postgres://"));
        }
        let is_ours = |pair: &&str| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert=");
        let others: Vec<&str> = query.split('&').filter(|pair| !pair.is_empty() && !is_ours(pair)).collect();
        let mut config: Config =
            format!("{address}?{}", others.join("&")).parse().map_err(|error| wrong(&Error::from(error)))?;
        let setting =
            |name| url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value);

        let is_local = |host: &Host| match host {
            Host::Tcp(name) => crate::outgoing::is_local_host(name),
            #[cfg(unix)]
            Host::Unix(_) => true,
        };
        let is_plain = match setting("sslmode").as_deref() {
            Some("disable") => true,
            None | Some("allow" | "prefer") => {
                config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
            }
            Some("require" | "verify-ca" | "verify-full") => false,
            Some(_) => return Err(wrong(&"sslmode takes disable, prefer, require, verify-ca or verify-full")),
        };
        let mut roots = rustls::RootCertStore::empty();
        match setting("sslrootcert").filter(|path| path != "system") {
            None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
            Some(path) => {
                let read = CertificateDer::pem_file_iter(&*path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
                roots.add_parsable_certificates(read.map_err(|error| wrong(&format!("cannot read {path}: {error}")))?);
            }
        }
        config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
        config.connect_timeout(NETWORK_TIMEOUT).tcp_user_timeout(NETWORK_TIMEOUT).keepalives_idle(NETWORK_TIMEOUT);
        if config.get_application_name().is_none() {
            config.application_name("runtower");
        }
        let provider = CryptoProvider::get_default().ok_or_else(|| wrong(&"the program installed no TLS provider"))?;
        let tls = rustls::ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| wrong(&error))?;
        let tls = MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth());
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("postgres")
            .enable_all()
            .build()?;
        let (announcements, unsent) = mpsc::channel(WAITING_ANNOUNCEMENTS);
        Ok(Self { runtime: Some(runtime), config, tls, announcements, unsent: Some(unsent).into() })
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Engine for Postgres {
    fn connect(&self, writes: bool) -> Result<Box<dyn Connection>> {
        let (config, tls) = (self.config.clone(), self.tls.clone());
        let connect = self.runtime().spawn(async move {
            let silent = |_| Error::Database("PostgreSQL did not answer".into());
            let (client, socket) =
                tokio::time::timeout(NETWORK_TIMEOUT, config.connect(tls)).await.map_err(silent)??;
            tokio::spawn(socket);
            Ok::<_, Error>(client)
        });
        let client = block_on(connect).map_err(|error| Error::Database(error.to_string()))??;
        let session = Session { client, statements: RefCell::default() };
        let patience = if writes { "; SET idle_in_transaction_session_timeout = '60s'" } else { "" };
        session.script(&format!("{SESSION}{patience}"))?;
        Ok(Box::new(session))
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            is_shared: true,
            begin_read: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            write: [
                ("BEGIN ISOLATION LEVEL READ COMMITTED", ""),
                ("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off", ""),
            ],
            keep_rows: "FOR KEY SHARE",
            take_free_rows: "FOR NO KEY UPDATE SKIP LOCKED",
            // A table's size on disk does not fall when rows go, so it could never tell when to stop deleting.
            used_bytes: "SELECT CAST((SELECT coalesce(sum(length(data) + object_bytes * ?1), 0) FROM sealed_blocks)
                                + (SELECT coalesce(sum(length(data) + 1500), 0) FROM sheets) AS BIGINT)",
            around_copy: [
                "SET LOCAL idle_in_transaction_session_timeout = 0; LOCK TABLE runs IN EXCLUSIVE MODE",
                "SELECT setval(pg_get_serial_sequence('runs', 'number'), (SELECT coalesce(max(number), 0) + 1 FROM runs))",
            ],
        }
    }

    fn upgrade(&self, sql: &dyn Connection) -> Result<()> {
        // Replicas start together, and the first to come does the work.
        sql.script(
            "BEGIN; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('runtower format'));
             CREATE TABLE IF NOT EXISTS runtower_format (version BIGINT NOT NULL)",
        )?;
        let version = sql.first("SELECT version FROM runtower_format", vec![], |row| row.int(0))?;
        let schema = missing_formats(version.unwrap_or(0))?
            .replace("INTEGER PRIMARY KEY AUTOINCREMENT", "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY")
            .replace("INTEGER", "BIGINT")
            .replace("BLOB", "BYTEA")
            .replace(", WITHOUT ROWID", "")
            .replace(" STRICT", "");
        if !schema.is_empty() {
            sql.script(&format!("{schema} {} DELETE FROM runtower_format", include_str!("../formats/postgres.sql")))?;
            sql.execute("INSERT INTO runtower_format VALUES (?1)", values![FORMAT_VERSION])?;
        }
        sql.script("COMMIT")
    }

    /// PostgreSQL's own vacuum makes the space ready for new rows.
    fn shrink(&self, _: &dyn Connection) -> Result<bool> {
        Ok(false)
    }

    /// A vacuum keeps what an older transaction could still see, and skips a table that the role does not own. Each
    /// table's frozen id shows whether either happened. The smallest is tried first, as the others take long.
    fn purge(&self, sql: &dyn Connection) -> Result<()> {
        let now: Option<i64> = sql.first("SELECT txid_current() % 4294967296", vec![], |row| row.int(0))?;
        let clear = |tables: &str| -> Result<bool> {
            sql.script(&format!("VACUUM (FULL, ANALYZE) {tables}"))?;
            let query = format!(
                "SELECT bool_and(age(relfrozenxid) <= age('{}'::xid)) FROM pg_class WHERE oid = ANY('{{{tables}}}'::regclass[])",
                now.unwrap_or(0)
            );
            Ok(sql.first(&query, vec![], |row| row.flag(0))? == Some(true))
        };
        for _ in 0..PURGE_ATTEMPTS {
            if clear("runtower_format")? && clear("fresh_blocks, sealed_blocks, run_index, run_summaries, sheets")? {
                return Ok(());
            }
            std::thread::sleep(RECONNECT_EVERY);
        }
        let cause = "old rows are still on its disk, as a long transaction, a standby or a replication slot needs them, \
                     or this role does not own the tables; try again";
        Err(Error::Database(cause.into()))
    }

    /// One that does not fit is dropped: it only wakes others, who also look by themselves.
    fn announce(&self, message: String) {
        _ = self.announcements.try_send(message);
    }

    fn listen(&self, hear: Listener) {
        let Some(mut unsent) = self.unsent.lock().take() else { return };
        let (config, tls) = (self.config.clone(), self.tls.clone());
        self.runtime().spawn(async move {
            while !unsent.is_closed() {
                _ = exchange(&config, tls.clone(), &hear, &mut unsent).await;
                tokio::time::sleep(RECONNECT_EVERY).await;
            }
        });
    }
}

/// Sends this replica's announcements and hears the others', until the connection ends.
async fn exchange(
    config: &Config,
    tls: MakeRustlsConnect,
    hear: &Listener,
    unsent: &mut mpsc::Receiver<String>,
) -> Result<()> {
    let (client, mut socket) = config.connect(tls).await?;
    let own_process = Arc::new(std::sync::OnceLock::new());
    let messages = stream::poll_fn(|context| socket.poll_message(context)).try_for_each(|message| {
        if let AsyncMessage::Notification(heard) = message
            && own_process.get() != Some(&heard.process_id())
        {
            hear(Some(heard.payload()));
        }
        std::future::ready(Ok(()))
    });
    let send = async {
        _ = own_process.set(client.query_one("SELECT pg_backend_pid()", &[]).await?.get::<_, i32>(0));
        client.batch_execute("SET synchronous_commit = off; LISTEN runtower").await?;
        let notify = client.prepare("SELECT pg_notify('runtower', message) FROM unnest($1::text[]) AS message").await?;
        hear(None);
        let mut batch = Vec::new();
        while unsent.recv_many(&mut batch, WAITING_ANNOUNCEMENTS).await > 0 {
            client.execute(&notify, &[&std::mem::take(&mut batch)]).await?;
        }
        Ok(())
    };
    Ok(tokio::select! { ended = messages => ended, ended = send => ended }?)
}

impl Session {
    async fn prepare(&self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        let own = sql.replace("IN (SELECT value FROM json_each(", "= ANY((").replace('?', "$");
        let statement = self.client.prepare(&own).await?;
        let mut statements = self.statements.borrow_mut();
        if statements.len() >= CACHED_STATEMENTS {
            statements.clear();
        }
        statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }
}

impl Connection for Session {
    fn run(&self, sql: &str, sets: &[Vec<Value>], visit: Visit) -> Result<()> {
        if sets.is_empty() {
            return Ok(());
        }
        block_on(async {
            let (statement, client) = (&self.prepare(sql).await?, &self.client);
            let mut answers = stream::iter(sets)
                .map(|values| client.query_raw(statement, values))
                .buffered(PIPELINE_DEPTH)
                .enumerate();
            while let Some((set, rows)) = answers.next().await {
                let mut rows = pin!(rows?);
                while let Some(row) = rows.try_next().await? {
                    visit(set, &row)?;
                }
            }
            Ok(())
        })
    }

    fn script(&self, sql: &str) -> Result<()> {
        Ok(block_on(self.client.batch_execute(sql))?)
    }

    fn is_open(&self) -> bool {
        !self.client.is_closed()
    }
}

impl Row for tokio_postgres::Row {
    fn width(&self) -> usize {
        self.len()
    }

    fn value(&self, column: usize) -> Result<Value<'_>> {
        Ok(match *self.columns()[column].type_() {
            Type::INT8 => self.try_get::<_, Option<i64>>(column)?.into(),
            Type::INT4 => self.try_get::<_, Option<i32>>(column)?.map(i64::from).into(),
            Type::BOOL => self.try_get::<_, Option<bool>>(column)?.map(i64::from).into(),
            Type::BYTEA => self.try_get::<_, Option<&[u8]>>(column)?.into(),
            _ => self.try_get::<_, Option<&str>>(column)?.into(),
        })
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, output: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) if *kind == Type::INT4 => i32::try_from(*number)?.to_sql(kind, output),
            Self::Int(number) => number.to_sql_checked(kind, output),
            // PostgreSQL's text cannot hold NUL. Only the list's filter columns can have one, and are matched alike.
            Self::Text(text) if text.contains('\0') => text.replace('\0', "\u{2400}").to_sql_checked(kind, output),
            Self::Text(text) => (&**text).to_sql_checked(kind, output),
            Self::Bytes(bytes) => (&**bytes).to_sql_checked(kind, output),
            Self::Ints(numbers) => numbers.to_sql_checked(kind, output),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl From<tokio_postgres::Error> for Error {
    /// A server's detail can quote a row, so it is left out.
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Database(match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        })
    }
}
