//! The Vercel AI SDK's own attributes. Its newer integration sends the GenAI convention instead.

use runtower_model::{SpanRecord, Value, api::SpanKind};

use super::{Reading, Tokens, fill};
use crate::content::{Content, Fragment, Shape, Source};

pub fn read<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) -> bool {
    let attributes = &span.attributes;
    // `operation.name` has the function id appended.
    let operation = attributes.str("ai.operationId").or_else(|| attributes.str("operation.name")?.split(' ').next());
    let Some(operation) = operation.filter(|operation| operation.starts_with("ai.")) else { return false };
    let kind = match operation.rsplit('.').next() {
        Some("doGenerate" | "doStream" | "doEmbed") => SpanKind::Model,
        Some("toolCall") => SpanKind::Tool,
        Some("generateText" | "streamText" | "generateObject" | "streamObject") => SpanKind::Agent,
        Some("doRerank") => SpanKind::Retrieval,
        _ => SpanKind::Custom,
    };
    reading.classify(kind, operation);
    if matches!(kind, SpanKind::Agent | SpanKind::Tool) {
        fill(&mut reading.agent, attributes.get("ai.telemetry.functionId"));
    }
    fill(&mut reading.model, attributes.get("ai.response.model").or(attributes.get("ai.model.id")));
    // The provider comes with its API: `openai.responses`.
    reading.provider = attributes.str("ai.model.provider").and_then(|name| name.split('.').next()).map(Into::into);
    fill(&mut reading.tool, attributes.get("ai.toolCall.name"));
    fill(&mut reading.tool_call_id, attributes.get("ai.toolCall.id"));
    reading.tokens.fill(Tokens::from_attributes(attributes, "ai.usage."));
    reading.first_token_ms = attributes.get("ai.response.msToFirstChunk").and_then(Value::as_number);

    let first_of = |keys: &[&str]| keys.iter().find_map(|key| attributes.get(key));
    if let Some(input) = first_of(&["ai.prompt.messages", "ai.prompt", "ai.toolCall.args", "ai.values", "ai.value"]) {
        reading.offer_input(Content::of(input, Shape::Any));
    }
    if let Some(output) = first_of(&["ai.toolCall.result", "ai.response.object", "ai.result.object"]) {
        reading.offer_output(Content::of(output, Shape::Any));
    }
    let reply = [
        (first_of(&["ai.response.text", "ai.result.text"]), Shape::Reply),
        (first_of(&["ai.response.toolCalls", "ai.result.toolCalls"]), Shape::From("assistant")),
    ];
    let fragments =
        reply.into_iter().filter_map(|(value, shape)| Some(Fragment { source: Source::Value(value?), shape }));
    reading.offer_output(Content(fragments.collect()));
    true
}
