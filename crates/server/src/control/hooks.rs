//! One hook delivery: decide by the policy, store it, and answer with a stop or a person's decision if there is one.

use std::{sync::Arc, time::Duration};

use runtower_engine::policy;
use runtower_model::{
    ApprovalId, Project, RunKey, Timestamp,
    api::{ApprovalAsk, ApprovalStatus, HookDecision, PolicyAction, ReceivedCommand},
};
use runtower_sources::connectors::{self, Abilities, Gate, Hook, Verdict, tools};
use serde_json::value::RawValue;

use super::{answer, ask, leases, withdraw};
use crate::{
    App,
    failure::{Failure, Result},
    pipeline::{Admission, Slot},
    random_hex,
};

pub struct Delivery {
    pub project: Project,
    pub id: String,
    pub observed_at: Timestamp,
    /// How long the hook may wait for a person. `None` leaves the agent's prompts where they are.
    pub wait: Option<Duration>,
    /// Present if it was answered while the server was down.
    pub decided: Option<HookDecision>,
    pub admission: Admission,
}

pub async fn deliver_hook(app: &Arc<App>, hook: &Hook<'_>, payload: &str, delivery: Delivery) -> Result<Verdict> {
    let (wait, is_late) = (delivery.wait, delivery.decided.is_some());
    let decision = delivery.decided.clone().unwrap_or_else(|| app.policy.in_force().decide(hook, wait.is_some()));
    let by_policy = policy::verdict(&decision);
    let refusal_id = format!("{} refused", delivery.id);
    let slot = match store(app, hook, payload, &decision, delivery).await {
        stored if is_late => return stored.map(|_| by_policy),
        Ok(run) => app.pipeline.find(run.id, Some(run.project)).await?,
        // Most agents run the tool if the hook fails, so a rule holds even if nothing can be stored.
        Err(_) if by_policy != Verdict::Pass => return Ok(by_policy),
        Err(failure) => return Err(failure),
    };
    if Abilities::of(hook.connector).can_stop {
        app.leases.hold_for_hooks(&slot.key);
    }
    let verdict = people_say(app, &slot, hook, &decision, wait).await?;
    if let Verdict::Deny(reason) | Verdict::Stop(reason) = &verdict
        && hook.gate() == Some(Gate::BeforeTool)
        && !decision.enforced
    {
        // The refusal matters more than the note of it.
        _ = store_refusal(
            app,
            &slot,
            (hook, payload),
            refusal_id,
            HookDecision { reason: Some(reason.clone()), ..decision },
        )
        .await;
    }
    Ok(verdict)
}

/// A stop, else a person's decision if the call needs one, else what the policy said.
async fn people_say(
    app: &Arc<App>,
    slot: &Arc<Slot>,
    hook: &Hook<'_>,
    decision: &HookDecision,
    wait: Option<Duration>,
) -> Result<Verdict> {
    if let Some(stop) = stop(app, slot, hook).await? {
        return Ok(stop);
    }
    let is_asked =
        decision.effective_action == PolicyAction::Ask || hook.gate() == Some(Gate::Permission) && !decision.enforced;
    let Some(wait) = wait.filter(|_| is_asked) else { return Ok(policy::verdict(decision)) };
    Ok(match ask_a_person(app, slot, hook, decision, wait).await {
        Ok((ApprovalStatus::Approved, _)) => Verdict::Allow,
        Ok((ApprovalStatus::Denied, reason)) => {
            Verdict::Deny(reason.unwrap_or_else(|| "A person denied this call.".into()))
        }
        Ok((ApprovalStatus::Expired, reason)) => Verdict::Deny(reason.unwrap_or_default()),
        // The agent's own prompt takes over, where it has one.
        _ => stop(app, slot, hook).await.ok().flatten().unwrap_or_else(|| policy::verdict(decision)),
    })
}

/// No agent reports the end of a call that a hook refused, so this is its end.
async fn store_refusal(
    app: &Arc<App>,
    slot: &Slot,
    (hook, payload): (&Hook<'_>, &str),
    id: String,
    decision: HookDecision,
) -> Result<RunKey> {
    let mut ending: serde_json::Map<_, _> = serde_json::from_str(payload).unwrap_or_default();
    ending.extend([
        ("hook_event_name".into(), "RuntowerDenied".into()),
        ("error".into(), decision.reason.clone().into()),
    ]);
    ending.remove("timestamp");
    let decision =
        HookDecision { effective_action: PolicyAction::Block, enforced: true, would_block: false, ..decision };
    let (project, admission) = (slot.key.project.clone(), app.pipeline.admit()?);
    let delivery = Delivery { project, id, observed_at: Timestamp::now(), wait: None, decided: None, admission };
    store(app, hook, &serde_json::Value::from(ending).to_string(), &decision, delivery).await
}

async fn store(
    app: &Arc<App>,
    hook: &Hook<'_>,
    payload: &str,
    decision: &HookDecision,
    delivery: Delivery,
) -> Result<RunKey> {
    let record = connectors::hook_record(hook.connector, payload, &delivery.id, delivery.observed_at, decision);
    let runs = app.pipeline.ingest_records(delivery.project.clone(), vec![record], delivery.admission).await?;
    Ok(RunKey { project: delivery.project, id: runs.ok_or(Failure::NotFound("session"))? })
}

async fn stop(app: &Arc<App>, slot: &Arc<Slot>, hook: &Hook<'_>) -> Result<Option<Verdict>> {
    if !hook.can_carry_stop() {
        return Ok(None);
    }
    let Some(stop) = app.pipeline.read(slot, |run| Ok(run.stop_in_force().cloned())).await? else { return Ok(None) };
    // The stop matters more than the note that it was delivered.
    _ = leases::confirm(app, slot, ReceivedCommand { run_id: slot.key.id, command_id: stop.command_id }).await;
    let reason = stop.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    Ok(Some(Verdict::Stop(format!("Stopped from Runtower{reason}"))))
}

async fn ask_a_person(
    app: &Arc<App>,
    slot: &Arc<Slot>,
    hook: &Hook<'_>,
    decision: &HookDecision,
    wait: Duration,
) -> Result<(ApprovalStatus, Option<String>)> {
    let (tool, input, agent) =
        (hook.tool_name().unwrap_or_default(), hook.tool_input().unwrap_or_default(), hook.subagent());
    // A permission request has no call id, so it is matched to the open call with the same tool and arguments.
    let signature = tools::signature(&tool, &app.pipeline.scrubber.redactor().redact(&input));
    let open_call = app.pipeline.read(slot, move |run| {
        let is_taken = |call| {
            run.approvals().any(|approval| approval.span_id == call && approval.status == ApprovalStatus::Pending)
        };
        Ok(run.session().and_then(|session| session.open_tool(agent.as_deref(), signature, is_taken)))
    });
    let id: ApprovalId = random_hex(16).parse().expect("hex digits are an id");
    let asked = ApprovalAsk {
        id: id.clone(),
        span_id: open_call.await?,
        prompt: decision.reason.clone().unwrap_or_else(|| format!("Let {} use {tool}?", hook.connector.name())),
        tool: Some(tool),
        action: RawValue::from_string(serde_json::json!(input).to_string()).expect("a string is JSON"),
        expires_in_seconds: Some(wait.as_secs_f64()),
    };
    let _card = OpenCard { app: app.clone(), slot: slot.clone(), id: id.clone() };
    ask(app, slot, asked).await?;
    // It expires at `wait`. The margin only keeps this from giving up first.
    let answer = answer(app, slot, id, wait + Duration::from_secs(5)).await?;
    Ok((answer.status, answer.reason))
}

/// Closes the card if the hook goes away, as it does when its prompt is answered in the agent's own terminal.
struct OpenCard {
    app: Arc<App>,
    slot: Arc<Slot>,
    id: ApprovalId,
}

impl Drop for OpenCard {
    fn drop(&mut self) {
        let (app, slot, id) = (self.app.clone(), self.slot.clone(), self.id.clone());
        tokio::spawn(async move { withdraw(&app, &slot, id).await });
    }
}
