use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Name, RunId, SpanId, Timestamp, Usage};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SpanKind {
    Agent,
    Model,
    Tool,
    Retrieval,
    Handoff,
    Guardrail,
    Approval,
    #[default]
    Custom,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SpanStatus {
    /// An approval that waits for a person.
    Pending,
    #[default]
    Running,
    Completed,
    Failed,
    Cancelled,
}

/// One row of a run's tree, with its own figures only. Siblings are ordered by `startedAt`, then `id`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub id: SpanId,
    pub run_id: RunId,
    /// May name a span that has not arrived. Parents never form a cycle within one snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_span_id: Option<SpanId>,
    pub kind: SpanKind,
    /// The sender's word for the kind. `log` marks a log record that has no span.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_kind: Option<Name>,
    /// The name as sent.
    pub name: Name,
    /// The name to show: the agent, model or tool where known.
    pub label: Name,
    pub status: SpanStatus,
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// Absent on a row that has ended if its source gives only the moment at which it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
    /// One line cut from the error, the main argument or the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safe_summary: Option<Name>,
    pub attributes: RowAttributes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_ref: Option<PayloadRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_ref: Option<PayloadRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<SpanError>>,
    /// Absent if another row counts the same tokens, so a sum over any set of rows counts nothing twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Box<Usage>>,
    /// Absent on a row with usage if its model is unpriced, or with `costCountedElsewhere`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<SpanCost>,
    /// A row above or beneath reports a cost that includes this one's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cost_counted_elsewhere: bool,
    /// A framework's internal step, which a reader may fold away.
    pub plumbing: bool,
    /// The sequence of the event that last changed this row.
    pub revision: u64,
}

/// The few attributes that every convention is read into. The span's own endpoint has all that were sent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RowAttributes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<Name>,
    /// For a tool: its family if it is a coding agent's, whom its message is for, and its host or `mcp:` server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<Name>,
    /// For an approval that was asked here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<super::ApprovalStatus>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SpanError {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Name>,
    /// One line. The span's own endpoint has the whole text.
    pub message: Name,
    /// Whether the error names a passing cause, such as a rate limit or a timeout.
    pub retryable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SpanCost {
    pub usd: f64,
    /// True for reported tokens at list prices; false for a cost that the sender reported.
    pub estimated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PayloadRef {
    #[serde(deserialize_with = "payload_id")]
    pub payload_id: SpanId,
    pub content_type: ContentType,
    pub byte_size: u64,
    pub redaction: Redaction,
    pub content_version: u32,
    /// Whether the payload takes more than one page.
    pub truncated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum ContentType {
    #[serde(rename = "application/json")]
    Json,
    #[serde(rename = "text/plain")]
    Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Redaction {
    /// The server's rules have been applied.
    Redacted,
    /// The sender hid the value.
    Unavailable,
}

/// Everything known about one span.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpanDetail {
    pub span: Span,
    /// Root first, and at most the nearest 20.
    pub ancestors: Vec<SpanCrumb>,
    /// The tokens that this span reported, even if another row counts them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_breakdown: Option<CostBreakdown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_token_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_trace: Option<String>,
    /// The conventions that understood this span.
    pub conventions: Vec<String>,
    pub attributes: Vec<Attribute>,
    pub resource: Vec<Attribute>,
    pub scope: String,
    /// Span events and joined log records, in time order.
    pub events: Vec<DetailEvent>,
    pub links: Vec<DetailLink>,
    /// Every source record behind this row, in arrival order. `.../raw` gives them whole.
    pub observations: Vec<ObservationSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SpanCrumb {
    pub id: SpanId,
    pub label: Name,
    pub kind: SpanKind,
}

/// An estimate, by class of token.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CostBreakdown {
    pub uncached_input_usd: f64,
    pub cache_read_usd: f64,
    pub cache_write_usd: f64,
    pub output_usd: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attribute {
    pub key: String,
    /// Text, so that integers keep every digit.
    pub value: String,
    #[serde(rename = "type")]
    pub value_type: AttributeType,
    /// The full size, if `value` was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated_from_bytes: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AttributeType {
    String,
    Number,
    Boolean,
    /// A structured value, or a string that holds a JSON object or array.
    Json,
    Bytes,
    Empty,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DetailEvent {
    pub name: String,
    pub occurred_at: Timestamp,
    /// Present on log records. A log's body is the attribute `body`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DetailLink {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span_id: Option<SpanId>,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObservationSummary {
    /// Such as "span start", "span" or "log record".
    pub source: String,
    pub received_at: Timestamp,
}

/// It is made from a span's id, and unlike one it can be zero.
fn payload_id<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<SpanId, D::Error> {
    u64::from_str_radix(&String::deserialize(deserializer)?, 16).map(SpanId).map_err(serde::de::Error::custom)
}
