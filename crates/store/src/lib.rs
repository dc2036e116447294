//! Each run's log, as blocks in SQLite or PostgreSQL, and the tables derived from the logs. It knows nothing of what
//! an observation means.

mod append;
mod codec;
mod copy;
mod database;
mod derived;
mod entries;
mod error;
mod heads;
mod objects;
pub mod outgoing;
pub mod parallel;
mod read;
mod removal;
mod rewrite;
mod routes;
mod run_list;
mod scan;
mod seal;
mod sheets;
mod sql;
mod summary;

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
};

pub use append::{Append, Appended, Condition};
pub use copy::{back_up, migrate, restore};
pub use database::FORMAT_VERSION;
pub use derived::{StoredSheet, Summary};
pub use error::{Error, Result};
use foldhash::HashMap;
pub use heads::LogEnd;
pub use objects::ObjectStore;
use parking_lot::Mutex;
pub use read::{Log, StoredCommit};
pub use removal::Selection;
pub use run_list::{ListedRun, RunPosition};
pub use sheets::SheetPlace;

use crate::{
    database::Database,
    heads::Heads,
    objects::Objects,
    seal::Unsealed,
    sql::{Engine, postgres::Postgres, sqlite::Sqlite},
};

const DATABASE_FILE: &str = "runtower.db";

/// It hears another replica's message, or `None` when some may have been missed.
pub type Listener = Box<dyn Fn(Option<&str>) + Send + Sync>;

/// Where a store is.
#[derive(Debug, Clone, Default)]
pub struct Location {
    /// It must exist. It holds the database unless there is a URL.
    pub folder: PathBuf,
    pub database_url: Option<String>,
    pub object_store: Option<ObjectStore>,
}

/// Every method blocks.
pub struct Store {
    database: Database,
    objects: Option<Objects>,
    /// Held for the whole of any transaction that moves or removes a head.
    heads: Mutex<Heads>,
    /// By run number.
    unsealed: Mutex<HashMap<i64, Unsealed>>,
    /// The operating system releases it however the process ends.
    _lock: Option<File>,
}

impl Store {
    /// Creates the store, or upgrades it, if need be.
    pub fn open(location: &Location) -> Result<Self> {
        let lock = location.database_url.is_none().then(|| lock(&location.folder)).transpose()?;
        let store = Self::over(Database::new(location.engine()?).upgraded()?, location.object_store.as_ref())?;
        store.check_objects()?;
        store.notice_unsealed()?;
        Ok(Self { _lock: lock, ..store })
    }

    fn over(database: Database, objects: Option<&ObjectStore>) -> Result<Self> {
        let objects = objects.map(Objects::new).transpose()?;
        Ok(Self { database, objects, heads: Mutex::default(), unsealed: Mutex::default(), _lock: None })
    }

    /// Whether other replicas may write to it too.
    pub fn is_shared(&self) -> bool {
        self.database.dialect.is_shared
    }

    /// Wakes the other replicas, on a best effort. A message holds at most 7,900 bytes.
    pub fn announce(&self, message: String) {
        self.database.engine.announce(message);
    }

    /// Announcements are sent, too, only once this has been called.
    pub fn listen(&self, hear: Listener) {
        self.database.engine.listen(hear);
    }

    pub fn ping(&self) -> Result<()> {
        self.database.glance(|sql| sql.execute("SELECT number FROM runs LIMIT 1", vec![]))
    }
}

impl Location {
    fn engine(&self) -> Result<Box<dyn Engine>> {
        Ok(match &self.database_url {
            Some(url) => Box::new(Postgres::new(url)?),
            None => Box::new(Sqlite(self.folder.join(DATABASE_FILE))),
        })
    }
}

fn lock(folder: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).open(folder.join("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(folder.to_owned())),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
