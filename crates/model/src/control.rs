use serde::{Deserialize, Serialize};

use crate::{ApprovalId, RunId, SpanId, Timestamp, api::ApprovalStatus};

const IMPORTED_PREFIX: &str = "imported.";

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

/// Whether an approval's or a command's id came from a file. Any sender may import, so these are shown and never obeyed.
pub fn is_imported(id: &str) -> bool {
    id.starts_with(IMPORTED_PREFIX)
}

impl ControlRecord {
    /// The record as a file's word: with ids that no agent can wait on, and a mark on whoever it says gave a command.
    pub fn into_imported(mut self) -> Self {
        if let Self::ApprovalRequested { id, .. } | Self::ApprovalResolved { id, .. } | Self::ApprovalDelivered { id } =
            &mut self
        {
            *id = imported(id.as_str()).parse().expect("the prefix and hex digits are an id");
        }
        match &mut self {
            Self::ApprovalResolved {
                id, status: ApprovalStatus::Approved | ApprovalStatus::Denied, command, ..
            } => {
                let (id, idempotency_key) = (id.to_string(), id.to_string());
                command.get_or_insert(StoredCommand { id, idempotency_key, by: "unknown".into() });
            }
            Self::CommandDelivered { command_id } => *command_id = imported(command_id),
            _ => {}
        }
        if let Some(command) = self.command_mut() {
            (command.id, command.idempotency_key) = (imported(&command.id), imported(&command.idempotency_key));
            command.by = format!("{} (imported)", command.by.trim_end_matches(" (imported)"));
        }
        self
    }

    pub fn command_mut(&mut self) -> Option<&mut StoredCommand> {
        match self {
            Self::ApprovalResolved { command, .. } => command.as_mut(),
            Self::StopRequested { command, .. } | Self::RetryRequested { command, .. } => Some(command),
            _ => None,
        }
    }
}

/// A hash, as an id is not redacted. It stays the same through further exports and imports.
fn imported(id: &str) -> String {
    let kept = id.strip_prefix(IMPORTED_PREFIX).and_then(|hash| hash.parse::<RunId>().ok());
    format!("{IMPORTED_PREFIX}{}", kept.unwrap_or_else(|| RunId::derive(&[id])))
}
