//! A user's rules for coding agents' tool calls, and what each rule comes to for the hook that is asking.

use regex::Regex;
use runtower_model::api::{HookDecision, PolicyAction, PolicyMode};
use runtower_sources::{
    connectors::{Abilities, Gate, Hook, Verdict, tools},
    json::Json,
};
use serde::Deserialize;

const TARGET_KEYS: [&str; 8] =
    ["command", "cmd", "file_path", "absolute_path", "notebook_path", "dir_path", "path", "url"];

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

#[derive(Debug, Default)]
pub struct Policy {
    pub mode: PolicyMode,
    rules: Vec<Rule>,
}

#[derive(Debug)]
struct Rule {
    id: String,
    tool: Option<Regex>,
    arguments: Option<Regex>,
    action: PolicyAction,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    mode: PolicyMode,
    #[serde(default)]
    rule: Vec<WrittenRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    id: Option<String>,
    tool: Option<String>,
    arguments: Option<String>,
    action: PolicyAction,
    reason: Option<String>,
}

impl Policy {
    pub fn parse(toml: &str) -> Result<Self, PolicyError> {
        let file: File = toml::from_str(toml).map_err(|error| PolicyError(error.to_string().trim_end().into()))?;
        let rules = file.rule.into_iter().zip(1..).map(|(rule, number)| {
            let id = rule.id.unwrap_or_else(|| format!("rule-{number}"));
            let compile = |field, pattern: Option<String>| {
                pattern
                    .map(|pattern| Regex::new(&pattern))
                    .transpose()
                    .map_err(|error| PolicyError(format!("{field} of {id}: {error}")))
            };
            let tool = compile("tool", rule.tool.map(|tool| format!("(?i)^(?:{tool})$")))?;
            Ok(Rule {
                tool,
                arguments: compile("arguments", rule.arguments)?,
                action: rule.action,
                reason: rule.reason,
                id,
            })
        });
        Ok(Self { mode: file.mode, rules: rules.collect::<Result<_, _>>()? })
    }

    /// What stands in for a policy that cannot be read: nothing runs until it is mended.
    pub fn broken(cause: &str) -> Self {
        let reason = Some(format!("Runtower's policy file cannot be read, so no tool may run: {cause}"));
        let rule =
            Rule { id: "broken-policy".into(), tool: None, arguments: None, action: PolicyAction::Block, reason };
        Self { mode: PolicyMode::Enforce, rules: vec![rule] }
    }

    pub fn rule_count(&self) -> usize {
        self.rules.len()
    }

    /// The first rule that matches decides. `can_wait` says whether a person can be asked on the page.
    pub fn decide(&self, hook: &Hook, can_wait: bool) -> HookDecision {
        let (tool, input) = (hook.tool_name().unwrap_or_default(), hook.tool_input().unwrap_or_default());
        let is_gated = hook.gate().is_some() && !self.rules.is_empty();
        let arguments = if is_gated { argument_texts(&input) } else { Vec::new() };
        let targets = is_gated.then(|| target_texts(&input)).flatten();
        let targets = targets.as_ref().unwrap_or(&arguments);
        // An MCP tool can be shown in another family, and a rule for MCP still means it.
        let names = [Some(&*tool), Some(tools::family(&tool)), tools::is_mcp(&tool).then_some("MCP")];
        let matches = |rule: &&Rule| {
            let fits_arguments = |pattern: &Regex| match rule.action {
                PolicyAction::Ask | PolicyAction::Block => arguments.iter().any(|text| pattern.is_match(text)),
                // The model writes every argument, so a harmless one must not vouch for the rest.
                PolicyAction::Allow | PolicyAction::Alert => {
                    !targets.is_empty() && targets.iter().all(|text| pattern.is_match(text))
                }
            };
            rule.tool.as_ref().is_none_or(|pattern| names.iter().flatten().any(|name| pattern.is_match(name)))
                && rule.arguments.as_ref().is_none_or(fits_arguments)
        };
        // A permission request already asks, and only a block says more.
        let rule = (self.rules.iter().filter(|_| is_gated).find(matches))
            .filter(|rule| hook.gate() == Some(Gate::BeforeTool) || rule.action == PolicyAction::Block);
        let raw_action = rule.map_or(PolicyAction::Allow, |rule| rule.action);
        let effective_action = match (self.mode, raw_action) {
            (PolicyMode::Observe, _) => PolicyAction::Allow,
            // With nobody to ask, the only answer that keeps the tool from running is no.
            (_, PolicyAction::Ask) if !can_wait && !Abilities::of(hook.connector).can_ask => PolicyAction::Block,
            (_, action) => action,
        };
        let reason = |rule: &Rule| match (raw_action, effective_action, &rule.reason) {
            (PolicyAction::Ask, PolicyAction::Block, _) => {
                format!("Rule {} needs a person's approval, and none can be asked now.", rule.id)
            }
            (.., Some(reason)) => reason.clone(),
            (.., None) => format!("Runtower's rule {} applies to this call.", rule.id),
        };
        HookDecision {
            mode: self.mode,
            raw_action,
            effective_action,
            enforced: effective_action == PolicyAction::Block,
            would_block: raw_action == PolicyAction::Block && effective_action != PolicyAction::Block,
            rule_id: rule.map(|rule| rule.id.clone()),
            reason: rule.map(reason),
        }
    }
}

/// What to tell the agent when nobody is asked on the page.
pub fn verdict(decision: &HookDecision) -> Verdict {
    let reason = decision.reason.clone().unwrap_or_default();
    match decision.effective_action {
        PolicyAction::Allow | PolicyAction::Alert => Verdict::Pass,
        PolicyAction::Ask => Verdict::Ask(reason),
        PolicyAction::Block => Verdict::Deny(reason),
    }
}

/// Each value as the tool will get it, and each list of them joined as a command line. A pattern is never matched
/// against JSON text, whose escapes could hide what it looks for.
fn argument_texts(input: &str) -> Vec<String> {
    let Some(root) = Json::parse(input) else { return vec![input.to_owned()] };
    let (mut texts, mut pending) = (Vec::new(), vec![root]);
    while let Some(value) = pending.pop() {
        if let Some(fields) = value.fields() {
            pending.extend(fields.0.into_iter().map(|(_, value)| value));
        } else if let Some(items) = value.items() {
            texts.push(items.iter().filter_map(|item| item.string()).collect::<Vec<_>>().join(" "));
            pending.extend(items);
        } else {
            texts.push(value.string().unwrap_or(value.raw().into()).into_owned());
        }
    }
    texts
}

/// The command, path or URL that a call acts on: every one, if it gives several. `None` if it has none.
fn target_texts(input: &str) -> Option<Vec<String>> {
    let fields = Json::parse(input)?.fields()?;
    let targets = fields.0.into_iter().filter(|(key, _)| TARGET_KEYS.contains(&&**key));
    let as_line = |value: Json| match value.items() {
        Some(words) => words.into_iter().map(Json::to_text).collect::<Vec<_>>().join(" "),
        None => value.to_text(),
    };
    Some(targets.map(|(_, value)| as_line(value)).collect::<Vec<_>>()).filter(|texts| !texts.is_empty())
}
