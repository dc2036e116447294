//! The parts of one message.

use runtower_model::api::Part;

use super::images;
use crate::json::{Fields, Json};

/// Reads a message's content: a string, a list of parts, or one part.
pub fn read(content: Json) -> Vec<Part> {
    let mut parts: Vec<Part> = match content.items() {
        Some(items) => items.into_iter().map(part).collect(),
        None => vec![part(content)],
    };
    parts.retain(|part| !matches!(part, Part::Text { text } if text.is_empty()));
    parts
}

fn part(json: Json) -> Part {
    if let Some(text) = json.string() {
        return text_or_image(text.into_owned());
    }
    let known = json.fields().and_then(|outer| {
        let fields = outer.object("message_content").unwrap_or(outer);
        match fields.string("type") {
            Some(kind) => typed_part(&kind, &fields),
            None => untyped_part(&fields),
        }
    });
    known.unwrap_or_else(|| Part::Other { json: json.to_text() })
}

fn typed_part(kind: &str, fields: &Fields) -> Option<Part> {
    match kind {
        "text" | "input_text" | "output_text" | "refusal" => {
            Some(text_or_image(fields.first_of(&["content", "text", "refusal"])?.string()?.into_owned()))
        }
        "blob" | "uri" | "image" | "image_url" | "input_image" | "file" | "binary" => image(fields),
        _ => read_item(kind, fields),
    }
}

/// Gemini's and Bedrock's parts are told apart by their one key.
fn untyped_part(fields: &Fields) -> Option<Part> {
    let object = |keys: &[&str]| fields.first_of(keys)?.fields();
    if fields.get("thought").is_some_and(|flag| flag.raw() == "true") {
        Some(Part::Reasoning)
    } else if let Some(text) = fields.string("text") {
        Some(text_or_image(text.into_owned()))
    } else if let Some(call) = object(&["functionCall", "function_call", "toolUse"]) {
        tool_call(&call)
    } else if let Some(result) = object(&["functionResponse", "function_response", "toolResult"]) {
        Some(tool_result(&result))
    } else if let Some(data) = object(&["inlineData", "inline_data"]) {
        image(&data)
    } else {
        fields.get("toolName").and_then(|_| tool_call(fields))
    }
}

/// The kinds of part that can also stand alone in a list of messages.
pub fn read_item(kind: &str, fields: &Fields) -> Option<Part> {
    match kind {
        "reasoning" | "thinking" | "redacted_thinking" => Some(Part::Reasoning),
        "tool_call" | "tool-call" | "tool_use" | "function_call" | "custom_tool_call" => tool_call(fields),
        "tool_call_response" | "tool-result" | "tool_result" | "function_call_output" | "custom_tool_call_output" => {
            Some(tool_result(fields))
        }
        _ => None,
    }
}

pub fn tool_call(outer: &Fields) -> Option<Part> {
    let unwrapped = outer.object("tool_call");
    let call = unwrapped.as_ref().unwrap_or(outer);
    let function = call.object("function");
    let function = function.as_ref().unwrap_or(call);
    Some(Part::ToolCall {
        id: call.first_of(&["call_id", "toolCallId", "toolUseId", "id"]).map(Json::to_text),
        name: function.first_of(&["name", "toolName"])?.to_text(),
        arguments: function.first_of(&["arguments", "input", "args"]).map(Json::to_text).unwrap_or_default(),
        span_id: None,
    })
}

fn tool_result(fields: &Fields) -> Part {
    let result = fields.first_of(&["response", "result", "output", "content"]);
    // The Vercel AI SDK tags a result: {"type": "error-text", "value": ...}.
    let tagged = result.and_then(Json::fields).filter(|tagged| tagged.0.len() == 2);
    let tagged = tagged.and_then(|tagged| Some((tagged.string("type")?, tagged.get("value")?)));
    Part::ToolResult {
        id: fields.first_of(&["call_id", "toolCallId", "tool_use_id", "toolUseId", "id"]).map(Json::to_text),
        name: fields.first_of(&["name", "toolName"]).map(Json::to_text),
        failed: fields.first_of(&["is_error", "isError"]).is_some_and(|flag| flag.raw() == "true")
            || tagged.as_ref().is_some_and(|(tag, _)| tag.starts_with("error")),
        result: tagged.map(|(_, value)| value).or(result).map(result_text).unwrap_or_default(),
        span_id: None,
    }
}

/// A result that is a list of text parts reads as its text.
pub fn result_text(result: Json) -> String {
    let text = |item: Json| {
        let fields = item.fields()?;
        fields.string("type").filter(|kind| kind == "text")?;
        fields.string("text").map(String::from)
    };
    let lines = result.items().and_then(|items| items.into_iter().map(text).collect::<Option<Vec<_>>>());
    lines.filter(|lines| !lines.is_empty()).map_or_else(|| result.to_text(), |lines| lines.join("\n"))
}

fn text_or_image(text: String) -> Part {
    if images::is_raster_data_url(&text) { Part::Image { data_url: text } } else { Part::Text { text } }
}

/// Only an image whose bytes are here. One that lives elsewhere is never fetched.
fn image(outer: &Fields) -> Option<Part> {
    let nested =
        |fields: &Fields<'_>| fields.first_of(&["source", "image_url", "image"]).map(|json| json.raw().to_owned());
    let once = nested(outer);
    let once = once.as_deref().and_then(Fields::parse);
    let twice = once.as_ref().and_then(nested);
    let twice = twice.as_deref().and_then(Fields::parse);
    let fields = twice.as_ref().or(once.as_ref()).unwrap_or(outer);
    let data = fields.first_of(&["content", "data", "url", "uri", "image_url", "image"])?.string()?;
    let data_url = match fields.first_of(&["mime_type", "mimeType", "media_type", "mediaType"]) {
        Some(media_type) if !data.starts_with("data:") => format!("data:{};base64,{data}", media_type.to_text()),
        _ => data.into_owned(),
    };
    images::is_raster_data_url(&data_url).then_some(Part::Image { data_url })
}
