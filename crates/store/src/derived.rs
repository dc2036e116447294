//! Writing the derived tables, and finding where they are behind the logs.

use std::sync::Arc;

use runtower_model::{
    RunKey, Timestamp,
    api::{AgentRun, RunStatus},
};

use crate::{
    Result, Store,
    database::Durability,
    run_list::SEPARATOR,
    sql::{Value, values},
    summary,
};

const INDEX_COLUMNS: [&str; 19] = [
    "epoch",
    "observations",
    "project",
    "status",
    "approvals",
    "started",
    "duration",
    "spans",
    "errors",
    "tokens",
    "cost",
    "service",
    "agent",
    "session",
    "folder",
    "branch",
    "models",
    "words",
    "received",
];
const SHEET_COLUMNS: [&str; 6] = ["epoch", "observations", "project", "first", "last", "data"];

/// Whether a run's derived rows lack some of its log, for a statement over `runs` and `run_index`.
const IS_BEHIND: &str = "(epoch IS NULL OR epoch < 0
    OR EXISTS (SELECT 1 FROM fresh_blocks WHERE run = number AND first_observation >= run_index.observations)
    OR epoch = ?1 AND NOT EXISTS (
        SELECT 1 FROM sheets WHERE run = number AND observations = run_index.observations AND epoch = ?1))";

#[derive(Debug, Clone)]
pub struct Summary {
    /// The run's number, so that nothing is saved for one that has been deleted, or deleted and begun again.
    pub number: i64,
    pub run: Arc<AgentRun>,
    /// How much of the log it covers.
    pub observations: u32,
    /// Those that have not been saved before.
    pub anchors: Vec<u64>,
    /// `None` leaves the sheet behind for now.
    pub sheet: Option<StoredSheet>,
}

/// What the agent pages keep of a run. The store knows only its times.
#[derive(Debug, Clone)]
pub struct StoredSheet {
    /// `None` if no agent worked in the run.
    pub times: Option<(Timestamp, Timestamp)>,
    pub data: Vec<u8>,
}

impl Store {
    /// `epoch` covers everything but the log that a summary depends on. A row that covers more of the log is kept, as
    /// another replica may be further on, unless the summaries `replace` whatever is there.
    pub fn save_summaries(&self, summaries: &[Summary], epoch: u32, replace: bool) -> Result<()> {
        let mut summaries: Vec<&Summary> = summaries.iter().collect();
        summaries.sort_unstable_by_key(|summary| summary.number);
        let numbers: Vec<i64> = summaries.iter().map(|summary| summary.number).collect();
        let upsert = |table: &str, columns: &[&str]| {
            let place = |(column, place): (&&str, usize)| match *column {
                "received" => format!(
                    "(SELECT CASE WHEN created > ?{place} THEN created ELSE ?{place} END FROM runs WHERE number = ?1)"
                ),
                _ => format!("?{place}"),
            };
            let places: Vec<_> = ["run"].iter().chain(columns).zip(1..).map(place).collect();
            let changes: Vec<_> = columns.iter().map(|column| format!("{column} = excluded.{column}")).collect();
            let guard =
                if replace { String::new() } else { format!("WHERE excluded.observations >= {table}.observations") };
            format!(
                "INSERT INTO {table} VALUES ({}) ON CONFLICT (run) DO UPDATE SET {} {guard}",
                places.join(", "),
                changes.join(", ")
            )
        };
        // Made before the transaction, which holds up appends.
        let mut encode = summary::encoder()?;
        let rows = summaries.iter().map(|summary| {
            let stored =
                vec![summary.number.into(), Value::Bytes(encode(&summary.run)?.into()), summary.observations.into()];
            Ok((*summary, index_row(summary, epoch), stored))
        });
        let rows: Vec<_> = rows.collect::<Result<_>>()?;
        self.database.write(Durability::Relaxed, |sql| {
            let keep = format!(
                "SELECT number FROM runs WHERE number IN (SELECT value FROM json_each(?1)) ORDER BY number {}",
                self.database.dialect.keep_rows
            );
            let existing: Vec<i64> = sql.all(&keep, values![&numbers[..]], |row| row.int(0))?;
            let rows = rows.into_iter().filter(|(summary, ..)| existing.binary_search(&summary.number).is_ok());
            let (summaries, index, texts): (Vec<_>, Vec<_>, Vec<_>) = rows.collect();
            sql.execute_all(&upsert("run_index", &INDEX_COLUMNS), &index)?;
            sql.execute_all(
                "INSERT INTO run_summaries SELECT run, ?2 FROM run_index WHERE run = ?1 AND observations = ?3
                 ON CONFLICT (run) DO UPDATE SET summary = excluded.summary",
                &texts,
            )?;
            let sheets = summaries.iter().filter_map(|Summary { number, run, observations, sheet, .. }| {
                let StoredSheet { times, data } = sheet.as_ref()?;
                let (first, last) = times.unzip();
                Some(values![*number, epoch, *observations, &run.project_id, first, last, &data[..]])
            });
            sql.execute_all(&upsert("sheets", &SHEET_COLUMNS), &sheets.collect::<Vec<_>>())?;
            let anchors = summaries
                .iter()
                .flat_map(|summary| summary.anchors.iter().map(|hash| values![*hash as i64, summary.number]));
            sql.execute_all("INSERT INTO anchors VALUES (?1, ?2) ON CONFLICT DO NOTHING", &anchors.collect::<Vec<_>>())
        })
    }

    /// Runs whose derived rows are missing or behind their log, and then runs whose rows are from another epoch.
    pub fn stale_runs(&self, epoch: u32) -> Result<[Vec<RunKey>; 2]> {
        let query = format!(
            "SELECT id, project, behind FROM (
                 SELECT id, runs.project, epoch, {IS_BEHIND} AS behind FROM runs LEFT JOIN run_index ON run = number
             ) AS derived WHERE behind OR epoch != ?1"
        );
        let mut stale: [Vec<RunKey>; 2] = Default::default();
        self.database.glance(|sql| {
            sql.each(&query, values![epoch], |row| {
                stale[usize::from(!row.flag(2)?)].push(row.run_key()?);
                Ok(())
            })
        })?;
        Ok(stale)
    }

    /// Of the runs that were written to lately, those that are behind, each with how much of it is listed. It is quick.
    pub fn lagging_runs(&self, epoch: u32) -> Result<Vec<(RunKey, Option<i64>)>> {
        let query = format!(
            "SELECT id, runs.project, observations FROM runs LEFT JOIN run_index ON run = number
             WHERE number IN (SELECT run FROM fresh_blocks UNION SELECT run FROM run_index WHERE epoch < 0) AND {IS_BEHIND}"
        );
        self.database.glance(|sql| sql.all(&query, values![epoch], |row| Ok((row.run_key()?, row.optional_int(2)?))))
    }
}

fn index_row(Summary { number, run, observations, .. }: &Summary, epoch: u32) -> Vec<Value<'_>> {
    let (id, session) = (run.id.to_string(), run.session.as_deref());
    let optional = [&run.first_prompt, &run.service, &run.agent, &run.session_id].into_iter().flatten();
    let words: Vec<&str> = optional.map(|name| &**name).chain([&*run.workflow_name, &id]).collect();
    let models: Vec<&str> = run.models.iter().map(|name| &**name).collect();
    // What is not reported sorts below zero.
    let figure = |value: Option<f64>| value.map_or(-1, |value| value as i64);
    values![
        *number,
        epoch,
        *observations,
        &run.project_id,
        status_name(run),
        run.counts.pending_approvals,
        run.started_at,
        figure(run.duration_ms.map(|ms| ms * 1e3)),
        run.counts.spans,
        run.counts.errors,
        figure(run.usage.total().map(|tokens| tokens as f64)),
        figure(run.cost.total_usd().map(|usd| usd * 1e9)),
        run.service.as_deref(),
        run.agent.as_deref(),
        run.session_id.as_deref(),
        session.and_then(|session| session.folder.as_deref()),
        session.and_then(|session| session.branch.as_deref()),
        format!("{SEPARATOR}{}{SEPARATOR}", models.join(SEPARATOR)),
        words.join(SEPARATOR).to_lowercase(),
        run.last_received_at,
    ]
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
