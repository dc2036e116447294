//! Hook payloads and transcript rows as observations, and which run a coding agent's record belongs to.

use std::sync::Arc;

use runtower_model::{
    Attributes, LogRecord, Observation, Origin, RunId, SpanId, Timestamp, Value,
    api::{Connector, HookDecision, Rail},
};

use super::{Account, Hook, reader, sighting::owned};
use crate::json::Fields;

const HOOK_SCOPE: &str = "runtower.hook";
const TRANSCRIPT_SCOPE: &str = "runtower.transcript";
const SESSION: &str = "runtower.session_id";
const AGENT: &str = "runtower.agent_id";
const DECISION: &str = "runtower.hook_decision";
/// A session's run is not its trace, so a record keeps its trace id here.
pub(super) const TRACE_ID: &str = "runtower.trace_id";

pub struct Route {
    pub run: RunId,
    /// Runs that this record shows to be part of that one.
    pub adopts: Vec<RunId>,
}

/// `delivery` is what a redelivery repeats. Two real hooks can be byte-identical.
pub fn hook_record(
    connector: Connector,
    payload: &str,
    delivery: &str,
    at: Timestamp,
    decision: &HookDecision,
) -> Observation {
    let decision = serde_json::to_string(decision).expect("a decision is plain data");
    let id = SpanId::derive(&["hook", delivery]);
    Observation::Log(record(origin(connector, HOOK_SCOPE), id, at, payload, vec![(DECISION, Some(decision))]))
}

/// Reads JSON Lines whose first line is the file's first. Returns the rows that matter and how many others there were.
pub fn transcript_records(connector: Connector, path: &str, text: &str) -> Result<(Vec<Observation>, u64), String> {
    let mut lines =
        text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty()).peekable();
    let Some(first) = lines.peek().copied() else { return Ok((Vec::new(), 0)) };
    let file = reader(connector).transcript(&steps(path), &Fields::parse(first).unwrap_or_default());
    let file = file.ok_or_else(|| format!("its first line is not that of a {} transcript", connector.name()))?;
    let origin = origin(connector, TRANSCRIPT_SCOPE);
    let (mut records, mut skipped) = (Vec::new(), 0);
    for line in lines {
        let own_row = Fields::parse(line).filter(|row| {
            let ordinal = row.get("ordinal").and_then(|ordinal| ordinal.number());
            line == first || ordinal.is_none_or(|ordinal| ordinal as u64 >= file.first_own_ordinal)
        });
        let observation = own_row.and_then(|row| {
            let time = row.first_of(&["timestamp", "startTime"]).and_then(|time| time.to_text().parse().ok());
            let id = SpanId::derive(&[file.agent.as_deref().unwrap_or_default(), line]);
            let attributes = vec![(SESSION, file.session.clone()), (AGENT, file.agent.clone())];
            let observation = Observation::Log(record(origin.clone(), id, time.unwrap_or_default(), line, attributes));
            let mut account = Account::of(connector, Rail::Transcript, &observation)?;
            (account.session, account.agent) = (file.session.clone(), file.agent.clone());
            (reader(connector).row(&row, &mut account) && account.session.is_some()).then_some(observation)
        });
        match observation {
            Some(observation) => records.push(observation),
            None => skipped += 1,
        }
    }
    Ok((records, skipped))
}

/// `None` for a record that is not a coding agent's, or that names neither a session nor a trace.
pub fn route(trace: Option<RunId>, observation: &mut Observation) -> Option<Route> {
    let account = super::read(observation)?;
    let attributes = match observation {
        Observation::Span(span) => &mut span.attributes,
        Observation::Log(log) => &mut log.attributes,
        Observation::Control(_) => return None,
    };
    attributes.0.extend(
        trace.filter(|_| account.trace.is_none()).map(|trace| (TRACE_ID.into(), Value::text(trace.to_string()))),
    );
    let run_of = |session: &String| RunId::derive(&[account.connector.name(), session]);
    let trace = trace.map(|trace| RunId::derive(&[account.connector.name(), "trace", &trace.to_string()]));
    let Some(run) = account.session.as_ref().map(run_of) else {
        return trace.map(|run| Route { run, adopts: Vec::new() });
    };
    // Only Codex sends spans that name nothing but their trace.
    let trace = trace.filter(|_| account.connector == Connector::Codex);
    Some(Route {
        run,
        adopts: account.child_sessions.iter().map(run_of).chain(trace).filter(|other| *other != run).collect(),
    })
}

pub(super) fn source(observation: &Observation) -> Option<(Connector, Rail)> {
    let (origin, attributes) = match observation {
        Observation::Span(span) => (&span.origin, &span.attributes),
        Observation::Log(log) => (&log.origin, &log.attributes),
        Observation::Control(_) => return None,
    };
    let service = origin.service().unwrap_or_default();
    match &*origin.scope_name {
        HOOK_SCOPE => Some((Connector::named(service)?, Rail::Hook)),
        TRANSCRIPT_SCOPE => Some((Connector::named(service)?, Rail::Transcript)),
        // A gateway's service name is whatever its user chose.
        _ if attributes.get("defenseclaw.record.id").or(attributes.get("defenseclaw.span.family")).is_some() => {
            Some((Connector::Defenseclaw, Rail::NativeOtlp))
        }
        _ => Some((
            Connector::ALL.into_iter().find(|connector| reader(*connector).owns_service(service))?,
            Rail::NativeOtlp,
        )),
    }
}

pub(super) fn read_hook(log: &LogRecord, account: &mut Account) {
    account.decision = owned(&log.attributes, DECISION).and_then(|decision| serde_json::from_str(&decision).ok());
    if let Ok(hook) = Hook::parse(account.connector, &log.body.to_text()) {
        hook.read(account);
    }
}

pub(super) fn read_row(log: &LogRecord, account: &mut Account) {
    (account.session, account.agent) = (owned(&log.attributes, SESSION), owned(&log.attributes, AGENT));
    reader(account.connector).row(&Fields::parse(&log.body.to_text()).unwrap_or_default(), account);
}

pub(super) fn steps(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).collect()
}

fn origin(connector: Connector, scope: &'static str) -> Arc<Origin> {
    let resource = [("service.name", Value::text(connector.name()))].into_iter().collect();
    Arc::new(Origin { resource, scope_name: scope.into(), ..Origin::default() })
}

fn record(
    origin: Arc<Origin>,
    id: SpanId,
    time: Timestamp,
    json: &str,
    attributes: Vec<(&str, Option<String>)>,
) -> LogRecord {
    let attributes: Attributes =
        attributes.into_iter().filter_map(|(key, value)| Some((key, Value::text(value?)))).collect();
    LogRecord {
        event_name: origin.scope_name.trim_start_matches("runtower.").into(),
        origin,
        id,
        span: None,
        time,
        observed_at: time,
        severity: 0,
        severity_text: Default::default(),
        flags: 0,
        body: Value::text(json),
        attributes,
    }
}
