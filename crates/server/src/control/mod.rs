//! Approvals, stop and retry: judging each command once, at the head of its run's log, and getting it to the agent.

mod approvals;
mod hooks;
mod leases;
mod operator;
mod previews;
mod shared_leases;

use std::sync::Arc;

pub use approvals::{answer, ask, resume_approvals, withdraw};
use foldhash::HashMap;
pub use hooks::{Delivery, deliver_hook};
pub use leases::{Leases, renew};
pub use operator::{decide, retry, stop};
pub use previews::{Previews, receive_text};
use runtower_engine::Run;
use runtower_model::{
    ApprovalId, ControlRecord, RunKey, Timestamp,
    api::{CommandConflict, ConflictCode, RunCapabilities, RunStatus},
};
pub use shared_leases::{keep_sharing_leases, learn_leases, look_for_commands};

use crate::{
    App,
    access::Reader,
    failure::{Failure, Result},
    pipeline::{ATTEMPTS, Slot, overtaken},
};

/// What only the holder of a run's turn may touch.
#[derive(Default)]
pub struct Commands {
    is_supervised: bool,
    /// Hashes of each action as it was sent, to tell apart two that look the same once masked. Never stored.
    actions: HashMap<ApprovalId, u128>,
}

/// What to append to the run, if anything, and what to answer once it is on disk.
type Judged<T> = Result<(Vec<ControlRecord>, T)>;

/// Judges at the head of a run's log, once every approval that has lapsed is closed, and appends the outcome. If
/// another replica appended a control record meanwhile, nothing is stored and `judge` is asked again.
///
/// The run may not exist yet: an agent can ask for approval before its first span is exported.
///
/// It runs to its end even if the caller goes away. Otherwise the turn could be released while a record is still on
/// its way to the disk.
async fn at_head<T: Send + 'static>(
    app: &Arc<App>,
    slot: &Arc<Slot>,
    judge: impl Fn(&Run) -> Judged<T> + Send + Sync + 'static,
) -> Result<T> {
    let (app, slot, judge) = (app.clone(), slot.clone(), Arc::new(judge));
    let task = tokio::spawn(async move {
        let _turn = slot.turn.lock().await;
        for _ in 0..ATTEMPTS {
            let (own, judge) = (slot.clone(), judge.clone());
            let judged = app.pipeline.blocking(move |pipeline| {
                let run = pipeline.folded(&own)?;
                let (records, answer) = match run.lapsed_approvals(Timestamp::now()) {
                    lapsed if lapsed.is_empty() => judge(&run).map(|(records, answer)| (records, Some(answer)))?,
                    lapsed => (lapsed, None),
                };
                Ok((records, run.observations(), answer))
            });
            let (records, length, answer) = judged.await?;
            let has_records = !records.is_empty();
            if has_records && !app.pipeline.append_control(with_retries(&slot.key, length, records)).await? {
                slot.doubt();
            } else if let Some(answer) = answer {
                if has_records {
                    after_append(&app, &slot).await?;
                }
                return Ok(answer);
            }
        }
        Err(overtaken())
    });
    task.await?
}

/// A retry's new run begins in the same transaction.
fn with_retries(key: &RunKey, length: u32, records: Vec<ControlRecord>) -> Vec<(RunKey, u32, Vec<ControlRecord>)> {
    let started = records.iter().filter_map(|record| {
        let ControlRecord::RetryRequested { new_run, .. } = record else { return None };
        Some((RunKey { project: key.project.clone(), id: *new_run }, 0, vec![ControlRecord::RetryOf { run: key.id }]))
    });
    let started: Vec<_> = started.collect();
    [(key.clone(), length, records)].into_iter().chain(started).collect()
}

/// Hands new commands to their agent, and sees to it that new approvals expire.
async fn after_append(app: &Arc<App>, slot: &Arc<Slot>) -> Result<()> {
    let shared = app.clone();
    let has_pending = app.pipeline.read(slot, move |run| {
        shared.leases.post(run);
        Ok(run.summary().counts.pending_approvals > 0)
    });
    if has_pending.await? {
        approvals::supervise(app, slot);
    }
    Ok(())
}

pub fn capabilities(app: &App, run: &Run, reader: &Reader) -> RunCapabilities {
    let (summary, attached) = (run.summary(), app.leases.attached(run));
    let can_operate = reader.can_operate();
    RunCapabilities {
        can_stop: can_operate && attached.can_stop && summary.status == RunStatus::Running,
        can_retry: can_operate && attached.can_retry && summary.status == RunStatus::Failed,
        // The requester waits in place until its deadline, reconnecting if it must, so the request is its own lease.
        can_approve: can_operate && summary.counts.pending_approvals > 0,
        can_read_payloads: reader.grant.payloads,
    }
}

fn conflict(code: ConflictCode, message: &str) -> CommandConflict {
    CommandConflict {
        status: "conflict".into(),
        code,
        message: message.into(),
        current_run: None,
        current_approval: None,
    }
}

impl From<CommandConflict> for Failure {
    fn from(conflict: CommandConflict) -> Self {
        Self::Conflict(Box::new(conflict))
    }
}
