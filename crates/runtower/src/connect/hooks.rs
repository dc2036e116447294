//! Runtower's entries in an agent's table of hooks. They are edited where they stand, because Codex ties the user's
//! trust in a hook to its place in the list.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::json;

use super::{
    agents::Agent,
    syntax::{json_input, set},
};

const TIMEOUT_SECONDS: u32 = 10;
/// An agent that gives up on a hook runs the tool, so it must outwait the hook and the hook's own margin.
const WAIT_MARGIN_SECONDS: u32 = 30;

pub struct HookCommand {
    line: String,
    approvals: Option<u32>,
}

impl HookCommand {
    /// `flags` tell the hook where the data and the server are, whatever the agent's folder and environment.
    pub fn new(agent: Agent, flags: &[(&str, PathBuf)], approvals: Option<u32>) -> Result<Self> {
        let mut line = format!("{} hook {}", quote(&own_path()?)?, agent.name());
        for (flag, value) in flags {
            line += &format!(" {flag} {}", quote(value)?);
        }
        Ok(Self { line, approvals })
    }
}

pub fn install(agent: Agent, text: &str, command: &HookCommand) -> Result<String> {
    let (document, root) = agent.hooks_file().syntax.parse_json(text)?;
    if agent == Agent::Cursor && root.get("version").is_none() {
        set(&root, "version", &json!(1));
    }
    let table = root.object_value_or_create("hooks").context("`hooks` is not an object")?;
    for event in agent.gates().iter().copied().chain(agent.other_events()) {
        let (line, seconds) = match command.approvals.filter(|_| agent.gates().contains(&event)) {
            Some(wait) => (format!("{} --approvals {wait}", command.line), wait + WAIT_MARGIN_SECONDS),
            None => (command.line.clone(), TIMEOUT_SECONDS),
        };
        let timeout = agent.timeout(event, seconds);
        let entries = table.array_value_or_create(event).with_context(|| format!("`hooks.{event}` is not a list"))?;
        if let Some((_, handler)) = own_handlers(agent, &entries).first() {
            set(handler, "command", &json!(line));
            set(handler, "timeout", &json!(timeout));
        } else if agent == Agent::Cursor {
            entries.append(json_input(&json!({"command": line, "timeout": timeout})));
        } else {
            entries.append(json_input(&json!({"hooks": [{"type": "command", "command": line, "timeout": timeout}]})));
        }
    }
    Ok(document.to_string())
}

/// The user's setting that keeps tool calls from Runtower's hooks, if there is one.
pub fn obstacle(agent: Agent, text: &str) -> Result<Option<String>> {
    let (_document, root) = agent.hooks_file().syntax.parse_json(text)?;
    let value = |object: &CstObject, key| object.get(key)?.to_serde_value();
    if value(&root, "disableAllHooks") == Some(json!(true)) {
        return Ok(Some("`disableAllHooks` is on".into()));
    }
    let is_narrowed = |event: &&&str| {
        let entries = root.object_value("hooks").and_then(|table| table.array_value(event));
        let own = entries.map(|entries| own_handlers(agent, &entries)).unwrap_or_default();
        own.iter().filter_map(|(entry, _)| value(entry, "matcher")).any(|matcher| matcher != "" && matcher != "*")
    };
    Ok(agent.gates().iter().find(is_narrowed).map(|event| format!("Runtower's {event} hook has a `matcher`")))
}

/// Also removes each group, list and table that held nothing else.
pub fn remove(agent: Agent, text: &str) -> Result<String> {
    let (document, root) = agent.hooks_file().syntax.parse_json(text)?;
    let Some(table) = root.object_value("hooks") else { return Ok(text.to_owned()) };
    let mut has_changed = false;
    for event in table.properties() {
        let Some(entries) = event.array_value() else { continue };
        let own = own_handlers(agent, &entries);
        let had_own = !own.is_empty();
        for (entry, handler) in own {
            let has_others = entry.array_value("hooks").is_some_and(|handlers| handlers.elements().len() > 1);
            if has_others { handler.remove() } else { entry.remove() }
        }
        if had_own && entries.elements().is_empty() {
            event.remove();
        }
        has_changed |= had_own;
    }
    if let Some(emptied) = root.get("hooks").filter(|_| has_changed && table.properties().is_empty()) {
        emptied.remove();
    }
    Ok(document.to_string())
}

/// Each with its entry in the event's list. In Cursor that is the handler itself, and elsewhere a group of handlers.
fn own_handlers(agent: Agent, entries: &CstArray) -> Vec<(CstObject, CstObject)> {
    let objects = |list: &CstArray| list.elements().iter().filter_map(|item| item.as_object()).collect::<Vec<_>>();
    let with_handlers = |entry: CstObject| {
        let handlers = entry.array_value("hooks").map_or_else(|| vec![entry.clone()], |list| objects(&list));
        handlers.into_iter().map(move |handler| (entry.clone(), handler))
    };
    let is_own = |handler: &CstObject| {
        let command = handler.get("command").and_then(|command| command.to_serde_value());
        command.is_some_and(|command| command.as_str().is_some_and(|line| is_own_command(agent, line)))
    };
    objects(entries).into_iter().flat_map(with_handlers).filter(|(_, handler)| is_own(handler)).collect()
}

/// The binary may have moved since the hook was installed.
fn is_own_command(agent: Agent, line: &str) -> bool {
    let words = shlex::split(line).unwrap_or_default();
    let [program, verb, name, ..] = words.as_slice() else { return false };
    let is_runtower = Path::new(program).file_name().is_some_and(|name| name.to_string_lossy().starts_with("runtower"));
    verb == "hook" && name == agent.name() && (is_runtower || own_path().is_ok_and(|own| own == Path::new(program)))
}

/// A link on `PATH` is preferred, as package managers keep it through upgrades that move the binary.
fn own_path() -> Result<PathBuf> {
    let binary = std::env::current_exe().context("cannot find the runtower binary")?;
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut links = std::env::split_paths(&folders).map(|folder| folder.join("runtower"));
    let link = links.find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|target| target == binary));
    Ok(link.unwrap_or(binary))
}

/// Agents replace `$NAME` in a command before the shell sees its quotes, so a `$` is quoted apart from what follows.
fn quote(word: &Path) -> Result<String> {
    let text = word.to_str().with_context(|| format!("{} is not UTF-8, as settings must be", word.display()))?;
    Ok(text.split('$').map(shlex::try_quote).collect::<Result<Vec<_>, _>>()?.join("'$'"))
}
