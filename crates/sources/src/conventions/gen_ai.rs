//! The OpenTelemetry GenAI convention's attributes, current and deprecated.

use runtower_model::{Attributes, SpanRecord, Value, api::SpanKind};

use super::{Reading, Tokens, fill, gen_ai_events, total_or_sum};
use crate::content::{Content, Fragment, Shape, Source};

pub fn read<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) -> bool {
    let mut is_used = read_attributes(&span.attributes, reading);
    let (mut input, mut output) = (Content::default(), Content::default());
    for event in &span.events {
        is_used |= gen_ai_events::read_event(&event.name, &event.attributes, None, reading, &mut input, &mut output);
    }
    reading.offer_input(input);
    reading.offer_output(output);

    if reading.original_kind.is_none() {
        // Instrumentations from before `gen_ai.operation.name` still say what they called.
        let attributes = &span.attributes;
        if attributes.get("gen_ai.request.model").is_some() {
            reading.kind = SpanKind::Model;
        } else if attributes.get("gen_ai.tool.name").is_some()
            || attributes.str("mcp.method.name") == Some("tools/call")
        {
            reading.kind = SpanKind::Tool;
        }
    }
    is_used
}

/// The same attributes can arrive on a span or on its details event.
pub fn read_attributes<'a>(attributes: &'a Attributes, reading: &mut Reading<'a>) -> bool {
    let mut found = Found::default();
    let mut is_used = false;
    for (key, value) in attributes.iter() {
        if let Some(name) = key.strip_prefix("gen_ai.") {
            found.note(name, value, reading);
            is_used = true;
        }
    }
    if !is_used {
        return false;
    }
    fill(&mut reading.model, found.response_model.or(found.request_model));
    fill(&mut reading.provider, found.provider.or(found.system));
    fill(&mut reading.service_tier, attributes.get("openai.response.service_tier"));
    reading.tokens.fill(found.tokens);
    reading.offer_cost(total_or_sum(found.cost, [found.input_cost, found.output_cost]));

    let fragment =
        |value: Option<&'a Value>, shape| value.map(|value| Fragment { source: Source::Value(value), shape });
    if found.input_messages.is_some() {
        let instructions = fragment(found.instructions, Shape::From("system"));
        reading.offer_input(Content(
            instructions.into_iter().chain(fragment(found.input_messages, Shape::Messages)).collect(),
        ));
    }
    reading.offer_input(Content(fragment(found.input, Shape::Any).into_iter().collect()));
    reading.offer_output(Content(found.output.into_iter().collect()));
    true
}

#[derive(Default)]
struct Found<'a> {
    request_model: Option<&'a Value>,
    response_model: Option<&'a Value>,
    provider: Option<&'a Value>,
    system: Option<&'a Value>,
    tokens: Tokens,
    cost: Option<f64>,
    input_cost: Option<f64>,
    output_cost: Option<f64>,
    instructions: Option<&'a Value>,
    input_messages: Option<&'a Value>,
    input: Option<&'a Value>,
    output: Option<Fragment<'a>>,
}

impl<'a> Found<'a> {
    fn note(&mut self, name: &str, value: &'a Value, reading: &mut Reading<'a>) {
        let fragment = |shape| Fragment { source: Source::Value(value), shape };
        match name {
            "operation.name" => {
                value.as_str().into_iter().for_each(|operation| reading.classify(kind(operation), operation))
            }
            "agent.name" => fill(&mut reading.agent, Some(value)),
            "agent.id" => fill(&mut reading.agent_id, Some(value)),
            "workflow.name" | "data_source.id" => fill(&mut reading.title, Some(value)),
            "tool.name" => fill(&mut reading.tool, Some(value)),
            "tool.call.id" => fill(&mut reading.tool_call_id, Some(value)),
            "openai.response.service_tier" => fill(&mut reading.service_tier, Some(value)),
            "request.model" => self.request_model = Some(value),
            "response.model" => self.response_model = Some(value).filter(|model| model.byte_len() > 0),
            "provider.name" => self.provider = Some(value),
            "system" => self.system = Some(value),
            "response.time_to_first_chunk" => reading.first_token_ms = value.as_number().map(|seconds| seconds * 1e3),
            "system_instructions" => self.instructions = Some(value),
            "input.messages" => self.input_messages = Some(value),
            "tool.call.arguments" | "retrieval.query.text" | "prompt" | "task.input" => self.input = Some(value),
            "output.messages" => self.output = Some(fragment(Shape::Messages)),
            "retrieval.documents" => self.output = Some(fragment(Shape::Documents)),
            "tool.call.result" | "completion" | "task.output" => {
                self.output = self.output.or(Some(fragment(Shape::Any)))
            }
            "usage.cost" => self.cost = value.as_number(),
            "usage.input_cost" => self.input_cost = value.as_number(),
            "usage.output_cost" => self.output_cost = value.as_number(),
            _ => name.strip_prefix("usage.").into_iter().for_each(|name| self.tokens.offer(name, value.as_count())),
        }
    }
}

fn kind(operation: &str) -> SpanKind {
    match operation {
        "chat" | "text_completion" | "generate_content" | "embeddings" | "llm_request" => SpanKind::Model,
        "execute_tool" => SpanKind::Tool,
        "invoke_agent" => SpanKind::Agent,
        "retrieval" | "rerank" | "search_memory" => SpanKind::Retrieval,
        "handoff" | "agent_handoff" => SpanKind::Handoff,
        "guardrail" | "guardrail_check" | "apply_guardrail" => SpanKind::Guardrail,
        _ => SpanKind::Custom,
    }
}
