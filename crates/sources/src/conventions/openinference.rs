//! OpenInference, which Arize's instrumentations send.

use runtower_model::{SpanRecord, Value, api::SpanKind};

use super::{Reading, Tokens, fill, has_prefix, total_or_sum};
use crate::{
    content::{Content, Shape},
    json::Fields,
};

pub fn read<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) -> bool {
    let attributes = &span.attributes;
    let Some(original) = attributes.str("openinference.span.kind") else {
        // Hand-written spans borrow these two without the rest.
        read_values(span, reading);
        return false;
    };
    fill(&mut reading.agent, attributes.get("agent.name"));
    fill(&mut reading.tool, attributes.get("tool.name"));
    fill(&mut reading.tool_call_id, attributes.get("tool.id"));
    let is_graph_node = read_langchain_metadata(span, reading);

    let kind = match original {
        "LLM" | "EMBEDDING" => SpanKind::Model,
        "RETRIEVER" | "RERANKER" => SpanKind::Retrieval,
        "GUARDRAIL" => SpanKind::Guardrail,
        "TOOL" if reading.tool.is_none() && span.name.starts_with("handoff") => SpanKind::Handoff,
        "TOOL" => SpanKind::Tool,
        // The LangChain instrumentation calls anything with "agent" in its name an agent: tools and nodes too.
        "AGENT" if reading.tool.is_some() => SpanKind::Tool,
        "AGENT" if is_graph_node => SpanKind::Custom,
        // The OpenAI Agents instrumentation names every real agent, and uses this kind for the trace as well.
        "AGENT" if reading.agent.is_none() && span.origin.scope_name.ends_with("openai_agents") => SpanKind::Custom,
        "AGENT" => SpanKind::Agent,
        _ => SpanKind::Custom,
    };
    reading.classify(kind, original);
    reading.plumbing |= kind == SpanKind::Custom && matches!(original, "CHAIN" | "PROMPT" | "AGENT");
    if attributes.get("gen_ai.operation.name").is_none() {
        reading.name_by(span.name.strip_suffix(".run").unwrap_or(&span.name));
    }

    if has_prefix(span, "llm.") {
        read_model_call(span, reading);
    }
    fill(&mut reading.model, attributes.get("embedding.model_name"));
    if kind == SpanKind::Retrieval && has_prefix(span, "retrieval.documents.") {
        reading.offer_output(Content::flattened(attributes, "retrieval.documents.", Shape::Documents));
    }
    read_values(span, reading);
    true
}

fn read_model_call<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) {
    let attributes = &span.attributes;
    for key in ["llm.response.model_name", "llm.model_name", "llm.request.model_name"] {
        fill(&mut reading.model, attributes.get(key));
    }
    fill(&mut reading.provider, attributes.get("llm.provider").or(attributes.get("llm.system")));
    reading.tokens.fill(Tokens::from_attributes(attributes, "llm.token_count."));
    let cost = |key| attributes.get(key).and_then(Value::as_number);
    reading.offer_cost(total_or_sum(cost("llm.cost.total"), [cost("llm.cost.prompt"), cost("llm.cost.completion")]));

    // On other kinds these hold only the first message of `input.value`.
    if reading.kind == SpanKind::Model {
        if has_prefix(span, "llm.input_messages.") {
            reading.offer_input(Content::flattened(attributes, "llm.input_messages.", Shape::Messages));
        }
        if has_prefix(span, "llm.output_messages.") {
            reading.offer_output(Content::flattened(attributes, "llm.output_messages.", Shape::Messages));
        }
        if let Some(prompt) = attributes.get("llm.prompts.0.prompt.text") {
            reading.offer_input(Content::of(prompt, Shape::From("user")));
        }
        if let Some(completion) = attributes.get("llm.choices.0.completion.text") {
            reading.offer_output(Content::of(completion, Shape::Reply));
        }
    }
}

fn read_values<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) {
    if let Some(input) = span.attributes.get("input.value") {
        reading.offer_input(Content::of(input, Shape::Call));
    }
    if let Some(output) = span.attributes.get("output.value") {
        reading.offer_output(Content::of(output, Shape::Any));
    }
}

/// Returns whether the span is a LangGraph node.
fn read_langchain_metadata(span: &SpanRecord, reading: &mut Reading) -> bool {
    let Some(metadata) = span.attributes.str("metadata").and_then(Fields::parse) else { return false };
    let owned = |key| metadata.string(key).map(|text| text.into_owned().into());
    if reading.tool.is_some() {
        reading.tool_call_id = reading.tool_call_id.take().or_else(|| owned("lc_tool_call_id"));
    }
    reading.agent = reading.agent.take().or_else(|| owned("lc_agent_name"));
    metadata.string("langgraph_node").is_some_and(|node| node == *span.name)
}
