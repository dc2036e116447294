//! `runtower tail`: one run's rows as they start and end, or every run's work from the devtools feed.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Result, bail};
use clap::Args;
use runtower_model::{
    SpanId, Timestamp,
    api::{AgentRun, Event, EventEnvelope, RunSnapshot, RunStatus, Span, SpanStatus},
};
use runtower_server::text;
use runtower_sources::json::{Fields, Json};

use super::{Found, Scope, given, runs::status_colour, show::painted};
use crate::{
    event_stream,
    terminal::{self, Colour},
};

const CLOCK: &str = "%H:%M:%S";

#[derive(Args)]
pub struct Options {
    /// The run to follow until it ends: its id, the start of it, or `latest` [default: every run, until Ctrl+C]
    run: Option<String>,
    /// How many earlier lines to start with
    #[arg(long, short = 'n', default_value_t = 10)]
    lines: usize,
    /// Print JSON Lines: a run's events, or the devtools feed's
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

struct Follower<'a> {
    options: &'a Options,
    /// A row is sent again when its figures move. It is printed again only when its status does.
    printed: HashMap<SpanId, SpanStatus>,
}

/// The answer is "no" for a run that fails or is stopped, or whose end could not be printed.
pub fn tail(options: &Options) -> Result<bool> {
    match &options.run {
        Some(run) => {
            let followed = Follower { options, printed: HashMap::new() }.follow(&options.scope.find(run)?);
            followed.or_else(|error| if terminal::is_broken_pipe(&error) { Ok(false) } else { Err(error) })
        }
        None => every_run(options),
    }
}

impl Follower<'_> {
    fn follow(&mut self, found: &Found) -> Result<bool> {
        let mut wanted = self.options.lines;
        'snapshots: loop {
            let RunSnapshot { run, mut spans, resume_cursor, .. } = found.get("", &[])?;
            spans.sort_by_key(|span| span.ended_at.unwrap_or(span.started_at));
            let (earlier, newest) = spans.split_at(spans.len().saturating_sub(wanted));
            self.printed.extend(earlier.iter().map(|span| (span.id, span.status)));
            newest.iter().try_for_each(|span| self.row(span))?;
            if run.status != RunStatus::Running {
                return self.end(Arc::new(run));
            }
            wanted = usize::MAX;
            for data in event_stream::messages(found.client.open(&found.path("/events"), &[("after", &resume_cursor)])?)
            {
                let data = data?;
                match serde_json::from_str(&data).map(|EventEnvelope { event, .. }| event) {
                    Ok(Event::SpanStarted(span) | Event::SpanCompleted(span)) => self.row(&span)?,
                    Ok(Event::RunCompleted(run) | Event::RunFailed(run) | Event::RunStopped(run)) => {
                        return self.end(run);
                    }
                    Err(_) if data.contains("\"stream.expired\"") => continue 'snapshots,
                    _ => {}
                }
            }
            bail!("the server went away before the run ended");
        }
    }

    fn row(&mut self, span: &Arc<Span>) -> Result<()> {
        if self.printed.insert(span.id, span.status) == Some(span.status) {
            return Ok(());
        }
        if self.options.json {
            let event = if span.ended_at.is_some() { Event::SpanCompleted } else { Event::SpanStarted };
            return terminal::print_json(&event(span.clone()));
        }
        let time = terminal::local_time(span.ended_at.unwrap_or(span.started_at), CLOCK);
        let alone = Span { parent_span_id: None, ..Span::clone(span) };
        terminal::print(&format!("{}  {}", Colour::Dim.paint(&time), painted(&text::tree(&[Arc::new(alone)])[0])))
    }

    fn end(&self, run: Arc<AgentRun>) -> Result<bool> {
        if self.options.json {
            terminal::print_json(&match run.status {
                RunStatus::Failed => Event::RunFailed(run.clone()),
                RunStatus::Stopped => Event::RunStopped(run.clone()),
                _ => Event::RunCompleted(run.clone()),
            })?;
        } else {
            let (status, took) = (text::status(&run), text::duration(run.duration_ms.unwrap_or_default()));
            let errors = text::count(run.counts.errors, "error");
            terminal::print(&format!("{} after {took}, with {errors}", status_colour(status).paint(status)))?;
        }
        Ok(run.status == RunStatus::Completed)
    }
}

fn every_run(options: &Options) -> Result<bool> {
    let query = given(&[("projectId", options.scope.project())]);
    let feed = options.scope.connection.reader()?.open("/agentskit/devtools", &query)?;
    let mut replay = Some(Vec::new());
    for data in event_stream::messages(feed) {
        let data = data?;
        let kind = Fields::parse(&data).and_then(|envelope| Some(envelope.string("type")?.into_owned()));
        match (kind.as_deref(), &mut replay) {
            (Some("agent-event"), Some(replay)) => replay.push(data),
            (Some("agent-event"), None) => print_feed_event(&data, options.json)?,
            (Some("replay-end"), _) => {
                let replay = replay.take().unwrap_or_default();
                let newest = &replay[replay.len().saturating_sub(options.lines)..];
                newest.iter().try_for_each(|data| print_feed_event(data, options.json))?;
            }
            _ => {}
        }
    }
    bail!("the server ended the feed: it has stopped, or this reader fell too far behind")
}

fn print_feed_event(data: &str, as_json: bool) -> Result<()> {
    if as_json {
        return terminal::print(&terminal::safe_json(data));
    }
    let envelope = Fields::parse(data).unwrap_or_default();
    let event = envelope.object("event").unwrap_or_default();
    let field = |keys: &[&str]| event.first_of(keys).map(Json::to_text).unwrap_or_default();
    let at = Timestamp::from_ms(envelope.get("at").and_then(Json::number).unwrap_or_default() as u64);
    let (kind, run) = (field(&["type"]), field(&["runId"]).parse().map(super::short).unwrap_or_default());
    let error = event.object("error").and_then(|error| error.get("message")).map(Json::to_text);
    let detail = error.unwrap_or_else(|| field(&["args", "task", "result", "content"]));
    let parts = [
        Colour::Dim.paint(&format!("{}  {run}", terminal::local_time(at, CLOCK))),
        if kind == "error" { Colour::Red } else { Colour::Plain }.paint(&text::line(&kind)),
        text::cut(&text::line(&field(&["name", "model"])), 80),
        event.get("durationMs").and_then(Json::number).map(text::duration).unwrap_or_default(),
        Colour::Dim.paint(&text::cut(&text::line(&detail), 100)),
    ];
    terminal::print(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  "))
}
