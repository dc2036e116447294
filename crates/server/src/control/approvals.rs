//! The agent's side of an approval, and the task that closes those that nobody decides.

use std::{sync::Arc, time::Duration};

use runtower_engine::Run;
use runtower_model::{
    ApprovalId, ControlRecord, Timestamp,
    api::{ApprovalAnswer, ApprovalAsk, ApprovalRequest, ApprovalStatus, ConflictCode},
};
use runtower_sources::json::{self, Json};
use tokio::time::{Instant, sleep, sleep_until};
use xxhash_rust::xxh3::xxh3_128;

use super::{at_head, conflict};
use crate::{
    App,
    failure::{Failure, Result},
    pipeline::Slot,
};

const DEFAULT_EXPIRY_SECONDS: f64 = 300.0;
const LONGEST_EXPIRY_SECONDS: f64 = 7.0 * 86_400.0;
const MOST_PENDING_PER_RUN: usize = 1_000;
/// The supervisor looks at least this often, which also covers a machine that slept past a deadline.
const SUPERVISE_EVERY: Duration = Duration::from_secs(1);

pub async fn ask(app: &Arc<App>, slot: &Arc<Slot>, asked: ApprovalAsk) -> Result<ApprovalAnswer> {
    let seconds = asked.expires_in_seconds.unwrap_or(DEFAULT_EXPIRY_SECONDS);
    if !(seconds > 0.0 && seconds <= LONGEST_EXPIRY_SECONDS) {
        return Err(Failure::Invalid("expiresInSeconds must be above 0 and at most 604800 (seven days)".into()));
    }
    let action =
        Json::parse(asked.action.get()).and_then(Json::string).unwrap_or(asked.action.get().into()).into_owned();
    let (id, ApprovalAsk { span_id: span, tool, prompt, .. }) = (asked.id.clone(), asked);
    let hash = xxh3_128(format!("{tool:?} {prompt:?} {action}").as_bytes());
    let (shared, own, approval) = (app.clone(), slot.clone(), id.clone());
    let judged = at_head(app, slot, move |run| {
        if let Some(known) = run.approval(&id) {
            let is_same = own.commands.lock().actions.get(&id).is_none_or(|first| *first == hash);
            if !(is_same && is_same_once_masked(&shared, known, tool.as_deref(), &action)) {
                return Err(conflict(ConflictCode::ApprovalIdReused, "this id belongs to another action").into());
            }
            return Ok((Vec::new(), None));
        }
        if pending(run).count() >= MOST_PENDING_PER_RUN {
            return Err(Failure::TooLarge(format!("a run can have {MOST_PENDING_PER_RUN} pending approvals at most")));
        }
        own.commands.lock().actions.insert(id.clone(), hash);
        let expires_at = Timestamp::now().plus(Duration::from_secs_f64(seconds));
        let (id, tool, prompt, action) = (id.clone(), tool.clone(), prompt.clone(), action.clone());
        Ok((vec![ControlRecord::ApprovalRequested { id, span, tool, prompt, action, expires_at }], Some(expires_at)))
    });
    if let Some(expires_at) = judged.await? {
        notify(app, slot, expires_at);
    }
    answer(app, slot, approval, Duration::ZERO).await
}

/// Waits for an outcome. Handing one over is what counts as delivery.
pub async fn answer(app: &Arc<App>, slot: &Arc<Slot>, id: ApprovalId, wait: Duration) -> Result<ApprovalAnswer> {
    let (deadline, mut changes) = (Instant::now() + wait, slot.changed.subscribe());
    loop {
        let id = id.clone();
        let read = app.pipeline.read(slot, move |run| run.approval(&id).cloned().ok_or(Failure::NotFound("approval")));
        let approval = read.await?;
        let is_pending = approval.status == ApprovalStatus::Pending;
        if !is_pending && approval.delivered_at.is_none() {
            // The agent need not wait for this record's sync.
            tokio::spawn(record_delivery(app.clone(), slot.clone(), approval.id.clone()));
        }
        let has_news = is_pending
            && tokio::select! {
                _ = changes.changed() => true,
                // Another replica's notice can be lost.
                () = sleep(SUPERVISE_EVERY) => true,
                () = sleep_until(deadline) => false,
                () = app.closed() => false,
            };
        if !has_news {
            return Ok(ApprovalAnswer { status: approval.status, reason: approval.reason.clone() });
        }
    }
}

pub async fn withdraw(app: &Arc<App>, slot: &Arc<Slot>, id: ApprovalId) -> Result<ApprovalAnswer> {
    let reason = Some("The agent withdrew the request.".into());
    let record =
        ControlRecord::ApprovalResolved { id: id.clone(), status: ApprovalStatus::Cancelled, reason, command: None };
    append_if(app, slot, id.clone(), |approval| approval.status == ApprovalStatus::Pending, record).await?;
    // An agent that withdraws is not acting on a decision that beat it, so that one is not marked delivered.
    let read = app.pipeline.read(slot, move |run| run.approval(&id).cloned().ok_or(Failure::NotFound("approval")));
    read.await.map(|approval| ApprovalAnswer { status: approval.status, reason: approval.reason.clone() })
}

/// Takes up the approvals that were pending when the server last stopped, or that another replica took.
pub async fn resume_approvals(app: Arc<App>) {
    let waiting = app.pipeline.blocking(|pipeline| {
        pipeline.settle();
        Ok(pipeline.store.runs_with_pending_approvals()?)
    });
    for key in waiting.await.unwrap_or_default() {
        supervise(&app, &app.pipeline.slot(&key));
    }
}

async fn record_delivery(app: Arc<App>, slot: Arc<Slot>, id: ApprovalId) -> Result<()> {
    let record = ControlRecord::ApprovalDelivered { id: id.clone() };
    append_if(&app, &slot, id, |approval| approval.delivered_at.is_none(), record).await
}

async fn append_if(
    app: &Arc<App>,
    slot: &Arc<Slot>,
    id: ApprovalId,
    holds: fn(&ApprovalRequest) -> bool,
    record: ControlRecord,
) -> Result<()> {
    at_head(app, slot, move |run| {
        let applies = run.approval(&id).is_some_and(|approval| holds(approval));
        Ok((applies.then(|| record.clone()).into_iter().collect(), ()))
    })
    .await
}

fn pending(run: &Run) -> impl Iterator<Item = &Arc<ApprovalRequest>> {
    run.approvals().filter(|approval| approval.status == ApprovalStatus::Pending)
}

fn is_same_once_masked(app: &App, known: &ApprovalRequest, tool: Option<&str>, action: &str) -> bool {
    let redact = |text| app.pipeline.scrubber.redactor().redact(text);
    known.tool.as_deref() == tool.map(redact).as_deref()
        && json::readable(&known.action) == json::readable(&redact(action))
}

/// Starts the task that closes the run's approvals as they lapse. It keeps the run in memory until none is pending.
pub(super) fn supervise(app: &Arc<App>, slot: &Arc<Slot>) {
    if std::mem::replace(&mut slot.commands.lock().is_supervised, true) {
        return;
    }
    let (app, slot) = (app.clone(), slot.clone());
    tokio::spawn(async move {
        let mut changes = slot.changed.subscribe();
        loop {
            let own = slot.clone();
            let next_expiry = at_head(&app, &slot, move |run| {
                let next = pending(run).map(|approval| approval.expires_at).min();
                own.commands.lock().is_supervised = next.is_some();
                Ok((Vec::new(), next))
            });
            let pause = match next_expiry.await {
                Ok(None) => return,
                Ok(Some(expiry)) => expiry.since(Timestamp::now()).min(SUPERVISE_EVERY),
                Err(_) => SUPERVISE_EVERY,
            };
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep(pause) => {}
                () = app.closed() => return,
            }
        }
    });
}

/// Tells the user's webhook that someone is needed. It carries a link and nothing that an agent wrote.
fn notify(app: &App, slot: &Slot, expires_at: Timestamp) {
    let Some(webhook) = app.settings.approval_webhook.clone() else { return };
    let url = format!("{}/approvals", app.url);
    let text = format!("An agent is waiting for approval: {url}");
    let body = serde_json::json!({
        "event": "approval.requested", "text": text, "url": url, "runId": slot.key.id, "expiresAt": expires_at,
    });
    static SENDERS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);
    tokio::spawn(async move {
        // A webhook that hangs must not take all the threads that reads need.
        let _turn = SENDERS.acquire().await;
        let send = move || {
            let config = crate::outgoing::config_for(&webhook).timeout_global(Some(Duration::from_secs(10)));
            config.build().new_agent().post(webhook).send_json(body)
        };
        if let Ok(Err(error)) = tokio::task::spawn_blocking(send).await {
            tracing::warn!(%error, "the approval webhook failed");
        }
    });
}
