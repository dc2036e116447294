//! OTLP's protobuf messages, declared with each record and nested value left as bytes. A record then fails alone,
//! strings point into the request instead of being copied, and invalid UTF-8 costs a character, not the span.

use std::sync::Arc;

use bytes::Bytes;
use bytestring::ByteString;
use prost::{Message, Oneof};
use runtower_model::{
    Attributes, Link, LogRecord, Origin, RunId, SpanEvent, SpanId, SpanRecord, StatusCode, Timestamp, Value,
};

use super::{Batch, Signal, span_ids, too_deep, with_scope};

const NAME_BYTES: usize = 64;

/// The three signals' requests have the same field numbers down to their records.
#[derive(Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    resources: Vec<ResourceRecords>,
}

#[derive(Message)]
struct ResourceRecords {
    #[prost(message, optional, tag = "1")]
    resource: Option<KeyValueList>,
    #[prost(message, repeated, tag = "2")]
    scopes: Vec<ScopeRecords>,
    #[prost(bytes = "bytes", tag = "3")]
    schema_url: Bytes,
}

#[derive(Message)]
struct ScopeRecords {
    #[prost(message, optional, tag = "1")]
    scope: Option<Scope>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    records: Vec<Bytes>,
    #[prost(bytes = "bytes", tag = "3")]
    schema_url: Bytes,
}

#[derive(Message)]
struct Scope {
    #[prost(bytes = "bytes", tag = "1")]
    name: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    version: Bytes,
    #[prost(message, repeated, tag = "3")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct Span {
    #[prost(bytes = "bytes", tag = "1")]
    trace_id: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    span_id: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    trace_state: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    parent_span_id: Bytes,
    #[prost(bytes = "bytes", tag = "5")]
    name: Bytes,
    #[prost(uint32, tag = "6")]
    kind: u32,
    #[prost(fixed64, tag = "7")]
    start: u64,
    #[prost(fixed64, tag = "8")]
    end: u64,
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<KeyValue>,
    #[prost(uint32, tag = "10")]
    dropped_attributes: u32,
    #[prost(message, repeated, tag = "11")]
    events: Vec<Event>,
    #[prost(uint32, tag = "12")]
    dropped_events: u32,
    #[prost(message, repeated, tag = "13")]
    links: Vec<SpanLink>,
    #[prost(uint32, tag = "14")]
    dropped_links: u32,
    #[prost(message, optional, tag = "15")]
    status: Option<Status>,
    #[prost(fixed32, tag = "16")]
    flags: u32,
}

#[derive(Message)]
struct Event {
    #[prost(fixed64, tag = "1")]
    time: u64,
    #[prost(bytes = "bytes", tag = "2")]
    name: Bytes,
    #[prost(message, repeated, tag = "3")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct SpanLink {
    #[prost(bytes = "bytes", tag = "1")]
    trace_id: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    span_id: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    trace_state: Bytes,
    #[prost(message, repeated, tag = "4")]
    attributes: Vec<KeyValue>,
    #[prost(fixed32, tag = "6")]
    flags: u32,
}

#[derive(Message)]
struct Status {
    #[prost(bytes = "bytes", tag = "2")]
    message: Bytes,
    #[prost(uint64, tag = "3")]
    code: u64,
}

#[derive(Message)]
struct Log {
    #[prost(fixed64, tag = "1")]
    time: u64,
    #[prost(uint32, tag = "2")]
    severity: u32,
    #[prost(bytes = "bytes", tag = "3")]
    severity_text: Bytes,
    #[prost(message, optional, tag = "5")]
    body: Option<AnyValue>,
    #[prost(message, repeated, tag = "6")]
    attributes: Vec<KeyValue>,
    #[prost(fixed32, tag = "8")]
    flags: u32,
    #[prost(bytes = "bytes", tag = "9")]
    trace_id: Bytes,
    #[prost(bytes = "bytes", tag = "10")]
    span_id: Bytes,
    #[prost(fixed64, tag = "11")]
    observed_at: u64,
    #[prost(bytes = "bytes", tag = "12")]
    event_name: Bytes,
}

#[derive(Message)]
struct KeyValueList {
    #[prost(message, repeated, tag = "1")]
    values: Vec<KeyValue>,
}

#[derive(Message)]
struct ArrayValue {
    #[prost(message, repeated, tag = "1")]
    values: Vec<AnyValue>,
}

#[derive(Message)]
struct KeyValue {
    #[prost(bytes = "bytes", tag = "1")]
    key: Bytes,
    #[prost(message, optional, tag = "2")]
    value: Option<AnyValue>,
}

#[derive(Message)]
struct AnyValue {
    #[prost(oneof = "Variant", tags = "1, 2, 3, 4, 5, 6, 7")]
    variant: Option<Variant>,
}

#[derive(Oneof)]
enum Variant {
    #[prost(bytes = "bytes", tag = "1")]
    String(Bytes),
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    Int(i64),
    #[prost(double, tag = "4")]
    Double(f64),
    #[prost(bytes = "bytes", tag = "5")]
    Array(Bytes),
    #[prost(bytes = "bytes", tag = "6")]
    Map(Bytes),
    #[prost(bytes = "bytes", tag = "7")]
    Bytes(Bytes),
}

pub fn decode(signal: Signal, body: Bytes, max_depth: usize, batch: &mut Batch) -> Result<(), String> {
    let reader = Reader { max_depth, depth: 0 };
    for records in message::<Request>(body)?.resources {
        let resource = Origin {
            resource: reader.attributes(records.resource.unwrap_or_default().values)?,
            resource_schema_url: string(records.schema_url),
            ..Origin::default()
        };
        for ScopeRecords { scope, records, schema_url } in records.scopes {
            let scope = scope.unwrap_or_default();
            let scope_attributes = reader.attributes(scope.attributes)?;
            let origin = with_scope(&resource, |origin| {
                origin.scope_name = string(scope.name);
                origin.scope_version = string(scope.version);
                origin.scope = scope_attributes;
                origin.scope_schema_url = string(schema_url);
            });
            batch.records.reserve(records.len());
            for record in records {
                match signal {
                    Signal::Traces => batch.add_span(reader.span(record, &origin)),
                    Signal::Logs => batch.add_log(reader.log(record, &origin)),
                    Signal::Metrics => {}
                }
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Reader {
    max_depth: usize,
    depth: usize,
}

impl Reader {
    fn span(self, record: Bytes, origin: &Arc<Origin>) -> Result<(RunId, SpanRecord), String> {
        let mut span = Span { attributes: Vec::with_capacity(16), ..Span::default() };
        span.merge(record).map_err(not_protobuf)?;
        let (run, id, parent) = span_ids(&span.trace_id, &span.span_id, &span.parent_span_id)?;
        let status = span.status.unwrap_or_default();
        let event = |event: Event| {
            let attributes = self.attributes(event.attributes)?;
            Ok(SpanEvent { time: Timestamp(event.time), name: string(event.name), attributes })
        };
        let link = |link: SpanLink| {
            Ok(Link {
                run: RunId::from_bytes(&link.trace_id),
                span: SpanId::from_bytes(&link.span_id),
                trace_state: string(link.trace_state),
                flags: link.flags,
                attributes: self.attributes(link.attributes)?,
            })
        };
        let record = SpanRecord {
            origin: origin.clone(),
            id,
            parent,
            name: string(span.name),
            otlp_kind: span.kind,
            flags: span.flags,
            trace_state: string(span.trace_state),
            start: Timestamp(span.start),
            end: (span.end != 0).then_some(Timestamp(span.end)),
            status: StatusCode::from_number(status.code),
            status_message: string(status.message),
            attributes: self.attributes(span.attributes)?,
            events: span.events.into_iter().map(event).collect::<Result<_, String>>()?,
            links: span.links.into_iter().map(link).collect::<Result<_, String>>()?,
            dropped: [span.dropped_attributes, span.dropped_events, span.dropped_links],
        };
        Ok((run, record))
    }

    fn log(self, record: Bytes, origin: &Arc<Origin>) -> Result<(Option<RunId>, LogRecord), String> {
        let log: Log = message(record)?;
        let record = LogRecord {
            origin: origin.clone(),
            id: SpanId(0),
            span: SpanId::from_bytes(&log.span_id),
            time: Timestamp(log.time),
            observed_at: Timestamp(log.observed_at),
            severity: log.severity,
            severity_text: string(log.severity_text),
            event_name: string(log.event_name),
            flags: log.flags,
            body: self.value(log.body)?,
            attributes: self.attributes(log.attributes)?,
        };
        Ok((RunId::from_bytes(&log.trace_id), record))
    }

    fn attributes(self, pairs: Vec<KeyValue>) -> Result<Attributes, String> {
        let mut attributes = Vec::with_capacity(pairs.len());
        for KeyValue { key, value } in pairs {
            attributes.push((string(key), self.value(value)?));
        }
        Ok(Attributes(attributes))
    }

    fn value(self, value: Option<AnyValue>) -> Result<Value, String> {
        Ok(match value.and_then(|value| value.variant) {
            None => Value::Empty,
            Some(Variant::String(bytes)) => Value::text(string(bytes)),
            Some(Variant::Bool(value)) => Value::Bool(value),
            Some(Variant::Int(value)) => Value::Int(value),
            Some(Variant::Double(value)) => Value::Double(value),
            Some(Variant::Bytes(bytes)) => Value::Bytes(bytes),
            Some(Variant::Map(bytes)) => Value::Map(self.deeper()?.attributes(message::<KeyValueList>(bytes)?.values)?),
            Some(Variant::Array(bytes)) => {
                let reader = self.deeper()?;
                let values = message::<ArrayValue>(bytes)?.values;
                Value::Array(values.into_iter().map(|value| reader.value(Some(value))).collect::<Result<_, _>>()?)
            }
        })
    }

    fn deeper(self) -> Result<Self, String> {
        if self.depth < self.max_depth {
            Ok(Self { depth: self.depth + 1, ..self })
        } else {
            Err(too_deep(self.max_depth))
        }
    }
}

fn message<M: Message + Default>(bytes: Bytes) -> Result<M, String> {
    M::decode(bytes).map_err(not_protobuf)
}

fn not_protobuf(error: prost::DecodeError) -> String {
    error.to_string()
}

fn string(bytes: Bytes) -> ByteString {
    // Looking twice at a name costs less than counting a second reference to the request.
    if bytes.len() <= NAME_BYTES && bytes.is_ascii() {
        return ByteString::try_from(bytes).expect("ASCII is UTF-8");
    }
    ByteString::try_from(bytes.clone()).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned().into())
}
