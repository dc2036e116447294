//! Gemini CLI. Its hooks and logs carry no ids for calls, and a child's hooks look like the root's.

use runtower_model::{LogRecord, SpanRecord, api::Rail};

use super::{
    Account, Class, Hook, Lane, Outcome, Reader, Sighting, Transcript,
    sighting::{number, owned, text, tokens},
};
use crate::{
    conventions::Tokens,
    json::{Fields, Json},
};

pub struct GeminiCli;

impl Reader for GeminiCli {
    fn owns_service(&self, service: &str) -> bool {
        service == "gemini-cli"
    }

    fn hook(&self, hook: &Hook, account: &mut Account) {
        if let Some((tool, response)) = account.sightings.first_mut().zip(hook.fields.object("tool_response")) {
            tool.output = text(&response, &["llmContent"]);
            judge(tool).failed(text(&response, &["error"]));
        }
        // It fires for each streamed chunk, and only the last has a reason for finishing.
        let response = hook.fields.object("llm_response").unwrap_or_default();
        let candidate =
            response.get("candidates").and_then(Json::items).and_then(|candidates| candidates.first()?.fields());
        if let Some((usage, _)) =
            response.object("usageMetadata").zip(candidate.and_then(|candidate| candidate.get("finishReason")))
        {
            let names =
                ["promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount", "", "thoughtsTokenCount"];
            let (model, time) =
                (hook.fields.object("llm_request").and_then(|request| text(&request, &["model"])), account.time);
            let counts = with_thoughts(tokens(names, |name| usage.get(name)?.number()));
            account.call(None, model, counts, Lane::HookEnd).ended(time).said(text(&response, &["text"]));
        }
    }

    fn log(&self, log: &LogRecord, account: &mut Account) {
        let (attributes, time) = (&log.attributes, account.time);
        let (get, duration) = (|key| owned(attributes, key), number(attributes, "duration_ms"));
        account.session = get("session.id");
        // In a child, the prompt's id is `AGENT#TURN`.
        let child = get("prompt_id")
            .and_then(|id| id.split('#').next().filter(|_| id.matches('#').count() == 1).map(String::from));
        account.agent = get("agent_id").or(child);
        match log.name().trim_start_matches("gemini_cli.") {
            "config" => _ = account.execution(Lane::Log),
            "user_prompt" => _ = account.prompt(None, get("prompt"), Lane::Log),
            "api_response" | "api_error" => {
                let names = [
                    "input_token_count",
                    "output_token_count",
                    "cached_content_token_count",
                    "",
                    "thoughts_token_count",
                ];
                let counts = with_thoughts(tokens(names, |name| number(attributes, name)));
                let id = get("error").map(|_| account.id.to_string());
                account.call(id, get("model"), counts, Lane::Log).ended_after(time, duration).failed(get("error"));
            }
            "tool_call" => {
                let tool = account
                    .tool(None, get("function_name"), get("function_args"), Lane::Log)
                    .ended_after(time, duration);
                tool.failed((get("success").as_deref() == Some("false")).then(|| get("error").unwrap_or_default()));
                tool.destination = get("mcp_server_name").map(|server| format!("mcp:{server}"));
                if get("decision").as_deref() == Some("reject") {
                    tool.outcome = Outcome::Cancelled;
                }
            }
            "agent.start" => {
                let agent = account.subagent(None, Lane::Log).started(time);
                (agent.name, agent.span) = (get("agent_name"), log.span);
            }
            "agent.finish" => {
                _ = account
                    .subagent(None, Lane::Log)
                    .ended(time)
                    .failed(get("terminate_reason").filter(|reason| reason != "GOAL"))
            }
            _ => {}
        }
    }

    fn span(&self, span: &SpanRecord, account: &mut Account) {
        let get = |key| owned(&span.attributes, key);
        account.session = get("gen_ai.conversation.id");
        let input = get("gen_ai.input.messages");
        match &*span.name {
            "tool_call" => {
                let arguments = input.as_deref().and_then(Fields::parse).and_then(|request| text(&request, &["args"]));
                let result = get("gen_ai.output.messages");
                let parts = result
                    .as_deref()
                    .and_then(Fields::parse)
                    .and_then(|result| result.object("response")?.get("responseParts"));
                let tool = account.tool(None, get("gen_ai.tool.name"), arguments, Lane::Span).spanning(span);
                tool.output = parts.and_then(tool_output);
                judge(tool);
            }
            // The span that a child's start names.
            "agent_call" => _ = account.tool(None, Some("invoke_agent".into()), input, Lane::InnerSpan).spanning(span),
            _ => {}
        }
    }

    fn transcript(&self, path: &[&str], first: &Fields) -> Option<Transcript> {
        let id = first.get("projectHash").or(first.get("startTime")).and(text(first, &["sessionId"]))?;
        Some(match path {
            [.., session, _] if first.string("kind").as_deref() == Some("subagent") => {
                Transcript { session: Some(session.to_string()), agent: Some(id), ..Transcript::default() }
            }
            _ => Transcript { session: Some(id), ..Transcript::default() },
        })
    }

    fn row(&self, row: &Fields, account: &mut Account) -> bool {
        let (time, id) = (account.time, text(row, &["id"]));
        account.event = text(row, &["type"]).unwrap_or_default();
        match account.event.as_str() {
            "user" => {
                let parts = row.get("content").and_then(Json::items).unwrap_or_default();
                let words = row
                    .string("content")
                    .map(String::from)
                    .or_else(|| parts.iter().find_map(|part| text(&part.fields()?, &["text"])));
                match words.filter(|words| !words.starts_with("<session_context>")) {
                    None => return false,
                    words if account.agent.is_some() => {
                        account.subagent(None, Lane::Transcript).started(time).input = words
                    }
                    words => account.prompt(None, words, Lane::Transcript).instance = id,
                }
            }
            // A message is written again, whole, each time that one of its tools moves on.
            "gemini" => {
                if let Some(usage) = row.object("tokens") {
                    let counts = with_thoughts(tokens(["input", "output", "cached", "", "thoughts"], |name| {
                        usage.get(name)?.number()
                    }));
                    let call = account.call(None, text(row, &["model"]), counts, Lane::Transcript).ended(time);
                    call.said(row.string("content").map(String::from)).instance = id.clone();
                }
                for call in
                    row.get("toolCalls").and_then(Json::items).unwrap_or_default().into_iter().filter_map(Json::fields)
                {
                    tool_call(&call, id.as_deref().unwrap_or_default(), account);
                }
            }
            _ => return false,
        }
        true
    }

    fn blind_spots(&self, rail: Rail) -> &'static [&'static str] {
        if rail == Rail::Hook { &["agents"] } else { &[] }
    }
}

/// Gemini counts thoughts apart from the output.
fn with_thoughts(mut tokens: Tokens) -> Tokens {
    tokens.output = tokens.output.map(|output| output + tokens.reasoning.unwrap_or(0));
    tokens
}

fn tool_call(call: &Fields, message: &str, account: &mut Account) {
    let (get, time) = (|key| text(call, &[key]), account.time);
    let tool = account.tool(None, get("name"), get("args"), Lane::Transcript).started(time);
    (tool.instance, tool.child) = (Some(format!("{message} {}", get("id").unwrap_or_default())), get("agentId"));
    let Some(status) = get("status").filter(|status| matches!(status.as_str(), "success" | "error" | "cancelled"))
    else {
        return;
    };
    tool.ended(get("timestamp").and_then(|time| time.parse().ok()).unwrap_or(time)).output =
        call.get("result").and_then(tool_output);
    match status.as_str() {
        "error" => _ = tool.failed(Some(tool.output.clone().unwrap_or_default())),
        "cancelled" => tool.outcome = Outcome::Cancelled,
        _ => _ = judge(tool),
    }
    let end = tool.end;
    if let Some(end) = end.filter(|_| get("name").as_deref() == Some("complete_task") && account.agent.is_some()) {
        account.subagent(None, Lane::Transcript).ended(end);
    }
}

fn tool_output(parts: Json) -> Option<String> {
    text(&parts.items()?.first()?.fields()?.object("functionResponse")?.object("response")?, &["output", "error"])
}

/// Every source calls a command that exits with an error a success. Only a line near the end of its result tells.
fn judge(tool: &mut Sighting) -> &mut Sighting {
    let output =
        tool.output.clone().filter(|_| tool.class == Class::Tool && tool.name.as_deref() == Some("run_shell_command"));
    let is_error = |line: &&str| {
        line.strip_prefix("Exit Code: ").and_then(|code| code.parse::<i32>().ok()).is_some_and(|code| code != 0)
    };
    tool.failed(output.unwrap_or_default().lines().rev().take(4).find(is_error).map(String::from))
}
