//! Reading the run list.

use std::{collections::BTreeSet, fmt, str::FromStr, time::Duration};

use runtower_model::{
    Buckets, Project, RunKey, Timestamp,
    api::{ActivityBucket, AgentRun, RunActivity, RunFacets, RunFilter, RunSort, SortOrder},
};

use crate::{
    Error, Result, Store,
    sql::{Conditions, Row, Value, values},
    summary,
};

const MOST_FACET_VALUES: usize = 200;
/// Parts the names in one column.
pub(crate) const SEPARATOR: &str = "\u{1f}";

#[derive(Debug)]
pub struct ListedRun {
    pub key: RunKey,
    pub position: RunPosition,
    /// `None` if it was derived in another epoch, or was not asked for.
    pub summary: Option<AgentRun>,
}

/// A place in a sort order, which stays put while runs arrive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RunPosition {
    value: i64,
    pub(crate) run: i64,
}

impl Store {
    /// With an `epoch`, each run comes with its summary if that is current.
    pub fn list_runs(
        &self,
        filter: &RunFilter,
        (sort, order): (RunSort, SortOrder),
        after: Option<RunPosition>,
        limit: usize,
        epoch: Option<u32>,
    ) -> Result<Vec<ListedRun>> {
        let column = match sort {
            RunSort::Started => "started",
            RunSort::Duration => "duration",
            RunSort::Spans => "spans",
            RunSort::Errors => "errors",
            RunSort::Tokens => "tokens",
            RunSort::Cost => "cost",
        };
        let (direction, beyond) = if order == SortOrder::Asc { ("ASC", ">") } else { ("DESC", "<") };
        let mut conditions = conditions(filter)?;
        if let Some(after) = after {
            conditions.add(&format!("({column}, run) {beyond} (?, ?)"), values![after.value, after.run]);
        }
        let (epoch, limit) = (conditions.place(epoch), conditions.place(limit as u64));
        let query = format!(
            "SELECT id, project, value, run, CASE WHEN epoch = {epoch} THEN (SELECT summary FROM run_summaries WHERE run = number) END
             FROM (SELECT run, epoch, {column} AS value FROM run_index WHERE {}
                   ORDER BY {column} {direction}, run {direction} LIMIT {limit}) AS page
             JOIN runs ON number = run ORDER BY value {direction}, run {direction}",
            conditions.sql
        );
        let mut summary = summary_reader()?;
        let listed = |row: &dyn Row| {
            let position = RunPosition { value: row.int(2)?, run: row.int(3)? };
            Ok(ListedRun { key: row.run_key()?, position, summary: summary(row, 4)? })
        };
        self.database.glance(|sql| sql.all(&query, conditions.values, listed))
    }

    /// `None` for a run whose summary is from another epoch.
    pub fn summaries(&self, keys: &[RunKey], epoch: u32) -> Result<Vec<Option<AgentRun>>> {
        let query = "SELECT summary FROM runs JOIN run_index ON run = number JOIN run_summaries USING (run)
                     WHERE id = ?1 AND runs.project = ?2 AND epoch = ?3";
        let keys: Vec<_> = keys.iter().map(|key| values![key.id, &key.project, epoch]).collect();
        let mut summary = summary_reader()?;
        let found = self.database.glance(|sql| sql.first_of_each(query, &keys, |row| summary(row, 0)))?;
        Ok(found.into_iter().map(Option::flatten).collect())
    }

    /// Without `from` and `to`, the range is from the first run until `now`.
    pub fn run_activity(&self, filter: &RunFilter, now: Timestamp) -> Result<RunActivity> {
        let Conditions { sql: condition, values } = conditions(filter)?;
        self.database.read(|sql| {
            let edge = |direction| {
                let query =
                    format!("SELECT started FROM run_index WHERE {condition} ORDER BY started {direction} LIMIT 1");
                sql.first(&query, values.clone(), |row| row.time(0))
            };
            let to = filter.to.unwrap_or(edge("DESC")?.unwrap_or(now).max(now));
            let from = filter.from.unwrap_or(edge("ASC")?.unwrap_or(to).min(to.minus(Duration::from_secs(60))));
            let steps = Buckets::covering(from, to);
            let (mut buckets, mut total) = (vec![ActivityBucket::default(); steps.count], 0);
            let query = format!("SELECT started, status = 'failed', approvals > 0 FROM run_index WHERE {condition}");
            sql.each(&query, values.clone(), |row| {
                let bucket = &mut buckets[steps.position(row.time(0)?)];
                total += 1;
                *match (row.flag(1)?, row.flag(2)?) {
                    (true, _) => &mut bucket.failed,
                    (_, true) => &mut bucket.waiting,
                    _ => &mut bucket.others,
                } += 1;
                Ok(())
            })?;
            Ok(RunActivity { total, from: steps.from, bucket_ms: steps.width_ms, buckets })
        })
    }

    /// Values from other epochs are left out, as they may hold what a newer rule redacts.
    pub fn run_facets(&self, filter: &RunFilter, epoch: u32) -> Result<RunFacets> {
        let mut conditions = conditions(filter)?;
        conditions.add("epoch = ?", [epoch.into()]);
        let query =
            format!("SELECT DISTINCT service, agent, models, folder, branch FROM run_index WHERE {}", conditions.sql);
        let mut facets: [BTreeSet<String>; 5] = Default::default();
        self.database.glance(|sql| {
            sql.each(&query, conditions.values, |row| {
                for (column, facet) in facets.iter_mut().enumerate() {
                    let names = row.text(column)?.unwrap_or_default();
                    facet.extend(names.split(SEPARATOR).filter(|name| !name.is_empty()).map(String::from));
                }
                Ok(())
            })
        })?;
        let [services, agents, models, folders, branches] =
            facets.map(|facet| facet.into_iter().take(MOST_FACET_VALUES).collect());
        Ok(RunFacets { services, agents, models, folders, branches })
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        let name = |row: &dyn Row| row.text(0)?.and_then(|name| name.parse().ok()).ok_or(Error::Damaged);
        let mut projects = self.database.glance(|sql| sql.all("SELECT DISTINCT project FROM runs", vec![], name))?;
        projects.sort();
        Ok(projects)
    }

    /// Those that have had a control record since they were last sealed.
    pub fn runs_with_recent_control(&self) -> Result<Vec<RunKey>> {
        let query = "SELECT id, project FROM runs JOIN (SELECT run, min(first_observation) AS unsealed FROM fresh_blocks GROUP BY run) AS fresh
                     ON run = number WHERE controlled > unsealed";
        self.database.glance(|sql| sql.all(query, vec![], |row| row.run_key()))
    }

    pub fn runs_with_pending_approvals(&self) -> Result<Vec<RunKey>> {
        let query = "SELECT id, runs.project FROM run_index JOIN runs ON number = run WHERE approvals > 0";
        self.database.glance(|sql| sql.all(query, vec![], |row| row.run_key()))
    }
}

fn summary_reader() -> Result<impl FnMut(&dyn Row, usize) -> Result<Option<AgentRun>>> {
    let mut decode = summary::decoder()?;
    Ok(move |row: &dyn Row, column| {
        Ok(if let Value::Bytes(stored) = row.value(column)? { decode(&stored) } else { None })
    })
}

fn conditions(filter: &RunFilter) -> Result<Conditions<'_>> {
    fn text(text: &Option<String>) -> Option<&str> {
        text.as_deref().filter(|text| !text.is_empty())
    }
    let mut conditions = Conditions::new("status != 'unlisted'");
    conditions.in_projects("project", filter.project_id.as_ref(), filter.visible.as_deref());
    conditions.add_if("service = ?", text(&filter.service));
    conditions.add_if("agent = ?", text(&filter.agent));
    conditions.add_if("folder = ?", text(&filter.folder));
    conditions.add_if("branch = ?", text(&filter.branch));
    conditions.add_if("session = ?", text(&filter.session_id));
    conditions
        .add_if("instr(models, ?) > 0", text(&filter.model).map(|model| format!("{SEPARATOR}{model}{SEPARATOR}")));
    conditions.add_if("instr(words, ?) > 0", text(&filter.q).map(|words| words.trim().to_lowercase()));
    conditions.add_if("started >= ?", filter.from);
    conditions.add_if("started < ?", filter.to);
    if let Some(has_errors) = filter.errors {
        conditions.add(if has_errors { "errors > 0" } else { "errors = 0" }, []);
    }
    if let Some(statuses) = text(&filter.status) {
        let test = |status: &str| match status.trim() {
            "waiting" => Ok("approvals > 0".to_owned()),
            name @ ("running" | "completed" | "failed" | "stopped") => Ok(format!("status = '{name}'")),
            _ => Err(Error::BadQuery("status takes running, waiting, completed, failed and stopped".into())),
        };
        let tests: BTreeSet<String> = statuses.split(',').map(test).collect::<Result<_>>()?;
        conditions.add(&format!("({})", Vec::from_iter(tests).join(" OR ")), []);
    }
    Ok(conditions)
}

impl fmt::Display for RunPosition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.value, self.run)
    }
}

impl FromStr for RunPosition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let position = text
            .split_once('_')
            .and_then(|(value, run)| Some(Self { value: value.parse().ok()?, run: run.parse().ok()? }));
        position.ok_or_else(|| Error::BadQuery("the cursor is not one that this list gave".into()))
    }
}
