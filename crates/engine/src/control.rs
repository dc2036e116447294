//! Approvals and commands, as the log records them. Nothing is judged here.

use std::sync::Arc;

use foldhash::HashMap;
use runtower_model::{
    ApprovalId, ControlRecord, RunId, SpanId, StoredCommand, Timestamp,
    api::{
        ApprovalCapabilities, ApprovalRequest, ApprovalStatus, CommandAccepted, RetryRequest, RowAttributes, SpanKind,
        SpanStatus, StopRequest,
    },
};
use runtower_sources::{content, json};

use crate::facts::Facts;

#[derive(Debug, Default)]
pub struct Control {
    pub approvals: Vec<Approval>,
    by_id: HashMap<ApprovalId, usize>,
    pub pending: u64,
    /// By idempotency key.
    pub accepted: HashMap<String, (Intent, CommandAccepted)>,
    pub stop: Option<StopRequest>,
    pub retry: Option<RetryRequest>,
    pub retry_of: Option<RunId>,
}

#[derive(Debug)]
pub struct Approval {
    pub request: Arc<ApprovalRequest>,
    /// What was still open when it was asked. Only an end that comes later overtakes it.
    pub span_was_open: bool,
    pub run_was_open: bool,
}

/// What a command asks for, to tell a repeat from another command under the same key.
#[derive(Debug, Clone, PartialEq)]
pub enum Intent {
    Decide(ApprovalId, ApprovalStatus),
    Stop,
    Retry(Option<SpanId>),
}

impl Control {
    pub fn approval(&self, id: &ApprovalId) -> Option<&Approval> {
        self.by_id.get(id).map(|index| &self.approvals[*index])
    }

    /// Returns the approval that changed, if one did. `is_open` says whether a span, or with `None` the run, is open.
    pub fn apply(
        &mut self,
        run_id: RunId,
        record: &ControlRecord,
        at: Timestamp,
        is_open: impl Fn(Option<SpanId>) -> bool,
    ) -> Option<Arc<ApprovalRequest>> {
        let is_pending =
            |id| self.approval(id).is_some_and(|approval| approval.request.status == ApprovalStatus::Pending);
        match record {
            // Only a file can hold these, and each would leave `pending` wrong for good.
            ControlRecord::ApprovalRequested { id, .. } if self.by_id.contains_key(id) => None,
            ControlRecord::ApprovalResolved { id, status, .. }
                if !is_pending(id) || *status == ApprovalStatus::Pending =>
            {
                None
            }
            ControlRecord::ApprovalRequested { id, span, tool, prompt, action, expires_at } => {
                let row_id = SpanId::derive(&["approval", id.as_str()]);
                let action =
                    if json::looks_like_container(action) { json::readable(action).into() } else { action.clone() };
                let request = Arc::new(ApprovalRequest {
                    id: id.clone(),
                    run_id,
                    span_id: span.unwrap_or(row_id),
                    row_id,
                    status: ApprovalStatus::Pending,
                    tool: tool.clone(),
                    prompt: prompt.clone(),
                    safe_action_summary: content::main_argument(&action),
                    action,
                    requested_at: at,
                    expires_at: *expires_at,
                    resolved_at: None,
                    resolved_by: None,
                    command_id: None,
                    reason: None,
                    delivered_at: None,
                    version: 1,
                    capabilities: ApprovalCapabilities { can_approve: true, can_deny: true },
                });
                self.by_id.insert(id.clone(), self.approvals.len());
                self.pending += 1;
                let span_was_open = span.is_some() && is_open(*span);
                self.approvals.push(Approval { request: request.clone(), span_was_open, run_was_open: is_open(None) });
                Some(request)
            }
            ControlRecord::ApprovalResolved { id, status, reason, command } => {
                if let Some(command) = command {
                    self.accept(command, Intent::Decide(id.clone(), *status), at, None);
                }
                self.pending -= 1;
                self.revise(id, |request| {
                    request.status = *status;
                    request.reason.clone_from(reason);
                    request.resolved_at = Some(at);
                    request.resolved_by = command.as_ref().map(|command| command.by.clone());
                    request.command_id = command.as_ref().map(|command| command.id.clone());
                    request.capabilities = ApprovalCapabilities::default();
                })
            }
            ControlRecord::ApprovalDelivered { id } => self.revise(id, |request| request.delivered_at = Some(at)),
            ControlRecord::StopRequested { reason, command } => {
                self.accept(command, Intent::Stop, at, None);
                self.stop = Some(StopRequest {
                    command_id: command.id.clone(),
                    requested_at: at,
                    requested_by: command.by.clone(),
                    reason: reason.clone(),
                    delivered_at: None,
                });
                None
            }
            ControlRecord::RetryRequested { failed_span, new_run, command } => {
                self.accept(command, Intent::Retry(*failed_span), at, Some(*new_run));
                self.retry = Some(RetryRequest {
                    command_id: command.id.clone(),
                    requested_at: at,
                    requested_by: command.by.clone(),
                    run_id: *new_run,
                    failed_span_id: *failed_span,
                    delivered_at: None,
                });
                None
            }
            ControlRecord::CommandDelivered { command_id } => {
                if let Some(stop) = self.stop.as_mut().filter(|stop| stop.command_id == *command_id) {
                    stop.delivered_at = Some(at);
                }
                if let Some(retry) = self.retry.as_mut().filter(|retry| retry.command_id == *command_id) {
                    retry.delivered_at = Some(at);
                }
                None
            }
            ControlRecord::RetryOf { run } => {
                self.retry_of = Some(*run);
                None
            }
        }
    }

    fn accept(&mut self, command: &StoredCommand, intent: Intent, accepted_at: Timestamp, run_id: Option<RunId>) {
        let answer = CommandAccepted { status: "accepted".into(), command_id: command.id.clone(), accepted_at, run_id };
        self.accepted.insert(command.idempotency_key.clone(), (intent, answer));
    }

    fn revise(&mut self, id: &ApprovalId, change: impl FnOnce(&mut ApprovalRequest)) -> Option<Arc<ApprovalRequest>> {
        let shared = &mut self.approvals[*self.by_id.get(id)?].request;
        let request = Arc::make_mut(shared);
        change(request);
        request.version += 1;
        Some(shared.clone())
    }
}

/// The row that shows an approval in the tree.
pub fn row(request: &ApprovalRequest) -> Facts {
    Facts {
        parent: Some(request.span_id).filter(|span| *span != request.row_id),
        kind: SpanKind::Approval,
        name: "approval".into(),
        label: "Approval".into(),
        status: match request.status {
            ApprovalStatus::Pending => SpanStatus::Pending,
            ApprovalStatus::Approved | ApprovalStatus::Denied => SpanStatus::Completed,
            ApprovalStatus::Expired | ApprovalStatus::Cancelled => SpanStatus::Cancelled,
        },
        start: request.requested_at,
        end: request.resolved_at,
        summary: Some(content::one_line(&request.prompt).into()),
        attributes: RowAttributes {
            tool: request.tool.as_deref().map(|tool| content::one_line(tool).into()),
            approval: Some(request.status),
            ..RowAttributes::default()
        },
        ..Facts::default()
    }
}
