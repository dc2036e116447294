//! Agents' figures. A count of 0 means that none was seen, `null` that no source in scope reports it, and
//! `hasData: false` that nothing matched at all.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{AgentRun, Figures, LifecycleGraph, Phase, RelationshipMethod, SortOrder};
use crate::{Name, Project, RunId, SpanId, Timestamp};

/// What an agent's figures cover. Filters combine with "and".
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct AgentScope {
    /// Absent: every project.
    pub project_id: Option<Project>,
    /// The projects that the reader may see, if not all. The server sets it.
    #[serde(skip)]
    pub visible: Option<Arc<[Project]>>,
    /// Comma-separated: a coding agent's connector, or `opentelemetry`, `sdk` or `demo`.
    pub connector: Option<String>,
    /// Whether the work of agents beneath the chosen one counts. True by default.
    pub descendants: Option<bool>,
    /// Comma-separated lifecycle ids. The graph ignores it.
    pub lifecycle: Option<String>,
    /// Comma-separated execution ids. The graph ignores it.
    pub execution: Option<String>,
    /// One trace or root session.
    pub run_id: Option<RunId>,
    /// Work that started at or after this time.
    pub from: Option<Timestamp>,
    /// Work that started before this time.
    pub to: Option<Timestamp>,
    /// An IANA name, for where days begin. UTC by default.
    pub time_zone: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct DirectoryQuery {
    /// Part of an agent's name, type, id, service or connector, in any letter case.
    pub q: Option<String>,
    /// One item for all agents of a connector that share a name.
    pub group_by_name: Option<bool>,
    #[param(inline)]
    pub sort: Option<AgentSort>,
    #[param(inline)]
    pub order: Option<SortOrder>,
    /// 100 by default, at most 1,000.
    pub limit: Option<usize>,
    #[param(value_type = Option<String>)]
    pub cursor: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum AgentSort {
    #[default]
    LastSeen,
    Name,
    Executions,
    ModelCalls,
    ToolCalls,
    Errors,
    Tokens,
    Cost,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentDirectory {
    pub items: Vec<DirectoryItem>,
    #[schema(required)]
    pub next_cursor: Option<String>,
    pub total: u64,
    /// Every connector with work in the range, whatever the filter.
    pub connectors: Vec<Name>,
}

/// An agent with its own work, without that of its descendants. A group has the identity of its last-seen member.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DirectoryItem {
    pub agent: AgentIdentity,
    /// How many agents the item stands for.
    pub agents: u64,
    pub executions: u64,
    pub figures: Figures,
    /// False if `figures.modelCalls` is 0 only because its sources show no model calls.
    pub reports_model_calls: bool,
}

/// Who an agent is. Its place and phase are those of the execution in which it was last seen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentIdentity {
    pub id: Name,
    pub name: Name,
    /// `root` or `subagent` for a coding agent, `agent` for a framework's, and `service` for work under no agent.
    #[serde(rename = "type")]
    pub agent_type: Name,
    pub connector: Name,
    #[schema(required)]
    pub service: Option<Name>,
    /// From 0. `null` if its parent, or an ancestor's, is unresolved.
    #[schema(required)]
    pub depth: Option<u32>,
    pub root_id: Name,
    #[schema(required)]
    pub parent_id: Option<Name>,
    pub phase: Phase,
    pub phase_since: Timestamp,
    pub last_seen_at: Timestamp,
    pub last_run_id: RunId,
    pub project_id: Project,
}

/// How a piece of work, a turn, an execution or an approval stands.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::VariantArray,
)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    #[default]
    Completed,
    Failed,
    Interrupted,
    Running,
    /// A model asked for the tool, and no record shows it running.
    Requested,
    /// For a person.
    Waiting,
    Approved,
    Denied,
    Expired,
    /// What a hook was told.
    Allowed,
    Alerted,
    Asked,
    Blocked,
    /// A block that the policy's mode, or the hook's abilities, softened.
    WouldBlock,
}

/// Outcomes that never occurred are left out.
pub type Outcomes = BTreeMap<Outcome, u64>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum WorkClass {
    /// A coding agent reported that it started or resumed.
    SessionStart,
    /// Any other execution began.
    AgentStart,
    /// A link between two agents changed.
    Relationship,
    Prompt,
    /// A turn that no person's prompt began.
    Turn,
    Model,
    Tool,
    Retrieval,
    Guardrail,
    /// What a hook was told.
    Decision,
    Approval,
    Other,
    TurnEnd,
    AgentEnd,
}

/// Everything on an agent's page that is a sum. Each breakdown adds up to `overview`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    /// `null` for the activity of all agents.
    #[schema(required)]
    pub agent: Option<AgentIdentity>,
    pub has_data: bool,
    pub overview: AgentOverview,
    /// The 50 with the latest activity.
    pub executions: Vec<AgentExecution>,
    /// The 50 with the latest activity.
    pub runs: Vec<ScopedRun>,
    /// `null` for the activity of all agents, unless it is of one run.
    #[schema(required)]
    pub graph: Option<LifecycleGraph>,
    pub series: AgentSeries,
    pub heatmap: LatencyHeatmap,
    /// By operation class: `agent`, `turn`, `model`, `tool`, `retrieval`, `guardrail` and `approval`.
    pub classes: Vec<WorkRow>,
    pub models: Vec<WorkRow>,
    pub tools: Vec<WorkRow>,
    pub retrievals: Vec<WorkRow>,
    pub destinations: Vec<WorkRow>,
    pub spend_by_day: Vec<SpendRow>,
    pub spend_by_folder: Vec<SpendRow>,
    pub coverage: Vec<Coverage>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentOverview {
    #[schema(required)]
    pub last_seen_at: Option<Timestamp>,
    /// Runs with work in scope, by how the run stands.
    #[schema(value_type = BTreeMap<String, u64>)]
    pub runs: Outcomes,
    #[schema(value_type = BTreeMap<String, u64>)]
    pub executions: Outcomes,
    pub agents: u64,
    /// Other agents that worked beneath this one, even if their work is out of scope.
    pub descendants: u64,
    pub figures: Figures,
    /// False if `figures.modelCalls` is 0 only because the sources in scope show no model calls.
    pub reports_model_calls: bool,
    /// True if some source in scope cannot show every call or token, so that those figures are lower bounds.
    pub is_partial: bool,
    /// Turns that ended. Only coding agents report turns.
    #[schema(required)]
    pub turns: Option<u64>,
    /// Completed turns and executions among those that ended, from 0 to 1. `null` if none ended.
    #[schema(required)]
    pub success_rate: Option<f64>,
    /// Every class that occurred, from session starts to ends, with how its members stand.
    pub funnel: Vec<FunnelStage>,
    /// Hook deliveries by what they were told. `null` if no source in scope has hooks.
    #[schema(required, value_type = Option<BTreeMap<String, u64>>)]
    pub hooks: Option<Outcomes>,
    #[schema(value_type = BTreeMap<String, u64>)]
    pub approvals: Outcomes,
    /// Happenings, each counted once however many records mirror it.
    pub logical_events: u64,
    pub raw_observations: u64,
    /// Executions whose parent is unresolved or conflicted.
    pub relationship_warnings: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FunnelStage {
    pub class: WorkClass,
    pub count: u64,
    #[schema(value_type = BTreeMap<String, u64>)]
    pub outcomes: Outcomes,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentExecution {
    pub id: String,
    pub lifecycle_id: String,
    pub agent: AgentIdentity,
    pub run_id: RunId,
    /// Its row in the run's tree, or if it has none its first piece of work.
    pub row_id: SpanId,
    pub outcome: Outcome,
    pub is_resumed: bool,
    /// How its parent is known.
    #[schema(required)]
    pub method: Option<RelationshipMethod>,
    pub started_at: Timestamp,
    #[schema(required)]
    pub ended_at: Option<Timestamp>,
    pub observations: u64,
    /// In time order, without overlaps, and with its descendants' if those are in scope. Of a long execution, the
    /// shortest are merged into their neighbours.
    pub phases: Vec<PhaseSegment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PhaseSegment {
    pub class: WorkClass,
    /// `failed` for failed work of any class.
    pub phase: Phase,
    /// After the execution's start.
    pub start_ms: f64,
    /// `null` while it goes on.
    #[schema(required)]
    pub end_ms: Option<f64>,
}

/// A run, with the part of its figures that is in scope. Its capabilities are current.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScopedRun {
    pub run: AgentRun,
    pub root_agent_id: Name,
    pub last_seen_at: Timestamp,
    pub figures: Figures,
    #[schema(required, value_type = Option<BTreeMap<String, u64>>)]
    pub hooks: Option<Outcomes>,
}

/// The range in equal steps. Work counts where it started.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentSeries {
    pub from: Timestamp,
    pub bucket_ms: u64,
    pub buckets: Vec<SeriesBucket>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SeriesBucket {
    pub figures: Figures,
    /// Operations of every class, which `figures.errors` is a share of.
    pub operations: u64,
    pub active_agents: u64,
    /// By the names in `classes`. One without work is left out.
    pub classes: BTreeMap<Name, ClassBucket>,
    #[schema(value_type = BTreeMap<String, u64>)]
    pub hooks: Outcomes,
    #[schema(value_type = BTreeMap<String, u64>)]
    pub approvals: Outcomes,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassBucket {
    pub count: u64,
    #[schema(required)]
    pub p95_ms: Option<f64>,
}

/// Model, tool, retrieval and guardrail calls by how long they took.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LatencyHeatmap {
    /// The upper edges of all bands but the last, which has none.
    pub edges_ms: Vec<f64>,
    /// For each bucket of `series`, a count for each band.
    pub counts: Vec<Vec<u64>>,
}

/// The busiest come first. After 100 rows, one more with `isRest` sums the others.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkRow {
    /// `null` if it was not reported.
    #[schema(required)]
    pub name: Option<Name>,
    /// A model's provider, or a tool's family.
    #[schema(required)]
    pub group: Option<Name>,
    pub is_rest: bool,
    pub calls: u64,
    pub errors: u64,
    pub figures: Figures,
    /// Within 1% of the nearest-rank percentile. `null` if no call's duration was reported.
    #[schema(required)]
    pub p50_ms: Option<f64>,
    #[schema(required)]
    pub p95_ms: Option<f64>,
    #[schema(required)]
    pub total_ms: Option<f64>,
    /// The names of the five agents that called it most. Empty for the activity of all agents.
    pub called_by: Vec<Name>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SpendRow {
    /// A date or a folder. `null` for work with no folder.
    #[schema(required)]
    pub name: Option<Name>,
    pub figures: Figures,
}

/// What one connector, or one service of a framework, has really sent.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub connector: Name,
    #[schema(required)]
    pub service: Option<Name>,
    pub runs: u64,
    pub last_seen_at: Timestamp,
    pub signals: Vec<SignalCoverage>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignalCoverage {
    pub signal: Signal,
    pub label: String,
    /// How many of the runs had it.
    pub runs: u64,
    /// What stays empty without it.
    pub needed_for: String,
    /// How to get it, if no run had it.
    #[schema(required)]
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Signal {
    Hooks,
    Otlp,
    Transcripts,
    Agents,
    ModelCalls,
    ModelDurations,
    Tokens,
    Cost,
    ToolCalls,
    Content,
}
