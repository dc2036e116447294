//! The GenAI convention's content when it travels in span events or log records.

use runtower_model::{Attributes, LogRecord, Value, api::SpanKind};

use super::{Reading, gen_ai};
use crate::content::{Content, Fragment, Shape, Source};

/// What one log record says about the span that it belongs to.
pub fn read_log(log: &LogRecord) -> Reading<'_> {
    let mut reading = Reading { kind: SpanKind::Model, ..Reading::default() };
    let (mut input, mut output) = (Content::default(), Content::default());
    read_event(log.name(), &log.attributes, Some(&log.body), &mut reading, &mut input, &mut output);
    reading.offer_input(input);
    reading.offer_output(output);
    reading
}

/// Adds an event's message to `input` or `output`. Returns whether the event is one of this convention's.
pub fn read_event<'a>(
    name: &'a str,
    attributes: &'a Attributes,
    body: Option<&'a Value>,
    reading: &mut Reading<'a>,
    input: &mut Content<'a>,
    output: &mut Content<'a>,
) -> bool {
    let Some(name) = name.strip_prefix("gen_ai.") else { return false };
    let data = body.filter(|body| **body != Value::Empty).or_else(|| attributes.get("gen_ai.event.content"));
    // An attribute cannot nest, so a whole message or its list of parts comes as JSON text.
    let is_parts = |content: &&Value| content.to_text().starts_with("[{");
    let is_tool = reading.kind == SpanKind::Tool;
    let content = attributes.get("content").filter(|content| is_tool || is_parts(content));
    let message = attributes.get("message").filter(|message| matches!(message, Value::Text(_)));
    let source = data.or(message).or(content).map_or(Source::Map(attributes), Source::Value);
    // On a tool's span, the two events hold its arguments and its result.
    let from = |role| if is_tool { Shape::Any } else { Shape::From(role) };
    match name {
        "client.inference.operation.details" | "content.prompt" | "content.completion" => {
            gen_ai::read_attributes(attributes, reading);
        }
        "choice" => output.0.push(Fragment { source, shape: from("assistant") }),
        _ => match name.strip_suffix(".message") {
            Some(role) => input.0.push(Fragment { source, shape: from(role) }),
            None => return false,
        },
    }
    true
}
