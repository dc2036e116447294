//! Where the work of an adopted run goes now.

use runtower_model::{Project, RunId, RunKey};
use rusqlite::{Connection, OptionalExtension};

use crate::{Result, Store, database};

/// A route only ever points at a run that had none, so chains end. They are as long as agents are deep.
const LONGEST_CHAIN: usize = 256;

impl Store {
    /// The run that now holds each id's work. Without a project, that of its first route is taken.
    pub fn follow_routes(&self, project: Option<&Project>, ids: &[RunId]) -> Result<Vec<Option<RunKey>>> {
        self.readers.read(|connection| {
            let mut query = connection
                .prepare_cached("SELECT run, project FROM routes WHERE id = ?1 AND (?2 IS NULL OR project = ?2)")?;
            let follow = |id: &RunId| {
                let mut found: Option<RunKey> = None;
                for _ in 0..LONGEST_CHAIN {
                    let (id, project) = found.as_ref().map_or((*id, project), |key| (key.id, Some(&key.project)));
                    match query
                        .query_row((id.to_bytes(), project.map(Project::as_str)), database::run_key)
                        .optional()?
                    {
                        Some(next) => found = Some(next),
                        None => break,
                    }
                }
                Ok(found)
            };
            ids.iter().map(follow).collect()
        })
    }

    /// The runs that have a record with the id whose hash this is.
    pub fn runs_with_anchor(&self, hash: u64) -> Result<Vec<RunKey>> {
        self.readers.read(|connection| {
            let mut query = connection
                .prepare_cached("SELECT id, project FROM anchors JOIN runs ON number = run WHERE hash = ?")?;
            Ok(query.query_map([hash as i64], database::run_key)?.collect::<Result<_, _>>()?)
        })
    }
}

/// Records the route and deletes the adopted run, whose number is returned if it had one.
pub(crate) fn redirect(connection: &Connection, adopted: &RunKey, to: RunId) -> Result<Option<i64>> {
    let route = (adopted.id.to_bytes(), adopted.project.as_str(), to.to_bytes());
    connection.prepare_cached("INSERT OR REPLACE INTO routes VALUES (?, ?, ?)")?.execute(route)?;
    let Some(run) = database::run_number(connection, adopted)? else { return Ok(None) };
    for table in ["fresh_blocks", "sealed_blocks", "run_index", "run_summaries", "sheets"] {
        connection.prepare_cached(&format!("DELETE FROM {table} WHERE run = ?"))?.execute([run])?;
    }
    connection.prepare_cached("DELETE FROM runs WHERE number = ?")?.execute([run])?;
    Ok(Some(run))
}
