//! LangSmith's OpenTelemetry export. It puts a run's inputs and outputs in `gen_ai.prompt` and `gen_ai.completion`.

use runtower_model::{SpanRecord, api::SpanKind};

use super::{Reading, Tokens, fill};
use crate::{
    content::Source,
    json::{Fields, Json},
};

pub fn read<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) -> bool {
    let attributes = &span.attributes;
    let Some(original) = attributes.str("langsmith.span.kind") else { return false };
    let is_agent = attributes.str("langsmith.metadata.lc_agent_name") == Some(&span.name);
    let kind = match original.to_ascii_lowercase().as_str() {
        "llm" | "embedding" => SpanKind::Model,
        "tool" => SpanKind::Tool,
        "retriever" => SpanKind::Retrieval,
        "chain" if is_agent => SpanKind::Agent,
        _ => SpanKind::Custom,
    };
    reading.classify(kind, original);
    reading.plumbing |= kind == SpanKind::Custom;
    reading.name_by(&span.name);
    // Its exporter sets OK when a run starts, which OpenTelemetry will not change, so only the event tells.
    reading.error = span.events.iter().any(|event| event.name == "exception").then(Default::default);
    fill(&mut reading.provider, attributes.get("langsmith.metadata.ls_provider"));
    if kind == SpanKind::Model {
        fill(&mut reading.model, attributes.get("gen_ai.response.model"));
        fill(&mut reading.model, attributes.get("langsmith.metadata.ls_model_name"));
        reading.tokens.fill(detailed_tokens(span).unwrap_or_default());
    }
    true
}

/// The attributes have only the totals. Cache and reasoning counts are in LangChain's `usage_metadata`.
fn detailed_tokens(span: &SpanRecord) -> Option<Tokens> {
    if let Some(usage) = span.attributes.str("langsmith.metadata.usage_metadata").and_then(Fields::parse) {
        return Some(Tokens::from_json(&usage));
    }
    let completion = Source::Value(span.attributes.get("gen_ai.completion")?).text();
    let outputs = Fields::parse(&completion)?;
    fn first(list: Json) -> Option<Json> {
        list.items()?.first().copied()
    }
    let message = || first(first(outputs.get("generations")?)?)?.fields()?.object("message")?.object("kwargs");
    let usage = outputs.object("usage_metadata").or_else(|| message()?.object("usage_metadata"))?;
    Some(Tokens::from_json(&usage))
}
