//! MLflow Tracing, whose SDK writes every attribute value as JSON text.

use runtower_model::{SpanRecord, api::SpanKind};

use super::{Reading, Tokens, Word, total_or_sum};
use crate::{
    content::{Content, Shape},
    json::{Fields, Json},
};

pub fn read<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) -> bool {
    let attributes = &span.attributes;
    let decoded = |key| -> Word<'a> {
        let raw = attributes.str(key).filter(|raw| *raw != "null")?;
        Some(Json::parse(raw).and_then(Json::string).unwrap_or(raw.into()))
    };
    let Some(original) = decoded("mlflow.spanType") else { return false };
    let kind = match &*original {
        "LLM" | "CHAT_MODEL" | "EMBEDDING" => SpanKind::Model,
        "AGENT" => SpanKind::Agent,
        "TOOL" => SpanKind::Tool,
        "RETRIEVER" | "RERANKER" => SpanKind::Retrieval,
        "GUARDRAIL" => SpanKind::Guardrail,
        _ => SpanKind::Custom,
    };
    reading.plumbing |= matches!(&*original, "CHAIN" | "PARSER");
    reading.classify(kind, original);
    reading.name_by(&span.name);
    reading.model = reading.model.take().or_else(|| decoded("mlflow.llm.model"));
    reading.provider = reading.provider.take().or_else(|| decoded("mlflow.llm.provider"));

    let object = |key| attributes.str(key).and_then(Fields::parse);
    if let Some(usage) = object("mlflow.chat.tokenUsage") {
        reading.tokens.fill(Tokens::from_json(&usage));
    }
    if let Some(cost) = object("mlflow.llm.cost") {
        let usd = |key| cost.get(key).and_then(Json::number);
        reading.offer_cost(total_or_sum(usd("total_cost"), [usd("input_cost"), usd("output_cost")]));
    }
    if let Some(input) = attributes.get("mlflow.spanInputs") {
        reading.offer_input(Content::of(input, Shape::Any));
    }
    if let Some(output) = attributes.get("mlflow.spanOutputs") {
        reading.offer_output(Content::of(output, Shape::Any));
    }
    true
}
