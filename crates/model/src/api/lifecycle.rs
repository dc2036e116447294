//! An agent's graph and its ordered sequence.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    AgentIdentity, ApprovalRequest, HookDecision, Outcome, Outcomes, Relationship, RelationshipMethod, SpanCost,
    TimelineEntry, WorkClass,
};
use crate::{Name, Project, RunId, SpanId, Timestamp, Usage};

/// Prompt > agents > work > outcomes. Agents come after the agent that first started them, each followed by the nodes
/// that it owns. An agent that calls itself or an ancestor makes a cycle.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LifecycleGraph {
    pub nodes: Vec<GraphNode>,
    pub edges: Vec<GraphEdge>,
    /// Agents beyond the first 1,000.
    pub omitted_agents: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GraphNode {
    /// Its grouping key: the kind, the owning agent, and what the kind groups by.
    pub id: String,
    pub kind: GraphNodeKind,
    pub label: Name,
    /// A model's provider.
    #[schema(required)]
    pub provider: Option<Name>,
    pub agent_id: Name,
    /// With `agentId` as `owner`, it selects this node's records from the sequence. `null` selects all of an agent's.
    #[schema(required)]
    pub group: Option<String>,
    /// For an agent: its executions.
    pub count: u64,
    #[schema(value_type = BTreeMap<String, u64>)]
    pub outcomes: Outcomes,
    /// The exact tool names or message targets behind a group, with their counts: the 20 most frequent.
    pub members: BTreeMap<Name, u64>,
    /// Present on an agent's node.
    #[schema(required)]
    pub agent: Option<AgentIdentity>,
    /// The agent that a message group is addressed to, where the telemetry says.
    #[schema(required)]
    pub target_agent_id: Option<Name>,
    /// It began before the range, and is shown so that no edge lacks an end.
    pub is_recovered: bool,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    pub last_run_id: RunId,
    pub project_id: Project,
    /// What this node cannot show.
    #[schema(required)]
    pub limitation: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum GraphNodeKind {
    Session,
    Prompts,
    Agent,
    Model,
    Tool,
    Retrieval,
    Guardrail,
    Message,
    Approval,
    Outcome,
}

/// Its records are those of `to`, or for an edge into a root agent those of `from`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GraphEdge {
    pub id: String,
    pub from: String,
    pub to: String,
    pub kind: GraphEdgeKind,
    pub count: u64,
    /// For an edge between agents: the weakest method among the executions that it stands for, and their rules.
    #[schema(required)]
    pub method: Option<RelationshipMethod>,
    pub rules: Vec<Name>,
    /// How many source records stand behind it.
    pub evidence_count: u64,
    /// It was established in the 24 hours before the range.
    pub is_recovered: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum GraphEdgeKind {
    /// From a session or its prompts to the root agent.
    Starts,
    Delegates,
    HandsOff,
    Calls,
    Sends,
    /// Drawn dashed: it belongs to the agent's execution, not to one tool call.
    Asks,
    Ends,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct StepQuery {
    /// The agent that the scope is about. Absent: all agents.
    pub agent: Option<String>,
    /// One step for each source record, in place of one for each logical event.
    pub raw: Option<bool>,
    #[param(inline)]
    pub only: Option<StepSelection>,
    /// Only this agent's own steps.
    pub owner: Option<String>,
    /// A graph node's `group`.
    pub group: Option<String>,
    /// The exact name of a model, tool, retrieval or destination.
    pub name: Option<String>,
    #[param(inline)]
    pub order: Option<StepOrder>,
    /// 50 by default, at most 500.
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StepSelection {
    Models,
    Tools,
    /// Failures, blocks and approvals.
    Errors,
    /// Approvals, and hook decisions other than a plain allow. Each comes with `followedBy`.
    Decisions,
    /// Approvals that wait for a person.
    Waiting,
    Relationships,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StepOrder {
    #[default]
    Oldest,
    Newest,
    /// Only steps with a duration.
    Slowest,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepPage {
    pub items: Vec<Step>,
    #[schema(required)]
    pub next_cursor: Option<String>,
}

/// One line of the sequence. A field that nothing reports is left out.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// Its place in the order asked for, which also serves as a cursor.
    pub key: String,
    #[serde(flatten)]
    pub line: StepLine,
    pub run_id: RunId,
    pub project_id: Project,
    pub run_name: Name,
    /// Counts from 1 within its execution.
    pub sequence: u64,
    pub ids: StepIds,
    /// How many source records it has, and the numbers of the first 20, for `/agent-runs/{run}/records/{number}`.
    pub record_count: u64,
    pub records: Vec<u32>,
    /// For a coding agent: what the correlation API says of the record, or of the event's first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation: Option<TimelineEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<SpanCost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<HookDecision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Arc<ApprovalRequest>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relationship: Option<Relationship>,
    /// The next things that the same execution was seen to do, at most four. Empty means that nothing was seen, not
    /// that the agent gave up or tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub followed_by: Option<Vec<StepLine>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepLine {
    pub at: Timestamp,
    pub class: WorkClass,
    pub outcome: Outcome,
    pub label: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
    /// The row to select in the run's waterfall.
    pub row_id: SpanId,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepIds {
    pub agent_id: Name,
    pub agent_name: Name,
    pub root_agent_id: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_agent_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<u32>,
    /// How the parent is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage_method: Option<RelationshipMethod>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root_session_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session_id: Option<Name>,
    pub lifecycle_id: String,
    pub execution_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span_id: Option<SpanId>,
}
