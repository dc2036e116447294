//! Approvals, stop and retry: judging each command once, at the head of its run's log, and getting it to the agent.

mod approvals;
mod hooks;
mod leases;
mod operator;
mod previews;

use std::sync::Arc;

pub use approvals::{answer, ask, resume_approvals, withdraw};
use foldhash::HashMap;
pub use hooks::{Delivery, deliver_hook};
pub use leases::{Leases, renew};
pub use operator::{decide, retry, stop};
pub use previews::{Previews, receive_text};
use runtower_engine::Run;
use runtower_model::{
    ApprovalId, ControlRecord, Timestamp,
    api::{CommandConflict, ConflictCode, RunCapabilities, RunStatus},
};

use crate::{
    App,
    access::Reader,
    failure::{Failure, Result},
    pipeline::Slot,
};

/// What only the holder of a run's turn may touch.
#[derive(Default)]
pub struct Commands {
    is_supervised: bool,
    /// Hashes of each action as it was sent, to tell apart two that look the same once masked. Never stored.
    actions: HashMap<ApprovalId, u128>,
}

/// A run whose turn is held, with every approval that has lapsed already closed.
struct Head {
    app: Arc<App>,
    slot: Arc<Slot>,
}

/// Runs `work` to its end even if the caller goes away. Otherwise the lock could be released while a record is still
/// on its way to the disk, and a second command be judged without it.
async fn at_head<T, Work>(
    app: &Arc<App>,
    slot: &Arc<Slot>,
    work: impl FnOnce(Head) -> Work + Send + 'static,
) -> Result<T>
where
    T: Send + 'static,
    Work: Future<Output = Result<T>> + Send,
{
    let (app, slot) = (app.clone(), slot.clone());
    let task = tokio::spawn(async move {
        let _turn = slot.turn.lock().await;
        let head = Head { app, slot: slot.clone() };
        head.append(head.look(|run| Ok(run.lapsed_approvals(Timestamp::now()))).await?).await?;
        work(head).await
    });
    task.await?
}

impl Head {
    /// The run may not exist yet: an agent can ask for approval before its first span is exported.
    async fn look<T: Send + 'static>(&self, look: impl FnOnce(&Run) -> Result<T> + Send + 'static) -> Result<T> {
        let slot = self.slot.clone();
        self.app.pipeline.blocking(move |pipeline| look(&*pipeline.folded(&slot)?)).await
    }

    async fn append(&self, records: Vec<ControlRecord>) -> Result<()> {
        self.app.pipeline.append_control([(self.slot.key.clone(), records)]).await
    }
}

pub fn capabilities(app: &App, run: &Run, reader: Reader) -> RunCapabilities {
    let (summary, attached) = (run.summary(), app.leases.attached(run));
    let can_operate = reader.can_operate();
    RunCapabilities {
        can_stop: can_operate && attached.can_stop && summary.status == RunStatus::Running,
        can_retry: can_operate && attached.can_retry && summary.status == RunStatus::Failed,
        // The requester waits in place until its deadline, reconnecting if it must, so the request is its own lease.
        can_approve: can_operate && summary.counts.pending_approvals > 0,
        can_read_payloads: true,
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
