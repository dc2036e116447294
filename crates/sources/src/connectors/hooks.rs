//! What hook payloads have in common. The names and keys are those that DefenseClaw's connectors share, so an agent
//! without a connector of its own can use them as `generic`.

use runtower_model::api::{Connector, Phase, PolicyAction};

use super::{Account, Class, Lane, Outcome, Reader, reader, sighting::text, tools};
use crate::json::{Fields, Json};

pub struct Generic;

impl Reader for Generic {}

pub struct Hook<'a> {
    pub connector: Connector,
    pub fields: Fields<'a>,
    pub name: String,
    pub(super) event: Event,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    SessionStart,
    SessionEnd,
    SubagentStart,
    SubagentStop,
    Prompt,
    TurnEnd,
    ToolStart,
    PermissionRequest,
    ToolEnd,
    Other(Phase),
}

impl<'a> Hook<'a> {
    pub fn parse(connector: Connector, payload: &'a str) -> Result<Self, &'static str> {
        let fields =
            Fields::parse(payload.trim_start_matches('\u{feff}')).ok_or("a hook's body must be one JSON object")?;
        let name = text(&fields, &["hook_event_name", "hookEventName"]).ok_or("the hook has no hook_event_name")?;
        let hook = Self { connector, event: event(&tools::bare(&name)), name, fields };
        hook.session().map(|_| hook).ok_or("the hook has no session_id")
    }

    pub fn text(&self, keys: &[&str]) -> Option<String> {
        text(&self.fields, keys)
    }

    pub fn tool_name(&self) -> Option<String> {
        self.text(&["tool_name", "toolName"])
    }

    pub fn tool_input(&self) -> Option<String> {
        self.text(&["tool_input", "toolArgs"])
    }

    /// `None` for the root agent.
    pub fn subagent(&self) -> Option<String> {
        let agent = self.text(&["agent_id"]);
        match self.connector {
            Connector::ClaudeCode | Connector::Codex => agent,
            _ if matches!(self.event, Event::SubagentStart | Event::SubagentStop) => {
                self.text(&["child_agent_id", "subagent_id", "agent_id", "child_session_id"])
            }
            // Here the root may have an id too, so a child is one that names what is above it.
            _ if self.text(&["root_agent_id"]).is_some_and(|root| Some(root) != agent) => agent,
            _ => self.text(&["parent_agent_id", "parent_session_id"]).and_then(|_| agent.or(self.session())),
        }
    }

    fn session(&self) -> Option<String> {
        self.text(&["conversation_id", "session_id", "sessionId", "conversationId", "trajectory_id"])
    }

    pub(super) fn read(&self, account: &mut Account) {
        account.event.clone_from(&self.name);
        account.time = self.text(&["timestamp"]).and_then(|time| time.parse().ok()).unwrap_or(account.time);
        let above = self.text(&["root_session_id", "parent_session_id", "parent_conversation_id"]);
        account.child_sessions =
            self.session().filter(|_| above.is_some()).into_iter().chain(self.text(&["child_session_id"])).collect();
        account.session = above.or(self.session());
        account.agent = self.subagent();
        account.turn = self.text(&["prompt_id", "turn_id", "generation_id"]);
        account.folder = self
            .text(&["cwd"])
            .or_else(|| self.fields.get("workspace_roots")?.items()?.first().map(|root| root.to_text()));
        if account.agent.is_none() {
            (account.root_name, account.root_id) = (self.text(&["agent_name"]), self.text(&["agent_id"]));
        }
        self.read_event(account);
        if account.agent.is_some() {
            let (parent, name) = (self.parent(), self.text(&["agent_type", "subagent_type", "agent_name"]));
            let phase = account.phase;
            let agent = account.subagent(None, Lane::HookStart);
            (agent.parent, agent.name) = (parent, name);
            account.phase = phase;
        }
        reader(self.connector).hook(self, account);
    }

    fn read_event(&self, account: &mut Account) {
        let (time, is_root) = (account.time, account.agent.is_none());
        let call_id = self.text(&["tool_use_id", "tool_call_id", "call_id", "callID"]);
        let reply = self.text(&["last_assistant_message", "prompt_response", "response", "summary"]);
        match self.event {
            Event::SessionStart if is_root => match self.text(&["source"]).as_deref() {
                Some("compact") => account.phase = Phase::Maintenance,
                source => {
                    account.execution(Lane::HookStart).is_continuation =
                        source.is_some_and(|source| source.contains("resume"))
                }
            },
            Event::SessionEnd if is_root => account.mark(Class::ExecutionEnd, Lane::HookEnd).outcome = self.outcome(),
            Event::SessionStart | Event::SubagentStart if !is_root => {
                account.subagent(None, Lane::HookStart).started(time).input = self.text(&["task", "prompt"]);
                if let Some(spawn) = call_id {
                    account.tool(Some(spawn), None, None, Lane::HookStart).child = self.subagent();
                }
            }
            Event::SessionEnd | Event::SubagentStop if !is_root => {
                let agent = account.subagent(None, Lane::HookEnd).ended(time);
                (agent.output, agent.outcome) = (reply, self.outcome());
            }
            Event::Prompt if is_root => {
                let id = account.turn.clone().filter(|_| self.connector == Connector::ClaudeCode);
                account.prompt(id, self.text(&["prompt"]), Lane::HookStart);
            }
            Event::TurnEnd if is_root => {
                let end = account.mark(Class::TurnEnd, Lane::HookEnd);
                (end.output, end.outcome, end.error) = (reply, self.outcome(), self.text(&["error"]));
            }
            Event::ToolStart => {
                let block =
                    account.decision.clone().filter(|decision| decision.effective_action == PolicyAction::Block);
                let tool = account.tool(call_id, self.tool_name(), self.tool_input(), Lane::HookStart).started(time);
                if let Some(block) = block {
                    (tool.end, tool.outcome, tool.error) = (Some(time), Outcome::Cancelled, block.reason);
                }
            }
            Event::ToolEnd => {
                let duration = self.fields.first_of(&["duration_ms", "duration"]).and_then(Json::number);
                let tool = account
                    .tool(call_id, self.tool_name(), self.tool_input(), Lane::HookEnd)
                    .ended_after(time, duration);
                (tool.outcome, tool.error) = (self.outcome(), self.text(&["error", "error_message"]));
                tool.output = self.text(&["tool_response", "tool_output"]);
                account.phase = Phase::Planning;
            }
            Event::PermissionRequest => account.phase = Phase::Approval,
            Event::Other(phase) => account.phase = phase,
            _ => {}
        }
        if matches!(self.event, Event::SessionEnd | Event::SubagentStop) {
            account.phase = match self.outcome() {
                Outcome::Failed => Phase::Failed,
                Outcome::Cancelled => Phase::Interrupted,
                _ => Phase::Completed,
            };
        }
    }

    fn parent(&self) -> Option<String> {
        let parent =
            self.text(&["parent_agent_id"]).or_else(|| self.text(&["child_agent_id"]).and(self.text(&["agent_id"])))?;
        Some(if self.text(&["root_agent_id"]).as_ref() == Some(&parent) { String::new() } else { parent })
    }

    fn outcome(&self) -> Outcome {
        let status = self.text(&["failure_type", "status", "child_status", "reason", "outcome"]).unwrap_or_default();
        let words = format!("{} {status}", self.name).to_lowercase();
        let has_any = |stems: &[&str]| stems.iter().any(|stem| words.contains(stem));
        let is_interrupt = self.fields.get("is_interrupt").is_some_and(|flag| flag.raw() == "true");
        if is_interrupt || has_any(&["interrupt", "cancel", "abort", "denied", "blocked", "rejected"]) {
            Outcome::Cancelled
        } else if has_any(&["fail", "error", "timeout", "timed_out"]) || self.text(&["error"]).is_some() {
            Outcome::Failed
        } else {
            Outcome::Completed
        }
    }
}

fn event(bare_name: &str) -> Event {
    match bare_name {
        "sessionstart" | "onsessionstart" | "onsessionreset" | "sessioncreated" => Event::SessionStart,
        "sessionend" | "onsessionend" | "onsessionfinalize" | "sessiondeleted" | "sessionerror" => Event::SessionEnd,
        "subagentstart" => Event::SubagentStart,
        "subagentstop" => Event::SubagentStop,
        "userpromptsubmit"
        | "userpromptsubmitted"
        | "beforesubmitprompt"
        | "preuserprompt"
        | "beforeagent"
        | "agentstart" => Event::Prompt,
        "stop"
        | "stopfailure"
        | "interrupt"
        | "agentstop"
        | "agentend"
        | "afteragent"
        | "postcascaderesponse"
        | "sessionidle" => Event::TurnEnd,
        "pretooluse" | "beforetool" | "pretoolcall" | "toolcall" | "toolexecutebefore" | "preruncommand"
        | "premcptooluse" | "prereadcode" | "prewritecode" => Event::ToolStart,
        "permissionrequest" => Event::PermissionRequest,
        "posttooluse" | "posttoolusefailure" | "aftertool" | "posttoolcall" | "toolresult" | "toolexecuteafter"
        | "postruncommand" | "postmcptooluse" | "postreadcode" | "postwritecode" | "permissiondenied"
        | "runtowerdenied" => Event::ToolEnd,
        "beforemodel" | "prellmcall" | "preinvocation" | "beforetoolselection" => Event::Other(Phase::Model),
        "aftermodel" | "postllmcall" | "postinvocation" | "afteragentresponse" | "messagedisplay" => {
            Event::Other(Phase::Responding)
        }
        "precompact" | "precompress" | "postcompact" | "sessioncompacted" => Event::Other(Phase::Maintenance),
        "notification" | "teammateidle" => Event::Other(Phase::Waiting),
        _ => Event::Other(Phase::Observed),
    }
}
