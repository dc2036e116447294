//! Redacts text that arrives in chunks.

use std::cmp::Reverse;

use crate::Redactor;
use crate::scan::Scan;

/// Beyond this, held text is scanned again only after growing by a quarter, which keeps the total cost linear.
const ALWAYS_SCAN: usize = 512;

/// Holds back whatever a later chunk could turn into a secret.
#[derive(Default)]
pub struct StreamRedactor {
    held: String,
    next_scan: usize,
}

impl StreamRedactor {
    /// Returns the redacted text that this chunk makes safe to show.
    pub fn push(&mut self, redactor: &Redactor, chunk: &str) -> String {
        self.held.push_str(chunk);
        if self.held.len() < self.next_scan {
            return String::new();
        }
        let cut = safe_cut(redactor, &self.held);
        let released = redactor.redact(&self.held[..cut]).into_owned();
        self.held.drain(..cut);
        self.next_scan = if self.held.len() > ALWAYS_SCAN { self.held.len() + self.held.len() / 4 } else { 0 };
        released
    }

    /// Returns the rest, once the stream has ended.
    pub fn finish(&mut self, redactor: &Redactor) -> String {
        redactor.redact(&std::mem::take(self).held).into_owned()
    }
}

fn safe_cut(redactor: &Redactor, text: &str) -> usize {
    let bytes = text.as_bytes();
    let settings = &redactor.settings;
    let is_boundary = |at: usize| match bytes[..at] {
        [] | [.., b'\n'] => true,
        // A user's pattern may hold anything, so only whole lines are safe.
        _ if !settings.rules.is_empty() => false,
        // A space stays with the next word, since it marks a flag. Card and phone numbers have spaces inside.
        [.., last] => {
            let may_end_word = if settings.personal_data { last.is_ascii_lowercase() } else { last != b' ' };
            may_end_word && bytes.get(at) == Some(&b' ') || !last.is_ascii() && text.is_char_boundary(at)
        }
    };
    let boundary_before = |at: usize| (0..=at).rev().find(|&at| is_boundary(at)).unwrap_or(0);
    let mut contexts = Scan::of(&redactor.prefilter, bytes).contexts;
    contexts.sort_by_key(|context| Reverse(context.start));
    let mut cut = boundary_before(text.len());
    for context in contexts {
        if context.start < cut && context.end >= cut {
            cut = boundary_before(context.start);
        }
    }
    cut
}
