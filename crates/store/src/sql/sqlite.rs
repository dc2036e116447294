//! The embedded database.

use std::{path::PathBuf, time::Duration};

use rusqlite::{
    OpenFlags, ToSql, params_from_iter,
    types::{Assign, ValueRef},
};

use super::{Connection, Dialect, Engine, Row, Value, Visit};
use crate::{Error, FORMAT_VERSION, Result, database::missing_formats};

pub const PAGE_BYTES: usize = 8 << 10;
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const PURGE_ATTEMPTS: usize = 15;

pub struct Sqlite(pub PathBuf);

impl Engine for Sqlite {
    fn connect(&self, writes: bool) -> Result<Box<dyn Connection>> {
        let flags = if writes {
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE
        } else {
            OpenFlags::SQLITE_OPEN_READ_ONLY
        };
        let connection = rusqlite::Connection::open_with_flags(&self.0, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        if writes {
            missing_formats(format(&connection)?)?;
            // The first two take effect only on a new file.
            connection.execute_batch(&format!(
                "PRAGMA page_size = {PAGE_BYTES};
                 PRAGMA auto_vacuum = INCREMENTAL;
                 PRAGMA journal_mode = WAL;
                 PRAGMA synchronous = FULL;
                 PRAGMA fullfsync = ON;
                 PRAGMA wal_autocheckpoint = 4000;
                 PRAGMA journal_size_limit = 67108864;
                 PRAGMA cache_size = -8000;"
            ))?;
        }
        Ok(Box::new(connection))
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            is_shared: false,
            begin_read: "BEGIN",
            write: [
                ("BEGIN IMMEDIATE", ""),
                ("PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE", "PRAGMA synchronous = FULL"),
            ],
            keep_rows: "",
            take_free_rows: "",
            used_bytes: "SELECT (page_count - freelist_count) * page_size
                                + (SELECT coalesce(sum(object_bytes), 0) FROM sealed_blocks WHERE ?1 = 1)
                                - (SELECT coalesce(sum(length(observations) + length(pieces)), 0) FROM fresh_blocks)
                         FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
            around_copy: ["", ""],
        }
    }

    fn upgrade(&self, sql: &dyn Connection) -> Result<()> {
        match missing_formats(format(sql)?)? {
            schema if schema.is_empty() => Ok(()),
            schema => sql.script(&format!("BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")),
        }
    }

    fn shrink(&self, sql: &dyn Connection) -> Result<bool> {
        sql.execute("PRAGMA incremental_vacuum(1000)", vec![])?;
        let has_more = number(sql, "PRAGMA freelist_count")? > 0;
        if !has_more {
            // Never waits for readers: the next call tries again.
            sql.execute("PRAGMA busy_timeout = 0", vec![])?;
            let checkpoint = empty_log(sql);
            sql.execute(&format!("PRAGMA busy_timeout = {}", BUSY_TIMEOUT.as_millis()), vec![])?;
            checkpoint?;
        }
        Ok(has_more)
    }

    fn purge(&self, sql: &dyn Connection) -> Result<()> {
        sql.script("VACUUM")?;
        for _ in 0..PURGE_ATTEMPTS {
            if empty_log(sql)? {
                return Ok(());
            }
        }
        Err(Error::Database("a long read, such as a backup, keeps the write-ahead log in use; try again".into()))
    }
}

pub fn format(sql: &dyn Connection) -> Result<u32> {
    number(sql, "PRAGMA user_version")
}

fn empty_log(sql: &dyn Connection) -> Result<bool> {
    number(sql, "PRAGMA wal_checkpoint(TRUNCATE)").map(|is_busy| is_busy == 0)
}

fn number(sql: &dyn Connection, query: &str) -> Result<u32> {
    Ok(sql.first(query, vec![], |row| row.int(0))?.unwrap_or(0))
}

impl Connection for rusqlite::Connection {
    fn run(&self, sql: &str, sets: &[Vec<Value>], visit: Visit) -> Result<()> {
        if sets.is_empty() {
            return Ok(());
        }
        let mut statement = self.prepare_cached(sql)?;
        for (set, values) in sets.iter().enumerate() {
            let mut rows = statement.query(params_from_iter(values))?;
            while let Some(row) = rows.next()? {
                visit(set, row)?;
            }
        }
        Ok(())
    }

    fn script(&self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn is_open(&self) -> bool {
        true
    }
}

impl Row for rusqlite::Row<'_> {
    fn width(&self) -> usize {
        self.as_ref().column_count()
    }

    fn value(&self, column: usize) -> Result<Value<'_>> {
        Ok(match self.get_ref(column)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => number.into(),
            ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text)),
            ValueRef::Blob(bytes) => bytes.into(),
            ValueRef::Real(_) => return Err(Error::Damaged),
        })
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => place.assign_null(),
            Self::Int(number) => place.assign_int(*number),
            Self::Text(text) => place.assign_transient_text(text),
            Self::Bytes(bytes) => place.assign_transient_blob(bytes),
            Self::Ints(numbers) => place.assign_transient_text(format!("{numbers:?}")),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.to_string())
    }
}
