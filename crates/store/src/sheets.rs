//! Reading what the agent pages keep of each run.

use runtower_model::{RunKey, Timestamp, api::AgentScope};

use crate::{
    Result, Store,
    sql::{Conditions, Row, values},
};

#[derive(Debug, Clone, Copy)]
pub struct SheetPlace {
    run: i64,
    pub first: Timestamp,
    pub last: Timestamp,
}

impl Store {
    /// The sheets of this epoch that overlap the scope's range and are of runs that have all the anchors.
    pub fn sheet_places(&self, anchors: &[u64], scope: &AgentScope, epoch: u32) -> Result<Vec<SheetPlace>> {
        let mut conditions = Conditions::new("last IS NOT NULL");
        conditions.add("epoch = ?", [epoch.into()]);
        conditions.add_if("last >= ?", scope.from);
        conditions.add_if("first < ?", scope.to);
        // The sum keeps SQLite on the index of times, which has all that is asked for, and off the wide rows.
        for hash in anchors {
            conditions.add("run + 0 IN (SELECT run FROM anchors WHERE hash = ?)", [(*hash as i64).into()]);
        }
        conditions.add_if("run IN (SELECT number FROM runs WHERE id = ?)", scope.run_id);
        conditions.in_projects("project", scope.project_id.as_ref(), scope.visible.as_deref());
        let query = format!("SELECT run, first, last FROM sheets WHERE {}", conditions.sql);
        let place = |row: &dyn Row| Ok(SheetPlace { run: row.int(0)?, first: row.time(1)?, last: row.time(2)? });
        self.database.glance(|sql| sql.all(&query, conditions.values, place))
    }

    pub fn read_sheets(&self, places: &[SheetPlace], mut visit: impl FnMut(RunKey, &[u8])) -> Result<()> {
        let runs: Vec<i64> = places.iter().map(|place| place.run).collect();
        let query = "SELECT id, runs.project, data FROM sheets JOIN runs ON number = run
                     WHERE run IN (SELECT value FROM json_each(?1))";
        self.database.glance(|sql| {
            sql.each(query, values![&runs[..]], |row| {
                visit(row.run_key()?, &row.bytes(2)?);
                Ok(())
            })
        })
    }
}
