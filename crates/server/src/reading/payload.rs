//! A span's input or output, a page at a time or whole.

use std::sync::Arc;

use runtower_engine::insights::{Analysis, unchanged_messages};
use runtower_model::{
    SpanId,
    api::{ContentType, Message, PAYLOAD_PAGE_BYTES, Part, PayloadContent, PayloadKind, PayloadResponse, SpanKind},
};
use runtower_sources::content::{Content, lift_images};

use super::Evidence;
use crate::{
    failure::{Failure, Result},
    pipeline::{Pipeline, Slot},
};

/// What a reader of many payloads has already, and need not be loaded for each.
#[derive(Default, Clone, Copy)]
pub struct AtHand<'a> {
    pub analysis: Option<&'a Arc<Analysis>>,
    pub previous_call: Option<&'a Evidence>,
}

/// `from` counts messages, documents or bytes, whichever the payload is made of.
pub fn payload(
    pipeline: &Pipeline,
    slot: &Slot,
    span_id: SpanId,
    kind: PayloadKind,
    from: usize,
) -> Result<PayloadResponse> {
    payload_of(pipeline, slot, &Evidence::load(pipeline, slot, span_id)?, AtHand::default(), kind, from)
}

pub fn payload_of(
    pipeline: &Pipeline,
    slot: &Slot,
    evidence: &Evidence,
    at_hand: AtHand,
    kind: PayloadKind,
    from: usize,
) -> Result<PayloadResponse> {
    let span_id = evidence.row.id;
    let reference = if kind == PayloadKind::Input { evidence.row.input_ref } else { evidence.row.output_ref };
    let reference = reference.ok_or(Failure::NoPayload)?;
    let expects_documents = evidence.row.kind == SpanKind::Retrieval && kind == PayloadKind::Output;
    let mut content =
        evidence.content(kind).read(evidence.expects_chat(), expects_documents, pipeline.limits.max_json_depth);

    let content_type = if matches!(content, PayloadContent::Text(_)) { ContentType::Text } else { ContentType::Json };
    let (mut images, mut message_count, mut unchanged, mut is_cut) = (Vec::new(), None, None, false);
    let next = match &mut content {
        PayloadContent::Messages(messages) => {
            let analysis = at_hand.analysis.cloned().map_or_else(|| pipeline.analysis(slot), Ok)?;
            if let Some(previous) = analysis.previous_call(span_id).filter(|_| kind == PayloadKind::Input) {
                let exchange = match at_hand.previous_call {
                    Some(previous) => previous.exchange(),
                    None => Evidence::load(pipeline, slot, previous)?.exchange(),
                };
                unchanged = Some(unchanged_messages(&exchange, messages) as u32);
            }
            analysis.tool_links.link(span_id, kind, messages);
            message_count = Some(messages.len() as u32);
            let next = keep_page(messages, from, |message| shorten(message, PAYLOAD_PAGE_BYTES));

            is_cut = messages.iter().any(|message| message.truncated);
            next
        }
        PayloadContent::Documents(documents) => keep_page(documents, from, |document| {
            is_cut |= cut(&mut document.text, PAYLOAD_PAGE_BYTES);
            100 + document.text.len() + document.metadata.as_ref().map_or(0, String::len)
        }),
        PayloadContent::Json(text) | PayloadContent::Text(text) => {
            let whole = lift_images(text, |image| images.extend((from == 0).then(|| image.replace("\\/", "/"))));
            let start = whole.floor_char_boundary(from);
            let end = whole.floor_char_boundary(start + PAYLOAD_PAGE_BYTES);
            let next = (end < whole.len()).then_some(end);
            *text = whole[start..end].to_owned();
            next
        }
    };
    Ok(PayloadResponse {
        payload_id: reference.payload_id,
        span_id,
        kind,
        content_type,
        content,
        images,
        message_count,
        unchanged_messages: unchanged,
        byte_size: reference.byte_size,
        content_version: reference.content_version,
        redaction_version: pipeline.rules(),
        truncated: is_cut || next.is_some(),
        next_cursor: next.map(|next| next.to_string()),
    })
}

/// The payload as it was sent, if it was sent as one value, and else its messages.
pub fn download(pipeline: &Pipeline, slot: &Slot, span_id: SpanId, kind: PayloadKind) -> Result<(ContentType, String)> {
    download_of(&Evidence::load(pipeline, slot, span_id)?, kind)
}

pub fn download_of(evidence: &Evidence, kind: PayloadKind) -> Result<(ContentType, String)> {
    let content = Some(evidence.content(kind)).filter(|content| !content.is_empty()).ok_or(Failure::NoPayload)?;
    let is_one_value = matches!(&content, Content(fragments) if fragments.len() == 1);
    Ok(match content.messages(true).filter(|_| !is_one_value) {
        Some(messages) => {
            (ContentType::Json, serde_json::to_string_pretty(&messages).expect("messages are plain data"))
        }
        None => match content.plain(usize::MAX) {
            (true, json) => (ContentType::Json, json),
            (false, text) => (ContentType::Text, text),
        },
    })
}

/// Cuts a message's text to `budget` bytes in all, and returns roughly what it then weighs. Images stay whole.
pub fn shorten(message: &mut Message, budget: usize) -> usize {
    let (mut text_bytes, mut image_bytes) = (0, 0);
    for part in &mut message.parts {
        match part {
            Part::Text { text }
            | Part::ToolCall { arguments: text, .. }
            | Part::ToolResult { result: text, .. }
            | Part::Other { json: text } => {
                if let std::borrow::Cow::Owned(without_images) = lift_images(text, |_| {}) {
                    *text = without_images;
                }
                message.truncated |= cut(text, budget.saturating_sub(text_bytes).max(1_000));
                text_bytes += text.len();
            }
            Part::Image { data_url } => image_bytes += data_url.len(),
            Part::Reasoning => {}
        }
    }
    100 + text_bytes + image_bytes
}

fn cut(text: &mut String, bytes: usize) -> bool {
    let is_longer = text.len() > bytes;
    text.truncate(text.floor_char_boundary(bytes));
    is_longer
}

/// Keeps the items from `from` that fill a page, and returns where the next page starts.
fn keep_page<T>(items: &mut Vec<T>, from: usize, mut weigh: impl FnMut(&mut T) -> usize) -> Option<usize> {
    items.drain(..from.min(items.len()));
    let mut bytes = 0;
    let last = items.iter_mut().position(|item| {
        bytes += weigh(item);
        bytes >= PAYLOAD_PAGE_BYTES
    })?;
    let has_more = last + 1 < items.len();
    items.truncate(last + 1);
    has_more.then_some(from + last + 1)
}
