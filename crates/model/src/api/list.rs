use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{AgentRun, SpanKind};
use crate::{Name, Project, RunId, SpanId, Timestamp};

/// Which runs to list. Filters combine with "and".
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct RunFilter {
    /// Absent: every project.
    pub project_id: Option<Project>,
    /// The projects that the reader may see, if not all. The server sets it.
    #[serde(skip)]
    pub visible: Option<Arc<[Project]>>,
    /// Comma-separated: `running`, `waiting`, `completed`, `failed`, `stopped`. `running` includes `waiting`.
    pub status: Option<String>,
    /// True for runs with at least one failed span.
    pub errors: Option<bool>,
    pub service: Option<String>,
    pub agent: Option<String>,
    pub session_id: Option<String>,
    pub model: Option<String>,
    /// A coding agent's working folder.
    pub folder: Option<String>,
    pub branch: Option<String>,
    /// Runs that started at or after this time.
    pub from: Option<Timestamp>,
    /// Runs that started before this time.
    pub to: Option<Timestamp>,
    /// Part of a run's name, first prompt, service, agent, session or id, in any letter case.
    pub q: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunPaging {
    #[param(inline)]
    pub sort: Option<RunSort>,
    #[param(inline)]
    pub order: Option<SortOrder>,
    /// 50 by default, at most 1,000.
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunSort {
    #[default]
    Started,
    Duration,
    Spans,
    Errors,
    Tokens,
    Cost,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SortOrder {
    Asc,
    #[default]
    Desc,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunPage {
    pub items: Vec<AgentRun>,
    #[schema(required)]
    pub next_cursor: Option<String>,
}

/// The runs that match a filter, counted by start time.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunActivity {
    pub total: u64,
    /// The start of the first bucket.
    pub from: Timestamp,
    pub bucket_ms: u64,
    pub buckets: Vec<ActivityBucket>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ActivityBucket {
    pub failed: u64,
    pub waiting: u64,
    pub others: u64,
}

/// The values that the run list's filters can take, at most 200 of each.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct RunFacets {
    pub services: Vec<String>,
    pub agents: Vec<String>,
    pub models: Vec<String>,
    pub folders: Vec<String>,
    pub branches: Vec<String>,
}

/// Hits in names, errors and payloads, newest run first. A page can be short, or empty, and still have a next one.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchPage {
    pub items: Vec<SearchHit>,
    #[schema(required)]
    pub next_cursor: Option<String>,
}

/// The first place in one span where the text occurs. A message that later calls resend is a hit only once.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchHit {
    pub run_id: RunId,
    pub project_id: Project,
    pub run_name: Name,
    pub span_id: SpanId,
    pub label: Name,
    pub kind: SpanKind,
    pub started_at: Timestamp,
    pub field: SearchField,
    pub before: String,
    pub matched: String,
    pub after: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SearchField {
    Name,
    Error,
    Input,
    Output,
    Attributes,
    Events,
}
