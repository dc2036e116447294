//! What Agent360 keeps of each run: derived, and opaque to the store but for its times.

use runtower_model::{RunKey, Timestamp, api::AgentScope};
use rusqlite::OptionalExtension;

use crate::{Result, Store, database, run_list::nanoseconds};

#[derive(Debug, Clone)]
pub struct StoredSheet {
    /// `None` if no agent worked in the run.
    pub times: Option<(Timestamp, Timestamp)>,
    pub data: Vec<u8>,
}

#[derive(Debug, Clone, Copy)]
pub struct SheetPlace {
    run: i64,
    pub first: Timestamp,
    pub last: Timestamp,
}

impl Store {
    /// The sheets of this epoch that overlap the scope's range and, given an anchor, are of runs that have it.
    pub fn sheet_places(&self, anchor: Option<u64>, scope: &AgentScope, epoch: u32) -> Result<Vec<SheetPlace>> {
        let source = if anchor.is_some() {
            "anchors JOIN sheets USING (run) WHERE hash = ?1"
        } else {
            "sheets WHERE ?1 IS NULL"
        };
        let run = if scope.run_id.is_some() { "run IN (SELECT number FROM runs WHERE id = ?6)" } else { "?6 IS NULL" };
        let sql = format!(
            "SELECT run, first, last FROM {source} AND epoch = ?2 AND last >= ?3 AND first < ?4
             AND (?5 IS NULL OR project = ?5) AND {run}"
        );
        self.readers.read(|connection| {
            let values = (
                anchor.map(|hash| hash as i64),
                epoch,
                scope.from.map_or(0, nanoseconds),
                scope.to.map_or(i64::MAX, nanoseconds),
                scope.project_id.as_ref().map(|project| project.as_str()),
                scope.run_id.map(|id| id.to_bytes()),
            );
            let mut query = connection.prepare_cached(&sql)?;
            let places = query.query_map(values, |row| {
                let time = |column| Ok::<_, rusqlite::Error>(Timestamp(row.get::<_, i64>(column)? as u64));
                Ok(SheetPlace { run: row.get(0)?, first: time(1)?, last: time(2)? })
            })?;
            Ok(places.collect::<Result<_, _>>()?)
        })
    }

    pub fn read_sheets(&self, places: &[SheetPlace], mut visit: impl FnMut(RunKey, &[u8])) -> Result<()> {
        self.readers.read(|connection| {
            let sql = "SELECT id, runs.project, data FROM sheets JOIN runs ON number = run WHERE run = ?";
            let mut query = connection.prepare_cached(sql)?;
            for place in places {
                query
                    .query_row([place.run], |row| Ok(visit(database::run_key(row)?, row.get_ref(2)?.as_blob()?)))
                    .optional()?;
            }
            Ok(())
        })
    }
}
