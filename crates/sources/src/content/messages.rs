//! Reads the message shapes of the conventions and of the providers' own APIs into one.

use runtower_model::api::{Message, Part};

use super::parts;
use crate::json::{self, Fields, Json};

/// Real envelopes nest about five deep: a response, its lists, a generation, its message, and that one's wrapper.
const MOST_WRAPPERS: u8 = 8;
const INSTRUCTION_KEYS: [&str; 4] = ["system", "instructions", "system_instruction", "systemInstruction"];
const LIST_KEYS: [&str; 8] =
    ["messages", "choices", "generations", "candidates", "contents", "output", "input", "prompt"];

/// `None` if `text` is not wholly messages, so that it is shown as it is.
pub fn read(text: &str) -> Option<Vec<Message>> {
    let mut messages = Vec::new();
    read_into(text, MOST_WRAPPERS, &mut messages)?;
    // The Responses API lists one reply's calls one by one.
    messages.dedup_by(|next, first| {
        let only_calls = !next.parts.is_empty() && next.parts.iter().all(|part| matches!(part, Part::ToolCall { .. }));
        let is_same_reply = only_calls && first.role == "assistant" && first.finish_reason.is_none();
        if is_same_reply {
            first.parts.append(&mut next.parts);
        }
        is_same_reply
    });
    Some(messages)
}

/// Reads something that is known to come from `role`.
pub fn read_from(role: &str, text: &str) -> Vec<Message> {
    let parts = match Json::parse_container(text) {
        Some(json) => match json.fields() {
            Some(fields) if fields.first_of(&["content", "parts", "tool_calls", "message"]).is_some() => {
                return vec![message(role, &fields)];
            }
            _ => parts::read(json),
        },
        None => return plain(role, text).into_iter().collect(),
    };
    if parts.is_empty() { Vec::new() } else { vec![assemble(role, parts, None)] }
}

pub fn plain(role: &str, text: &str) -> Option<Message> {
    (!text.is_empty()).then(|| assemble(role, vec![Part::Text { text: text.to_owned() }], None))
}

fn read_into(text: &str, wrappers_left: u8, messages: &mut Vec<Message>) -> Option<()> {
    let wrappers_left = wrappers_left.checked_sub(1)?;
    if let Some(items) = json::items(text) {
        // LangChain's short form: ["user", "hello"].
        if let [role, content] = items[..]
            && let Some(role) = role.string().and_then(|role| known_role(&role))
        {
            messages.push(assemble(role, parts::read(content), None));
            return Some(());
        }
        return items.into_iter().try_for_each(|item| read_into(item.raw(), wrappers_left, messages));
    }

    let fields = Fields::parse(text)?;
    let kind = fields.string("type");
    if let Some(role) = fields.string("role") {
        // Langfuse lists the tools on offer as if they were messages.
        if role != "tool" || fields.object("content").is_none_or(|content| content.get("function").is_none()) {
            messages.push(message(&role, &fields));
        }
    } else if let Some(inner) = fields.first_of(&["kwargs", "data"]).filter(|_| kind.is_some()).and_then(Json::fields) {
        // LangChain's two serialised forms. The class name is the last item of `id`.
        let class = fields.get("id").and_then(Json::items).and_then(|path| path.last()?.string());
        let role = [inner.string("type"), kind, class].into_iter().flatten().find_map(|name| known_role(&name))?;
        messages.push(message(role, &inner));
    } else if let Some(role) = kind.as_deref().and_then(known_role) {
        messages.push(message(role, &fields));
    } else if let Some(inner) = fields.first_of(&["message", "content"]).filter(|inner| inner.raw().starts_with('{')) {
        // A choice, a generation, a candidate, or OpenInference's wrapper.
        read_into(inner.raw(), wrappers_left, messages)?;
        let last = messages.last_mut()?;
        last.finish_reason = last.finish_reason.take().or_else(|| finish_reason(&fields));
    } else if let Some(part) = kind.and_then(|kind| parts::read_item(&kind, &fields)) {
        // The Responses API lists calls and results beside messages.
        let role = if matches!(part, Part::ToolResult { .. }) { "tool" } else { "assistant" };
        match messages.last_mut() {
            Some(last) if last.role == "assistant" && role == "assistant" => last.parts.push(part),
            _ => messages.push(assemble(role, vec![part], None)),
        }
    } else {
        read_envelope(&fields, wrappers_left, messages)?;
    }
    Some(())
}

/// A whole request or response.
fn read_envelope(fields: &Fields, wrappers_left: u8, messages: &mut Vec<Message>) -> Option<()> {
    let (key, list) = LIST_KEYS.iter().find_map(|key| Some((*key, fields.get(key)?)))?;
    // A response echoes its request's instructions.
    let instructions = fields.first_of(&INSTRUCTION_KEYS).filter(|_| key != "output");
    if let Some(instructions) = instructions {
        messages.extend(read_from("system", &instructions.to_text()));
    }
    match list.string() {
        // A lone string is a chat only in a model request; anywhere else it is just an argument.
        Some(prompt) if key != "output" && (instructions.is_some() || fields.get("model").is_some()) => {
            messages.extend(plain("user", &prompt));
            Some(())
        }
        Some(_) => None,
        None => read_into(list.raw(), wrappers_left, messages),
    }
}

fn message(role: &str, outer: &Fields) -> Message {
    // A `gen_ai.choice` event wraps its message, and may keep the calls outside it.
    let inner = outer.object("message");
    let fields = inner.as_ref().unwrap_or(outer);
    let role = fields.string("role").unwrap_or(role.into());
    let content = fields.first_of(&["parts", "contents", "content", "refusal"]);
    let mut parts = content.map(parts::read).unwrap_or_default();

    let is_result = |part: &Part| matches!(part, Part::ToolResult { .. });
    if known_role(&role) == Some("tool") && !parts.iter().any(is_result) {
        parts = vec![Part::ToolResult {
            id: fields.first_of(&["tool_call_id", "id"]).map(Json::to_text),
            name: fields.string("name").map(String::from),
            result: content.map(parts::result_text).unwrap_or_default(),
            failed: fields.string("status").is_some_and(|status| status == "error"),
            span_id: None,
        }];
    }
    // Some senders give the calls both as parts and as a list.
    if !parts.iter().any(|part| matches!(part, Part::ToolCall { .. })) {
        let calls = fields.get("tool_calls").or_else(|| outer.get("tool_calls")).and_then(Json::items);
        let calls = calls.unwrap_or_default().into_iter().chain(fields.get("function_call"));
        parts.extend(calls.filter_map(|call| parts::tool_call(&call.fields()?)));
    }
    if fields.get("reasoning_content").is_some() {
        parts.insert(0, Part::Reasoning);
    }
    assemble(&role, parts, finish_reason(outer))
}

fn assemble(role: &str, parts: Vec<Part>, finish_reason: Option<String>) -> Message {
    // Several providers send a tool's answer as the user's turn.
    let only_results = !parts.is_empty() && parts.iter().all(|part| matches!(part, Part::ToolResult { .. }));
    let role = if only_results { "tool" } else { known_role(role).unwrap_or(role) };
    Message { role: role.to_owned(), parts, finish_reason, truncated: false }
}

fn finish_reason(fields: &Fields) -> Option<String> {
    fields.first_of(&["finish_reason", "finishReason", "stop_reason"])?.string().map(String::from)
}

fn known_role(name: &str) -> Option<&'static str> {
    Some(match name.trim_end_matches("Chunk") {
        "user" | "human" | "HumanMessage" => "user",
        "assistant" | "ai" | "model" | "AIMessage" => "assistant",
        "system" | "developer" | "SystemMessage" => "system",
        "tool" | "ToolMessage" => "tool",
        _ => return None,
    })
}
