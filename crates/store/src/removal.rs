//! Choosing runs, and deleting them.

use std::time::Duration;

use runtower_model::{Project, RunKey, Timestamp};

use crate::{
    Result, Store,
    database::Durability,
    objects, routes,
    sql::{Conditions, Connection, Value, values},
};

/// A run that has not ended counts as live for this long after it was last heard from.
const LIVE_FOR: Duration = Duration::from_secs(3_600);

/// About what a run's other rows take.
const ROW_BYTES: u64 = 2_000;

/// Nothing but what has been derived, whole, and is not live.
const MAY_EXPIRE: &str = "epoch >= 0 AND received > 0 AND approvals = 0 AND (status != 'running' OR received < ?)
    AND NOT EXISTS (SELECT 1 FROM fresh_blocks WHERE fresh_blocks.run = run_index.run)";

#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub project: Option<Project>,
    pub session: Option<String>,
    /// Only runs with a block that was stored under other redaction rules than these.
    pub not_under_rules: Option<u32>,
}

impl Store {
    pub fn count_runs(&self, selection: &Selection) -> Result<u64> {
        let Conditions { sql: condition, values } = selection.conditions();
        let query = format!("SELECT count(*) FROM runs WHERE {condition}");
        Ok(self.database.glance(|sql| sql.first(&query, values, |row| row.int(0)))?.unwrap_or(0))
    }

    /// The first `most` after the run with that number, each with its own.
    pub fn select_runs(&self, selection: &Selection, after: i64, most: u32) -> Result<Vec<(i64, RunKey)>> {
        let mut conditions = selection.conditions();
        conditions.add("number > ?", [after.into()]);
        let query =
            format!("SELECT id, project, number FROM runs WHERE {} ORDER BY number LIMIT {most}", conditions.sql);
        self.database.glance(|sql| sql.all(&query, conditions.values, |row| Ok((row.int(2)?, row.run_key()?))))
    }

    /// The runs that were heard from longest ago, and before `before`, each with its stored size.
    pub fn oldest_runs(&self, before: Timestamp, most: u32) -> Result<Vec<(RunKey, u64)>> {
        let Conditions { sql: condition, values } = may_expire(before);
        let query = format!(
            "SELECT id, project, (SELECT CAST(coalesce(sum(length(data) + object_bytes), 0) AS BIGINT) FROM sealed_blocks WHERE run = number)
                                 + coalesce((SELECT length(data) FROM sheets WHERE run = number), 0)
             FROM (SELECT run AS oldest, received FROM run_index WHERE {condition} ORDER BY received LIMIT {most}) AS page
             JOIN runs ON number = oldest ORDER BY received"
        );
        self.database.glance(|sql| sql.all(&query, values, |row| Ok((row.run_key()?, row.int::<u64>(2)? + ROW_BYTES))))
    }

    /// With `if_quiet_since`, it spares those that have come to life since they were chosen. Returns those deleted.
    pub fn delete_runs(&self, keys: &[RunKey], if_quiet_since: Option<Timestamp>) -> Result<Vec<RunKey>> {
        let mut heads = self.heads.lock();
        let deleted = self.database.write(Durability::Synced, |sql| {
            heads.take(sql, keys.iter(), self.is_shared())?;
            let mut numbers: Vec<i64> = keys.iter().map(|key| heads.get(key).run).collect();
            if let Some(before) = if_quiet_since {
                let mut conditions = may_expire(before);
                conditions.add("run IN (SELECT value FROM json_each(?))", [Value::Ints(&numbers)]);
                let query = format!("SELECT run FROM run_index WHERE {}", conditions.sql);
                let quiet: Vec<i64> = sql.all(&query, conditions.values, |row| row.int(0))?;
                let is_gone = |key| Some(heads.get(key)).filter(|head| head.observations == 0).map(|head| head.run);
                numbers = keys.iter().filter_map(is_gone).chain(quiet).collect();
            }
            let deleted: Vec<RunKey> =
                keys.iter().filter(|key| numbers.contains(&heads.get(key).run)).cloned().collect();
            self.remove_runs(sql, &numbers)?;
            sql.execute("DELETE FROM anchors WHERE run IN (SELECT value FROM json_each(?1))", values![&numbers[..]])?;
            routes::remove_into(sql, deleted.clone())?;
            Ok(deleted)
        });
        keys.iter().for_each(|key| heads.forget(key));
        deleted
    }

    /// What the runs take, in the database and in the object store. Fresh blocks are left out: they shrink to a
    /// fraction when they are sealed, so no older run should go to make room for them.
    pub fn used_bytes(&self) -> Result<u64> {
        let (query, has_objects) = (self.database.dialect.used_bytes, i64::from(self.objects.is_some()));
        Ok(self.database.glance(|sql| sql.first(query, values![has_objects], |row| row.int(0)))?.unwrap_or(0))
    }

    /// Leaves nothing of what was deleted or rewritten, in free pages, the write-ahead log or the object store.
    pub fn purge(&self) -> Result<()> {
        while self.collect_garbage(true)? {}
        self.database.with_writer(|sql| self.database.engine.purge(sql))
    }

    pub(crate) fn remove_runs(&self, sql: &dyn Connection, numbers: &[i64]) -> Result<()> {
        // First, so that nobody derives a row for them meanwhile.
        sql.execute("DELETE FROM runs WHERE number IN (SELECT value FROM json_each(?1))", values![numbers])?;
        self.remove_blocks(sql, numbers)?;
        remove_from(sql, &["run_index", "run_summaries", "sheets"], numbers)
    }

    pub(crate) fn remove_blocks(&self, sql: &dyn Connection, numbers: &[i64]) -> Result<()> {
        sql.execute(
            &objects::discard_where("run IN (SELECT value FROM json_each(?2))"),
            values![objects::due(), numbers],
        )?;
        remove_from(sql, &["fresh_blocks", "sealed_blocks"], numbers)
    }
}

fn remove_from(sql: &dyn Connection, tables: &[&str], numbers: &[i64]) -> Result<()> {
    let statement = |table| format!("DELETE FROM {table} WHERE run IN (SELECT value FROM json_each(?1))");
    tables.iter().try_for_each(|table| sql.execute(&statement(table), values![numbers]))
}

fn may_expire(before: Timestamp) -> Conditions<'static> {
    let mut conditions = Conditions::new("1 = 1");
    conditions.add(MAY_EXPIRE, [Timestamp::now().minus(LIVE_FOR).into()]);
    conditions.add("received < ?", [before.into()]);
    conditions
}

impl Selection {
    fn conditions(&self) -> Conditions<'_> {
        let mut conditions = Conditions::new("1 = 1");
        conditions.add_if("project = ?", self.project.as_ref());
        conditions.add_if("number IN (SELECT run FROM run_index WHERE session = ?)", self.session.as_deref());
        if let Some(rules) = self.not_under_rules {
            let has_other = |table| format!("EXISTS (SELECT 1 FROM {table} WHERE run = number AND rules != ?)");
            conditions.add(
                &format!("({} OR {})", has_other("fresh_blocks"), has_other("sealed_blocks")),
                values![rules, rules],
            );
        }
        conditions
    }
}
