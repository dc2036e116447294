use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Name, Timestamp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Connector {
    ClaudeCode,
    Codex,
    GeminiCli,
    Cursor,
    Generic,
    /// Any agent behind a DefenseClaw gateway.
    Defenseclaw,
}

impl Connector {
    pub const ALL: [Self; 6] =
        [Self::ClaudeCode, Self::Codex, Self::GeminiCli, Self::Cursor, Self::Generic, Self::Defenseclaw];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::GeminiCli => "gemini-cli",
            Self::Cursor => "cursor",
            Self::Generic => "generic",
            Self::Defenseclaw => "defenseclaw",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|connector| connector.name() == name)
    }
}

/// The way by which a record came.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rail {
    Hook,
    NativeOtlp,
    Transcript,
}

/// What an agent was doing when it sent a record.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Session,
    Planning,
    Model,
    Tool,
    Approval,
    Waiting,
    Responding,
    Maintenance,
    Completed,
    Failed,
    Interrupted,
    #[default]
    Observed,
}

/// What a run has if it is a coding agent's session. Its rows are agent > execution > turn > work, and the middle
/// two are custom rows whose `originalKind` is `execution` and `turn`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CodingSession {
    pub connector: Connector,
    pub agent_id: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<Name>,
    /// Prompts that a person wrote.
    pub prompts: u64,
    /// `null` if no source shows when the agent was started.
    #[schema(required)]
    pub executions: Option<u64>,
    pub max_depth: u32,
    /// Running, and between turns.
    pub idle: bool,
    /// The newest thing that it did was to ask its user something.
    pub needs_user: bool,
    /// Its last work, if transcripts are its only source. They may be imported long after, so silence counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_ends_at: Option<Timestamp>,
    pub rails: Vec<Rail>,
    /// The `counts` that these rails cannot show in full: any of `modelCalls`, `failedTools` and `agents`.
    pub lower_bounds: Vec<Name>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PolicyAction {
    #[default]
    Allow,
    Alert,
    Ask,
    Block,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PolicyMode {
    #[default]
    Observe,
    Enforce,
}

/// What one hook delivery was told, and why.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HookDecision {
    pub mode: PolicyMode,
    /// What the rules said.
    pub raw_action: PolicyAction,
    /// What was done, after the mode and what the hook can do. `allow` leaves the call to the agent's own rules.
    pub effective_action: PolicyAction,
    pub enforced: bool,
    pub would_block: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TranscriptReceipt {
    pub rows: u64,
    /// Rows that were half-written, or of a kind that says nothing about the session.
    pub skipped: u64,
}

/// One page of the records around an anchor, in order of receipt.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CorrelationGraph {
    pub events: Vec<CorrelationEvent>,
    pub observations: Vec<CorrelationObservation>,
    pub relationships: Vec<Relationship>,
    pub evidence: Vec<RelationshipEvidence>,
    /// Each change to those relationships that are between agents, oldest first.
    pub history: Vec<Relationship>,
    #[serde(flatten)]
    pub page: CorrelationPage,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CorrelationPage {
    pub as_of: Timestamp,
    /// When the newest record of the anchor's runs was received.
    pub ingest_watermark: Option<Timestamp>,
    pub next_after_time: Option<Timestamp>,
    pub next_after_id: Option<String>,
    pub truncated: bool,
}

/// The counts are for this page.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CorrelationExplanation {
    pub graph: CorrelationGraph,
    pub raw_observation_count: u64,
    pub logical_event_count: u64,
    pub conflict_count: u64,
}

/// The same page, by the time at which each thing happened.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CorrelationTimeline {
    pub entries: Vec<TimelineEntry>,
    #[serde(flatten)]
    pub page: CorrelationPage,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TimelineEntry {
    pub event: CorrelationEvent,
    pub observation: CorrelationObservation,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CorrelationConflicts {
    pub relationships: Vec<Relationship>,
    #[serde(flatten)]
    pub page: CorrelationPage,
}

/// One source record. Mirrors of one happening share a logical id.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CorrelationEvent {
    pub semantic_event_id: String,
    pub logical_event_id: String,
    pub connector: Connector,
    pub source_rail: Rail,
    pub event_name: Name,
    pub source_time: Timestamp,
    pub received_time: Timestamp,
    pub phase: Phase,
    /// Counts from 1 within the execution, by `source_time`.
    pub sequence: u64,
    pub hook_decision: Option<HookDecision>,
}

/// The identities of one source record.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CorrelationObservation {
    pub record_id: String,
    pub semantic_event_id: String,
    pub event_name: Name,
    pub observed_at: Timestamp,
    pub run_id: crate::RunId,
    /// The row that shows it, if one does.
    pub row_id: Option<crate::SpanId>,
    pub session_id: Name,
    pub agent_id: Name,
    pub lifecycle_id: String,
    pub execution_id: String,
    pub turn_id: Option<Name>,
    pub model_request_id: Option<Name>,
    pub model_response_id: Option<Name>,
    pub tool_invocation_id: Option<Name>,
    pub trace_id: Option<Name>,
    pub span_id: Option<crate::SpanId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Relationship {
    pub relationship_id: String,
    pub from_kind: NodeKind,
    pub from_id: Name,
    pub to_kind: NodeKind,
    pub to_id: Name,
    #[serde(rename = "type")]
    pub kind: RelationshipKind,
    pub method: RelationshipMethod,
    /// Fixed by the method: 100, 100, 95 or 50.
    pub confidence: u8,
    pub rule_id: Name,
    pub rule_version: u32,
    pub evidence_count: u64,
    pub status: RelationshipStatus,
    pub created_at: Timestamp,
    pub last_seen_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RelationshipEvidence {
    pub relationship_id: String,
    pub record_id: String,
    pub semantic_event_id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    Agent,
    Session,
    ToolInvocation,
    ModelRequest,
    SemanticEvent,
    LogicalEvent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RelationshipKind {
    ParentOf,
    CausedBy,
    BelongsTo,
    Invokes,
    SameAs,
}

/// Strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RelationshipMethod {
    Reported,
    TraceExact,
    Derived,
    Inferred,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RelationshipStatus {
    Active,
    /// One of several candidates that nothing tells apart.
    Unresolved,
    /// Proofs contradict each other.
    Conflicted,
    /// Later evidence replaced it.
    Superseded,
}

impl RelationshipMethod {
    pub fn confidence(self) -> u8 {
        match self {
            Self::Reported | Self::TraceExact => 100,
            Self::Derived => 95,
            Self::Inferred => 50,
        }
    }
}
