//! Codex CLI. Its sources share ids for tool calls only, and in OTLP a child is a conversation of its own.

use runtower_model::{LogRecord, SpanRecord, Timestamp, api::Rail};
use serde_json::json;

use super::{
    Account, Class, Hook, Lane, Outcome, Reader, Transcript,
    sighting::{number, owned, text, tokens},
};
use crate::{
    content::result_text,
    json::{Fields, Json},
};

/// Current models call tools from a script in these. The calls inside are reported too, and are the ones that count.
const WRAPPERS: [&str; 2] = ["exec", "wait"];

pub struct Codex;

impl Reader for Codex {
    fn owns_service(&self, service: &str) -> bool {
        matches!(
            service,
            "codex_exec" | "codex_cli_rs" | "codex_tui" | "codex-tui" | "codex_vscode" | "codex-app-server"
        )
    }

    fn hook(&self, _: &Hook, account: &mut Account) {
        account.child_sessions.extend(account.agent.clone());
    }

    fn log(&self, log: &LogRecord, account: &mut Account) {
        let (attributes, time) = (&log.attributes, account.time);
        let get = |key| owned(attributes, key);
        identify(get("conversation.id").or(get("sender_thread_id")), account);
        match log.name() {
            "codex.conversation_starts" => _ = account.execution(Lane::Log),
            "codex.user_prompt" => _ = account.prompt(None, get("prompt"), Lane::Log),
            // It is logged twice for each call, once with the counts.
            "codex.sse_event" if get("input_token_count").is_some() => {
                let names = [
                    "input_token_count",
                    "output_token_count",
                    "cached_token_count",
                    "cache_write_token_count",
                    "reasoning_token_count",
                ];
                account.call(None, get("model"), tokens(names, |name| number(attributes, name)), Lane::Log).ended(time);
            }
            "codex.tool_result" => {
                let Some(name) = tool_name(get("tool_namespace"), get("tool_name")) else { return };
                let tool = account.tool(get("call_id"), Some(name), get("arguments"), Lane::Log);
                tool.ended_after(time, number(attributes, "duration_ms")).output = get("output");
                // `success` is true for a command that exits with an error.
                let has_failed =
                    get("success").as_deref() == Some("false") || tool.output.as_deref().is_some_and(exited_with_error);
                tool.failed(has_failed.then(|| get("output").unwrap_or_default()));
                (tool.span, tool.destination) = (log.span, get("mcp_server").map(|server| format!("mcp:{server}")));
            }
            "codex.agent_communication" => match (get("kind").as_deref(), get("receiver_thread_id")) {
                (Some("spawn"), Some(child)) => {
                    account.child_sessions.push(child.clone());
                    let agent = account.subagent(Some(child), Lane::Log).started(time);
                    (agent.parent, agent.span, agent.input) = (get("sender_thread_id"), log.span, get("content"));
                }
                (Some("result"), _) => _ = account.subagent(None, Lane::Log).ended(time),
                _ => {}
            },
            _ => {}
        }
    }

    fn span(&self, span: &SpanRecord, account: &mut Account) {
        // On most spans `thread.id` is the operating system's thread.
        let thread = owned(&span.attributes, "thread.id").filter(|id| id.contains('-'));
        identify(owned(&span.attributes, "conversation.id").or(thread), account);
        account.turn = owned(&span.attributes, "turn.id");
        if let Some(end) = span.end.filter(|_| span.name == "session_task.turn") {
            account.mark(Class::TurnEnd, Lane::Span).ended(end);
        }
    }

    fn transcript(&self, _: &[&str], first: &Fields) -> Option<Transcript> {
        let meta = first.object("payload").filter(|_| first.string("type").as_deref() == Some("session_meta"))?;
        let thread = text(&meta, &["id"]);
        let session = text(&meta, &["session_id"])
            .filter(|root| Some(root) != thread.as_ref())
            .or(text(&meta, &["parent_thread_id"]));
        let first_own_ordinal = meta.get("subagent_history_start_ordinal").and_then(Json::number).unwrap_or(0.0) as u64;
        Some(Transcript {
            agent: thread.clone().filter(|_| session.is_some()),
            session: session.or(thread),
            first_own_ordinal,
        })
    }

    fn row(&self, row: &Fields, account: &mut Account) -> bool {
        let (payload, time) = (row.object("payload").unwrap_or_default(), account.time);
        let get = |key| text(&payload, &[key]);
        account.event = get("type").or(text(row, &["type"])).unwrap_or_default();
        account.turn = get("turn_id");
        match account.event.as_str() {
            "session_meta" => {
                (account.folder, account.branch) =
                    (get("cwd"), payload.object("git").and_then(|git| text(&git, &["branch"])));
                if let Some(thread) = account.agent.clone() {
                    account.child_sessions.push(thread);
                    let agent = account.subagent(None, Lane::Transcript).started(time);
                    agent.parent = get("parent_thread_id");
                    agent.name = get("agent_path").and_then(|path| path.rsplit('/').next().map(String::from));
                }
            }
            "token_usage_record" => {
                let usage = payload.object("usage").unwrap_or_default();
                let names = [
                    "input_tokens",
                    "output_tokens",
                    "cached_input_tokens",
                    "cache_write_input_tokens",
                    "reasoning_output_tokens",
                ];
                let call = account
                    .call(None, get("model"), tokens(names, |name| usage.get(name)?.number()), Lane::Transcript)
                    .ended(time);
                (call.instance, call.response_id) = (get("response_id"), get("response_id"));
            }
            "function_call" => {
                let Some(name) = tool_name(get("namespace"), get("name")) else { return false };
                account.tool(get("call_id"), Some(name), get("arguments"), Lane::Transcript).started(time);
            }
            "function_call_output" => {
                account.tool(get("call_id"), None, None, Lane::Transcript).ended(time).output =
                    payload.get("output").map(result_text)
            }
            "task_complete" | "turn_aborted" => {
                let outcome = if account.event == "task_complete" { Outcome::Completed } else { Outcome::Cancelled };
                let end = if account.agent.is_some() {
                    account.subagent(None, Lane::Transcript)
                } else {
                    account.mark(Class::TurnEnd, Lane::Transcript)
                };
                (end.end, end.outcome, end.output) = (Some(time), outcome, get("last_agent_message"));
            }
            "item_completed" => return item(&payload, &payload.object("item").unwrap_or_default(), account),
            _ => return false,
        }
        true
    }

    fn blind_spots(&self, rail: Rail) -> &'static [&'static str] {
        if rail == Rail::Hook { &["modelCalls", "failedTools"] } else { &[] }
    }
}

/// The thread is the root until a link shows it to be a child, so it is named as both.
fn identify(thread: Option<String>, account: &mut Account) {
    (account.session, account.agent) = (thread.clone(), thread);
}

/// As its hooks name it, or `None` for a wrapper.
fn tool_name(namespace: Option<String>, name: Option<String>) -> Option<String> {
    let namespace = namespace.filter(|namespace| namespace != "functions").unwrap_or_default();
    match format!("{namespace}{}", name?).as_str() {
        name if WRAPPERS.contains(&name) => None,
        "exec_command" | "shell" | "shell_command" => Some("Bash".into()),
        name => Some(name.into()),
    }
}

/// Only the lines before the command's own output are Codex's.
fn exited_with_error(output: &str) -> bool {
    let mut header = output.lines().take_while(|line| *line != "Output:");
    header.any(|line| {
        line.strip_prefix("Process exited with code ")
            .or(line.strip_prefix("Exit code: "))
            .is_some_and(|code| code != "0")
    })
}

fn item(payload: &Fields, item: &Fields, account: &mut Account) -> bool {
    let get = |key| text(item, &[key]);
    let at = |key| payload.get(key).and_then(Json::number).map(|ms| Timestamp::from_ms(ms as u64));
    let words = || item.get("content")?.items()?.into_iter().find_map(|part| text(&part.fields()?, &["text"]));
    account.event = get("type").unwrap_or_default();
    let (name, input, output) = match account.event.as_str() {
        "UserMessage" => return account.prompt(None, words(), Lane::Transcript).input.is_some(),
        "AgentMessage" => return account.mark(Class::Message, Lane::Transcript).said(words()).output.is_some(),
        "SubAgentActivity" if get("kind").as_deref() == Some("started") => {
            account.child_sessions.extend(get("agent_thread_id"));
            account.tool(get("id"), None, None, Lane::Transcript).child = get("agent_thread_id");
            return true;
        }
        "CommandExecution" => {
            let command =
                item.get("command").and_then(Json::items).and_then(|words| words.last().map(|script| script.to_text()));
            ("Bash".to_owned(), Some(json!({"command": command}).to_string()), get("aggregated_output"))
        }
        "FileChange" => ("apply_patch".to_owned(), get("changes"), get("stdout")),
        "McpToolCall" => (
            format!("mcp__{}__{}", get("server").unwrap_or_default(), get("tool").unwrap_or_default()),
            get("arguments"),
            get("result"),
        ),
        _ => return false,
    };
    let time = account.time;
    let tool =
        account.tool(get("id"), Some(name), input, Lane::Transcript).ended(at("completed_at_ms").unwrap_or(time));
    (tool.start, tool.output) = (at("started_at_ms"), output);
    match get("status").as_deref() {
        Some("failed") => {
            _ = tool.failed(Some(
                get("exit_code").map(|code| format!("Exit code {code}")).or(get("stderr")).unwrap_or_default(),
            ))
        }
        Some("declined") => tool.outcome = Outcome::Cancelled,
        _ => {}
    }
    true
}
