//! Connections and transactions, on either database.

use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use runtower_model::RunKey;

use crate::{
    Error, Result,
    sql::{Connection, Dialect, Engine, values},
};

/// Each leads from the format before it. A released one never changes.
const FORMATS: [&str; 2] = [include_str!("formats/1.sql"), include_str!("formats/2.sql")];
pub const FORMAT_VERSION: u32 = FORMATS.len() as u32;

const MOST_READERS: usize = 12;
const SHARED_WRITERS: usize = 4;
/// An embedded database's connections are cheap to open, and each has a cache.
const IDLE_EMBEDDED_READERS: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Database {
    pub engine: Box<dyn Engine>,
    pub dialect: &'static Dialect,
    readers: Pool,
    writers: Pool,
}

#[derive(Debug, Clone, Copy)]
pub enum Durability {
    Synced,
    /// For what is derived again if a crash loses it.
    Relaxed,
}

struct Pool {
    writes: bool,
    most: usize,
    most_idle: usize,
    /// The idle ones, and how many are lent.
    state: Mutex<(Vec<Box<dyn Connection>>, usize)>,
    returned: Condvar,
}

/// It counts as returned even if its borrower panics.
struct Loan<'a>(&'a Pool, Option<Box<dyn Connection>>);

pub fn missing_formats(version: u32) -> Result<String> {
    FORMATS.get(version as usize..).map(<[_]>::concat).ok_or(Error::NewerFormat(version))
}

impl Database {
    pub fn new(engine: Box<dyn Engine>) -> Self {
        let dialect = engine.dialect();
        let pool = |writes, most, most_idle| Pool {
            writes,
            most,
            most_idle,
            state: Mutex::default(),
            returned: Condvar::new(),
        };
        let (writers, idle) =
            if dialect.is_shared { (SHARED_WRITERS, MOST_READERS) } else { (1, IDLE_EMBEDDED_READERS) };
        Self { engine, dialect, readers: pool(false, MOST_READERS, idle), writers: pool(true, writers, writers) }
    }

    pub fn upgraded(self) -> Result<Self> {
        self.with_writer(|sql| self.engine.upgrade(sql)).map(|()| self)
    }

    /// For statements that need not agree with each other.
    pub fn glance<T>(&self, read: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        self.readers.lend(&*self.engine, read)
    }

    /// Runs `read` against one state of the database.
    pub fn read<T>(&self, read: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        self.glance(|sql| transaction(sql, self.dialect.begin_read, read))
    }

    pub fn write<T>(&self, durability: Durability, write: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        let (begin, after) = self.dialect.write[durability as usize];
        self.with_writer(|sql| {
            let result = transaction(sql, begin, write);
            if !after.is_empty() {
                sql.script(after)?;
            }
            result
        })
    }

    /// For statements that cannot be in a transaction.
    pub fn with_writer<T>(&self, write: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        self.writers.lend(&*self.engine, write)
    }
}

fn transaction<T>(sql: &dyn Connection, begin: &str, work: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
    let result = sql.script(begin).and_then(|()| work(sql)).and_then(|done| sql.script("COMMIT").map(|()| done));
    // It fails if the database has already rolled back.
    result.inspect_err(|_| _ = sql.script("ROLLBACK"))
}

impl Pool {
    fn lend<T>(&self, engine: &dyn Engine, work: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        if self.returned.wait_while_for(&mut state, |(_, lent)| *lent >= self.most, LONGEST_WAIT).timed_out() {
            return Err(Error::Database("all of its connections are busy".into()));
        }
        state.0.retain(|connection| connection.is_open());
        state.1 += 1;
        let (mut loan, idle) = (Loan(self, None), state.0.pop());
        drop(state);
        let connection = idle.map_or_else(|| engine.connect(self.writes), Ok)?;
        let result = work(&*connection);
        loan.1 = Some(connection);
        result
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.1 -= 1;
        if state.0.len() < self.0.most_idle {
            state.0.extend(self.1.take());
        }
        // Handed over fairly, so that a long job that writes again at once lets appends in between.
        self.0.returned.notify_one();
        MutexGuard::unlock_fair(state);
    }
}

pub fn run_number(sql: &dyn Connection, key: &RunKey) -> Result<Option<i64>> {
    sql.first("SELECT number FROM runs WHERE id = ?1 AND project = ?2", values![key.id, &key.project], |row| row.int(0))
}
