//! `runtower check`: a run against limits, for CI. A figure that the sources cannot show never passes by default.

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use jiff::SignedDuration;
use runtower_model::api::{AgentRun, RunStatus, SpanDetail};
use runtower_server::text;
use runtower_sources::agentskit::END_INFERRED;
use serde::Serialize;

use super::{Found, Target, duration};
use crate::terminal::{self, Colour};

const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    /// The most failed spans
    #[arg(long, value_name = "COUNT")]
    max_errors: Option<u64>,
    /// The most input and output tokens together
    #[arg(long, value_name = "COUNT")]
    max_tokens: Option<u64>,
    /// The most US dollars, reported and estimated together
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Such as 90s or 5m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    max_duration: Option<SignedDuration>,
    /// How long to wait for the run to arrive and end, as exporters send late. `latest` waits all of it
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "10s")]
    wait: SignedDuration,
    /// Pass a limit whose figure is not reported, or is only a lower bound, and an end that is only inferred
    #[arg(long)]
    allow_unknown: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    name: &'static str,
    passed: bool,
    value: Option<f64>,
    limit: Option<f64>,
    message: String,
}

/// The answer is "no" if the run did not complete or breaks a limit.
pub fn check(options: &Options) -> Result<bool> {
    let found = options.wait_for_run()?;
    let checks = options.checks(&found.run, has_inferred_end(&found)?);
    let passed = checks.iter().all(|check| check.passed);
    let line = |Check { name, passed, message, .. }: &Check| {
        format!(
            "{}  {name:10}  {message}",
            if *passed { Colour::Green.paint("ok  ") } else { Colour::Red.paint("FAIL") }
        )
    };
    let started = terminal::local_time(found.run.started_at, "%Y-%m-%d %H:%M:%S");
    let lines = checks.iter().map(line).collect::<Vec<_>>().join("\n");
    let report = format!("Run {}, started {started}\n{lines}", found.run.id);
    // A reader that has gone must not turn a failure into a success.
    _ = match options.json {
        true => terminal::print_json(&serde_json::json!({"runId": found.run.id, "passed": passed, "checks": checks})),
        false => terminal::print(&report),
    };
    Ok(passed)
}

impl Options {
    /// A finished run is no sign that a later one is not on its way, so `latest` is chosen only when the time is up.
    fn wait_for_run(&self) -> Result<Found> {
        let began = Instant::now();
        loop {
            let is_time_up = began.elapsed() >= self.wait.unsigned_abs();
            let found = self.target.find();
            if is_time_up || !self.target.is_latest() && found.as_ref().is_ok_and(|found| has_finished(&found.run)) {
                return found;
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }

    fn checks(&self, run: &AgentRun, has_inferred_end: bool) -> Vec<Check> {
        let is_complete = has_finished(run) && !matches!(run.status, RunStatus::Failed | RunStatus::Stopped);
        let passed = is_complete && (self.allow_unknown || !has_inferred_end);
        let doubt = if has_inferred_end { ", but no event says so (--allow-unknown)" } else { "" };
        let message = text::status(run).to_lowercase() + doubt;
        let status = Check { name: "status", passed, value: None, limit: None, message };
        let tokens = run.usage.total().map(|total| total as f64);
        let limits = [
            (
                "errors",
                self.max_errors.map(|most| most as f64),
                Some(run.counts.errors as f64),
                text::is_lower_bound(run, "failedTools"),
            ),
            ("tokens", self.max_tokens.map(|most| most as f64), tokens, text::lacks_tokens(run)),
            ("costUsd", self.max_cost, run.cost.total_usd(), text::lacks_cost(run)),
            ("durationMs", self.max_duration.map(|most| most.as_millis_f64()), run.duration_ms, false),
        ];
        let limits = limits.into_iter().filter_map(|(name, limit, value, is_lower_bound)| {
            let (most, is_partial) = (limit?, is_lower_bound || run.counts.missing_parents > 0);
            // Sums of prices carry rounding dust, which must not break a limit that is met exactly.
            let (passed, message) = match value.map(|value| (value * 1e9).round() / 1e9) {
                Some(value) if value > most => (false, format!("{value} is over {most}")),
                Some(value) if !is_partial => (true, format!("{value} is within {most}")),
                Some(value) => (self.allow_unknown, format!("at least {value}; the rest is unknown (--allow-unknown)")),
                None if name == "costUsd" && run.cost.unpriced_calls > 0 => {
                    (self.allow_unknown, format!("{} (--allow-unknown)", text::UNPRICED))
                }
                None => (self.allow_unknown, "not reported (--allow-unknown)".into()),
            };
            Some(Check { name, passed, value, limit, message })
        });
        [status].into_iter().chain(limits).collect()
    }
}

/// A coding session never has to end: between turns it has done what it was asked.
fn has_finished(run: &AgentRun) -> bool {
    run.status != RunStatus::Running || run.session.as_ref().is_some_and(|session| session.idle)
}

fn has_inferred_end(found: &Found) -> Result<bool> {
    let root = found.run.root_span_ids.first().filter(|_| found.run.status == RunStatus::Completed);
    let root = root.map(|root| found.get::<SpanDetail>(&format!("/spans/{root}"), &[])).transpose()?;
    Ok(root.is_some_and(|root| root.attributes.iter().any(|attribute| attribute.key == END_INFERRED)))
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.trim_start_matches('$').parse().ok().filter(|usd: &f64| *usd >= 0.0).ok_or("give dollars, such as 0.50")
}
