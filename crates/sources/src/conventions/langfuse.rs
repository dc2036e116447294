//! What Langfuse's SDKs send.

use runtower_model::{SpanRecord, Timestamp, api::SpanKind};

use super::{Reading, Tokens, fill, has_prefix, total_or_sum, word};
use crate::{
    content::{Content, Shape},
    json::{Fields, Json},
};

pub fn read<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) -> bool {
    if !has_prefix(span, "langfuse.") {
        return false;
    }
    let attributes = &span.attributes;
    if let Some(original) = attributes.str("langfuse.observation.type") {
        let kind = match original {
            "generation" | "embedding" => SpanKind::Model,
            "agent" => SpanKind::Agent,
            "tool" => SpanKind::Tool,
            "retriever" => SpanKind::Retrieval,
            "guardrail" => SpanKind::Guardrail,
            _ => SpanKind::Custom,
        };
        // `span` is the default, so another convention on the same span knows better.
        if original != "span" {
            reading.classify(kind, original);
            reading.name_by(&span.name);
        }
        reading.plumbing |= original == "chain";
    }
    fill(&mut reading.model, attributes.get("langfuse.observation.model.name"));
    let object = |key| attributes.str(key).and_then(Fields::parse);
    if let Some(usage) = object("langfuse.observation.usage_details") {
        reading.tokens.fill(tokens(&usage));
    }
    if let Some(cost) = object("langfuse.observation.cost_details") {
        let buckets = cost.0.iter().map(|(_, usd)| usd.number());
        reading.offer_cost(total_or_sum(cost.get("total").and_then(Json::number), buckets));
    }
    let first_token = attributes.str("langfuse.observation.completion_start_time");
    let first_token = first_token.and_then(|time| time.trim_matches('"').parse::<Timestamp>().ok());
    reading.first_token_ms = first_token.map(|time| time.ms_since(span.start));
    if attributes.str("langfuse.observation.level") == Some("ERROR") {
        reading.error = Some(attributes.get("langfuse.observation.status_message").and_then(word).unwrap_or_default());
    }

    if let Some(input) = attributes.get("langfuse.observation.input").or(attributes.get("langfuse.trace.input")) {
        reading.offer_input(Content::of(input, Shape::Call));
    }
    if let Some(output) = attributes.get("langfuse.observation.output").or(attributes.get("langfuse.trace.output")) {
        reading.offer_output(Content::of(output, Shape::Any));
    }
    true
}

/// Langfuse's own buckets do not overlap, so `input` and `output` lack their parts. An OpenAI-shaped object is
/// already inclusive.
fn tokens(usage: &Fields) -> Tokens {
    let mut tokens = Tokens::from_json(usage);
    let sum = |is_part: fn(&str) -> bool| -> u64 {
        // An alias of the whole is no part of it, and a lifetime is part of the cache writes.
        let has_writes = usage.0.iter().any(|(name, _)| name.contains("cache_creation"));
        let is_repeat =
            |name: &str| ["input_tokens", "output_tokens"].contains(&name) || has_writes && name.contains("ephemeral_");
        let parts = usage.0.iter().filter(|(name, _)| is_part(name) && !is_repeat(name));
        parts.filter_map(|(_, count)| count.number()).map(|count| u64::from(count as u32)).sum()
    };
    if usage.get("input").is_some() {
        let parts =
            sum(|name| name.starts_with("input_") || name.starts_with("cache_") && name.ends_with("_input_tokens"));
        tokens.input = tokens.input.map(|input| input + parts);
    }
    if usage.get("output").is_some() {
        tokens.output = tokens.output.map(|output| output + sum(|name| name.starts_with("output_")));
    }
    tokens
}
