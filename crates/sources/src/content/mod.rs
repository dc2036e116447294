//! A span's input or output: found by a convention, and parsed only when someone needs it.

mod documents;
mod flattened;
mod images;
mod messages;
mod parts;
mod summary;

use std::borrow::Cow;

pub use images::lift_images;
pub use parts::result_text;
use runtower_model::{
    Attributes, Value,
    api::{ContentType, Message, PayloadContent},
};
pub use summary::{error_line, main_argument, one_line, reply_line, user_prompt};

use crate::json::{self, Fields, Json};

/// What OpenInference sends in place of a value that the user chose to hide.
const HIDDEN_BY_SENDER: &str = "__REDACTED__";

/// Fragments in reading order, such as system instructions and then messages.
#[derive(Debug, Clone, Default)]
pub struct Content<'a>(pub Vec<Fragment<'a>>);

#[derive(Debug, Clone, Copy)]
pub struct Fragment<'a> {
    pub source: Source<'a>,
    pub shape: Shape<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum Source<'a> {
    Value(&'a Value),
    /// An event's attributes, as one object.
    Map(&'a Attributes),
    /// The attributes whose keys start with the prefix and go on as a path: `prefix0.message.role`.
    Flattened(&'a Attributes, &'static str),
}

/// What the convention says that a fragment holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape<'a> {
    /// Anything. A model's or an agent's is tried as messages.
    Any,
    Messages,
    /// One message from this role: text, parts, or an object without a role.
    From(&'a str),
    /// The model's reply as plain text, even if that text is JSON.
    Reply,
    Documents,
    /// A Python call, `{"args": [...], "kwargs": {...}}`.
    Call,
}

impl<'a> Content<'a> {
    pub fn of(value: &'a Value, shape: Shape<'a>) -> Self {
        Self(vec![Fragment { source: Source::Value(value), shape }])
    }

    pub fn flattened(attributes: &'a Attributes, prefix: &'static str, shape: Shape<'a>) -> Self {
        Self(vec![Fragment { source: Source::Flattened(attributes, prefix), shape }])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn byte_size(&self) -> usize {
        self.0.iter().map(|fragment| fragment.source.byte_size()).sum()
    }

    pub fn content_type(&self) -> ContentType {
        match self.0[..] {
            [Fragment { source: Source::Value(Value::Text(text)), shape: Shape::Any }]
                if !text.parts().first().is_some_and(|part| json::looks_like_container(part)) =>
            {
                ContentType::Text
            }
            _ => ContentType::Json,
        }
    }

    pub fn is_hidden_by_sender(&self) -> bool {
        matches!(self.0[..], [Fragment { source: Source::Value(value), .. }] if value.as_str() == Some(HIDDEN_BY_SENDER))
    }

    /// `expects_chat` is true for a model or an agent, whose undeclared content is usually messages.
    pub fn messages(&self, expects_chat: bool) -> Option<Vec<Message>> {
        let mut all: Vec<Message> = Vec::new();
        for Fragment { source, shape } in &self.0 {
            match shape {
                Shape::Reply => all.extend(messages::plain("assistant", &source.text())),
                Shape::From(role) => {
                    for message in messages::read_from(role, &source.text()) {
                        match all.last_mut() {
                            // A reply's text and its tool calls are one message.
                            Some(Message { parts, .. }) if self.0[0].shape == Shape::Reply => {
                                parts.extend(message.parts)
                            }
                            _ => all.push(message),
                        }
                    }
                }
                Shape::Messages => all.extend(messages::read(&source.text())?),
                Shape::Any | Shape::Call if expects_chat => all.extend(messages::read(&shape.unwrap(source.text()))?),
                Shape::Any | Shape::Call | Shape::Documents => return None,
            }
        }
        (!all.is_empty()).then_some(all)
    }

    /// The content as the sender wrote it, without any wrapper that only carried it.
    pub fn text(&self) -> Cow<'a, str> {
        let text = |fragment: &Fragment<'a>| fragment.shape.unwrap(fragment.source.text());
        match &self.0[..] {
            [only] => text(only),
            several => Cow::Owned(several.iter().map(text).collect::<Vec<_>>().join("\n")),
        }
    }

    /// The most readable form that the content fits. JSON that nests deeper than `max_depth` is kept as text.
    pub fn read(&self, expects_chat: bool, expects_documents: bool, max_depth: usize) -> PayloadContent {
        if let Some(messages) = self.messages(expects_chat) {
            return PayloadContent::Messages(messages);
        }
        let (is_json, text) = self.plain(max_depth);
        let is_documents = expects_documents || self.0.iter().any(|fragment| fragment.shape == Shape::Documents);
        match (is_json && is_documents).then(|| documents::read(Json::parse(&text)?)).flatten() {
            Some(documents) => PayloadContent::Documents(documents),
            None if is_json => PayloadContent::Json(text),
            None => PayloadContent::Text(text),
        }
    }

    /// Whether the content is a JSON object or array within `max_depth`, and its readable text.
    pub fn plain(&self, max_depth: usize) -> (bool, String) {
        let text = self.text();
        let is_json = Json::parse_container(&text).is_some() && json::depth(&text) <= max_depth;
        (is_json, if is_json { json::readable(&text).into_owned() } else { text.into_owned() })
    }
}

impl<'a> Source<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self {
            // Some exporters pass their JSON library's bytes straight through.
            Self::Value(value @ Value::Bytes(bytes)) => {
                str::from_utf8(bytes).map_or_else(|_| value.to_text(), Cow::Borrowed)
            }
            Self::Value(value) => value.to_text(),
            Self::Map(map) => serde_json::to_string(map).expect("attributes have string keys").into(),
            Self::Flattened(attributes, prefix) => flattened::to_json(attributes, prefix).into(),
        }
    }

    fn byte_size(self) -> usize {
        let (attributes, prefix) = match self {
            Self::Value(value) => return value.byte_len(),
            Self::Map(attributes) => (attributes, ""),
            Self::Flattened(attributes, prefix) => (attributes, prefix),
        };
        attributes.iter().filter(|(key, _)| key.starts_with(prefix)).map(|(_, value)| value.byte_len()).sum()
    }
}

impl Shape<'_> {
    fn unwrap(self, text: Cow<'_, str>) -> Cow<'_, str> {
        let inner = match self {
            Self::Call if !text.starts_with('"') => call_arguments(&text),
            // A function's string result, written as JSON.
            Self::Any | Self::Call if text.starts_with('"') => Json::parse(&text).map(Json::to_text),
            Self::Any if text.starts_with('{') && text.contains("\"tool_call_id\"") => tool_message_content(&text),
            _ => None,
        };
        inner.map_or(text, Cow::Owned)
    }
}

/// The user's newest words in JSON messages.
pub(crate) fn prompt_in(json: &str) -> Option<String> {
    user_prompt(&messages::read(json)?)
}

pub(crate) fn reply_in(json: &str) -> Option<String> {
    reply_line(&messages::read(json)?)
}

/// The arguments themselves, if they were all passed by name or there is only one.
fn call_arguments(text: &str) -> Option<String> {
    let call = text.contains("\"kwargs\"").then(|| Fields::parse(text))??;
    let (positional, named) = (call.get("args")?.items()?, call.get("kwargs")?);
    match (&positional[..], named.fields()?.0.len()) {
        ([], _) => Some(named.to_text()),
        ([only], 0) => Some(only.to_text()),
        _ => None,
    }
}

/// LangChain traces a tool's result inside the message that will carry it to the model.
fn tool_message_content(text: &str) -> Option<String> {
    let outer = Fields::parse(text)?;
    let message = outer.first_of(&["data", "kwargs", "output"]).and_then(Json::fields).unwrap_or(outer);
    let is_plain_result = message.string("type")? == "tool" && message.get("artifact").is_none();
    message.get("content").filter(|_| is_plain_result).map(parts::result_text)
}
