use std::path::PathBuf;

use crate::FORMAT_VERSION;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another Runtower server is using {}. `runtower open` opens its page. Otherwise stop it, or give this one its own \
         --data-dir, --port and --grpc-port", .0.display())]
    InUse(PathBuf),
    #[error(
        "the data is in format {0}, written by a newer Runtower; this one reads up to format {FORMAT_VERSION}. \
         Upgrade Runtower, or use another --data-dir"
    )]
    NewerFormat(u32),
    #[error("{0}")]
    BadQuery(String),
    #[error("{0}")]
    Setting(String),
    #[error("a stored block is damaged")]
    Damaged,
    #[error("the database failed: {0}")]
    Database(String),
    #[error("the object store failed: {0}")]
    Objects(String),
    #[error("the data folder failed: {0}")]
    Io(#[from] std::io::Error),
}
