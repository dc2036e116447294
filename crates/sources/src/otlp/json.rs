//! OTLP's JSON form. Beyond the specification it takes what real exporters send: base64 ids, enum names and
//! snake_case keys.

use std::sync::Arc;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use bytestring::ByteString;
use runtower_model::{
    Attributes, Link, LogRecord, Origin, RunId, SpanEvent, SpanId, SpanRecord, StatusCode, Timestamp, Value,
};
use serde::{Deserialize, Deserializer, de::Error};

use super::{Batch, Signal, span_ids, too_deep, with_scope};
use crate::json::{self, Json, LossyString};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
const SPAN_KINDS: [&str; 6] = ["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"];
const SEVERITIES: [&str; 6] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

/// In proto3 JSON, `null` means the field's default.
#[derive(Default)]
struct Nullable<T>(T);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Request<'a> {
    #[serde(alias = "resource_spans")]
    resource_spans: Nullable<Vec<ResourceRecords<'a>>>,
    #[serde(alias = "resource_logs")]
    resource_logs: Nullable<Vec<ResourceRecords<'a>>>,
    #[serde(alias = "resource_metrics")]
    resource_metrics: Nullable<Vec<Json<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ResourceRecords<'a> {
    resource: Nullable<Scope>,
    #[serde(rename = "scopeSpans", alias = "scope_spans", alias = "scopeLogs", alias = "scope_logs")]
    scopes: Nullable<Vec<ScopeRecords<'a>>>,
    #[serde(alias = "schema_url")]
    schema_url: Str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ScopeRecords<'a> {
    scope: Nullable<Scope>,
    #[serde(rename = "spans", alias = "logRecords", alias = "log_records")]
    records: Nullable<Vec<Json<'a>>>,
    #[serde(alias = "schema_url")]
    schema_url: Str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scope {
    name: Str,
    version: Str,
    attributes: Pairs,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Span {
    #[serde(alias = "trace_id")]
    trace_id: Str,
    #[serde(alias = "span_id")]
    span_id: Str,
    #[serde(alias = "parent_span_id")]
    parent_span_id: Str,
    #[serde(alias = "trace_state")]
    trace_state: Str,
    name: Str,
    kind: Integer,
    flags: Integer,
    #[serde(alias = "start_time_unix_nano")]
    start_time_unix_nano: Integer,
    #[serde(alias = "end_time_unix_nano")]
    end_time_unix_nano: Integer,
    attributes: Pairs,
    events: Nullable<Vec<Event>>,
    /// A link's fields are a subset of a span's.
    links: Nullable<Vec<Span>>,
    status: Nullable<Status>,
    #[serde(alias = "dropped_attributes_count")]
    dropped_attributes_count: Integer,
    #[serde(alias = "dropped_events_count")]
    dropped_events_count: Integer,
    #[serde(alias = "dropped_links_count")]
    dropped_links_count: Integer,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    #[serde(alias = "time_unix_nano")]
    time_unix_nano: Integer,
    name: Str,
    attributes: Pairs,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: Integer,
    message: Str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Log {
    #[serde(alias = "time_unix_nano")]
    time_unix_nano: Integer,
    #[serde(alias = "observed_time_unix_nano")]
    observed_time_unix_nano: Integer,
    #[serde(alias = "severity_number")]
    severity_number: Integer,
    #[serde(alias = "severity_text")]
    severity_text: Str,
    #[serde(alias = "event_name")]
    event_name: Str,
    #[serde(alias = "trace_id")]
    trace_id: Str,
    #[serde(alias = "span_id")]
    span_id: Str,
    flags: Integer,
    body: Nullable<Any>,
    attributes: Pairs,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pair {
    key: Str,
    value: Nullable<Any>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct AnyFields<'a> {
    #[serde(alias = "string_value")]
    string_value: Option<Str>,
    #[serde(alias = "bool_value")]
    bool_value: Option<bool>,
    #[serde(alias = "int_value")]
    int_value: Option<Json<'a>>,
    #[serde(alias = "double_value")]
    double_value: Option<Json<'a>>,
    #[serde(alias = "bytes_value")]
    bytes_value: Option<Str>,
    #[serde(alias = "array_value")]
    array_value: Option<Values<Nullable<Vec<Nullable<Any>>>>>,
    #[serde(alias = "kvlist_value")]
    kvlist_value: Option<Values<Pairs>>,
}

#[derive(Deserialize)]
struct Values<T: Default> {
    #[serde(default)]
    values: T,
}

#[derive(Default)]
struct Any(Value);

#[derive(Default)]
struct Str(ByteString);

/// A number, a decimal string or an enum's name, read without passing through a float where it is whole.
#[derive(Default)]
struct Integer(u64);

type Pairs = Nullable<Vec<Pair>>;

pub fn decode(signal: Signal, body: &[u8], max_depth: usize, batch: &mut Batch) -> Result<(), String> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    if body.trim_ascii().is_empty() {
        return Ok(());
    }
    let request: Request =
        serde_json::from_slice(body).map_err(|error| format!("invalid OTLP JSON: {}", cause(&error)))?;
    let sent = [
        (Signal::Traces, request.resource_spans.0.len(), "spans, which belong at /v1/traces"),
        (Signal::Logs, request.resource_logs.0.len(), "logs, which belong at /v1/logs"),
        (Signal::Metrics, request.resource_metrics.0.len(), "metrics, which belong at /v1/metrics"),
    ];
    if let Some((_, _, what)) = sent.iter().find(|(other, count, _)| *other != signal && *count > 0) {
        return Err(format!("the body holds {what}"));
    }
    for records in request.resource_spans.0.into_iter().chain(request.resource_logs.0) {
        let resource = Origin {
            resource: attributes(records.resource.0.attributes),
            resource_schema_url: records.schema_url.0,
            ..Origin::default()
        };
        for ScopeRecords { scope: Nullable(scope), records, schema_url } in records.scopes.0 {
            let origin = with_scope(&resource, |origin| {
                origin.scope_name = scope.name.0;
                origin.scope_version = scope.version.0;
                origin.scope = attributes(scope.attributes);
                origin.scope_schema_url = schema_url.0;
            });
            for record in records.0 {
                if signal == Signal::Traces {
                    batch.add_span(parse(record, max_depth).and_then(|record| span(record, &origin)));
                } else {
                    batch.add_log(parse(record, max_depth).map(|record| log(record, &origin)));
                }
            }
        }
    }
    Ok(())
}

fn parse<'a, T: Deserialize<'a>>(record: Json<'a>, max_depth: usize) -> Result<T, String> {
    if json::depth(record.raw()) > max_depth {
        return Err(too_deep(max_depth));
    }
    let mut deserializer = serde_json::Deserializer::from_str(record.raw());
    deserializer.disable_recursion_limit();
    T::deserialize(&mut deserializer).map_err(|error| cause(&error))
}

/// The parser quotes the offending value, which could be a secret or megabytes long.
pub fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match (message.find('"'), message.rfind('"')) {
        (Some(open), Some(close)) if open < close => format!("{}{}", message[..open].trim_end(), &message[close + 1..]),
        _ => message,
    }
}

fn span(span: Span, origin: &Arc<Origin>) -> Result<(RunId, SpanRecord), String> {
    let (run, id, parent) = span_ids(&id(&span.trace_id), &id(&span.span_id), &id(&span.parent_span_id))?;
    let event = |event: Event| SpanEvent {
        time: Timestamp(event.time_unix_nano.0),
        name: event.name.0,
        attributes: attributes(event.attributes),
    };
    let link = |link: Span| Link {
        run: RunId::from_bytes(&self::id(&link.trace_id)),
        span: SpanId::from_bytes(&self::id(&link.span_id)),
        trace_state: link.trace_state.0,
        flags: link.flags.0 as u32,
        attributes: attributes(link.attributes),
    };
    let record = SpanRecord {
        origin: origin.clone(),
        id,
        parent,
        name: span.name.0,
        otlp_kind: span.kind.0 as u32,
        flags: span.flags.0 as u32,
        trace_state: span.trace_state.0,
        start: Timestamp(span.start_time_unix_nano.0),
        end: Some(Timestamp(span.end_time_unix_nano.0)).filter(|end| end.0 != 0),
        status: StatusCode::from_number(span.status.0.code.0),
        status_message: span.status.0.message.0,
        attributes: attributes(span.attributes),
        events: span.events.0.into_iter().map(event).collect(),
        links: span.links.0.into_iter().map(link).collect(),
        dropped: [span.dropped_attributes_count, span.dropped_events_count, span.dropped_links_count]
            .map(|count| count.0 as u32),
    };
    Ok((run, record))
}

fn log(log: Log, origin: &Arc<Origin>) -> (Option<RunId>, LogRecord) {
    let record = LogRecord {
        origin: origin.clone(),
        id: SpanId(0),
        span: SpanId::from_bytes(&id(&log.span_id)),
        time: Timestamp(log.time_unix_nano.0),
        observed_at: Timestamp(log.observed_time_unix_nano.0),
        severity: log.severity_number.0 as u32,
        severity_text: log.severity_text.0,
        event_name: log.event_name.0,
        flags: log.flags.0 as u32,
        body: log.body.0.0,
        attributes: attributes(log.attributes),
    };
    (RunId::from_bytes(&id(&log.trace_id)), record)
}

fn attributes(pairs: Pairs) -> Attributes {
    pairs.0.into_iter().map(|pair| (pair.key.0, pair.value.0.0)).collect()
}

/// Text that is neither hex nor base64 gives one byte, which is no id's length.
fn id(text: &Str) -> Vec<u8> {
    let decoded = if matches!(text.0.len(), 12 | 24) { base64(&text.0) } else { hex::decode(&*text.0).ok() };
    decoded.unwrap_or_else(|| vec![0])
}

fn base64(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text.replace('-', "+").replace('_', "/")).ok()
}

fn enum_number(name: &str) -> Option<u64> {
    let position = |names: &[&str], name: &str| names.iter().position(|known| *known == name).map(|at| at as u64);
    if let Some(severity) = name.strip_prefix("SEVERITY_NUMBER_") {
        let level = severity.trim_end_matches(['2', '3', '4']);
        let step = severity[level.len()..].parse().unwrap_or(1);
        return Some(position(&SEVERITIES, level).map_or(0, |level| level * 4 + step));
    }
    position(&SPAN_KINDS, name.trim_start_matches("SPAN_KIND_"))
        .or_else(|| position(&["UNSET", "OK", "ERROR"], name.trim_start_matches("STATUS_CODE_")))
}

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Nullable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::deserialize(deserializer)?.unwrap_or_default()))
    }
}

impl<'de> Deserialize<'de> for Str {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Nullable::<LossyString>::deserialize(deserializer)?.0.0.into_owned().into()))
    }
}

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Some(json) = Option::<Json>::deserialize(deserializer)? else { return Ok(Self(0)) };
        let text = json.raw().trim_matches('"');
        let number = (text.parse().ok())
            .or_else(|| enum_number(text))
            .or_else(|| json.number().filter(|number| *number >= 0.0).map(|number| number as u64));
        number.map(Self).ok_or_else(|| D::Error::custom("expected a whole number of zero or more"))
    }
}

impl<'de> Deserialize<'de> for Any {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = AnyFields::deserialize(deserializer)?;
        // A number that does not fit its type keeps its digits as text.
        let number = |json: Json, parse: fn(&str) -> Option<Value>| {
            parse(json.raw().trim_matches('"')).unwrap_or_else(|| Value::text(json.to_text()))
        };
        let value = (fields.string_value.map(|text| Value::text(text.0)))
            .or(fields.bool_value.map(Value::Bool))
            .or(fields.int_value.map(|json| number(json, |text| text.parse().ok().map(Value::Int))))
            .or(fields.double_value.map(|json| number(json, |text| text.parse().ok().map(Value::Double))))
            .or(fields
                .bytes_value
                .map(|Str(text)| base64(&text).map_or(Value::text(text), |bytes| Value::Bytes(bytes.into()))))
            .or(fields.array_value.map(|array| Value::Array(array.values.0.into_iter().map(|any| any.0.0).collect())))
            .or(fields.kvlist_value.map(|map| Value::Map(attributes(map.values))));
        Ok(Self(value.unwrap_or_default()))
    }
}
