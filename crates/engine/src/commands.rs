//! Judges commands against a run as it stands. Nothing is decided until the record that is returned commits.

use runtower_model::{
    ApprovalId, ControlRecord, RunId, StoredCommand, Timestamp,
    api::{
        AgentCommand, ApprovalStatus, CommandAccepted, ConflictCode, Decision, DecisionCommand, RetryCommand,
        RunStatus, StopCommand, StopRequest,
    },
    is_imported,
};

use crate::{Run, control::Intent};

#[derive(Debug, Clone, PartialEq)]
pub enum Judgement {
    Append(ControlRecord),
    /// The key's command was accepted before.
    Repeat(CommandAccepted),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the run has no such approval")]
    UnknownApproval,
    #[error("{1}")]
    Conflict(ConflictCode, &'static str),
}

const STALE: Refusal = Refusal::Conflict(ConflictCode::VersionMismatch, "it has changed since you last saw it");
const DETACHED: Refusal =
    Refusal::Conflict(ConflictCode::NotAttached, "no agent that could carry out this command is connected");

impl Run {
    /// Call [`Run::lapsed_approvals`] first, so that a decision after the deadline loses to it.
    pub fn judge_decision(
        &self,
        id: &ApprovalId,
        asked: &DecisionCommand,
        command: StoredCommand,
    ) -> Result<Judgement, Refusal> {
        let status = match asked.decision {
            Decision::Approve => ApprovalStatus::Approved,
            Decision::Deny => ApprovalStatus::Denied,
        };
        let approval = &self.control.approval(id).ok_or(Refusal::UnknownApproval)?.request;
        self.judge(&command.idempotency_key.clone(), &Intent::Decide(id.clone(), status), || {
            // Checked before the version, so that the tab that lost a race learns the outcome.
            if approval.status != ApprovalStatus::Pending {
                return Err(Refusal::Conflict(ConflictCode::ApprovalResolved, "the approval is no longer pending"));
            }
            if approval.version != asked.expected_approval_version {
                return Err(STALE);
            }
            Ok(ControlRecord::ApprovalResolved {
                id: id.clone(),
                status,
                reason: given(&asked.reason),
                command: Some(command),
            })
        })
    }

    pub fn judge_stop(
        &self,
        asked: &StopCommand,
        is_attached: bool,
        command: StoredCommand,
    ) -> Result<Judgement, Refusal> {
        self.judge(&command.idempotency_key.clone(), &Intent::Stop, || {
            if self.status() != RunStatus::Running {
                return Err(Refusal::Conflict(ConflictCode::RunTerminal, "the run has already ended"));
            }
            self.check_ready(asked.expected_run_version, is_attached)?;
            Ok(ControlRecord::StopRequested { reason: given(&asked.reason), command })
        })
    }

    pub fn judge_retry(
        &self,
        asked: &RetryCommand,
        is_attached: bool,
        new_run: RunId,
        command: StoredCommand,
    ) -> Result<Judgement, Refusal> {
        self.judge(&command.idempotency_key.clone(), &Intent::Retry(asked.failed_span_id), || {
            if self.status() != RunStatus::Failed {
                return Err(Refusal::Conflict(ConflictCode::RunNotFailed, "only a failed run can be retried"));
            }
            self.check_ready(asked.expected_run_version, is_attached)?;
            if self.control.retry.as_ref().is_some_and(|retry| retry.delivered_at.is_none()) {
                return Err(Refusal::Conflict(ConflictCode::VersionMismatch, "a retry is already on its way"));
            }
            Ok(ControlRecord::RetryRequested { failed_span: asked.failed_span_id, new_run, command })
        })
    }

    /// The first answer to the command that was accepted under `key`.
    pub fn accepted(&self, key: &str) -> Option<&CommandAccepted> {
        self.control.accepted.get(key).map(|(_, answer)| answer)
    }

    /// The records that close each pending approval that has expired or been overtaken.
    pub fn lapsed_approvals(&self, now: Timestamp) -> Vec<ControlRecord> {
        if self.control.pending == 0 {
            return Vec::new();
        }
        let pending =
            self.control.approvals.iter().filter(|approval| approval.request.status == ApprovalStatus::Pending);
        let lapsed = pending.filter_map(|approval| {
            let request = &approval.request;
            let (status, reason) = if now >= request.expires_at {
                (ApprovalStatus::Expired, "Nobody decided before the request expired.")
            } else if self.stop_in_force().is_some() {
                (ApprovalStatus::Cancelled, "The run was told to stop.")
            } else if approval.span_was_open && !self.is_open(Some(request.span_id)) {
                (ApprovalStatus::Cancelled, "The call ended, so it was answered elsewhere.")
            } else if approval.run_was_open && !self.is_open(None) {
                (ApprovalStatus::Cancelled, "The run ended.")
            } else {
                return None;
            };
            Some(ControlRecord::ApprovalResolved {
                id: request.id.clone(),
                status,
                reason: Some(reason.into()),
                command: None,
            })
        });
        lapsed.collect()
    }

    pub fn awaits_delivery(&self, command_id: &str) -> bool {
        let stop = self.control.stop.iter().map(|stop| (&stop.command_id, stop.delivered_at));
        let retry = self.control.retry.iter().map(|retry| (&retry.command_id, retry.delivered_at));
        stop.chain(retry).any(|(id, delivered_at)| id == command_id && delivered_at.is_none())
    }

    /// The stop that is in force. A coding agent is told of it until it is given a new prompt.
    pub fn stop_in_force(&self) -> Option<&StopRequest> {
        self.control.stop.as_ref().filter(|stop| !is_imported(&stop.command_id))
    }

    /// The accepted commands that no agent has confirmed receiving.
    pub fn undelivered_commands(&self) -> impl Iterator<Item = AgentCommand> {
        let run_id = self.key().id;
        let stop = self.stop_in_force().cloned().filter(|stop| stop.delivered_at.is_none() && self.is_open(None));
        let retry =
            self.control.retry.clone().filter(|retry| retry.delivered_at.is_none() && !is_imported(&retry.command_id));
        let stop = stop.map(|stop| AgentCommand::Stop { command_id: stop.command_id, run_id, reason: stop.reason });
        stop.into_iter().chain(retry.map(|retry| AgentCommand::Retry {
            command_id: retry.command_id,
            run_id,
            new_run_id: retry.run_id,
            failed_span_id: retry.failed_span_id,
        }))
    }

    fn judge(
        &self,
        key: &str,
        intent: &Intent,
        judge_new: impl FnOnce() -> Result<ControlRecord, Refusal>,
    ) -> Result<Judgement, Refusal> {
        match self.control.accepted.get(key) {
            Some((first, answer)) if first == intent => Ok(Judgement::Repeat(answer.clone())),
            Some(_) => Err(Refusal::Conflict(ConflictCode::IdempotencyKeyReused, "the key belongs to another command")),
            None => judge_new().map(Judgement::Append),
        }
    }

    fn check_ready(&self, expected_version: u64, is_attached: bool) -> Result<(), Refusal> {
        if self.summary().version != expected_version {
            return Err(STALE);
        }
        if is_attached { Ok(()) } else { Err(DETACHED) }
    }
}

fn given(reason: &Option<String>) -> Option<String> {
    reason.clone().filter(|reason| !reason.trim().is_empty())
}
