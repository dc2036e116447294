//! Where the work of an adopted run goes now.

use runtower_model::{Project, RunId, RunKey};

use crate::{
    Result, Store,
    sql::{Connection, values},
};

/// A route only ever points at a run that had none, so chains end. They are as long as agents are deep.
const LONGEST_CHAIN: usize = 256;

impl Store {
    /// The run that now holds each id's work. Without a project, that of its first route is taken.
    pub fn follow_routes(&self, project: Option<&Project>, ids: &[RunId]) -> Result<Vec<Option<RunKey>>> {
        self.database.glance(|sql| {
            let mut found: Vec<Option<RunKey>> = vec![None; ids.len()];
            let mut open: Vec<usize> = (0..ids.len()).collect();
            for _ in 0..LONGEST_CHAIN {
                let place = |at: &usize| found[*at].as_ref().map_or(values![ids[*at], project], |key| values![key.id, &key.project]);
                let next = sql.first_of_each(
                    "SELECT run, project FROM routes WHERE id = ?1 AND project = coalesce(?2, project) ORDER BY project",
                    &open.iter().map(place).collect::<Vec<_>>(),
                    |row| row.run_key(),
                )?;
                let mut next = next.into_iter();
                open.retain(|at| next.next().flatten().map(|key| found[*at] = Some(key)).is_some());
                if open.is_empty() {
                    break;
                }
            }
            Ok(found)
        })
    }

    /// The runs that have a record with the id whose hash this is.
    pub fn runs_with_anchor(&self, hash: u64) -> Result<Vec<RunKey>> {
        let query = "SELECT id, project FROM anchors JOIN runs ON number = run WHERE hash = ?1 ORDER BY run";
        self.database.glance(|sql| sql.all(query, values![hash as i64], |row| row.run_key()))
    }
}

/// Those that have a route.
pub(crate) fn among<'a>(sql: &dyn Connection, keys: impl Iterator<Item = &'a RunKey>) -> Result<Vec<RunKey>> {
    let keys: Vec<_> = keys.map(|key| values![key.id, &key.project]).collect();
    let routed =
        sql.first_of_each("SELECT id, project FROM routes WHERE id = ?1 AND project = ?2", &keys, |row| row.run_key())?;
    Ok(routed.into_iter().flatten().collect())
}

pub(crate) fn add(sql: &dyn Connection, adopted: &RunKey, to: RunId) -> Result<()> {
    sql.execute("INSERT INTO routes VALUES (?1, ?2, ?3)", values![adopted.id, &adopted.project, to])
}

/// Removes every route that ends at one of these runs.
pub(crate) fn remove_into(sql: &dyn Connection, mut ends: Vec<RunKey>) -> Result<()> {
    while !ends.is_empty() {
        let (keys, mut before): (Vec<_>, _) =
            (ends.iter().map(|key| values![key.id, &key.project]).collect(), Vec::new());
        let statement = "DELETE FROM routes WHERE run = ?1 AND project = ?2 RETURNING id, project";
        sql.run(statement, &keys, &mut |_, row| row.run_key().map(|key| before.push(key)))?;
        ends = before;
    }
    Ok(())
}
