use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AgentRun, ApprovalRequest, RunCapabilities, Span};
use crate::{RunId, SpanId, Timestamp};

/// A numbered change to a run. Sequences count up by one, and a later event about an entity replaces it whole.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventEnvelope {
    pub schema_version: u32,
    pub event_id: String,
    pub run_id: RunId,
    pub sequence: u64,
    pub cursor: String,
    pub occurred_at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", content = "data")]
pub enum Event {
    /// A row that is pending or running, new or changed.
    #[serde(rename = "span.started")]
    SpanStarted(Arc<Span>),
    /// A row that has ended, new or changed.
    #[serde(rename = "span.completed")]
    SpanCompleted(Arc<Span>),
    /// A row gave way to another, as a log record does when its span arrives.
    #[serde(rename = "span.removed")]
    SpanRemoved(RemovedSpan),
    #[serde(rename = "approval.requested")]
    ApprovalRequested(Arc<ApprovalRequest>),
    /// Sent when the approval is resolved, and again when the outcome is delivered.
    #[serde(rename = "approval.resolved")]
    ApprovalResolved(Arc<ApprovalRequest>),
    /// The summary changed and the run did not end with this event.
    #[serde(rename = "run.updated")]
    RunUpdated(Arc<AgentRun>),
    #[serde(rename = "run.completed")]
    RunCompleted(Arc<AgentRun>),
    #[serde(rename = "run.failed")]
    RunFailed(Arc<AgentRun>),
    #[serde(rename = "run.stopped")]
    RunStopped(Arc<AgentRun>),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemovedSpan {
    pub span_id: SpanId,
}

/// A frame of a run's stream that is outside the log and has no sequence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum StreamNotice {
    /// Sent once the reader has caught up, when capabilities change, and at least every five seconds.
    #[serde(rename = "stream.heartbeat")]
    #[schema(rename_all = "camelCase")]
    Heartbeat { latest_sequence: u64, server_time: Timestamp, capabilities: RunCapabilities },
    /// The cursor is too old or from another epoch. The stream ends; take a new snapshot.
    #[serde(rename = "stream.expired")]
    Expired,
    /// Model text while it is generated. Chunks count from 0 for each span and are replayed on reconnection. The
    /// span's final output replaces them.
    #[serde(rename = "text.chunk")]
    #[schema(rename_all = "camelCase")]
    TextChunk { span_id: SpanId, chunk_index: u32, text: String },
}

/// The events after a cursor, for a reader that does not hold a stream open.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventPage {
    pub items: Vec<EventEnvelope>,
    /// Where to continue. It is the request's cursor if nothing is new.
    pub next_cursor: String,
    pub latest_sequence: u64,
}

/// A frame of `/api/v1/changes`: sent on connection, soon after any run changes, and at least every five seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    /// Differs from the last frame's if any run changed.
    pub runs_version: u64,
    /// Differs from the last frame's if any approval changed.
    pub approvals_version: u64,
    pub server_time: Timestamp,
}
