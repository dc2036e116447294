//! OTLP requests in and answers out, in protobuf and in JSON.

mod answer;
pub mod export;
mod json;
mod protobuf;

use std::sync::Arc;

pub use answer::{status_body, success_body};
use bytes::Bytes;
use foldhash::HashMap;
pub(crate) use json::cause;
use runtower_model::{LogRecord, Observation, Origin, RunId, SpanId, SpanRecord};
use xxhash_rust::xxh3::Xxh3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Traces,
    Logs,
    Metrics,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Protobuf,
    Json,
}

/// The request as a whole cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Undecodable(String);

#[derive(Debug, Default)]
pub struct Batch {
    /// A log record may name no trace; see [`service_log_run`].
    pub records: Vec<(Option<RunId>, Observation)>,
    /// Returned to the exporter as a partial success, so one bad record never costs the batch.
    pub rejections: Rejections,
    log_repeats: HashMap<SpanId, u64>,
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Rejections {
    pub count: u64,
    pub first_reason: String,
}

/// Metrics are checked for form and yield no records.
pub fn decode(signal: Signal, encoding: Encoding, body: Bytes, max_depth: usize) -> Result<Batch, Undecodable> {
    let mut batch = Batch::default();
    match encoding {
        Encoding::Protobuf => protobuf::decode(signal, body, max_depth, &mut batch),
        Encoding::Json => json::decode(signal, &body, max_depth, &mut batch),
    }
    .map_err(Undecodable)?;
    Ok(batch)
}

/// The run that holds a service's logs of one day (UTC) that name no trace.
pub fn service_log_run(log: &LogRecord) -> RunId {
    const DAY_NS: u64 = 86_400 * 1_000_000_000;
    RunId::derive(&["logs", log.origin.service().unwrap_or_default(), &(log.occurred_at().0 / DAY_NS).to_string()])
}

impl Rejections {
    pub fn add(&mut self, count: u64, reason: impl FnOnce() -> String) {
        if self.count == 0 && count > 0 {
            self.first_reason = reason();
        }
        self.count += count;
    }
}

impl Batch {
    fn add_span(&mut self, span: Result<(RunId, SpanRecord), String>) {
        self.add(span.map(|(run, span)| (Some(run), Observation::Span(span))));
    }

    /// A log record's identity is all of it, timestamps included, and its place among its twins in the request.
    fn add_log(&mut self, log: Result<(Option<RunId>, LogRecord), String>) {
        let record = log.map(|(run, mut log)| {
            let mut hasher = Xxh3::new();
            let parts = (log.time.0, log.observed_at.0, log.span, &*log.event_name, &log.body, &log.attributes);
            serde_json::to_writer(HashWriter(&mut hasher), &parts).expect("hashing cannot fail");
            let content = SpanId(hasher.digest());
            let repeats = self.log_repeats.entry(content).or_default();
            log.id = SpanId(content.0.wrapping_add(*repeats).max(1));
            *repeats += 1;
            (run, Observation::Log(log))
        });
        self.add(record);
    }

    fn add(&mut self, record: Result<(Option<RunId>, Observation), String>) {
        let position = self.records.len() as u64 + self.rejections.count + 1;
        match record {
            Ok(record) => self.records.push(record),
            Err(reason) => self.rejections.add(1, || format!("record {position}: {reason}")),
        }
    }
}

struct HashWriter<'a>(&'a mut Xxh3);

impl std::io::Write for HashWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The ids of a span, checked as OTLP requires.
fn span_ids(trace: &[u8], span: &[u8], parent: &[u8]) -> Result<(RunId, SpanId, Option<SpanId>), String> {
    let run = RunId::from_bytes(trace).ok_or("the trace id must be 16 bytes and not all zero")?;
    let id = SpanId::from_bytes(span).ok_or("the span id must be 8 bytes and not all zero")?;
    if !matches!(parent.len(), 0 | 8) {
        return Err("the parent span id must be empty or 8 bytes".into());
    }
    Ok((run, id, SpanId::from_bytes(parent)))
}

fn too_deep(max_depth: usize) -> String {
    format!("it nests more than {max_depth} levels deep (the max-json-depth setting)")
}

fn with_scope(resource: &Origin, fill: impl FnOnce(&mut Origin)) -> Arc<Origin> {
    let mut origin = resource.clone();
    fill(&mut origin);
    Arc::new(origin)
}
