use serde::{Deserialize, Serialize};

use crate::{ApprovalId, RunId, SpanId, Timestamp, api::ApprovalStatus};

/// A fact about control of a run. The server judges it once and appends it; the fold only copies it.
///
/// The log holds these as JSON, so a field can be added but never renamed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ControlRecord {
    ApprovalRequested {
        id: ApprovalId,
        span: Option<SpanId>,
        tool: Option<String>,
        prompt: String,
        action: String,
        expires_at: Timestamp,
    },
    ApprovalResolved {
        id: ApprovalId,
        status: ApprovalStatus,
        reason: Option<String>,
        /// Present if a person decided.
        command: Option<StoredCommand>,
    },
    ApprovalDelivered {
        id: ApprovalId,
    },
    StopRequested {
        reason: Option<String>,
        command: StoredCommand,
    },
    RetryRequested {
        failed_span: Option<SpanId>,
        new_run: RunId,
        command: StoredCommand,
    },
    CommandDelivered {
        command_id: String,
    },
    /// The first record of a run that a retry started.
    RetryOf {
        run: RunId,
    },
}

/// Who gave a command, and what a repeat of it must be answered with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredCommand {
    pub id: String,
    pub idempotency_key: String,
    pub by: String,
}
