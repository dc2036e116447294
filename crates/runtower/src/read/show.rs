//! `runtower show`.

use anyhow::Result;
use clap::Args;
use runtower_model::api::{RunInsights, RunSnapshot, Severity, SpanStatus};
use runtower_server::text::{self, Row};
use serde::Serialize;

use super::{Target, runs::status_colour};
use crate::terminal::{self, Colour};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    /// The most rows to print. Failures and their ancestors come first, then the shallowest
    #[arg(long, short = 'n', default_value_t = 200)]
    limit: usize,
    /// Print every row
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Print JSON: the snapshot, with every row, and its `insights`
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Whole {
    #[serde(flatten)]
    snapshot: RunSnapshot,
    insights: RunInsights,
}

pub fn show(options: &Options) -> Result<bool> {
    let found = options.target.find()?;
    let (snapshot, insights): (RunSnapshot, RunInsights) = (found.get("", &[])?, found.get("/insights", &[])?);
    if options.json {
        return terminal::print_json(&Whole { snapshot, insights }).map(|()| true);
    }
    let (run, status) = (&snapshot.run, text::status(&snapshot.run));
    let started = terminal::local_time(run.started_at, "%Y-%m-%d %H:%M:%S %Z");
    let mut lines = vec![
        format!("{}  {}", Colour::Bold.paint(&text::line(&run.workflow_name)), status_colour(status).paint(status)),
        Colour::Dim.paint(&format!("{}, started {started}", run.id)),
        String::new(),
    ];
    let rows = text::tree(&snapshot.spans);
    let shown = text::most_telling(&rows, if options.all { rows.len() } else { options.limit }, |_| 1);
    lines.extend(shown.iter().copied().map(painted));
    if shown.len() < rows.len() {
        let left_out = text::count((rows.len() - shown.len()) as u64, "more row");
        lines.push(Colour::Dim.paint(&format!("{left_out}; --all prints them")));
    }
    lines.push(String::new());
    lines.extend(text::totals(run).into_iter().map(|(name, figure)| format!("{name:12} {figure}")));
    lines.extend((!insights.findings.is_empty()).then(String::new));
    lines.extend(insights.findings.iter().map(|finding| {
        let colour = match finding.severity {
            Severity::Failure => Colour::Red,
            Severity::Warning => Colour::Yellow,
            Severity::Info => Colour::Plain,
        };
        colour.paint(&text::finding(finding))
    }));
    terminal::print(&lines.join("\n")).map(|()| true)
}

pub fn painted(row: &Row) -> String {
    let colour = match row.span.status {
        SpanStatus::Failed => Colour::Red,
        SpanStatus::Pending => Colour::Yellow,
        _ => Colour::Plain,
    };
    let name =
        format!("{}{} {}", row.indent(), Colour::Dim.paint(&text::word(row.span.kind)), colour.paint(&row.name()));
    let parts = [name, colour.paint(&text::figures(row.span)), Colour::Dim.paint(&row.summary())];
    parts.join("  ").trim_end().to_owned()
}
