//! `runtower runs`.

use anyhow::Result;
use clap::Args;
use jiff::SignedDuration;
use runtower_model::{
    Timestamp,
    api::{AgentRun, RunPage},
};
use runtower_server::text;

use super::{Scope, duration, given, short};
use crate::terminal::{self, Colour};

const HEADINGS: [&str; 9] = ["RUN", "STARTED", "STATUS", "TIME", "SPANS", "ERRORS", "TOKENS", "COST", "NAME"];
const STATUS_COLUMN: usize = 2;

#[derive(Args)]
pub struct Options {
    /// Part of a run's name, first prompt, service, agent, session or id
    text: Option<String>,
    #[arg(long, value_delimiter = ',', value_parser = ["running", "waiting", "completed", "failed", "stopped"])]
    status: Vec<String>,
    /// Only runs with a failed span
    #[arg(long)]
    errors: bool,
    #[arg(long)]
    service: Option<String>,
    #[arg(long)]
    agent: Option<String>,
    #[arg(long)]
    model: Option<String>,
    /// Only runs that started within this time, such as 15m or 7d
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<SignedDuration>,
    /// Largest first
    #[arg(long, default_value = "started", value_parser = ["started", "duration", "spans", "errors", "tokens", "cost"])]
    sort: String,
    #[arg(long, short = 'n', default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

pub fn list(options: &Options) -> Result<bool> {
    let client = options.scope.connection.reader()?;
    let from = options.since.map(|since| Timestamp::now().minus(since.unsigned_abs()).to_string());
    let status = Some(options.status.join(",")).filter(|status| !status.is_empty());
    let mut all = RunPage { items: Vec::new(), next_cursor: None };
    loop {
        let limit = (options.limit as usize - all.items.len()).to_string();
        let query = given(&[
            ("projectId", options.scope.project()),
            ("q", options.text.as_deref()),
            ("status", status.as_deref()),
            ("errors", options.errors.then_some("true")),
            ("service", options.service.as_deref()),
            ("agent", options.agent.as_deref()),
            ("model", options.model.as_deref()),
            ("from", from.as_deref()),
            ("sort", Some(&options.sort)),
            ("limit", Some(&limit)),
            ("cursor", all.next_cursor.as_deref()),
        ]);
        let page: RunPage = client.get("/api/v1/agent-runs", &query)?;
        all.items.extend(page.items);
        all.next_cursor = page.next_cursor;
        if all.next_cursor.is_none() || all.items.len() >= options.limit as usize {
            break;
        }
    }
    match &all.items[..] {
        _ if options.json => terminal::print_json(&all)?,
        [] if client.get::<RunPage>("/api/v1/agent-runs", &[("limit", "1")])?.items.is_empty() => {
            terminal::print("No runs yet. Try `runtower demo`.")?
        }
        [] => terminal::print("No runs match.")?,
        runs => terminal::print(&table(runs))?,
    }
    Ok(true)
}

pub fn status_colour(status: &str) -> Colour {
    match status {
        "Failed" => Colour::Red,
        "Waiting" | "Needs you" => Colour::Yellow,
        "Running" => Colour::Green,
        _ => Colour::Plain,
    }
}

fn table(runs: &[AgentRun]) -> String {
    let rows: Vec<[String; 9]> = [HEADINGS.map(String::from)].into_iter().chain(runs.iter().map(cells)).collect();
    let widths: [usize; 9] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |(number, row): (usize, &[String; 9])| {
        let cell = |(column, (cell, width)): (usize, (&String, usize))| match column {
            STATUS_COLUMN => status_colour(cell).paint(&format!("{cell:width$}")),
            0 | 1 => format!("{cell:width$}"),
            8 => cell.clone(),
            _ => format!("{cell:>width$}"),
        };
        let line = row.iter().zip(widths).enumerate().map(cell).collect::<Vec<_>>().join("  ");
        if number == 0 { Colour::Dim.paint(&line) } else { line }
    };
    rows.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
}

fn cells(run: &AgentRun) -> [String; 9] {
    let or_dash = |figure: Option<String>| figure.unwrap_or_else(|| "-".into());
    [
        short(run.id),
        terminal::local_time(run.started_at, "%Y-%m-%d %H:%M"),
        text::status(run).into(),
        or_dash(run.duration_ms.map(text::duration)),
        run.counts.spans.to_string(),
        run.counts.errors.to_string(),
        or_dash(text::run_tokens(run)),
        or_dash(text::run_cost(run)),
        text::cut(&text::line(&run.workflow_name), 70),
    ]
}
