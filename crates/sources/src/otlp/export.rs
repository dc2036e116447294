//! Observations written back as OTLP JSON.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use runtower_model::{
    Attributes, Link, LogRecord, Observation, Origin, RunId, SpanEvent, SpanRecord, StatusCode, Value,
};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::value::{RawValue, to_raw_value};

use crate::connectors;

const SPAN_KEYS: [&str; 3] = ["resourceSpans", "scopeSpans", "spans"];
const LOG_KEYS: [&str; 3] = ["resourceLogs", "scopeLogs", "logRecords"];

/// Declares how a type is written: as an object with these fields. No tree of JSON values is built on the way.
macro_rules! written_as {
    ($type:ty, $parts:pat => { $($key:expr => $value:expr),* $(,)? }) => {
        impl Serialize for Otlp<$type> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let (Otlp($parts), mut object) = (self, serializer.serialize_map(None)?);
                $(object.serialize_entry($key, &$value)?;)*
                object.end()
            }
        }
    };
}

/// What it holds, in OTLP's shape.
struct Otlp<T>(T);

/// It is written as an array.
struct List<I>(I);

/// It is written as an object with one field.
struct Only<T>(&'static str, T);

/// With the trace id to write.
type Traced<'a, T> = (Option<RunId>, &'a T);

/// Records of one signal and one origin, and the signal's keys.
struct Resource<'a>([&'a str; 3], &'a Origin, &'a [Traced<'a, Observation>]);
struct Scope<'a>(&'a Resource<'a>);

/// One JSON object with the spans and, if there are any, the log records. Each has the trace id that it was sent with.
pub fn write_json(records: &[(RunId, Observation)], output: impl Write) -> io::Result<()> {
    // A coding session's run is not a trace.
    let as_sent = |run, record| match connectors::read(record) {
        Some(account) => (account.trace.and_then(|trace| trace.parse().ok()), record),
        None => traced(run, record),
    };
    let (spans, logs): (Vec<_>, Vec<_>) = records
        .iter()
        .map(|(run, record)| as_sent(*run, record))
        .partition(|(_, record)| matches!(record, Observation::Span(_)));
    let mut output = io::BufWriter::new(output);
    serde_json::Serializer::new(&mut output).collect_map(request(&spans).into_iter().chain(request(&logs)))?;
    writeln!(output)?;
    output.into_inner()?;
    Ok(())
}

/// One request's worth of JSON for a span or a log record; a control record is given as the log holds it.
pub fn to_json(run: RunId, observation: &Observation) -> Box<RawValue> {
    let json = match observation {
        Observation::Control(record) => to_raw_value(record),
        _ => to_raw_value(&request(&[traced(run, observation)])),
    };
    json.expect("a record is plain data")
}

/// Neighbours of one origin share a resource. Control records are left out.
fn request<'a>(records: &'a [Traced<'a, Observation>]) -> BTreeMap<&'a str, Vec<Otlp<Resource<'a>>>> {
    let mut signals: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for group in records.chunk_by(|a, b| source(a.1) == source(b.1)) {
        if let Some((keys, origin)) = source(group[0].1) {
            signals.entry(keys[0]).or_default().push(Otlp(Resource(keys, origin, group)));
        }
    }
    signals
}

fn source(observation: &Observation) -> Option<([&'static str; 3], &Origin)> {
    match observation {
        Observation::Span(span) => Some((SPAN_KEYS, &span.origin)),
        Observation::Log(log) => Some((LOG_KEYS, &log.origin)),
        Observation::Control(_) => None,
    }
}

fn traced(run: RunId, observation: &Observation) -> Traced<'_, Observation> {
    let has_no_trace = matches!(observation, Observation::Log(log) if run == super::service_log_run(log));
    (Some(run).filter(|_| !has_no_trace), observation)
}

written_as!(Resource<'_>, resource @ Resource([_, scopes, _], origin, _) => {
    "resource" => Only("attributes", pairs(&origin.resource)),
    "schemaUrl" => *origin.resource_schema_url,
    scopes => [Otlp(Scope(resource))],
});

written_as!(Scope<'_>, Scope(Resource([.., list], origin, records)) => {
    "scope" => Otlp(*origin),
    "schemaUrl" => *origin.scope_schema_url,
    list => List(records.iter().copied().map(Otlp)),
});

written_as!(&Origin, origin => {
    "name" => *origin.scope_name,
    "version" => *origin.scope_version,
    "attributes" => pairs(&origin.scope),
});

written_as!(Traced<'_, SpanRecord>, (trace, span) => {
    "traceId" => id(*trace),
    "spanId" => span.id,
    "parentSpanId" => id(span.parent),
    "traceState" => *span.trace_state,
    "flags" => span.flags,
    "name" => *span.name,
    "kind" => span.otlp_kind,
    "startTimeUnixNano" => span.start.0.to_string(),
    "endTimeUnixNano" => span.end.unwrap_or_default().0.to_string(),
    "status" => Otlp((span.status, &*span.status_message)),
    "attributes" => pairs(&span.attributes),
    "events" => List(span.events.iter().map(Otlp)),
    "links" => List(span.links.iter().map(Otlp)),
    "droppedAttributesCount" => span.dropped[0],
    "droppedEventsCount" => span.dropped[1],
    "droppedLinksCount" => span.dropped[2],
});

written_as!((StatusCode, &str), (code, message) => { "code" => *code as u8, "message" => message });

written_as!(&SpanEvent, event => {
    "timeUnixNano" => event.time.0.to_string(),
    "name" => *event.name,
    "attributes" => pairs(&event.attributes),
});

written_as!(&Link, link => {
    "traceId" => id(link.run),
    "spanId" => id(link.span),
    "traceState" => *link.trace_state,
    "flags" => link.flags,
    "attributes" => pairs(&link.attributes),
});

written_as!(Traced<'_, LogRecord>, (trace, log) => {
    "traceId" => id(*trace),
    "spanId" => id(log.span),
    "timeUnixNano" => log.time.0.to_string(),
    "observedTimeUnixNano" => log.observed_at.0.to_string(),
    "severityNumber" => log.severity,
    "severityText" => *log.severity_text,
    "eventName" => *log.event_name,
    "flags" => log.flags,
    "body" => Otlp(&log.body),
    "attributes" => pairs(&log.attributes),
});

written_as!((&str, &Value), (key, value) => { "key" => key, "value" => Otlp(*value) });

impl Serialize for Otlp<Traced<'_, Observation>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            (trace, Observation::Span(span)) => Otlp((trace, span)).serialize(serializer),
            (trace, Observation::Log(log)) => Otlp((trace, log)).serialize(serializer),
            (_, Observation::Control(record)) => record.serialize(serializer),
        }
    }
}

impl Serialize for Otlp<&Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        match self.0 {
            Value::Empty => Ok(()),
            Value::Bool(value) => object.serialize_entry("boolValue", value),
            Value::Int(value) => object.serialize_entry("intValue", &value.to_string()),
            Value::Double(number) if number.is_finite() => object.serialize_entry("doubleValue", number),
            Value::Double(number) => {
                object.serialize_entry("doubleValue", &number.to_string().replace("inf", "Infinity"))
            }
            Value::Text(text) => object.serialize_entry("stringValue", &text.joined()),
            Value::Bytes(bytes) => object.serialize_entry("bytesValue", &BASE64_STANDARD.encode(bytes)),
            Value::Array(values) => {
                object.serialize_entry("arrayValue", &Only("values", List(values.iter().map(Otlp))))
            }
            Value::Map(map) => object.serialize_entry("kvlistValue", &Only("values", pairs(map))),
        }?;
        object.end()
    }
}

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

impl<T: Serialize> Serialize for Only<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([(self.0, &self.1)])
    }
}

fn id(id: Option<impl ToString>) -> String {
    id.map(|id| id.to_string()).unwrap_or_default()
}

fn pairs(attributes: &Attributes) -> impl Serialize {
    List(attributes.0.iter().map(|(key, value)| Otlp((&**key, value))))
}
