//! Rows as AgentsKit's events.

use runtower_model::{
    Name, Project, RunId, RunKey, SpanId,
    api::{PayloadKind, Span, SpanKind},
};
use runtower_sources::{conventions, json::Fields};
use serde::Serialize;
use serde_json::{json, value::RawValue};

use super::news::{Moment, Phase};
use crate::reading::Evidence;

/// The hub holds thousands of events for a slow client. The whole text is at the span's payload endpoint.
const TEXT_BYTES: usize = 16 << 10;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FeedEvent {
    #[serde(flatten)]
    event: AgentEvent,
    pub project_id: Project,
    pub run_id: RunId,
    #[serde(skip_serializing_if = "Option::is_none")]
    span_id: Option<SpanId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_span_id: Option<SpanId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
enum AgentEvent {
    #[serde(rename = "llm:start")]
    ModelStart {
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<Name>,
        message_count: usize,
    },
    #[serde(rename = "llm:first-token")]
    FirstToken { latency_ms: f64 },
    #[serde(rename = "llm:end")]
    ModelEnd {
        content: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<serde_json::Value>,
        duration_ms: f64,
    },
    /// The arguments are passed on as text, so that numbers keep every digit.
    #[serde(rename = "tool:start")]
    ToolStart { name: Name, args: Box<RawValue> },
    #[serde(rename = "tool:end")]
    ToolEnd { name: Name, result: String, duration_ms: f64 },
    #[serde(rename = "agent:delegate:start")]
    DelegateStart { name: Name, task: String, depth: usize },
    #[serde(rename = "agent:delegate:end")]
    DelegateEnd { name: Name, result: String, duration_ms: f64, depth: usize },
    #[serde(rename = "error")]
    Error { error: serde_json::Value },
    #[serde(rename = "run-aborted")]
    RunAborted,
}

impl FeedEvent {
    pub fn run_aborted(key: &RunKey) -> Self {
        Self::new(AgentEvent::RunAborted, key, None, false)
    }

    /// In AgentsKit's own order: a failure comes just before the end of what failed.
    pub fn all_at(moment: &Moment, evidence: &Evidence, key: &RunKey) -> Vec<Self> {
        let (row, depth, is_start) = (&*moment.row, moment.agent_depth, moment.phase == Phase::Start);
        let (name, duration_ms) = (row.label.clone(), row.duration_ms.unwrap_or_default());
        let mut text = match row.kind {
            SpanKind::Model if is_start => String::new(),
            _ => evidence.words(if is_start { PayloadKind::Input } else { PayloadKind::Output }),
        };
        let is_cut = text.len() > TEXT_BYTES;
        text.truncate(text.floor_char_boundary(TEXT_BYTES));
        let failure = row.error.as_deref().filter(|_| !is_start);

        let event = match (row.kind, is_start) {
            (SpanKind::Model, true) => Some(AgentEvent::ModelStart {
                model: row.attributes.model.clone(),
                message_count: evidence.messages(PayloadKind::Input).len(),
            }),
            (SpanKind::Model, false) => {
                let usage = row.usage.as_ref().and_then(|usage| usage.input_tokens.zip(usage.output_tokens));
                let usage = usage.map(|(input, output)| json!({"promptTokens": input, "completionTokens": output}));
                Some(AgentEvent::ModelEnd { content: text, usage, duration_ms })
            }
            (SpanKind::Tool | SpanKind::Handoff, true) => Some(AgentEvent::ToolStart { name, args: arguments(text) }),
            (SpanKind::Tool | SpanKind::Handoff, false) => {
                let thrown = failure.filter(|_| text.is_empty()).map(|error| format!("Error: {}", error.message));
                Some(AgentEvent::ToolEnd { name, result: thrown.unwrap_or(text), duration_ms })
            }
            (SpanKind::Agent, true) if depth > 0 => Some(AgentEvent::DelegateStart { name, task: text, depth }),
            (SpanKind::Agent, false) if depth > 0 => {
                Some(AgentEvent::DelegateEnd { name, result: text, duration_ms, depth })
            }
            _ => None,
        };
        let first_token = (evidence.span().filter(|_| row.kind == SpanKind::Model && !is_start))
            .and_then(|span| conventions::read_span(span).first_token_ms)
            .map(|latency_ms| AgentEvent::FirstToken { latency_ms });
        let error = failure.map(|error| AgentEvent::Error {
            error: json!({"name": error.code.as_deref().unwrap_or("Error"), "message": error.message}),
        });
        let before = first_token.into_iter().chain(error).map(|event| Self::new(event, key, Some(row), false));
        before.chain(event.map(|event| Self::new(event, key, Some(row), is_cut))).collect()
    }

    fn new(event: AgentEvent, key: &RunKey, row: Option<&Span>, truncated: bool) -> Self {
        let (span_id, parent_span_id) = (row.map(|row| row.id), row.and_then(|row| row.parent_span_id));
        Self { event, project_id: key.project.clone(), run_id: key.id, span_id, parent_span_id, truncated }
    }
}

/// The protocol wants an object. Anything else is put under `value`.
fn arguments(text: String) -> Box<RawValue> {
    let wrapped = if text.is_empty() { json!({}) } else { json!({"value": text}) };
    let object = Fields::parse(&text).is_some().then(|| RawValue::from_string(text).ok()).flatten();
    object.unwrap_or_else(|| serde_json::value::to_raw_value(&wrapped).expect("it is plain data"))
}
