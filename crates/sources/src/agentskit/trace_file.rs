//! The JSON file that AgentsKit's file sink writes.

use runtower_model::{Observation, RunId, SpanId, Value};

use super::{Draft, origin, time};
use crate::json::{Fields, Json};

/// Each attribute that has a counterpart in the GenAI convention is renamed to it.
const RENAMED: [(&str, &str); 4] = [
    ("agentskit.tool.args", "gen_ai.tool.call.arguments"),
    ("agentskit.tool.result", "gen_ai.tool.call.result"),
    ("agentskit.delegate.task", "gen_ai.task.input"),
    ("agentskit.delegate.result", "gen_ai.task.output"),
];

/// As seconds, these are the years from 2001 to 2286. As milliseconds, they would be early in 1970.
const IN_SECONDS: std::ops::Range<u64> = 1_000_000_000..10_000_000_000;

/// The file's steps have no parent, so a root is added that stands for the file.
pub fn read_trace_file(file: &Fields) -> Result<Vec<(RunId, Observation)>, String> {
    let name = file.string("traceId").ok_or("traceId is not a string")?;
    let spans = file.get("spans").and_then(Json::items).ok_or("spans is not a list")?;
    let (origin, root_id) = (origin("agentskit"), SpanId::derive(&["root", &name]));
    let mut drafts = Vec::new();
    for (span, number) in spans.into_iter().zip(1..) {
        let span = span.fields().unwrap_or_default();
        let (id, start) = (span.string("id").zip(time(span.get("startTime"))))
            .ok_or_else(|| format!("span {number} has no id or no startTime"))?;
        if IN_SECONDS.contains(&start.unix_ms()) {
            return Err(format!("span {number} has a startTime in seconds, and AgentsKit's are in milliseconds"));
        }
        let parent = span.string("parentId").map_or(root_id, |parent| SpanId::derive(&[&parent]));
        let name = span.string("name").unwrap_or_default();
        let mut draft = Draft::new(&origin, SpanId::derive(&[&id]), Some(parent), &name, start);
        draft.0.end = time(span.get("endTime"));
        describe(&mut draft, &name, &span);
        drafts.push(draft);
    }
    let start = drafts.iter().map(|draft| draft.0.start).min().ok_or("the trace has no spans")?;
    let mut root = Draft::new(&origin, root_id, None, &name, start);
    root.agent(&name).0.end = drafts.iter().try_fold(start, |latest, draft| Some(latest.max(draft.0.end?)));
    let last_call = drafts.iter().filter(|draft| draft.0.name == "gen_ai.chat").max_by_key(|draft| draft.0.start);
    if drafts.iter().any(|draft| draft.0.attributes.get("runtower.stopped").is_some()) {
        root.stop();
    } else if let Some(call) = last_call.filter(|call| call.has_failed()) {
        root.fail(&call.0.status_message);
    }
    let run = RunId::derive(&["agentskit file", &name, &start.0.to_string()]);
    Ok([root].into_iter().chain(drafts).map(|draft| (run, Observation::Span(draft.0))).collect())
}

fn describe(draft: &mut Draft, name: &str, span: &Fields) {
    let attributes = span.object("attributes").unwrap_or_default();
    for (key, value) in &attributes.0 {
        match &**key {
            "gen_ai.request.model" if value.string().is_some_and(|model| model == "unknown") => continue,
            "gen_ai.response.content" => draft.reply(Some(*value)),
            key => draft.copy(RENAMED.iter().find(|(old, _)| *old == key).map_or(key, |(_, new)| new), Some(*value)),
        };
    }
    if let Some(ms) = attributes.get("gen_ai.response.first_token_ms").and_then(Json::number) {
        draft.set("gen_ai.response.time_to_first_chunk", Value::Double(ms / 1e3));
    }
    if name == "gen_ai.chat" {
        draft.operation("chat");
    } else if let Some(tool) = name.strip_prefix("agentskit.tool.") {
        draft.tool(tool);
    } else if let Some(agent) = name.strip_prefix("agentskit.agent.delegate.") {
        draft.agent(agent);
    }
    // The tracker marks whatever is open as failed when a step begins, and so every healthy delegation.
    let message = attributes.string("error.message");
    let is_artefact = attributes.get("agentskit.incomplete").is_some() && message.is_none();
    if attributes.get("agentskit.abort").is_some() {
        draft.stop();
    } else if span.string("status").is_some_and(|status| status == "error") && !is_artefact {
        draft.fail(&message.unwrap_or_default());
    }
}
