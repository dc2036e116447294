//! Logfire's pending spans and display text, and what Pydantic AI adds to the GenAI convention.

use runtower_model::{SpanRecord, Value, api::SpanKind};

use super::{Reading, fill, has_prefix};
use crate::content::{Content, Shape};

const ERROR_LEVEL: u64 = 17;

pub fn read<'a>(span: &'a SpanRecord, reading: &mut Reading<'a>) -> bool {
    let attributes = &span.attributes;
    reading.offer_cost(attributes.get("operation.cost").and_then(Value::as_number));
    if !has_prefix(span, "logfire.") {
        return false;
    }
    // A pending span has a throwaway id, and the span that it announces as its parent.
    if attributes.str("logfire.span_type") == Some("pending_span") {
        let parent = attributes.str("logfire.pending_parent_id").and_then(|id| id.parse().ok());
        reading.announces = span.parent.map(|id| (id, parent));
    }
    if reading.kind == SpanKind::Custom {
        fill(&mut reading.title, attributes.get("logfire.msg"));
    }
    if attributes.get("logfire.level_num").and_then(Value::as_count) >= Some(ERROR_LEVEL) {
        fill(&mut reading.error, attributes.get("logfire.msg"));
    }

    let first_of = |keys: &[&str]| keys.iter().find_map(|key| attributes.get(key));
    if let Some(input) = first_of(&["pydantic_ai.all_messages", "tool_arguments", "request_data"]) {
        reading.offer_input(Content::of(input, Shape::Any));
    }
    if let Some(output) = first_of(&["final_result", "tool_response", "response_data"]) {
        reading.offer_output(Content::of(output, Shape::Any));
    }
    true
}
