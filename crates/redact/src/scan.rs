//! Confirms the prefilter's hits against their surroundings.

use std::ops::Range;

use crate::escapes::{PlainView, needless_escape};
use crate::prefilter::{Prefilter, Trigger};
use crate::reasoning;
use crate::syntax::{byte, has_word, is_name_byte, run, skip_space, starts_word};

pub struct Finding<'r> {
    pub range: Range<usize>,
    pub rule: &'r str,
    /// Set for a JSON number: its marker needs quotes, escaped with this many backslashes.
    pub quote_slashes: Option<usize>,
}

#[derive(Default)]
pub struct Scan<'t> {
    pub text: &'t [u8],
    pub findings: Vec<Finding<'static>>,
    /// Stretches that a rule read as a whole. A stream must not be cut inside one.
    pub contexts: Vec<Range<usize>>,
    pub mentions_reasoning: bool,
    /// Whether masking stopped within a quoted value.
    pub left_a_tail: bool,
    has_needless_escape: bool,
    // Text before these marks has been read already; not reading it again keeps the scan linear.
    pub values_read: usize,
    tokens_read: usize,
    last_token: usize,
}

impl<'t> Scan<'t> {
    pub fn of(prefilter: &Prefilter, text: &'t [u8]) -> Scan<'t> {
        let plain = Scan::literally(prefilter, text);
        let escaped_slash = || memchr::memchr_iter(b'/', text).any(|at| at > 0 && text[at - 1] == b'\\');
        if !plain.has_needless_escape && !escaped_slash() {
            return plain;
        }
        let view = PlainView::new(text);
        let Scan { mut findings, mut contexts, mentions_reasoning, left_a_tail, .. } =
            Scan::literally(prefilter, &view.text);
        for range in findings.iter_mut().map(|finding| &mut finding.range).chain(&mut contexts) {
            *range = view.original_position(range.start)..view.original_position(range.end);
        }
        Scan { text, findings, contexts, mentions_reasoning, left_a_tail, ..Scan::default() }
    }

    fn literally(prefilter: &Prefilter, text: &'t [u8]) -> Scan<'t> {
        let mut scan = Scan { text, ..Scan::default() };
        prefilter.search(text, |trigger, start, end| scan.confirm(trigger, start, end));
        scan
    }

    pub fn mask(&mut self, range: Range<usize>, rule: &'static str) {
        if !range.is_empty() {
            self.findings.push(Finding { range, rule, quote_slashes: None });
        }
    }

    fn confirm(&mut self, trigger: Trigger, start: usize, end: usize) {
        match trigger {
            Trigger::Token(rule) if start == self.last_token || start >= self.tokens_read => {
                if let Some(end) =
                    rule.confirm(self.text, start, end).filter(|&end| !is_inside_base64(self.text, start, end))
                {
                    // A longer prefix is found later and is the more exact name.
                    if start < self.tokens_read && rule.name == "openai-key" {
                        return;
                    }
                    self.findings.pop_if(|last| last.range == (start..end));
                    // In `\npm_...` the first letter belongs to an escape.
                    let escaped = matches!(self.text[..=start], [.., b'\\', b'n' | b'r']);
                    self.mask(start + usize::from(escaped)..end, rule.name);
                    (self.last_token, self.tokens_read) = (start, end);
                }
            }
            Trigger::KeyWord if start >= self.values_read => self.keyed_value(start, end),
            Trigger::UrlParameter if start >= self.values_read => self.url_parameter(start, end),
            Trigger::UserFlag if start >= self.values_read => self.user_flag(start + 1, end),
            Trigger::Bearer => self.bearer(start, end),
            Trigger::Url => self.url_userinfo(end),
            Trigger::PrivateKey => self.private_key(start, end),
            Trigger::Reasoning => {
                self.mentions_reasoning = true;
                if let Some(thought) = (start == 0).then(|| reasoning::leading_thought(self.text, 0)).flatten() {
                    self.contexts.push(0..thought.end + reasoning::THOUGHT_END.len());
                    self.mask(thought, "reasoning");
                }
            }
            Trigger::Escape => self.has_needless_escape |= needless_escape(self.text, start + 1).is_some(),
            _ => {}
        }
    }

    fn bearer(&mut self, start: usize, end: usize) {
        let from = run(self.text, end, |byte| byte == b' ');
        let mut to = run(self.text, from, |byte| is_name_byte(byte) || b".~+/=".contains(&byte));
        self.contexts.push(start..to);
        to -= usize::from(self.text[to - 1] == b'.');
        let token = &self.text[from..to];
        let is_word = !token.iter().any(u8::is_ascii_digit) && token.len() < 20;
        if starts_word(self.text, start) && token.len() >= 8 && !is_word {
            self.mask(from..to, "bearer-token");
        }
    }

    fn url_userinfo(&mut self, start: usize) {
        let text = self.text;
        let end = run(text, start, |byte| byte > b' ' && !b"/\\\"'`<>()|;&[]".contains(&byte));
        // What follows one operator cannot be a command if it is a plain word that runs on into `@host`.
        let tail_end = run(text, end + 1, |byte| is_name_byte(byte) || b".!%+~^".contains(&byte));
        let has_tail =
            b"|;&".contains(&byte(text, end)) && !text[start..end].contains(&b'@') && text[start..end].contains(&b':');
        let end = if has_tail && byte(text, tail_end) == b'@' { tail_end + 1 } else { end };
        self.contexts.push(start..end);
        let Some(length) = memchr::memrchr(b'@', &text[start..end]) else { return };
        let from = match memchr::memchr(b':', &text[start..start + length]) {
            Some(colon) => start + colon + 1,
            // A long name without a password is a token.
            None if length >= 20 => start,
            None => return,
        };
        if !b"${".contains(&text[from]) {
            self.mask(from..start + length, "url-credentials");
        }
    }

    fn url_parameter(&mut self, start: usize, end: usize) {
        if matches!(self.text[..start], [.., b'?' | b'&'] | [.., b'z' | b'g', b'-']) {
            let to = run(self.text, end, |byte| is_name_byte(byte) || b"%+/=.~".contains(&byte));
            self.values_read = to;
            if to - end >= 16 {
                self.mask(end..to, "url-credentials");
            }
        }
    }

    fn user_flag(&mut self, start: usize, end: usize) {
        let text = self.text;
        let user = run(text, end, |byte| b" =\\\"'".contains(&byte));
        let colon = run(text, user, |byte| is_name_byte(byte) || b".@".contains(&byte));
        self.contexts.push(start..colon);
        if byte(text, colon) == b':' && colon > user {
            let to = self.bare_end(colon + 1);
            self.contexts.push(start..to);
            self.values_read = to;
            let password = &text[colon + 1..to];
            // `docker run -u 1000:1000` names a user and a group.
            let is_owner = text[user..colon].iter().all(u8::is_ascii_digit) || password == b"root";
            if !is_owner && !password.starts_with(b"$") && !password.starts_with(b"//") {
                self.mask(colon + 1..to, "basic-credentials");
            }
        }
    }

    /// Masks base64 lines only, so that a forged header cannot hide a command.
    fn private_key(&mut self, start: usize, label: usize) {
        let text = self.text;
        let label_end = run(text, label, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ');
        self.contexts.push(start..label_end);
        if !has_word(text, label_end, "-----")
            || memchr::memmem::find(&text[label..label_end], b"PRIVATE KEY").is_none()
        {
            return;
        }
        let (mut end, mut lines) = (label_end + 5, 0);
        let reach = loop {
            let line = skip_space(text, end);
            if has_word(text, line, "-----END ") {
                let dashes = run(text, line + 9, |byte| byte.is_ascii_uppercase() || byte == b' ');
                if has_word(text, dashes, "-----") {
                    end = dashes + 5;
                }
                break dashes.max(end);
            }
            if let Some(header) = ["Proc-Type: ", "DEK-Info: "].iter().find(|header| has_word(text, line, header)) {
                end = run(text, line + header.len(), |byte| is_name_byte(byte) || byte == b',');
                continue;
            }
            let line_end = run(text, line, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
            let next = skip_space(text, line_end);
            let word = &text[line..line_end];
            let is_last = has_word(text, next, "-----END ") || byte(text, next) == b'=';
            let is_random = word.iter().any(u8::is_ascii_uppercase)
                && (word.len() >= 16 || !word.contains(&b'/') && word.len() >= 6);
            if word.is_empty()
                || !(is_random || word.len() >= 40 || is_last && lines > 0 && word.len().is_multiple_of(4))
            {
                break next;
            }
            (end, lines) = (line_end, lines + 1);
        };
        self.contexts.push(start..reach);
        if lines > 0 {
            self.mask(start..end, "private-key");
        }
    }
}

/// Whether a match is a chance run inside encoded data, such as an image.
fn is_inside_base64(text: &[u8], start: usize, end: usize) -> bool {
    const REACH: usize = 100;
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let before = text[..start].iter().rev().take(REACH).take_while(|byte| is_base64(byte)).count();
    matches!(text[..start], [.., b'+' | b'/'])
        && text[start..end].iter().all(is_base64)
        && (before == REACH || text[..start - before].ends_with(b"base64,"))
}
