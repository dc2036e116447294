//! What a span means, by each convention that instrumentations use. A new convention is one file and one row of
//! [`CONVENTIONS`].

mod failure;
mod gen_ai;
mod gen_ai_events;
mod langfuse;
mod langsmith;
mod logfire;
mod mlflow;
mod openinference;
mod openllmetry;
mod tokens;
mod vercel;

use std::borrow::Cow;

pub use failure::Failure;
pub use gen_ai_events::read_log;
use runtower_model::{SpanId, SpanRecord, Timestamp, Value, api::SpanKind};
pub use tokens::Tokens;

use crate::content::Content;

/// Fills in what it knows and leaves alone what is already known. Returns whether the span is in its convention.
type Reader = for<'a> fn(&'a SpanRecord, &mut Reading<'a>) -> bool;

/// The more particular come first, as many senders add the OpenTelemetry attributes beside their own.
const CONVENTIONS: [(&str, Reader); 8] = [
    ("Vercel AI SDK", vercel::read),
    ("Langfuse", langfuse::read),
    ("LangSmith", langsmith::read),
    ("OpenLLMetry", openllmetry::read),
    ("MLflow", mlflow::read),
    ("OpenInference", openinference::read),
    ("OpenTelemetry GenAI", gen_ai::read),
    ("Logfire", logfire::read),
];

/// Where a session id may be, in order of trust.
const SESSION_KEYS: [&str; 8] = [
    "gen_ai.conversation.id",
    "session.id",
    "langfuse.session.id",
    "traceloop.association.properties.session_id",
    "ai.telemetry.metadata.sessionId",
    "langsmith.metadata.thread_id",
    "langsmith.metadata.session_id",
    "langsmith.metadata.conversation_id",
];

pub type Word<'a> = Option<Cow<'a, str>>;

#[derive(Debug, Clone, Default)]
pub struct Reading<'a> {
    /// A bit for each of [`CONVENTIONS`] that the span is in.
    conventions: u16,
    pub kind: SpanKind,
    pub original_kind: Word<'a>,
    /// A name to show that is neither the agent's, the model's nor the tool's.
    pub title: Word<'a>,
    pub agent: Word<'a>,
    pub agent_id: Word<'a>,
    pub model: Word<'a>,
    pub provider: Word<'a>,
    pub service_tier: Word<'a>,
    pub tool: Word<'a>,
    pub tool_call_id: Word<'a>,
    pub session: Word<'a>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub first_token_ms: Option<f64>,
    pub input: Content<'a>,
    pub output: Content<'a>,
    /// A failure that the convention reports in place of, or beside, the span's status.
    pub error: Word<'a>,
    pub plumbing: bool,
    /// The span that this record only announces, and that one's parent.
    pub announces: Option<(SpanId, Option<SpanId>)>,
}

pub fn read_span(span: &SpanRecord) -> Reading<'_> {
    let mut reading = Reading::default();
    for (bit, (_, read)) in CONVENTIONS.iter().enumerate() {
        reading.conventions |= u16::from(read(span, &mut reading)) << bit;
    }
    reading.session = SESSION_KEYS.iter().find_map(|key| word(span.attributes.get(key)?));
    if reading.kind == SpanKind::Tool && reading.tool.as_ref().is_some_and(|tool| tool.starts_with("transfer_to_")) {
        reading.kind = SpanKind::Handoff;
    }
    reading
}

impl<'a> Reading<'a> {
    pub fn convention_names(&self) -> impl Iterator<Item = &'static str> {
        let bits = self.conventions;
        CONVENTIONS.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 == 1).map(|(_, (name, _))| *name)
    }

    /// The id, parent and end of the span that `record` is about.
    pub fn identity(&self, record: &SpanRecord) -> (SpanId, Option<SpanId>, Option<Timestamp>) {
        self.announces.map_or((record.id, record.parent, record.end), |(id, parent)| (id, parent, None))
    }

    /// The name to show in place of the span's own.
    pub fn label(&self) -> Option<&str> {
        let particular = match self.kind {
            SpanKind::Agent => &self.agent,
            SpanKind::Model => &self.model,
            SpanKind::Tool | SpanKind::Handoff => &self.tool,
            _ => &None,
        };
        particular.as_deref().or(self.title.as_deref())
    }

    pub fn is_embedding(&self) -> bool {
        let says_so = |kind: &str| kind.as_bytes().windows(5).any(|word| word.eq_ignore_ascii_case(b"embed"));
        self.kind == SpanKind::Model && self.original_kind.as_deref().is_some_and(says_so)
    }

    pub fn expects_chat(&self) -> bool {
        matches!(self.kind, SpanKind::Model | SpanKind::Agent)
    }

    /// The first convention to name a kind decides it.
    fn classify(&mut self, kind: SpanKind, original: impl Into<Cow<'a, str>>) {
        if self.original_kind.is_none() {
            self.kind = kind;
            self.original_kind = Some(original.into());
        }
    }

    /// For conventions in which an agent or a tool is named by its span.
    fn name_by(&mut self, name: &'a str) {
        match self.kind {
            SpanKind::Agent => self.agent.get_or_insert(name.into()),
            SpanKind::Tool => self.tool.get_or_insert(name.into()),
            _ => return,
        };
    }

    fn offer_input(&mut self, content: Content<'a>) {
        if self.input.is_empty() {
            self.input = content;
        }
    }

    fn offer_output(&mut self, content: Content<'a>) {
        if self.output.is_empty() {
            self.output = content;
        }
    }

    fn offer_cost(&mut self, usd: Option<f64>) {
        self.cost_usd = self.cost_usd.or(usd.filter(|usd| *usd >= 0.0));
    }
}

fn word(value: &Value) -> Word<'_> {
    matches!(value, Value::Text(_) | Value::Int(_)).then(|| value.to_text()).filter(|text| !text.is_empty())
}

fn fill<'a>(slot: &mut Word<'a>, value: Option<&'a Value>) {
    if slot.is_none() {
        *slot = value.and_then(word);
    }
}

fn has_prefix(span: &SpanRecord, prefix: &str) -> bool {
    span.attributes.iter().any(|(key, _)| key.starts_with(prefix))
}

/// A total, or else the sum of its parts.
fn total_or_sum(total: Option<f64>, parts: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    total.or_else(|| parts.into_iter().flatten().reduce(|sum, part| sum + part))
}
