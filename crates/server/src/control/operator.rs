//! A person's commands.

use std::sync::Arc;

use runtower_engine::{Judgement, Refusal, Run};
use runtower_model::{
    ApprovalId, StoredCommand,
    api::{CommandAccepted, CommandConflict, DecisionCommand, RetryCommand, StopCommand},
};

use super::{at_head, conflict};
use crate::{
    App,
    access::Operator,
    failure::{Failure, Result},
    pipeline::Slot,
    random_hex,
};

const KEY_BYTES: std::ops::RangeInclusive<usize> = 1..=200;

pub async fn decide(
    app: &Arc<App>,
    slot: &Arc<Slot>,
    by: Operator,
    id: ApprovalId,
    asked: DecisionCommand,
) -> Result<CommandAccepted> {
    let command = stored(by, &asked.idempotency_key)?;
    submit(app, slot, command, Some(id.clone()), move |run, command| run.judge_decision(&id, &asked, command)).await
}

pub async fn stop(app: &Arc<App>, slot: &Arc<Slot>, by: Operator, asked: StopCommand) -> Result<CommandAccepted> {
    let (command, shared) = (stored(by, &asked.idempotency_key)?, app.clone());
    submit(app, slot, command, None, move |run, command| {
        run.judge_stop(&asked, shared.leases.attached(run).can_stop, command)
    })
    .await
}

pub async fn retry(app: &Arc<App>, slot: &Arc<Slot>, by: Operator, asked: RetryCommand) -> Result<CommandAccepted> {
    let (command, shared) = (stored(by, &asked.idempotency_key)?, app.clone());
    let new_run = random_hex(16).parse().expect("16 random bytes are a run id");
    submit(app, slot, command, None, move |run, command| {
        run.judge_retry(&asked, shared.leases.attached(run).can_retry, new_run, command)
    })
    .await
}

fn stored(by: Operator, key: &str) -> Result<StoredCommand> {
    if !KEY_BYTES.contains(&key.len()) {
        return Err(Failure::Invalid("idempotencyKey must be 1 to 200 bytes".into()));
    }
    // Only ever compared, so the log need not hold a caller's text.
    let idempotency_key = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(key.as_bytes()));
    Ok(StoredCommand { id: format!("cmd_{}", random_hex(12)), idempotency_key, by: by.name })
}

async fn submit(
    app: &Arc<App>,
    slot: &Arc<Slot>,
    command: StoredCommand,
    approval: Option<ApprovalId>,
    judge: impl Fn(&Run, StoredCommand) -> Result<Judgement, Refusal> + Send + Sync + 'static,
) -> Result<CommandAccepted> {
    let key = command.idempotency_key.clone();
    let judged = at_head(app, slot, move |run| {
        if run.observations() == 0 {
            return Err(Failure::NotFound("run"));
        }
        Ok(match judge(run, command.clone()).map_err(|refusal| explain(refusal, run, approval.clone()))? {
            Judgement::Repeat(answer) => (Vec::new(), Some(answer)),
            Judgement::Append(record) => (vec![record], None),
        })
    });
    match judged.await? {
        Some(repeat) => Ok(repeat),
        None => {
            app.pipeline.read(slot, move |run| run.accepted(&key).cloned().ok_or(Failure::NotFound("command"))).await
        }
    }
}

fn explain(refusal: Refusal, run: &Run, approval: Option<ApprovalId>) -> Failure {
    match refusal {
        Refusal::UnknownApproval => Failure::NotFound("approval"),
        Refusal::Conflict(code, message) => CommandConflict {
            current_run: Some(run.summary().clone()),
            current_approval: approval.and_then(|id| run.approval(&id).cloned()),
            ..conflict(code, message)
        }
        .into(),
    }
}
