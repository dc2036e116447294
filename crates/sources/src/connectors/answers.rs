//! What each agent lets a hook do, and how it wants to be told. An answer in any other shape counts as a failed hook,
//! and the tool then runs.

use runtower_model::api::Connector;
use serde_json::{Value, json};

use super::{Hook, hooks::Event};

/// The moments at which a hook holds a tool call up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// Before every call.
    BeforeTool,
    /// When the agent would ask its user.
    Permission,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Abilities {
    /// Whether the agent can be made to show its own prompt. Codex runs the tool instead, and Gemini CLI hangs.
    pub can_ask: bool,
    pub can_stop: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// No opinion: the agent's own rules apply.
    Pass,
    /// A person approved.
    Allow,
    Deny(String),
    Ask(String),
    Stop(String),
}

impl Abilities {
    pub fn of(connector: Connector) -> Self {
        Self {
            can_ask: connector == Connector::ClaudeCode,
            can_stop: matches!(connector, Connector::ClaudeCode | Connector::GeminiCli),
        }
    }
}

impl Hook<'_> {
    pub fn gate(&self) -> Option<Gate> {
        match self.event {
            Event::ToolStart => Some(Gate::BeforeTool),
            Event::PermissionRequest => Some(Gate::Permission),
            _ => None,
        }
    }

    /// Whether a stop given now would cut the work short.
    pub fn can_carry_stop(&self) -> bool {
        let is_mid_turn = self.gate().is_some() || self.event == Event::ToolEnd || self.name == "BeforeModel";
        Abilities::of(self.connector).can_stop && is_mid_turn
    }

    /// The JSON to answer with. An empty object is no opinion to every agent.
    pub fn answer(&self, verdict: &Verdict) -> Value {
        let specific = |mut output: Value| {
            output["hookEventName"] = self.name.clone().into();
            json!({"hookSpecificOutput": output})
        };
        let before_tool = |decision, reason: &str| {
            specific(json!({"permissionDecision": decision, "permissionDecisionReason": reason}))
        };
        let permission = |decision: Value| specific(json!({"decision": decision}));
        let uses_claude_shapes = matches!(self.connector, Connector::ClaudeCode | Connector::Codex);
        match (verdict, self.gate()) {
            // Cursor takes an answer without a permission for an invalid one, which denies.
            (Verdict::Pass | Verdict::Allow, Some(_)) if self.connector == Connector::Cursor => {
                json!({"permission": "allow"})
            }
            (Verdict::Deny(reason) | Verdict::Ask(reason), Some(_)) if self.connector == Connector::Cursor => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
            (Verdict::Pass, _) => json!({}),

            (Verdict::Allow, Some(Gate::Permission)) if uses_claude_shapes => permission(json!({"behavior": "allow"})),
            (Verdict::Deny(reason), Some(Gate::Permission)) if uses_claude_shapes => {
                permission(json!({"behavior": "deny", "message": reason}))
            }
            (Verdict::Stop(reason), Some(Gate::Permission)) => {
                permission(json!({"behavior": "deny", "message": reason, "interrupt": true}))
            }
            (Verdict::Ask(_), Some(Gate::Permission)) => json!({}),

            (Verdict::Allow, Some(_)) if self.connector == Connector::ClaudeCode => {
                before_tool("allow", "Approved in Runtower.")
            }
            (Verdict::Allow, Some(_)) if self.connector == Connector::Generic => json!({"decision": "allow"}),
            (Verdict::Ask(reason), Some(_)) if Abilities::of(self.connector).can_ask => before_tool("ask", reason),
            (Verdict::Deny(reason) | Verdict::Ask(reason), Some(_)) if uses_claude_shapes => {
                before_tool("deny", reason)
            }
            (Verdict::Deny(reason) | Verdict::Ask(reason), Some(_)) => json!({"decision": "deny", "reason": reason}),

            (Verdict::Stop(reason), gate) => {
                // In Claude Code, `continue: false` alone would still run this tool.
                let mut answer =
                    if uses_claude_shapes && gate.is_some() { before_tool("deny", reason) } else { json!({}) };
                (answer["continue"], answer["stopReason"]) = (false.into(), reason.as_str().into());
                answer
            }
            _ => json!({}),
        }
    }
}
