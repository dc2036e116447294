//! Claude Code. All three of its sources share ids for prompts, tool calls and agents, and two for model calls.

use runtower_model::{Attributes, LogRecord, SpanRecord, api::Rail};

use super::{
    Account, Class, Hook, Lane, Outcome, Reader, Transcript,
    sighting::{number, owned, text, tokens},
};
use crate::{
    content::result_text,
    conventions::Tokens,
    json::{Fields, Json},
};

pub struct ClaudeCode;

impl Reader for ClaudeCode {
    fn owns_service(&self, service: &str) -> bool {
        service == "claude-code"
    }

    fn hook(&self, hook: &Hook, account: &mut Account) {
        let child = hook.fields.object("tool_response").and_then(|response| text(&response, &["agentId"]));
        account
            .sightings
            .iter_mut()
            .filter(|seen| seen.class == Class::Tool)
            .for_each(|tool| tool.child = child.clone());
    }

    fn log(&self, log: &LogRecord, account: &mut Account) {
        let (attributes, time) = (&log.attributes, account.time);
        let get = |key| owned(attributes, key);
        identify(attributes, account);
        match log.name() {
            // Its first record in each process.
            "managed_settings_resolved" if get("managed_settings.trigger").as_deref() == Some("startup") => {
                _ = account.execution(Lane::Log)
            }
            "user_prompt" if account.agent.is_none() => _ = account.prompt(get("prompt.id"), get("prompt"), Lane::Log),
            "api_request" | "api_error" => {
                let id = get("request_id").or(get("error").map(|_| account.id.to_string()));
                let call = account.call(id, get("model"), attribute_tokens(attributes), Lane::Log);
                call.ended_after(time, number(attributes, "duration_ms")).failed(get("error")).cost_usd =
                    number(attributes, "cost_usd");
            }
            "assistant_response" if get("request_id").is_some() => {
                account.call(get("request_id"), None, Tokens::default(), Lane::Log).said(get("response"));
            }
            "tool_decision" => {
                let tool = account.tool(get("tool_use_id"), get("tool_name"), None, Lane::Log);
                if get("decision").as_deref() == Some("reject") {
                    tool.ended(time).outcome = Outcome::Cancelled;
                }
            }
            "tool_result" => {
                let tool = account.tool(get("tool_use_id"), get("tool_name"), get("tool_input"), Lane::Log);
                tool.ended_after(time, number(attributes, "duration_ms")).failed(failure(attributes));
            }
            "subagent_completed" if account.agent.is_some() => {
                account.subagent(None, Lane::Log).ended_after(time, number(attributes, "duration_ms")).name =
                    get("agent_type");
            }
            _ => {}
        }
    }

    fn span(&self, span: &SpanRecord, account: &mut Account) {
        let attributes = &span.attributes;
        let get = |key| owned(attributes, key);
        identify(attributes, account);
        match span.name.trim_start_matches("claude_code.") {
            "llm_request" if get("request_id").is_some() => {
                let call = account.call(get("request_id"), get("model"), attribute_tokens(attributes), Lane::Span);
                call.spanning(span).failed(failure(attributes)).response_id = get("gen_ai.response.id");
            }
            "tool" => _ = account.tool(get("tool_use_id"), get("tool_name"), None, Lane::Span).spanning(span),
            "tool.execution" => {
                account
                    .tool(get("tool_use_id"), get("tool_name"), None, Lane::InnerSpan)
                    .spanning(span)
                    .failed(failure(attributes));
                return;
            }
            "interaction" if account.agent.is_none() => {
                span.end.into_iter().for_each(|end| _ = account.mark(Class::TurnEnd, Lane::Span).ended(end))
            }
            _ => return,
        }
        // A child's spans are nested under the execution of the call that started it.
        if account.agent.is_some() {
            let agent = account.subagent(None, Lane::Span);
            (agent.span, agent.parent) = (span.parent, get("parent_agent_id"));
        }
    }

    fn transcript(&self, path: &[&str], first: &Fields) -> Option<Transcript> {
        match path {
            [.., session, "subagents", file] => {
                let agent = file.strip_prefix("agent-")?.split('.').next()?;
                Some(Transcript {
                    session: Some(session.to_string()),
                    agent: Some(agent.into()),
                    ..Transcript::default()
                })
            }
            _ => first
                .get("type")
                .and(first.first_of(&["sessionId", "leafUuid", "messageId"]))
                .map(|_| Transcript::default()),
        }
    }

    fn row(&self, row: &Fields, account: &mut Account) -> bool {
        let get = |key| text(row, &[key]);
        account.session = account.session.take().or(get("sessionId"));
        account.agent = account.agent.take().or(get("agentId"));
        (account.turn, account.folder, account.branch) = (get("promptId"), get("cwd"), get("gitBranch"));
        account.event = get("type").unwrap_or("meta".into());
        match (account.event.as_str(), row.object("message")) {
            ("assistant", Some(message)) => reply(row, &message, account),
            ("user", Some(message))
                if row.first_of(&["isMeta", "isCompactSummary"]).is_none_or(|flag| flag.raw() != "true") =>
            {
                request(row, &message, account);
            }
            ("meta", _) if account.agent.is_some() && get("agentType").is_some() => {
                let depth = row.get("spawnDepth").and_then(Json::number);
                let agent = account.subagent(None, Lane::Transcript);
                (agent.name, agent.parent) =
                    (get("agentType"), get("parentAgentId").or((depth == Some(1.0)).then(String::new)));
                if let Some(spawn) = get("toolUseId") {
                    account.tool(Some(spawn), None, None, Lane::Transcript).child = account.agent.clone();
                }
            }
            _ => return false,
        }
        true
    }

    fn blind_spots(&self, rail: Rail) -> &'static [&'static str] {
        if rail == Rail::Hook { &["modelCalls"] } else { &[] }
    }
}

fn identify(attributes: &Attributes, account: &mut Account) {
    let get = |key| owned(attributes, key);
    (account.session, account.agent, account.turn) = (get("session.id"), get("agent_id"), get("prompt.id"));
}

fn failure(attributes: &Attributes) -> Option<String> {
    (owned(attributes, "success")? == "false").then(|| owned(attributes, "error").unwrap_or_default())
}

/// Anthropic's `input_tokens` leaves the cache out.
fn with_cache(mut tokens: Tokens, hour: Option<f64>) -> Tokens {
    tokens.input = tokens.input.map(|input| input + tokens.cache_read.unwrap_or(0) + tokens.cache_write.unwrap_or(0));
    tokens.offer("ephemeral_1h", hour.map(|count| count as u64));
    tokens
}

fn attribute_tokens(attributes: &Attributes) -> Tokens {
    let names = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens", ""];
    with_cache(tokens(names, |name| number(attributes, name)), number(attributes, "cache_creation_1h_tokens"))
}

/// One reply is several rows, one for each content block, and each repeats the usage so far.
fn reply(row: &Fields, message: &Fields, account: &mut Account) {
    let time = account.time;
    let usage = message.object("usage").unwrap_or_default();
    let names = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", ""];
    let hour = usage.object("cache_creation").and_then(|writes| writes.get("ephemeral_1h_input_tokens")?.number());
    let counts = with_cache(tokens(names, |name| usage.get(name)?.number()), hour);
    let (response_id, model) = (text(message, &["id"]), text(message, &["model"]));
    // The program writes its own notices as replies from a model of this name.
    if model.as_deref() != Some("<synthetic>") {
        let call = account.call(text(row, &["requestId"]), model, counts, Lane::Transcript).ended(time);
        (call.output, call.instance, call.response_id) =
            (text(message, &["content"]), response_id.clone(), response_id);
    }

    let blocks = blocks(message);
    for block in blocks.iter().filter(|block| block.string("type").as_deref() == Some("tool_use")) {
        account
            .tool(text(block, &["id"]), text(block, &["name"]), text(block, &["input"]), Lane::Transcript)
            .started(time);
    }
    if message.string("stop_reason").as_deref() == Some("end_turn") {
        let words = blocks.iter().find_map(|block| text(block, &["text"]));
        let end = if account.agent.is_some() {
            account.subagent(None, Lane::Transcript)
        } else {
            account.mark(Class::TurnEnd, Lane::Transcript)
        };
        end.ended(time).output = words;
    }
}

/// A prompt, or the results of tools.
fn request(row: &Fields, message: &Fields, account: &mut Account) {
    let (time, blocks) = (account.time, blocks(message));
    let is_denied = row
        .object("permissionDecision")
        .is_some_and(|decision| decision.string("decision").as_deref() != Some("accept"));
    let child = row.object("toolUseResult").and_then(|result| text(&result, &["agentId"]));
    for block in blocks.iter().filter(|block| block.string("type").as_deref() == Some("tool_result")) {
        let output = block.get("content").map(result_text);
        let is_error = block.get("is_error").is_some_and(|flag| flag.raw() == "true");
        let tool = account.tool(text(block, &["tool_use_id"]), None, None, Lane::Transcript).ended(time);
        tool.failed(is_error.then(|| output.clone().unwrap_or_default()));
        (tool.output, tool.child) = (output, child.clone());
        if is_error && is_denied {
            tool.outcome = Outcome::Cancelled;
        }
    }
    let words = message
        .string("content")
        .map(String::from)
        .or_else(|| blocks.iter().rev().find_map(|block| text(block, &["text"])));
    match words.filter(|_| account.sightings.is_empty()) {
        Some(words) if words.starts_with("[Request interrupted") && account.agent.is_none() => {
            account.mark(Class::TurnEnd, Lane::Transcript).outcome = Outcome::Cancelled;
        }
        Some(words) if account.agent.is_some() => {
            account.subagent(None, Lane::Transcript).started(time).input = Some(words)
        }
        Some(words) if !words.starts_with("<local-command-") => {
            _ = account.prompt(text(row, &["promptId", "uuid"]), Some(words), Lane::Transcript)
        }
        _ => {}
    }
}

fn blocks<'a>(message: &Fields<'a>) -> Vec<Fields<'a>> {
    message.get("content").and_then(Json::items).unwrap_or_default().into_iter().filter_map(Json::fields).collect()
}
