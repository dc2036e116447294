use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AgentRun, ApprovalRequest, Span, SpanError, SpanKind, SpanStatus};
use crate::{Name, SpanId, Timestamp};

/// One coherent view of a run, and the cursor from which its events continue.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunSnapshot {
    pub schema_version: u32,
    pub server_time: Timestamp,
    pub run: AgentRun,
    /// Ordered by start, then id. Empty with `encoding=compact`.
    pub spans: Vec<Arc<Span>>,
    /// The same rows in the same order, with `encoding=compact`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<SpanColumns>,
    pub approvals: Vec<Arc<ApprovalRequest>>,
    pub snapshot_version: u64,
    pub latest_contiguous_sequence: u64,
    pub resume_cursor: String,
    pub redaction_version: u32,
}

/// What the tree draws of each row, as one array per field. No row's revision is above the snapshot's sequence.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpanColumns {
    /// All ids joined, 16 characters each.
    pub ids: String,
    /// The parent's row number; -1 for a root; `-2 - n` for `missingParents[n]`.
    pub parent: Vec<i64>,
    pub missing_parents: Vec<SpanId>,
    /// An index into `shapes`.
    pub shape: Vec<u32>,
    pub shapes: Vec<RowShape>,
    /// Whole Unix milliseconds: of the first row, and then the step from the row before.
    pub start_step_ms: Vec<u64>,
    /// The nanoseconds within that millisecond.
    pub start_ns: Vec<u32>,
    /// -1 for a row that has not ended; -2 for one that ended at its start time, after a duration that is not known.
    pub duration_ms: Vec<f64>,
    /// Empty for a row without one.
    pub summary: Vec<Name>,
    /// Input plus output tokens, or -1 for a row without usage.
    pub tokens: Vec<i64>,
    /// -1 for a row without a cost; -2 for one whose cost another row counts.
    pub cost_usd: Vec<f64>,
    pub errors: Vec<RowError>,
}

/// The fields that many rows have in common.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RowShape {
    pub kind: SpanKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_kind: Option<Name>,
    pub name: Name,
    pub label: Name,
    pub status: SpanStatus,
    pub plumbing: bool,
    pub cost_estimated: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RowError {
    pub row: u32,
    pub error: SpanError,
}
