//! A DefenseClaw gateway's OTLP. It has already joined its agents' hooks, so its identities are taken as they are.
//! Each log's body is the whole record as JSON; its spans repeat the logs and stay evidence.

use runtower_model::{
    LogRecord, SpanId, SpanRecord,
    api::{HookDecision, PolicyAction, PolicyMode, Rail},
};

use super::{
    Account, Class, Key, Lane, Outcome, Reader,
    sighting::{owned, text, tokens},
};
use crate::json::{Fields, Json};

pub struct DefenseClaw;

/// One record's three levels of fields.
struct Record<'a> {
    envelope: Fields<'a>,
    correlation: Fields<'a>,
    body: Fields<'a>,
}

impl Reader for DefenseClaw {
    fn log(&self, log: &LogRecord, account: &mut Account) {
        let json = log.body.to_text();
        let envelope = Fields::parse(&json).unwrap_or_default();
        let part = |key| envelope.object(key).unwrap_or_default();
        let record = Record { correlation: part("correlation"), body: part("body"), envelope };
        account.event = text(&record.envelope, &["event_name"]).unwrap_or_default();
        record.identify(account);
        record.read(account);
    }

    fn span(&self, span: &SpanRecord, account: &mut Account) {
        let get = |key| owned(&span.attributes, key);
        account.session = get("defenseclaw.session.root.id").or(get("gen_ai.conversation.id"));
    }

    fn blind_spots(&self, _: Rail) -> &'static [&'static str] {
        // For several agents the gateway makes a model call of each prompt, not of each request.
        &["modelCalls"]
    }
}

impl Record<'_> {
    fn get(&self, key: &str) -> Option<String> {
        text(&self.body, &[key, &format!("defenseclaw.{key}")])
    }

    fn id(&self, key: &str) -> Option<String> {
        text(&self.correlation, &[key])
    }

    fn identify(&self, account: &mut Account) {
        let session = self.get("gen_ai.conversation.id").or(self.id("session_id"));
        account.session = self.get("session.root.id").or(session.clone());
        account.child_sessions.extend(session);
        (account.turn, account.root_id) = (self.get("turn.id").or(self.id("turn_id")), self.get("agent.root.id"));
        account.root_name = text(&self.envelope, &["connector"]);
        let ids = [
            ("record_id", text(&self.envelope, &["record_id"])),
            ("semantic_event_id", self.id("semantic_event_id")),
            ("logical_event_id", self.id("logical_event_id")),
            ("lifecycle_id", self.get("agent.lifecycle.id")),
            ("execution_id", self.get("agent.execution.id")),
        ];
        // The gateway repeats a record under the same id.
        account.id = ids[0].1.as_deref().map_or(account.id, |id| SpanId::derive(&[id]));
        account.gateway_ids = ids.into_iter().filter_map(|(anchor, id)| Some((anchor, id?))).collect();

        let agent = self.get("gen_ai.agent.id").or(self.id("agent_id"));
        account.agent = agent.filter(|agent| account.root_id.as_ref().is_none_or(|root| root != agent));
        if account.agent.is_some() && self.get("agent.parent.id").is_some() {
            let agent = account.subagent(None, Lane::Log);
            (agent.parent, agent.name) =
                (self.get("agent.parent.id"), self.get("gen_ai.agent.name").or(self.get("agent.type")));
        }
    }

    fn read(&self, account: &mut Account) {
        let (time, event) = (account.time, account.event.clone());
        let logical = self.id("logical_event_id").or(self.id("semantic_event_id")).unwrap_or(account.id.to_string());
        let is_root = self.get("agent.parent.id").is_none();
        match event.as_str() {
            "session_start" if is_root => {
                let execution = account.see(
                    Class::Execution,
                    Key::Id(self.get("agent.execution.id").unwrap_or(logical)),
                    Lane::Log,
                );
                execution.started(time).is_continuation = self.get("session.resumed").as_deref() == Some("true");
            }
            "session_end" if is_root => account.mark(Class::ExecutionEnd, Lane::Log).outcome = self.outcome(),
            "session_start" | "subagent_start" => _ = account.subagent(None, Lane::Log).started(time),
            "session_end" | "subagent_stop" => account.subagent(None, Lane::Log).ended(time).outcome = self.outcome(),
            "turn_start" if is_root => _ = account.prompt(account.turn.clone().or(Some(logical)), None, Lane::Log),
            "turn_end" if is_root => account.mark(Class::TurnEnd, Lane::Log).outcome = self.outcome(),
            "model.request" if is_root && account.turn.is_some() => {
                let messages = self.get("gen_ai.input.messages").and_then(|json| crate::content::prompt_in(&json));
                account.prompt(account.turn.clone(), messages, Lane::Log);
            }
            "model.response" | "model.call.failed" => {
                let names = ["gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "", "", ""];
                let is_reported = self.get("telemetry.tokens.reported").as_deref() != Some("false");
                let counts = tokens(names, |name| self.body.get(name).filter(|_| is_reported).and_then(Json::number));
                let model = self.get("gen_ai.response.model").or(self.get("gen_ai.request.model"));
                let call = account.call(Some(logical), model, counts, Lane::Log).ended(time);
                (call.outcome, call.response_id) = (self.outcome(), self.id("model_response_id"));
                call.provider = self.get("gen_ai.provider.name");
                call.said(self.get("gen_ai.output.messages").and_then(|json| crate::content::reply_in(&json)));
            }
            tool_event if tool_event.starts_with("tool.invocation.") => {
                let id = self.get("gen_ai.tool.call.id").or(self.id("tool_invocation_id")).or(self.get("operation.id"));
                let tool = account.tool(
                    id.or(Some(logical)),
                    self.get("gen_ai.tool.name"),
                    self.get("gen_ai.tool.call.arguments"),
                    Lane::Log,
                );
                (tool.output, tool.destination) =
                    (self.get("gen_ai.tool.call.result"), self.get("destination.app").filter(|app| app != "builtin"));
                match tool_event.rsplit('.').next() {
                    Some("requested" | "started") => _ = tool.started(time),
                    _ => tool.ended(time).outcome = self.outcome(),
                }
            }
            "approval.requested" | "approval.resolved" => {
                let approval =
                    account.see(Class::Approval, Key::Id(self.get("approval.id").unwrap_or(logical)), Lane::Log);
                (approval.input, approval.output) = (self.get("approval.command"), self.get("approval.result"));
                _ = if event == "approval.resolved" { approval.ended(time) } else { approval.started(time) };
            }
            "hook_decision" => account.decision = Some(self.decision()),
            "correlation.relationship.changed" => self.lineage(account),
            _ => {}
        }
        if let Some(phase) = self.get("agent.phase").and_then(|phase| serde_json::from_value(phase.into()).ok()) {
            account.phase = phase;
        }
    }

    fn lineage(&self, account: &mut Account) {
        let get = |key| self.get(&format!("correlation.relationship.{key}"));
        let is = |key, value| get(key).as_deref() == Some(value);
        if is("status", "active") && is("source_kind", "agent") && is("target_kind", "agent") {
            let (parent, child) = match get("type").as_deref() {
                Some("parent_of") => (get("source_id"), get("target_id")),
                Some("delegated_by") => (get("target_id"), get("source_id")),
                _ => return,
            };
            account.subagent(child, Lane::Log).parent = parent;
        }
    }

    fn decision(&self) -> HookDecision {
        let get = |key| self.get(&format!("guardrail.{key}"));
        let action = |key| match get(key).as_deref() {
            Some("block" | "deny") => PolicyAction::Block,
            Some("confirm" | "ask") => PolicyAction::Ask,
            Some("alert" | "warn" | "warning") => PolicyAction::Alert,
            _ => PolicyAction::Allow,
        };
        let rules = self.body.get("defenseclaw.guardrail.rule_ids").and_then(Json::items);
        HookDecision {
            mode: if get("mode").as_deref() == Some("enforce") { PolicyMode::Enforce } else { PolicyMode::Observe },
            raw_action: action("raw_action"),
            effective_action: action("effective_action"),
            enforced: get("enforced").as_deref() == Some("true"),
            would_block: get("would_block").as_deref() == Some("true"),
            rule_id: rules.map(|rules| rules.into_iter().map(Json::to_text).collect::<Vec<_>>().join(", ")),
            reason: get("reason"),
        }
    }

    fn outcome(&self) -> Outcome {
        let named = text(&self.envelope, &["event_name"]).and_then(|name| name.rsplit('.').next().map(String::from));
        match text(&self.envelope, &["outcome"]).or(named).as_deref() {
            Some("failed" | "timed_out") => Outcome::Failed,
            Some("denied" | "blocked" | "rejected" | "skipped" | "cancelled" | "terminated") => Outcome::Cancelled,
            _ => Outcome::Completed,
        }
    }
}
