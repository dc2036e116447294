//! Coding agents. Each tells of one session in up to three ways: hooks, its own OTLP, and transcript files. A
//! connector reads a record from any of them into sightings, which the engine joins.
//!
//! Hook payloads and transcript rows are stored as log records whose body is the agent's own JSON.

mod answers;
mod claude_code;
mod codex;
mod cursor;
mod defenseclaw;
mod gemini_cli;
mod hooks;
mod identity;
mod records;
mod sighting;
pub mod tools;

pub use answers::{Abilities, Gate, Verdict};
pub use hooks::Hook;
pub use identity::{lifecycle_id, root_agent_id};
pub use records::{Route, hook_record, route, transcript_records};
use runtower_model::{
    LogRecord, Observation, SpanRecord,
    api::{Connector, Rail},
};
pub use sighting::{Account, Class, Key, Lane, Outcome, Sighting};

use crate::json::Fields;

/// What one connector knows. A new one is a file and a line in [`reader`].
trait Reader {
    /// Whether OTLP from this service is the agent's own.
    fn owns_service(&self, _service: &str) -> bool {
        false
    }

    /// Adds what only this agent's hooks say.
    fn hook(&self, _hook: &Hook, _account: &mut Account) {}

    fn log(&self, _log: &LogRecord, _account: &mut Account) {}

    fn span(&self, _span: &SpanRecord, _account: &mut Account) {}

    /// Whose transcript a file is, from its path and its first row.
    fn transcript(&self, _path: &[&str], _first: &Fields) -> Option<Transcript> {
        None
    }

    /// Returns false for a row that says nothing about the session.
    fn row(&self, _row: &Fields, _account: &mut Account) -> bool {
        false
    }

    /// The counts that a rail cannot show in full.
    fn blind_spots(&self, _rail: Rail) -> &'static [&'static str] {
        &["modelCalls"]
    }
}

#[derive(Debug, Default)]
struct Transcript {
    /// `None` if each row names its own.
    session: Option<String>,
    agent: Option<String>,
    /// Rows with a lower `ordinal` are a copy of the parent's history.
    first_own_ordinal: u64,
}

fn reader(connector: Connector) -> &'static dyn Reader {
    match connector {
        Connector::ClaudeCode => &claude_code::ClaudeCode,
        Connector::Codex => &codex::Codex,
        Connector::GeminiCli => &gemini_cli::GeminiCli,
        Connector::Cursor => &cursor::Cursor,
        Connector::Generic => &hooks::Generic,
        Connector::Defenseclaw => &defenseclaw::DefenseClaw,
    }
}

/// What a record says, if it is a coding agent's.
pub fn read(observation: &Observation) -> Option<Account> {
    let (connector, rail) = records::source(observation)?;
    let (reader, mut account) = (reader(connector), Account::of(connector, rail, observation)?);
    match (observation, rail) {
        (Observation::Log(log), Rail::Hook) => records::read_hook(log, &mut account),
        (Observation::Log(log), Rail::Transcript) => records::read_row(log, &mut account),
        (Observation::Log(log), Rail::NativeOtlp) => reader.log(log, &mut account),
        (Observation::Span(span), _) => reader.span(span, &mut account),
        (Observation::Control(_), _) => {}
    }
    Some(account)
}

/// The counts that none of `rails` can show in full.
pub fn lower_bounds(connector: Connector, rails: &[Rail]) -> impl Iterator<Item = &'static str> {
    let is_hidden = move |count: &&str| rails.iter().all(|rail| reader(connector).blind_spots(*rail).contains(count));
    ["modelCalls", "failedTools", "agents"].into_iter().filter(is_hidden)
}

/// Which agent wrote a transcript file, from its path and its first line.
pub fn transcript_connector(path: &str, first_line: &str) -> Option<Connector> {
    let first = Fields::parse(first_line.trim_start_matches('\u{feff}'))?;
    // Claude Code's files have no header to know them by, so it is asked last.
    [Connector::Codex, Connector::GeminiCli, Connector::ClaudeCode]
        .into_iter()
        .find(|connector| reader(*connector).transcript(&records::steps(path), &first).is_some())
}
