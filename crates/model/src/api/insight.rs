use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::RunCost;
use crate::{Name, SpanId, Timestamp, Usage};

/// Where a run's time, tokens and failures went, computed from its rows without any model.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunInsights {
    /// The sequence that this was computed at.
    pub sequence: u64,
    pub findings: Vec<Finding>,
    pub agents: Vec<AgentFigures>,
    pub models: Vec<ModelFigures>,
    pub tools: Vec<ToolFigures>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    /// A few words, such as "First failure".
    pub title: String,
    /// A short phrase, such as "bash at 14.6s: exit 1".
    pub detail: String,
    /// The span to open first, then the others involved; at most 100.
    pub span_ids: Vec<SpanId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum FindingKind {
    FirstFailure,
    CriticalPath,
    WaitingForPeople,
    RepeatedCall,
    RetryStorm,
    ContextGrowth,
    CacheMiss,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Failure,
    Warning,
    Info,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentFigures {
    pub name: Name,
    /// Its first execution, or its first span if it has no span of its own.
    pub span_id: SpanId,
    pub executions: u64,
    pub own: Figures,
    /// An agent that calls itself counts each piece of work once.
    pub with_descendants: Figures,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ModelFigures {
    pub name: Name,
    pub figures: Figures,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolFigures {
    pub name: Name,
    pub calls: u64,
    pub failures: u64,
    /// `null` if only the model's request for it was seen.
    #[schema(required)]
    pub duration_ms: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub model_calls: u64,
    pub tool_calls: u64,
    pub errors: u64,
    pub usage: Usage,
    pub cost: RunCost,
}

/// The critical path through the rows that were asked for. Rows that are not on it are left out.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CriticalPath {
    pub sequence: u64,
    /// Segments are milliseconds after this.
    pub origin: Timestamp,
    pub rows: Vec<CriticalRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CriticalRow {
    pub span_id: SpanId,
    /// `[start, end]` pairs during which the span itself held up the run: its 100 longest.
    pub own: Vec<[f64; 2]>,
    /// Its own segments and its descendants' together, for a folded row.
    pub whole: [f64; 2],
}
