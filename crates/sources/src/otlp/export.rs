//! Observations written back as OTLP JSON.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use runtower_model::{Attributes, LogRecord, Observation, Origin, RunId, SpanRecord, Value};
use serde_json::{Value as JsonValue, json};

use crate::connectors;

const SPAN_KEYS: [&str; 3] = ["resourceSpans", "scopeSpans", "spans"];
const LOG_KEYS: [&str; 3] = ["resourceLogs", "scopeLogs", "logRecords"];

/// One JSON object with the spans and, if there are any, the log records. Each has the trace id that it was sent with.
pub fn write_json(records: &[(RunId, Observation)], mut output: impl Write) -> io::Result<()> {
    let (spans, logs): (Vec<_>, Vec<_>) = (records.iter().filter(|(_, record)| origin(record).is_some()))
        .partition(|(_, record)| matches!(record, Observation::Span(_)));
    let signals = [(SPAN_KEYS, spans), (LOG_KEYS, logs)].into_iter().filter(|(_, records)| !records.is_empty());
    let comma = |position: usize| if position > 0 { "," } else { "" };
    write!(output, "{{")?;
    for (position, ([resources, scopes, list], records)) in signals.enumerate() {
        write!(output, "{}\"{resources}\":[", comma(position))?;
        for (position, group) in records.chunk_by(|a, b| origin(&a.1) == origin(&b.1)).enumerate() {
            let Some(origin) = origin(&group[0].1) else { continue };
            let (resource, scope) = (pairs(&origin.resource), scope(origin));
            let (resource_schema, scope_schema) =
                (json!(&*origin.resource_schema_url), json!(&*origin.scope_schema_url));
            write!(
                output,
                r#"{}{{"resource":{{"attributes":{resource}}},"schemaUrl":{resource_schema},"#,
                comma(position)
            )?;
            write!(output, r#""{scopes}":[{{"scope":{scope},"schemaUrl":{scope_schema},"{list}":["#)?;
            for (position, (run, record)) in group.iter().enumerate() {
                output.write_all(comma(position).as_bytes())?;
                output.write_all(&serde_json::to_vec(&as_sent(*run, record))?)?;
            }
            write!(output, "]}}]}}")?;
        }
        write!(output, "]")?;
    }
    writeln!(output, "}}")
}

fn origin(observation: &Observation) -> Option<&Origin> {
    match observation {
        Observation::Span(span) => Some(&span.origin),
        Observation::Log(log) => Some(&log.origin),
        Observation::Control(_) => None,
    }
}

fn as_sent(run: RunId, observation: &Observation) -> JsonValue {
    let mut record = match observation {
        Observation::Span(record) => span(run, record),
        Observation::Log(record) => log(run, record),
        Observation::Control(record) => return json!(record),
    };
    // A coding session's run is not a trace.
    if let Some(account) = connectors::read(observation) {
        record["traceId"] = id(account.trace).into();
    }
    record
}

/// One request's worth of JSON for a span or a log record; a control record is given as the log holds it.
pub fn to_json(run: RunId, observation: &Observation) -> JsonValue {
    match observation {
        Observation::Span(record) => request(SPAN_KEYS, &record.origin, span(run, record)),
        Observation::Log(record) => request(LOG_KEYS, &record.origin, log(run, record)),
        Observation::Control(record) => json!(record),
    }
}

fn request([resources, scopes, records]: [&str; 3], origin: &Origin, record: JsonValue) -> JsonValue {
    json!({resources: [{
        "resource": {"attributes": pairs(&origin.resource)},
        "schemaUrl": &*origin.resource_schema_url,
        scopes: [{"scope": scope(origin), "schemaUrl": &*origin.scope_schema_url, records: [record]}],
    }]})
}

fn scope(origin: &Origin) -> JsonValue {
    json!({"name": &*origin.scope_name, "version": &*origin.scope_version, "attributes": pairs(&origin.scope)})
}

fn span(run: RunId, span: &SpanRecord) -> JsonValue {
    let events = span.events.iter().map(|event| {
        json!({"timeUnixNano": event.time.0.to_string(), "name": &*event.name, "attributes": pairs(&event.attributes)})
    });
    let links = span.links.iter().map(|link| {
        json!({
            "traceId": id(link.run),
            "spanId": id(link.span),
            "traceState": &*link.trace_state,
            "flags": link.flags,
            "attributes": pairs(&link.attributes),
        })
    });
    json!({
        "traceId": run,
        "spanId": span.id,
        "parentSpanId": id(span.parent),
        "traceState": &*span.trace_state,
        "flags": span.flags,
        "name": &*span.name,
        "kind": span.otlp_kind,
        "startTimeUnixNano": span.start.0.to_string(),
        "endTimeUnixNano": span.end.unwrap_or_default().0.to_string(),
        "status": {"code": span.status as u8, "message": &*span.status_message},
        "attributes": pairs(&span.attributes),
        "events": events.collect::<JsonValue>(),
        "links": links.collect::<JsonValue>(),
        "droppedAttributesCount": span.dropped[0],
        "droppedEventsCount": span.dropped[1],
        "droppedLinksCount": span.dropped[2],
    })
}

fn log(run: RunId, log: &LogRecord) -> JsonValue {
    json!({
        "traceId": id(Some(run).filter(|run| *run != super::service_log_run(log))),
        "spanId": id(log.span),
        "timeUnixNano": log.time.0.to_string(),
        "observedTimeUnixNano": log.observed_at.0.to_string(),
        "severityNumber": log.severity,
        "severityText": &*log.severity_text,
        "eventName": &*log.event_name,
        "flags": log.flags,
        "body": any(&log.body),
        "attributes": pairs(&log.attributes),
    })
}

fn id(id: Option<impl ToString>) -> String {
    id.map(|id| id.to_string()).unwrap_or_default()
}

fn pairs(attributes: &Attributes) -> JsonValue {
    attributes.iter().map(|(key, value)| json!({"key": key, "value": any(value)})).collect()
}

fn any(value: &Value) -> JsonValue {
    match value {
        Value::Empty => json!({}),
        Value::Bool(value) => json!({"boolValue": value}),
        Value::Int(value) => json!({"intValue": value.to_string()}),
        Value::Double(number) if number.is_finite() => json!({"doubleValue": number}),
        Value::Double(number) => json!({"doubleValue": number.to_string().replace("inf", "Infinity")}),
        Value::Text(text) => json!({"stringValue": text.joined()}),
        Value::Bytes(bytes) => json!({"bytesValue": BASE64_STANDARD.encode(bytes)}),
        Value::Array(values) => json!({"arrayValue": {"values": values.iter().map(any).collect::<JsonValue>()}}),
        Value::Map(map) => json!({"kvlistValue": {"values": pairs(map)}}),
    }
}
