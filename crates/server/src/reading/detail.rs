//! All of one span.

use runtower_model::{
    Attributes, ControlRecord, LogRecord, Observation, Origin, SpanId, Timestamp, Value,
    api::{Attribute, AttributeType, DetailEvent, DetailLink, ObservationSummary, SpanCrumb, SpanDetail},
};
use runtower_sources::{
    content::lift_images,
    conventions::{self, Failure},
    json::{self, Json},
    otlp::export,
};
use serde_json::value::RawValue;

use super::Evidence;
use crate::{
    failure::Result,
    pipeline::{Pipeline, Slot},
};

const CRUMBS: usize = 20;
/// A longer value is whole in the payload and the raw record.
const VALUE_BYTES: usize = 16 << 10;
const ERROR_BYTES: usize = 256 << 10;
const SEVERITIES: [&str; 6] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

pub fn detail(pipeline: &Pipeline, slot: &Slot, span_id: SpanId) -> Result<SpanDetail> {
    detail_of(pipeline, slot, &Evidence::load(pipeline, slot, span_id)?)
}

pub fn detail_of(pipeline: &Pipeline, slot: &Slot, evidence: &Evidence) -> Result<SpanDetail> {
    let (span, logs) = (evidence.span(), evidence.logs());
    let reading = span.map(conventions::read_span).unwrap_or_default();
    let failure = span.filter(|_| evidence.row.error.is_some()).and_then(|span| Failure::of(span, &reading));
    let own_log = logs.first().filter(|_| span.is_none());
    let origin = span.map(|span| &span.origin).or(own_log.map(|log| &log.origin));

    // It was brought level with its log when the evidence was loaded.
    let run = pipeline.folded_here(slot)?;
    let crumbs = run.ancestors(evidence.row.id).take(CRUMBS).map(|row| SpanCrumb {
        id: row.id,
        label: row.label,
        kind: row.kind,
    });
    let mut ancestors: Vec<_> = crumbs.collect();
    ancestors.reverse();
    let is_estimated = evidence.row.cost.is_some_and(|cost| cost.estimated);
    let cost_breakdown = is_estimated.then(|| run.cost_breakdown(&reading, evidence.row.started_at)).flatten();
    drop(run);

    let span_events = span.into_iter().flat_map(|span| &span.events).map(|event| DetailEvent {
        name: event.name.to_string(),
        occurred_at: event.time,
        severity: None,
        attributes: attributes(&event.attributes),
    });
    let control_events = evidence.observations.iter().filter_map(|(at, record)| match record {
        Observation::Control(record) => Some(control_event(*at, record)),
        _ => None,
    });
    let mut events: Vec<_> = span_events.chain(logs.iter().map(|log| log_event(log))).chain(control_events).collect();
    events.sort_by_key(|event| event.occurred_at);
    let links = span.into_iter().flat_map(|span| &span.links);
    let head = |text: &str| text[..text.floor_char_boundary(ERROR_BYTES)].to_owned();
    Ok(SpanDetail {
        span: evidence.row.clone(),
        ancestors,
        reported_usage: Some(reading.tokens.usage()).filter(|usage| usage.is_reported()).or(evidence
            .row
            .usage
            .as_deref()
            .copied()),
        cost_breakdown,
        first_token_ms: reading.first_token_ms,
        error_text: failure.as_ref().map(|failure| head(&failure.text)),
        stack_trace: failure.as_ref().and_then(|failure| failure.stack_trace.as_deref().map(head)),
        conventions: reading.convention_names().map(String::from).collect(),
        attributes: span
            .map(|span| attributes(&span.attributes))
            .or(own_log.map(|log| log_event(log).attributes))
            .unwrap_or_default(),
        resource: origin.map(|origin| attributes(&origin.resource)).unwrap_or_default(),
        scope: origin.map(|origin| scope(origin)).unwrap_or_default(),
        events,
        links: links
            .map(|link| DetailLink { run_id: link.run, span_id: link.span, attributes: attributes(&link.attributes) })
            .collect(),
        observations: in_arrival_order(evidence)
            .map(|(at, record)| ObservationSummary { source: source(record).into(), received_at: *at })
            .collect(),
    })
}

/// Each source record as an OTLP JSON request of its own.
pub fn raw(pipeline: &Pipeline, slot: &Slot, span_id: SpanId) -> Result<Vec<Box<RawValue>>> {
    Ok(raw_of(&Evidence::load(pipeline, slot, span_id)?))
}

pub fn raw_of(evidence: &Evidence) -> Vec<Box<RawValue>> {
    in_arrival_order(evidence).map(|(_, record)| export::to_json(evidence.row.run_id, record)).collect()
}

fn in_arrival_order(evidence: &Evidence) -> impl Iterator<Item = &(Timestamp, Observation)> {
    let mut all: Vec<_> = evidence.observations.iter().collect();
    all.sort_by_key(|(received_at, _)| *received_at);
    all.into_iter()
}

fn source(record: &Observation) -> &'static str {
    match record {
        Observation::Span(span) if conventions::read_span(span).identity(span).2.is_none() => "span start",
        Observation::Span(_) => "span",
        Observation::Log(log) => match log.name() {
            "hook" => "hook",
            "transcript" => "transcript row",
            _ => "log record",
        },
        Observation::Control(_) => "control record",
    }
}

fn scope(origin: &Origin) -> String {
    format!("{} {}", origin.scope_name, origin.scope_version).trim().to_owned()
}

fn log_event(log: &LogRecord) -> DetailEvent {
    let level = log.severity.checked_sub(1).and_then(|number| SEVERITIES.get(number as usize / 4)).copied();
    let body = (log.body != Value::Empty).then(|| attribute("body", &log.body));
    DetailEvent {
        name: Some(log.name()).filter(|name| !name.is_empty()).unwrap_or("log").to_owned(),
        occurred_at: log.occurred_at(),
        severity: Some(Some(&*log.severity_text).filter(|text| !text.is_empty()).or(level).unwrap_or("LOG").to_owned()),
        attributes: body.into_iter().chain(attributes(&log.attributes)).collect(),
    }
}

fn control_event(occurred_at: Timestamp, record: &ControlRecord) -> DetailEvent {
    let name = match record {
        ControlRecord::ApprovalResolved { .. } => "approval resolved",
        ControlRecord::ApprovalDelivered { .. } => "outcome delivered to the agent",
        _ => "approval requested",
    };
    let json = serde_json::to_string(record).expect("a control record is plain data");
    let fields = json::Fields::parse(&json).unwrap_or_default().0.into_iter();
    let fields = fields.filter(|(key, value)| key != "type" && !value.is_null());
    let attributes = fields.map(|(key, value)| attribute(&key, &Value::text(value.to_text()))).collect();
    DetailEvent { name: name.into(), occurred_at, severity: None, attributes }
}

fn attributes(attributes: &Attributes) -> Vec<Attribute> {
    attributes.iter().map(|(key, value)| attribute(key, value)).collect()
}

fn attribute(key: &str, value: &Value) -> Attribute {
    let text = value.to_text();
    let text = lift_images(&text, |_| {});
    let value_type = match value {
        Value::Empty => AttributeType::Empty,
        Value::Bool(_) => AttributeType::Boolean,
        Value::Int(_) | Value::Double(_) => AttributeType::Number,
        Value::Bytes(_) => AttributeType::Bytes,
        Value::Text(_) if Json::parse_container(&text).is_none() => AttributeType::String,
        Value::Text(_) | Value::Array(_) | Value::Map(_) => AttributeType::Json,
    };
    let text = match value_type {
        AttributeType::Json => json::readable(&text),
        AttributeType::Bytes | AttributeType::Number => text.trim_matches('"').into(),
        _ => (&*text).into(),
    };
    Attribute {
        key: key.to_owned(),
        value: text[..text.floor_char_boundary(VALUE_BYTES)].to_owned(),
        value_type,
        truncated_from_bytes: (text.len() > VALUE_BYTES).then_some(text.len() as u64),
    }
}
