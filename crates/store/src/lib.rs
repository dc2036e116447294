//! Each run's log, as blocks in SQLite, and the tables derived from the logs. It knows nothing of what an
//! observation means.

mod append;
mod codec;
mod database;
mod error;
mod read;
mod routes;
mod run_list;
mod seal;
mod sheets;

use std::{fs::File, path::Path};

pub use append::{Append, Appended};
pub use database::FORMAT_VERSION;
pub use error::{Error, Result};
use parking_lot::Mutex;
pub use read::{Log, StoredCommit};
pub use run_list::{ListedRun, RunPosition, Summary};

pub use sheets::{SheetPlace, StoredSheet};

use crate::{append::Writer, database::Readers};

/// Every method blocks.
pub struct Store {
    writer: Mutex<Writer>,
    readers: Readers,
    /// The operating system releases it however the process ends.
    _lock: File,
}

impl Store {
    /// Opens the store in `folder`, which must exist, and creates it there if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let lock = database::lock(folder)?;
        let path = folder.join("runtower.db");
        let writer = Writer::new(database::open_writer(&path)?)?;
        Ok(Self { writer: Mutex::new(writer), readers: Readers::new(path), _lock: lock })
    }
}
