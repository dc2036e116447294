//! `runtower doctor`: which signals each connector has really sent, and how to get the others.

use anyhow::Result;
use clap::Args;
use runtower_model::api::{AgentView, Coverage, Session};

use crate::{
    client::Connection,
    terminal::{self, count, line},
};

#[derive(Args)]
pub struct Options {
    /// Only this project
    #[arg(long, env = "RUNTOWER_PROJECT")]
    project: Option<String>,
    /// Look at the last so many days, not at everything stored
    #[arg(long, value_name = "DAYS")]
    days: Option<u16>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn examine(options: &Options) -> Result<()> {
    let client = options.connection.reader()?;
    let session: Session = client.get("/api/v1/session", &[])?;
    let since =
        |days: u16| (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * i64::from(days))).to_string();
    let from = options.days.map(since);
    let query = [("projectId", options.project.as_deref()), ("from", from.as_deref())];
    let query: Vec<_> = query.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let AgentView { coverage, .. } = client.get("/api/v1/agent-activity", &query)?;
    if options.json {
        return terminal::print_json(&coverage);
    }

    let mut lines = vec![format!("Runtower {} answers at {}", line(&session.version), client.url)];
    if coverage.is_empty() {
        lines.push(format!(
            "\nNothing has been sent that shows an agent, a model or a tool.\n  \
             For a framework, set OTEL_EXPORTER_OTLP_ENDPOINT={}\n  \
             For a coding agent, run `runtower connect claude-code`, or codex, gemini-cli or cursor",
            line(&session.endpoint)
        ));
    }
    lines.extend(coverage.iter().flat_map(report));
    terminal::print(&lines.join("\n"))
}

fn report(source: &Coverage) -> Vec<String> {
    let service = source.service.as_deref().map(|service| format!(", service {}", line(service))).unwrap_or_default();
    let last_seen = jiff::Timestamp::from(source.last_seen_at);
    let mut lines = vec![format!(
        "\n{}{service}: {}, last seen {last_seen:.0}",
        line(&source.connector),
        count(source.runs, "run")
    )];
    for signal in &source.signals {
        let label = line(&signal.label);
        match &signal.fix {
            None => lines.push(format!("  {label:24}in {} of {}", signal.runs, source.runs)),
            Some(fix) => lines.push(format!(
                "  {label:24}never. Needed for {}.\n  {:24}{}",
                line(&signal.needed_for),
                "",
                line(fix)
            )),
        }
    }
    lines
}
