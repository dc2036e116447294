use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ContentType;
use crate::{Name, SpanId, Timestamp};

/// The most text that one page of a payload carries.
pub const PAYLOAD_PAGE_BYTES: usize = 256 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PayloadKind {
    Input,
    Output,
}

/// One page of a span's input or output.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PayloadResponse {
    pub payload_id: SpanId,
    pub span_id: SpanId,
    pub kind: PayloadKind,
    pub content_type: ContentType,
    #[serde(flatten)]
    pub content: PayloadContent,
    /// Raster images found in JSON or text content, as data URLs. The content holds a short note in their place.
    pub images: Vec<String>,
    /// For messages: how many there are on all pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_count: Option<u32>,
    /// For a model's input: how many leading messages the previous call already had or gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchanged_messages: Option<u32>,
    pub byte_size: u64,
    pub content_version: u32,
    pub redaction_version: u32,
    /// Whether anything is left out: further pages, or the end of a very long message.
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "format", content = "content", rename_all = "lowercase")]
pub enum PayloadContent {
    Messages(Vec<Message>),
    Documents(Vec<Document>),
    /// JSON as text, so that numbers keep every digit. With several pages, only their concatenation parses.
    Json(String),
    Text(String),
}

/// The one shape that every convention's messages are read into.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// `system`, `user`, `assistant`, `tool`, or the sender's own word.
    pub role: String,
    pub parts: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finish_reason: Option<String>,
    /// Whether a part was cut to fit a page. The download has all of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Part {
    Text {
        text: String,
    },
    /// The model reasoned here. The text is withheld.
    Reasoning,
    #[schema(rename_all = "camelCase")]
    ToolCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        name: String,
        /// Usually JSON text.
        arguments: String,
        /// The span that ran this call, if it is in the run.
        #[serde(skip_serializing_if = "Option::is_none")]
        span_id: Option<SpanId>,
    },
    #[schema(rename_all = "camelCase")]
    ToolResult {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        /// JSON text or plain text.
        result: String,
        failed: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        span_id: Option<SpanId>,
    },
    /// A stored PNG, JPEG, GIF or WebP image.
    #[schema(rename_all = "camelCase")]
    Image {
        data_url: String,
    },
    /// A part that we do not know, or a reference to something that is not stored, as JSON text.
    Other {
        json: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Document {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    pub text: String,
    /// JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

/// A run as a chat: for each model call in time order, the messages that are new.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationPage {
    pub items: Vec<ConversationStep>,
    #[schema(required)]
    pub next_cursor: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationStep {
    pub span_id: SpanId,
    pub label: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
    pub started_at: Timestamp,
    pub input: Vec<Message>,
    pub output: Vec<Message>,
}
