use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::AgentRun;
use crate::{ApprovalId, Name, Project, RunId, SpanId, Timestamp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalStatus {
    Pending,
    Approved,
    Denied,
    Expired,
    /// Answered elsewhere, withdrawn, or the run ended.
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequest {
    pub id: ApprovalId,
    pub run_id: RunId,
    /// The span that asked, or `rowId` if the requester named none.
    pub span_id: SpanId,
    /// The row of kind `approval` that stands for this request in the tree.
    pub row_id: SpanId,
    pub status: ApprovalStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    pub prompt: String,
    /// One line cut from `action`.
    pub safe_action_summary: String,
    /// What will run, exactly, except for masked secrets: JSON text or plain text.
    pub action: String,
    pub requested_at: Timestamp,
    pub expires_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_at: Option<Timestamp>,
    /// Who decided, if a person did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_by: Option<String>,
    /// The `commandId` of the decision that won.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// When the agent fetched the outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered_at: Option<Timestamp>,
    pub version: u64,
    pub capabilities: ApprovalCapabilities,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalCapabilities {
    pub can_approve: bool,
    pub can_deny: bool,
}

/// Pending approvals across runs, soonest expiry first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalInbox {
    pub items: Vec<InboxItem>,
    #[schema(required)]
    pub next_cursor: Option<String>,
    pub total: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxItem {
    pub approval: ApprovalRequest,
    pub project_id: Project,
    pub run_name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
}

/// An accepted stop. The run is `stopped` only once it has ended because of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StopRequest {
    pub command_id: String,
    pub requested_at: Timestamp,
    pub requested_by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RetryRequest {
    pub command_id: String,
    pub requested_at: Timestamp,
    pub requested_by: String,
    /// The new run.
    pub run_id: RunId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_span_id: Option<SpanId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StopCommand {
    pub idempotency_key: String,
    pub expected_run_version: u64,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RetryCommand {
    pub idempotency_key: String,
    pub expected_run_version: u64,
    pub failed_span_id: Option<SpanId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DecisionCommand {
    pub decision: Decision,
    pub idempotency_key: String,
    pub expected_approval_version: u64,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Approve,
    Deny,
}

/// The 202 body. A repeat with the same key gets the same body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandAccepted {
    /// Always `accepted`.
    pub status: String,
    pub command_id: String,
    pub accepted_at: Timestamp,
    /// For a retry: the new run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
}

/// The 409 body.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandConflict {
    /// Always `conflict`.
    pub status: String,
    pub code: ConflictCode,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_run: Option<Arc<AgentRun>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_approval: Option<Arc<ApprovalRequest>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ConflictCode {
    RunTerminal,
    ApprovalResolved,
    VersionMismatch,
    /// Only a failed run can be retried.
    RunNotFailed,
    /// Nothing that could honour the command is attached.
    NotAttached,
    IdempotencyKeyReused,
    ApprovalIdReused,
}

/// An agent's request for a decision. Repeating it with the same `id` and action changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalAsk {
    #[serde(deserialize_with = "own_id")]
    pub id: ApprovalId,
    pub span_id: Option<SpanId>,
    /// The name of the gated tool.
    pub tool: Option<String>,
    pub prompt: String,
    /// Any JSON value, usually the tool's arguments.
    #[schema(value_type = serde_json::Value)]
    pub action: Box<RawValue>,
    /// 300 by default, at most seven days.
    pub expires_in_seconds: Option<f64>,
}

/// All that the requester learns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ApprovalAnswer {
    pub status: ApprovalStatus,
    #[schema(required)]
    pub reason: Option<String>,
}

/// An agent process says which commands it can honour, and waits for one. Each request replaces the one before.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lease {
    /// Runs that this process can stop.
    #[serde(default)]
    pub stoppable: Vec<RunId>,
    /// Runs that this process can retry.
    #[serde(default)]
    pub retryable: Vec<RunId>,
    /// The commands that it has received since its last lease. Until a command is named here, it is sent again.
    #[serde(default)]
    pub received: Vec<ReceivedCommand>,
    /// How long to hold the request while there is no command: 0 by default, at most 30. The lease lasts five
    /// seconds longer than the request.
    #[serde(default)]
    pub wait_seconds: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReceivedCommand {
    pub run_id: RunId,
    pub command_id: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct LeaseAnswer {
    pub commands: Vec<AgentCommand>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum AgentCommand {
    #[schema(rename_all = "camelCase")]
    Stop { command_id: String, run_id: RunId, reason: Option<String> },
    /// Run the work again as a trace whose id is `newRunId`.
    #[schema(rename_all = "camelCase")]
    Retry { command_id: String, run_id: RunId, new_run_id: RunId, failed_span_id: Option<SpanId> },
}

/// Model text as it is generated: a preview that is redacted, shown and never stored.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TextBatch {
    pub chunks: Vec<TextChunk>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TextChunk {
    pub span_id: SpanId,
    /// Counts from 0 for each span. A repeat is ignored, and a chunk after a hole waits for the missing one.
    pub index: u32,
    pub text: String,
}

/// Or a file could answer for an operator.
fn own_id<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<ApprovalId, D::Error> {
    let id = Some(ApprovalId::deserialize(deserializer)?).filter(|id| !crate::is_imported(id.as_str()));
    id.ok_or_else(|| serde::de::Error::custom("ids that start with `imported.` are kept for imported approvals"))
}
