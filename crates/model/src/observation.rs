use std::sync::Arc;

use bytestring::ByteString;

use crate::{Attributes, ControlRecord, RunId, SpanId, Timestamp, Value};

/// What one request added to one run's log. The fold numbers its events commit by commit.
#[derive(Debug, Clone, PartialEq)]
pub struct Commit {
    pub received_at: Timestamp,
    pub observations: Vec<Observation>,
}

/// One source record, whole. The log of these is the only truth about a run.
#[derive(Debug, Clone, PartialEq)]
pub enum Observation {
    Span(SpanRecord),
    Log(LogRecord),
    Control(ControlRecord),
}

/// The resource and instrumentation scope that sent a record.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Origin {
    pub resource: Attributes,
    pub resource_schema_url: ByteString,
    pub scope_name: ByteString,
    pub scope_version: ByteString,
    pub scope: Attributes,
    pub scope_schema_url: ByteString,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SpanRecord {
    pub origin: Arc<Origin>,
    pub id: SpanId,
    pub parent: Option<SpanId>,
    pub name: ByteString,
    /// OTLP's `SpanKind`: client, server and so on.
    pub otlp_kind: u32,
    pub flags: u32,
    pub trace_state: ByteString,
    pub start: Timestamp,
    /// `None` for a span that has started and is still running.
    pub end: Option<Timestamp>,
    pub status: StatusCode,
    pub status_message: ByteString,
    pub attributes: Attributes,
    pub events: Vec<SpanEvent>,
    pub links: Vec<Link>,
    /// How many attributes, events and links the sender dropped.
    pub dropped: [u32; 3],
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StatusCode {
    #[default]
    Unset = 0,
    Ok = 1,
    Error = 2,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SpanEvent {
    pub time: Timestamp,
    pub name: ByteString,
    pub attributes: Attributes,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Link {
    pub run: Option<RunId>,
    pub span: Option<SpanId>,
    pub trace_state: ByteString,
    pub flags: u32,
    pub attributes: Attributes,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LogRecord {
    pub origin: Arc<Origin>,
    /// OTLP gives a log record no id, so we derive one that a redelivery repeats.
    pub id: SpanId,
    pub span: Option<SpanId>,
    pub time: Timestamp,
    pub observed_at: Timestamp,
    pub severity: u32,
    pub severity_text: ByteString,
    pub event_name: ByteString,
    pub flags: u32,
    pub body: Value,
    pub attributes: Attributes,
}

impl StatusCode {
    pub fn from_number(number: u64) -> Self {
        match number {
            1 => Self::Ok,
            2 => Self::Error,
            _ => Self::Unset,
        }
    }
}

impl Origin {
    pub fn service(&self) -> Option<&str> {
        self.resource.str("service.name")
    }
}

impl SpanRecord {
    pub fn parent_is_remote(&self) -> bool {
        self.flags & 0x200 != 0
    }
}

impl LogRecord {
    /// Older senders name the event in an attribute, and some fill the field with a source location.
    pub fn name(&self) -> &str {
        self.attributes.str("event.name").unwrap_or(&self.event_name)
    }

    pub fn occurred_at(&self) -> Timestamp {
        if self.time.0 == 0 { self.observed_at } else { self.time }
    }
}
