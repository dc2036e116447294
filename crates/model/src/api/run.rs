use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CodingSession, Connector, Rail, RetryRequest, StopRequest};
use crate::{Name, Project, RunId, SpanId, Timestamp, Usage};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Running,
    Completed,
    Failed,
    Stopped,
}

/// A run's summary. "Waiting" (running, with pending approvals) and "silent" (running, and `lastReceivedAt` more
/// than five minutes ago) are derived by the reader.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentRun {
    pub id: RunId,
    pub project_id: Project,
    /// The root's label; until the root arrives, the earliest agent's name or the service.
    pub workflow_name: Name,
    pub status: RunStatus,
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
    /// When the server last received anything for this run.
    pub last_received_at: Timestamp,
    /// Moves when the status changes or a command is accepted, not with each span.
    pub version: u64,
    /// The earliest 100 roots. Empty while no root has arrived.
    pub root_span_ids: Vec<SpanId>,
    pub counts: RunCounts,
    pub usage: Usage,
    pub cost: RunCost,
    /// Always false in events and lists: snapshots and heartbeats carry the current values.
    pub capabilities: RunCapabilities,
    pub source: RunSource,
    #[schema(required)]
    pub session_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<Name>,
    /// The agent that worked first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_prompt: Option<Name>,
    pub models: Vec<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Box<CodingSession>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<StopRequest>,
    /// The newest retry of this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<RetryRequest>,
    /// The failed run that this one retries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<RunId>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunCounts {
    /// Rows that stand for an approval or a log record are not counted here.
    pub spans: u64,
    pub errors: u64,
    pub pending_approvals: u64,
    pub model_calls: u64,
    /// Completed model calls whose tokens nothing reports. Above zero, tokens and cost are lower bounds.
    pub calls_without_usage: u64,
    /// Every call that a model asked for, hand-offs and delegations included.
    pub tool_calls: u64,
    /// `null` if tools were called but no span reports how they ended.
    #[schema(required)]
    pub failed_tools: Option<u64>,
    pub agents: u64,
    pub logs: u64,
    /// Parents that spans name but that have not arrived. Above zero, the run is incomplete.
    pub missing_parents: u64,
}

/// Each call with usage is in exactly one of the three, so the run's cost is `reportedUsd + estimatedUsd`, and a lower bound
/// while `unpricedCalls` is above zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunCost {
    #[schema(required)]
    pub reported_usd: Option<f64>,
    #[schema(required)]
    pub estimated_usd: Option<f64>,
    pub unpriced_calls: u64,
}

impl AgentRun {
    /// A coding agent's internal records that wait to be tied to a session, or its start-up logs under a session id
    /// that it then dropped, as `claude --continue` does.
    pub fn is_only_evidence(&self) -> bool {
        let has_no_work = self.counts.model_calls + self.counts.tool_calls == 0;
        let is_empty = |session: &CodingSession| {
            has_no_work
                && session.prompts == 0
                && session.rails == [Rail::NativeOtlp]
                && session.connector != Connector::Defenseclaw
        };
        self.source == RunSource::CodingAgent && self.session.as_deref().is_none_or(is_empty)
    }
}

impl RunCost {
    pub fn total_usd(&self) -> Option<f64> {
        (self.reported_usd.or(self.estimated_usd))
            .map(|_| self.reported_usd.unwrap_or(0.0) + self.estimated_usd.unwrap_or(0.0))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunCapabilities {
    pub can_stop: bool,
    pub can_retry: bool,
    /// A pending approval can be decided only while this is true.
    pub can_approve: bool,
    pub can_read_payloads: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RunSource {
    /// Only log records so far.
    #[default]
    Logs,
    Opentelemetry,
    Sdk,
    /// The scripted agent of `runtower demo`.
    Demo,
    /// See `session`.
    CodingAgent,
}
