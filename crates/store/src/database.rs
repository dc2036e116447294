//! Opening SQLite: the folder's lock, the format check, and connections.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    time::Duration,
};

use parking_lot::Mutex;
use runtower_model::{RunId, RunKey};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, types::Type};

use crate::{Error, Result};

/// Each leads from the format before it.
const FORMATS: [&str; 2] = [include_str!("formats/1.sql"), include_str!("formats/2.sql")];
pub const FORMAT_VERSION: u32 = FORMATS.len() as u32;
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const IDLE_READERS: usize = 4;

pub fn lock(folder: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).open(folder.join("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(folder.to_owned())),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

pub fn open_writer(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(32);
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > FORMAT_VERSION {
        return Err(Error::NewerFormat(version));
    }
    // The first two take effect only on a new file.
    connection.execute_batch(
        "PRAGMA page_size = 8192;
         PRAGMA auto_vacuum = INCREMENTAL;
         PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         PRAGMA fullfsync = ON;
         PRAGMA wal_autocheckpoint = 4000;
         PRAGMA journal_size_limit = 67108864;
         PRAGMA cache_size = -16000;",
    )?;
    if version < FORMAT_VERSION {
        let schema = FORMATS[version as usize..].concat();
        connection.execute_batch(&format!("BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"))?;
    }
    Ok(connection)
}

pub struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

impl Readers {
    pub fn new(path: PathBuf) -> Self {
        Self { path, idle: Mutex::default() }
    }

    /// Runs `read` against one state of the database.
    pub fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = idle.map_or_else(|| Connection::open_with_flags(&self.path, flags), Ok)?;
        let result = read(&*connection.transaction()?);
        let mut idle = self.idle.lock();
        if idle.len() < IDLE_READERS {
            idle.push(connection);
        }
        result
    }
}

pub fn run_number(connection: &Connection, key: &RunKey) -> Result<Option<i64>> {
    let mut query = connection.prepare_cached("SELECT number FROM runs WHERE id = ? AND project = ?")?;
    Ok(query.query_row((key.id.to_bytes(), key.project.as_str()), |row| row.get(0)).optional()?)
}

/// Reads a row that starts with a run's id and project.
pub fn run_key(row: &Row) -> rusqlite::Result<RunKey> {
    let project = row.get::<_, String>(1)?.parse();
    let project = project.map_err(|error| rusqlite::Error::FromSqlConversionFailure(1, Type::Text, Box::new(error)))?;
    Ok(RunKey { id: RunId(u128::from_be_bytes(row.get(0)?)), project })
}
