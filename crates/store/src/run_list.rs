//! The run list: derived from the logs, and rebuilt from them whenever it is behind.

use std::{collections::BTreeSet, fmt, str::FromStr, sync::Arc};

use runtower_model::{
    Buckets, Project, RunKey, Timestamp,
    api::{ActivityBucket, AgentRun, RunActivity, RunFacets, RunFilter, RunSort, RunStatus, SortOrder},
};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params_from_iter, types::Value};

use crate::{Error, Result, Store, StoredSheet, database};

const MOST_FACET_VALUES: usize = 200;
/// Parts the names in one column.
const SEPARATOR: &str = "\u{1f}";

#[derive(Debug, Clone)]
pub struct Summary {
    pub run: Arc<AgentRun>,
    /// How much of the log it covers.
    pub observations: u32,
    /// Those that have not been saved before.
    pub anchors: Vec<u64>,
    /// `None` leaves the sheet behind for now.
    pub sheet: Option<StoredSheet>,
}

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
    run: i64,
}

impl Store {
    /// `epoch` covers everything but the log that a summary depends on.
    pub fn save_summaries(&self, summaries: &[Summary], epoch: u32) -> Result<()> {
        let connection = &mut self.writer.lock().connection;
        // A crash can lose these, as they are derived again. The next append syncs them.
        connection.pragma_update(None, "synchronous", "NORMAL")?;
        let saved = save(connection, summaries, epoch);
        connection.pragma_update(None, "synchronous", "FULL")?;
        saved
    }

    /// Runs whose summary is missing or behind their log, and then runs whose summary is from another epoch.
    pub fn stale_runs(&self, epoch: u32) -> Result<[Vec<RunKey>; 2]> {
        self.readers.read(|connection| {
            let mut query = connection.prepare(
                "SELECT id, runs.project, behind FROM runs JOIN (
                     SELECT number AS stale, epoch, epoch IS NULL OR epoch < 0 OR epoch = ?1 AND NOT EXISTS (
                         SELECT 1 FROM sheets WHERE sheets.run = number AND sheets.observations = run_index.observations AND sheets.epoch = ?1
                     ) OR EXISTS (
                         SELECT 1 FROM fresh_blocks WHERE run = number AND first_observation >= run_index.observations
                     ) AS behind FROM runs LEFT JOIN run_index ON run_index.run = number
                 ) ON stale = number WHERE behind OR epoch != ?1",
            )?;
            let mut stale: [Vec<RunKey>; 2] = Default::default();
            let mut rows = query.query([epoch])?;
            while let Some(row) = rows.next()? {
                stale[usize::from(!row.get::<_, bool>(2)?)].push(database::run_key(row)?);
            }
            Ok(stale)
        })
    }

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
        let mut conditions = Conditions::of(filter)?;
        if let Some(after) = after {
            conditions.add(&format!("({column}, run) {beyond} (?, ?)"), [after.value.into(), after.run.into()]);
        }
        let sql = format!(
            "SELECT id, project, value, run, CASE WHEN epoch = ? THEN (SELECT summary FROM run_summaries WHERE run = number) END
             FROM (SELECT run, epoch, {column} AS value FROM run_index WHERE {}
                   ORDER BY {column} {direction}, run {direction} LIMIT ?)
             JOIN runs ON number = run ORDER BY value {direction}, run {direction}",
            conditions.sql
        );
        let values = [Value::from(epoch)].into_iter().chain(conditions.values).chain([Value::from(limit as i64)]);
        self.readers.read(|connection| {
            let mut query = connection.prepare_cached(&sql)?;
            let runs = query.query_map(params_from_iter(values), |row| {
                Ok(ListedRun {
                    key: database::run_key(row)?,
                    position: RunPosition { value: row.get(2)?, run: row.get(3)? },
                    summary: row.get::<_, Option<String>>(4)?.and_then(|json| serde_json::from_str(&json).ok()),
                })
            })?;
            Ok(runs.collect::<Result<_, _>>()?)
        })
    }

    /// `None` for a run whose summary is from another epoch.
    pub fn summaries(&self, keys: &[RunKey], epoch: u32) -> Result<Vec<Option<AgentRun>>> {
        self.readers.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT summary FROM run_summaries JOIN run_index USING (run) WHERE run = ? AND epoch = ?",
            )?;
            let summary = |key| {
                let json: Option<String> =
                    query.query_row((database::run_number(connection, key)?, epoch), |row| row.get(0)).optional()?;
                Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
            };
            keys.iter().map(summary).collect()
        })
    }

    /// Without `from` and `to`, the range is from the first run until `now`.
    pub fn run_activity(&self, filter: &RunFilter, now: Timestamp) -> Result<RunActivity> {
        let Conditions { sql, values } = Conditions::of(filter)?;
        self.readers.read(|connection| {
            let edge = |direction| -> Result<Option<u64>> {
                let sql =
                    format!("SELECT (SELECT started FROM run_index WHERE {sql} ORDER BY started {direction} LIMIT 1)");
                let start: Option<i64> =
                    connection.prepare_cached(&sql)?.query_row(params_from_iter(&values), |row| row.get(0))?;
                Ok(start.map(|start| Timestamp(start as u64).unix_ms()))
            };
            let to = filter.to.map_or(edge("DESC")?.unwrap_or(0).max(now.unix_ms()), Timestamp::unix_ms);
            let from = filter
                .from
                .map_or(edge("ASC")?.unwrap_or(to).min(to.saturating_sub(60_000)), Timestamp::unix_ms)
                .min(to);
            let steps = Buckets::covering(Timestamp::from_ms(from), Timestamp::from_ms(to));
            let mut buckets = vec![ActivityBucket::default(); steps.count];
            let mut query = connection.prepare_cached(&format!(
                "SELECT started, status = 'failed', approvals > 0 FROM run_index WHERE {sql}"
            ))?;
            let (mut rows, mut total) = (query.query(params_from_iter(&values))?, 0);
            while let Some(row) = rows.next()? {
                let bucket = &mut buckets[steps.position(Timestamp(row.get::<_, i64>(0)? as u64))];
                total += 1;
                *match (row.get(1)?, row.get(2)?) {
                    (true, _) => &mut bucket.failed,
                    (_, true) => &mut bucket.waiting,
                    _ => &mut bucket.others,
                } += 1;
            }
            Ok(RunActivity { total, from: steps.from, bucket_ms: steps.width_ms, buckets })
        })
    }

    /// Values from other epochs are left out, as they may hold what a newer rule redacts.
    pub fn run_facets(&self, project: Option<&Project>, epoch: u32) -> Result<RunFacets> {
        self.readers.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT DISTINCT coalesce(service, ''), coalesce(agent, ''), models, coalesce(folder, ''), coalesce(branch, '')
                 FROM run_index
                 WHERE epoch = ?1 AND (?2 IS NULL OR project = ?2)",
            )?;
            let mut facets: [BTreeSet<String>; 5] = Default::default();
            let mut rows = query.query((epoch, project.map(Project::as_str)))?;
            while let Some(row) = rows.next()? {
                for (column, facet) in facets.iter_mut().enumerate() {
                    facet.extend(
                        row.get::<_, String>(column)?
                            .split(SEPARATOR)
                            .filter(|name| !name.is_empty())
                            .map(String::from),
                    );
                }
            }
            let [services, agents, models, folders, branches] = facets.map(|facet| facet.into_iter().take(MOST_FACET_VALUES).collect());
            Ok(RunFacets { services, agents, models, folders, branches })
        })
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        self.readers.read(|connection| {
            let mut query = connection.prepare_cached("SELECT DISTINCT project FROM runs ORDER BY project")?;
            let names: Vec<String> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
            Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
        })
    }

    pub fn runs_with_pending_approvals(&self) -> Result<Vec<RunKey>> {
        self.readers.read(|connection| {
            let sql = "SELECT id, runs.project FROM run_index JOIN runs ON number = run WHERE approvals > 0";
            Ok(connection.prepare_cached(sql)?.query_map([], database::run_key)?.collect::<Result<_, _>>()?)
        })
    }
}

fn save(connection: &mut Connection, summaries: &[Summary], epoch: u32) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for Summary { run, observations, anchors, sheet } in summaries {
        let Some(number) = database::run_number(&transaction, &RunKey { project: run.project_id.clone(), id: run.id })?
        else {
            continue;
        };
        for anchor in anchors {
            transaction
                .prepare_cached("INSERT OR IGNORE INTO anchors VALUES (?, ?)")?
                .execute((*anchor as i64, number))?;
        }
        if let Some(StoredSheet { times, data }) = sheet {
            let (first, last) = times.map(|(first, last)| (nanoseconds(first), nanoseconds(last))).unzip();
            transaction.prepare_cached("INSERT OR REPLACE INTO sheets VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute((
                number,
                epoch,
                observations,
                run.project_id.as_str(),
                first,
                last,
                data,
            ))?;
        }
        let (id, session) = (run.id.to_string(), run.session.as_deref());
        let optional = [&run.first_prompt, &run.service, &run.agent, &run.session_id].into_iter().flatten();
        let words: Vec<&str> = optional.map(|name| &**name).chain([&*run.workflow_name, &id]).collect();
        let models: Vec<&str> = run.models.iter().map(|name| &**name).collect();
        // What is not reported sorts below zero.
        let figure = |value: Option<f64>| value.map_or(-1, |value| value as i64);
        transaction
            .prepare_cached(
                "INSERT OR REPLACE INTO run_index VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?
            .execute(rusqlite::params![
                number,
                epoch,
                observations,
                run.project_id.as_str(),
                status_name(run),
                run.counts.pending_approvals as i64,
                nanoseconds(run.started_at),
                figure(run.duration_ms.map(|ms| ms * 1e3)),
                run.counts.spans as i64,
                run.counts.errors as i64,
                figure(run.usage.total().map(|tokens| tokens as f64)),
                figure(run.cost.total_usd().map(|usd| usd * 1e9)),
                run.service.as_deref(),
                run.agent.as_deref(),
                run.session_id.as_deref(),
                session.and_then(|session| session.folder.as_deref()),
                session.and_then(|session| session.branch.as_deref()),
                format!("{SEPARATOR}{}{SEPARATOR}", models.join(SEPARATOR)),
                words.join(SEPARATOR).to_lowercase(),
            ])?;
        let summary = serde_json::to_string(run).expect("a summary is plain data");
        transaction.prepare_cached("INSERT OR REPLACE INTO run_summaries VALUES (?, ?)")?.execute((number, summary))?;
    }
    Ok(transaction.commit()?)
}

/// A `WHERE` clause. Users' text only ever goes in `values`.
struct Conditions {
    sql: String,
    values: Vec<Value>,
}

impl Conditions {
    fn of(filter: &RunFilter) -> Result<Self> {
        let mut conditions = Self { sql: "status != 'unlisted'".into(), values: Vec::new() };
        let text = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let tests = [
            ("project = ?", filter.project_id.as_ref().map(|project| project.to_string().into())),
            ("service = ?", text(&filter.service).map(Value::from)),
            ("agent = ?", text(&filter.agent).map(Value::from)),
            ("folder = ?", text(&filter.folder).map(Value::from)),
            ("branch = ?", text(&filter.branch).map(Value::from)),
            ("session = ?", text(&filter.session_id).map(Value::from)),
            ("instr(models, ?)", text(&filter.model).map(|model| format!("{SEPARATOR}{model}{SEPARATOR}").into())),
            ("instr(words, ?)", text(&filter.q).map(|words| words.trim().to_lowercase().into())),
            ("(errors > 0) = ?", filter.errors.map(Value::from)),
            ("started >= ?", filter.from.map(|from| nanoseconds(from).into())),
            ("started < ?", filter.to.map(|to| nanoseconds(to).into())),
        ];
        for (sql, value) in tests.into_iter().filter(|(_, value)| value.is_some()) {
            conditions.add(sql, value);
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

    fn add(&mut self, sql: &str, values: impl IntoIterator<Item = Value>) {
        self.sql += &format!(" AND {sql}");
        self.values.extend(values);
    }
}

fn status_name(run: &AgentRun) -> &'static str {
    match run.status {
        _ if run.is_only_evidence() => "unlisted",
        RunStatus::Running => "running",
        RunStatus::Completed => "completed",
        RunStatus::Failed => "failed",
        RunStatus::Stopped => "stopped",
    }
}

pub(crate) fn nanoseconds(time: Timestamp) -> i64 {
    time.0.try_into().unwrap_or(i64::MAX)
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
