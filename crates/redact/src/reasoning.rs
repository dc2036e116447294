//! Finds a model's hidden reasoning, in JSON text and in `<think>` tags.

use std::ops::Range;

use crate::json::{Kind, documents};
use crate::scan::Finding;

const THOUGHT_START: &[u8] = b"<think>";
pub const THOUGHT_END: &[u8] = b"</think>";

#[derive(Default)]
struct Container<'t> {
    key: &'t [u8],
    is_reasoning: bool,
    is_reply: bool,
    /// Reasoning only if this is a model's reply. In a tool's arguments, say, they are ordinary text.
    thoughts: Vec<Range<usize>>,
    /// Where this container's entries start in the list of candidates.
    first_candidate: usize,
}

fn holds_text(key: &[u8]) -> bool {
    matches!(key, b"content" | b"text" | b"thinking" | b"reasoning" | b"data" | b"summary" | b"encrypted_content")
        || matches!(key, b"thoughts" | b"subject" | b"description")
}

/// The inside of a `<think>` tag that opens `text[from..]`, to the end if it is not closed.
pub fn leading_thought(text: &[u8], from: usize) -> Option<Range<usize>> {
    let inside = text[from..].strip_prefix(THOUGHT_START)?;
    let start = from + THOUGHT_START.len();
    Some(start..start + memchr::memmem::find(inside, THOUGHT_END).unwrap_or(inside.len()))
}

pub fn find(text: &[u8], findings: &mut Vec<Finding>) {
    let mut withhold = |range: Range<usize>| {
        if !range.is_empty() {
            findings.push(Finding { range, rule: "reasoning", quote_slashes: None });
        }
    };
    for tokens in documents(text) {
        let mut open: Vec<Container> = Vec::new();
        // The type may follow the text, so texts wait here until their container closes.
        let mut candidates = Vec::new();
        for token in tokens {
            let content = &text[token.range.clone()];
            match (token.kind, open.last_mut()) {
                (Kind::Open, parent) => {
                    let under = parent.map_or(&b""[..], |parent| parent.key);
                    open.push(Container {
                        key: if content == b"[" { under } else { b"" },
                        is_reasoning: matches!(under, b"reasoningContent" | b"reasoningText")
                            || under == b"thoughts" && content == b"[",
                        is_reply: under == b"delta",
                        first_candidate: candidates.len(),
                        thoughts: Vec::new(),
                    });
                }
                (Kind::Close, _) => {
                    let Some(closed) = open.pop() else { continue };
                    closed.thoughts.into_iter().filter(|_| closed.is_reply).for_each(&mut withhold);
                    if closed.is_reasoning {
                        candidates.drain(closed.first_candidate..).for_each(&mut withhold);
                    } else if !open.last().is_some_and(|parent| holds_text(parent.key)) {
                        candidates.truncate(closed.first_candidate);
                    }
                }
                (Kind::Key, Some(container)) => container.key = content,
                (Kind::Literal, Some(container)) => {
                    container.is_reasoning |= container.key == b"thought" && content == b"true"
                }
                (_, Some(container)) => match container.key {
                    b"hook_event_name" => container.is_reasoning |= content == b"afterAgentThought",
                    b"role" => container.is_reply |= matches!(content, b"assistant" | b"model"),
                    b"type" | b"part_kind" => {
                        container.is_reply |= matches!(content, b"text" | b"output_text" | b"ai");
                        container.is_reasoning |= content.starts_with(b"reasoning")
                            || matches!(content, b"thinking" | b"redacted_thinking" | b"thinking_delta");
                    }
                    b"reasoning_content" | b"reasoningContent" => withhold(token.range),
                    key if holds_text(key) => {
                        let is_thought = matches!(key, b"reasoning" | b"thinking");
                        let tagged = || leading_thought(&text[..token.range.end], token.range.start);
                        container.thoughts.extend(is_thought.then(|| token.range.clone()).or_else(tagged));
                        candidates.push(token.range);
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        if let Some(cut_off) = open.iter().find(|container| container.is_reasoning) {
            candidates.drain(cut_off.first_candidate..).for_each(&mut withhold);
        }
        open.into_iter().filter(|cut_off| cut_off.is_reply).flat_map(|reply| reply.thoughts).for_each(&mut withhold);
    }
}
