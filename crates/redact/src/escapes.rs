//! A view of a text in which needless escapes (`\/`, `\u0041`) are written plainly, so that they hide nothing.

use crate::syntax::{rest, run};

pub struct PlainView {
    pub text: Vec<u8>,
    /// Matching positions in the view and the original, after each rewritten escape.
    anchors: Vec<(usize, usize)>,
}

/// The character and length of the needless escape whose last backslash precedes `at`.
pub fn needless_escape(text: &[u8], at: usize) -> Option<(u8, usize)> {
    match *rest(text, at) {
        [b'/', ..] => Some((b'/', 1)),
        [b'u', b'0', b'0', high @ b'2'..=b'7', low, ..] => {
            let plain = (high - b'0') * 16 + char::from(low).to_digit(16)? as u8;
            (plain != b'\\').then_some((plain, 5))
        }
        _ => None,
    }
}

impl PlainView {
    pub fn new(original: &[u8]) -> PlainView {
        let (mut text, mut anchors) = (Vec::with_capacity(original.len()), Vec::new());
        let (mut copied, mut at) = (0, 0);
        while let Some(offset) = memchr::memchr(b'\\', rest(original, at)) {
            let first = at + offset;
            at = run(original, first, |byte| byte == b'\\');
            let Some((plain, length)) = needless_escape(original, at) else { continue };
            // A quote keeps its depth; backslashes beyond its own belong to earlier escapes.
            let own = if plain == b'"' { 1 << (at - first).trailing_zeros() } else { at - first };
            text.extend_from_slice(&original[copied..at - own]);
            if plain == b'"' {
                text.resize(text.len() + 2 * own - 1, b'\\');
            }
            text.push(plain);
            copied = at + length;
            anchors.push((text.len(), copied));
        }
        text.extend_from_slice(&original[copied..]);
        PlainView { text, anchors }
    }

    pub fn original_position(&self, at: usize) -> usize {
        let passed = &self.anchors[..self.anchors.partition_point(|anchor| anchor.0 <= at)];
        passed.last().map_or(at, |(view, original)| original + at - view)
    }
}
