//! Looking through many runs' blocks without decoding them. All of a run's text is in its blocks, whole and once.

use foldhash::HashSet;

use crate::{ListedRun, Result, Store, read::inflate, sql::values};

impl Store {
    /// For each run, whether `matches` holds for any of its blocks. It is one statement, however many they are.
    pub fn any_block(&self, runs: &[ListedRun], matches: impl Fn(&[u8]) -> bool) -> Result<Vec<bool>> {
        let query = "SELECT data, object, size, run FROM sealed_blocks WHERE run IN (SELECT value FROM json_each(?1))
             UNION ALL SELECT observations, NULL, NULL, run FROM fresh_blocks WHERE run IN (SELECT value FROM json_each(?1))
             UNION ALL SELECT pieces, NULL, NULL, run FROM fresh_blocks WHERE run IN (SELECT value FROM json_each(?1))";
        let numbers: Vec<i64> = runs.iter().map(|run| run.position.run).collect();
        let mut found: HashSet<i64> = HashSet::default();
        self.database.glance(|sql| {
            sql.each(query, values![&numbers[..]], |row| {
                let (run, is_sealed) = (row.int(3)?, row.optional_int(2)?.is_some());
                let is_match = found.contains(&run)
                    || if is_sealed { matches(&inflate(row, self.objects.as_ref())?) } else { matches(&row.bytes(0)?) };
                found.extend(is_match.then_some(run));
                Ok(())
            })
        })?;
        Ok(numbers.iter().map(|run| found.contains(run)).collect())
    }
}
