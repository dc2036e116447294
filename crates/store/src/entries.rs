//! Small records that are not about one run, such as tokens and leases. One that has expired is as good as absent.

use runtower_model::Timestamp;

use crate::{
    Result, Store,
    database::Durability,
    sql::{Row, values},
};

const NEVER: Timestamp = Timestamp(u64::MAX);

impl Store {
    pub fn put_entry(&self, kind: &str, key: &str, value: &str, expires: Option<Timestamp>) -> Result<()> {
        let statement = "INSERT INTO entries VALUES (?1, ?2, ?3, ?4) ON CONFLICT (kind, key) DO UPDATE SET value = ?3, expires = ?4";
        self.database.write(Durability::Synced, |sql| {
            sql.execute(statement, values![kind, key, value, expires.unwrap_or(NEVER)])
        })
    }

    pub fn entry(&self, kind: &str, key: &str) -> Result<Option<String>> {
        let query = "SELECT value FROM entries WHERE kind = ?1 AND key = ?2 AND expires > ?3";
        self.database.glance(|sql| sql.first(query, values![kind, key, Timestamp::now()], text))
    }

    /// Removes and returns it. Of several callers, only one gets it.
    pub fn take_entry(&self, kind: &str, key: &str) -> Result<Option<String>> {
        let statement = "DELETE FROM entries WHERE kind = ?1 AND key = ?2 AND expires > ?3 RETURNING value";
        self.database.write(Durability::Synced, |sql| sql.first(statement, values![kind, key, Timestamp::now()], text))
    }

    /// Keys and values.
    pub fn entries(&self, kind: &str) -> Result<Vec<(String, String)>> {
        let query = "SELECT value, key FROM entries WHERE kind = ?1 AND expires > ?2";
        let pair = |row: &dyn Row| Ok((row.text(1)?.unwrap_or_default().into_owned(), text(row)?));
        self.database.glance(|sql| sql.all(query, values![kind, Timestamp::now()], pair))
    }

    pub fn drop_expired_entries(&self) -> Result<()> {
        let statement = "DELETE FROM entries WHERE expires <= ?1";
        self.database.write(Durability::Relaxed, |sql| sql.execute(statement, values![Timestamp::now()]))
    }
}

fn text(row: &dyn Row) -> Result<String> {
    Ok(row.text(0)?.unwrap_or_default().into_owned())
}
