//! Finds a model's hidden reasoning in JSON text.

use std::ops::Range;

use crate::json::{Kind, documents};
use crate::scan::Finding;

#[derive(Default)]
struct Container<'t> {
    key: &'t [u8],
    is_reasoning: bool,
    /// Where this container's entries start in the list of candidates.
    first_candidate: usize,
}

fn holds_text(key: &[u8]) -> bool {
    matches!(key, b"content" | b"text" | b"thinking" | b"reasoning" | b"data" | b"summary" | b"encrypted_content")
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
                    let key = parent.filter(|_| content == b"[").map_or(&b""[..], |parent| parent.key);
                    open.push(Container { key, is_reasoning: false, first_candidate: candidates.len() });
                }
                (Kind::Close, _) => {
                    let Some(closed) = open.pop() else { continue };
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
                    b"type" => {
                        container.is_reasoning |= content.starts_with(b"reasoning")
                            || matches!(content, b"thinking" | b"redacted_thinking" | b"thinking_delta");
                    }
                    b"reasoning_content" | b"reasoningContent" => withhold(token.range),
                    key if holds_text(key) => candidates.push(token.range),
                    _ => {}
                },
                _ => {}
            }
        }
        if let Some(cut_off) = open.iter().find(|container| container.is_reasoning) {
            candidates.drain(cut_off.first_candidate..).for_each(&mut withhold);
        }
    }
}
