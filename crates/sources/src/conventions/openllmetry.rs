//! OpenLLMetry, which Traceloop's SDK and instrumentations send.

use runtower_model::{SpanRecord, api::SpanKind};

use super::{Reading, Tokens, fill, has_prefix};
use crate::content::{Content, Shape};

pub fn read<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) -> bool {
    let attributes = &span.attributes;
    let (request_type, span_kind) = (attributes.str("llm.request.type"), attributes.str("traceloop.span.kind"));
    if let Some(original) = request_type {
        reading.classify(if original == "rerank" { SpanKind::Retrieval } else { SpanKind::Model }, original);
        reading.tokens.fill(Tokens::from_attributes(attributes, "llm.usage."));
    } else if let Some(original) = span_kind {
        let kind = match original {
            "agent" => SpanKind::Agent,
            "tool" => SpanKind::Tool,
            "handoff" => SpanKind::Handoff,
            _ => SpanKind::Custom,
        };
        // A task that is really a model call or an agent says so in the GenAI attributes.
        if kind != SpanKind::Custom || attributes.get("gen_ai.operation.name").is_none() {
            reading.classify(kind, original);
        }
        reading.plumbing |= original == "task" && span.origin.scope_name.contains("instrumentation");
        fill(&mut reading.title, attributes.get("traceloop.entity.name"));
        if let Some(name) = attributes.str("traceloop.entity.name") {
            reading.name_by(name);
        }
        if let Some(input) = attributes.get("traceloop.entity.input") {
            reading.offer_input(Content::of(input, Shape::Call));
        }
        if let Some(output) = attributes.get("traceloop.entity.output") {
            reading.offer_output(Content::of(output, Shape::Any));
        }
    }

    // Other instrumentations copied this indexed form without the rest.
    let is_indexed = has_prefix(span, "gen_ai.prompt.0.");
    if is_indexed {
        reading.offer_input(Content::flattened(attributes, "gen_ai.prompt.", Shape::Messages));
    }
    if has_prefix(span, "gen_ai.completion.0.") {
        reading.offer_output(Content::flattened(attributes, "gen_ai.completion.0.", Shape::From("assistant")));
    }
    is_indexed || request_type.or(span_kind).is_some()
}
