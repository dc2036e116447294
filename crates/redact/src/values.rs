//! Values under secret-named keys: JSON at any depth, Python, YAML, headers, assignments and flags.

use std::ops::Range;

use crate::MARKER_PREFIX;
use crate::keys::{KeyKind, classify};
use crate::scan::{Finding, Scan};
use crate::syntax::{Quote, byte, follows_json_string, has_word, is_name_byte, rest, run, skip_space};

const MAX_KEY: usize = 64;
const PLACEHOLDERS: &str = "none null nil true false undefined required optional string str int bool boolean any \
    bytes secretstr yes no await new include omit same-origin";

#[derive(Clone, Copy)]
struct Key {
    kind: KeyKind,
    quote: Option<Quote>,
    /// Whether a plain word counts as a value here, as it does in `PASSWORD=word` but not in prose or source code.
    takes_words: bool,
    in_list: bool,
}

fn is_placeholder(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| {
        name.iter().all(|&b| b.is_ascii_uppercase() || b == b'_')
            || name.iter().all(|&b| b.is_ascii_lowercase() || b == b'_')
    };
    match value {
        [b'$', b'{', .., b'}'] | [b'{', b'{', .., b'}'] | [b'<', .., b'>'] => true,
        [b'$', name @ ..] => is_variable(name) || !name.iter().any(|&b| !is_name_byte(b) || b.is_ascii_lowercase()),
        [b'{', name @ .., b'}'] => is_variable(name),
        _ => {
            value.iter().all(|&b| b == b'*' || b == b'.')
                || PLACEHOLDERS.split(' ').any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
        }
    }
}

/// How much of a quoted value cannot be a command. The quotes prove nothing: the opening one may close another string.
pub fn inert_length(value: &[u8]) -> usize {
    let last_gap = value.iter().rposition(|byte| b" \t\n;|{".contains(byte)).unwrap_or(0);
    let executes = |at: usize| match value[at] {
        b'`' => true,
        b'$' => byte(value, at + 1) == b'(',
        b';' | b'|' | b'&' | b'>' | b'\n' => at < last_gap,
        b'\\' => at < last_gap && byte(value, at + 1) == b'n',
        _ => false,
    };
    let stop = (0..value.len()).find(|&at| executes(at));
    stop.map_or(value.len(), |at| at - value[..at].iter().rev().take_while(|&&byte| byte == b'\\').count())
}

impl Scan<'_> {
    pub fn keyed_value(&mut self, word: usize, word_end: usize) {
        let text = self.text;
        let end = run(&text[..text.len().min(word_end + MAX_KEY)], word_end, is_name_byte);
        let name = text[..word].iter().rev().take(MAX_KEY).take_while(|&&byte| is_name_byte(byte) || byte == b'.');
        let mut start = word - name.count();
        let after_escape = start > 0 && start < word && text[start - 1] == b'\\';
        start += usize::from(after_escape);
        if !b"\"'\\:= \t".contains(&byte(text, end)) {
            return;
        }
        let Some(kind) = classify(&text[start..end]).filter(|&kind| kind != KeyKind::Reasoning) else { return };
        let quote = Quote::at(text, end);
        let mut after = end + quote.map_or(0, Quote::width);
        after += usize::from(quote.is_some() && byte(text, after) == b']');
        let sign = if quote.is_some() { skip_space(text, after) } else { run(text, after, |byte| byte == b' ') };
        let indent = text[..start].iter().rev().take(MAX_KEY).take_while(|byte| b" \t-".contains(byte)).count();
        let starts_line = after_escape || matches!(text[..start - indent], [] | [.., b'\n'] | [.., b'\\', b'n']);
        let is_flag = text[start..].starts_with(b"--");
        let spaces = |from| run(text, from, |byte| byte == b' ' || byte == b'\t');
        let value = match (byte(text, sign), byte(text, sign + 1)) {
            (b'=', b'=') | (b':', b':') => None,
            (b'=', b'>') | (b':', b'=') => Some((spaces(sign + 2), false)),
            (b'=', _) if sign == after => Some((sign + 1, true)),
            (b'=', _) => Some((spaces(sign + 1), false)),
            (b':', _) if quote.is_some() => Some((skip_space(text, sign + 1), false)),
            (b':', _) => {
                let from = spaces(sign + 1);
                let word_end = run(text, from, is_name_byte);
                Some((from, starts_line && b"\0\r\n\\\"".contains(&byte(text, word_end))))
            }
            (b',', _) if quote.is_some() => self.paired_value(start, sign + 1).map(|from| (from, false)),
            (first, _) if is_flag && quote.is_none() && sign > after && first != b'-' => Some((sign, true)),
            _ => None,
        };
        let reach = match value {
            Some((from, takes_words)) => self.value(from, Key { kind, quote, takes_words, in_list: false }),
            None if quote.is_some() => skip_space(
                text,
                run(text, skip_space(text, sign + 1), |b| b.is_ascii_alphabetic() || b"\\\"':".contains(&b)),
            ),
            None => sign,
        };
        self.contexts.push(start..reach);
        if value.is_some() {
            self.values_read = reach;
        }
    }

    /// The value of `"name": "Authorization", "value": ...`, `("x-api-key", ...)` or `"--password", ...`.
    fn paired_value(&self, key: usize, after_comma: usize) -> Option<usize> {
        let text = self.text;
        let next = skip_space(text, after_comma);
        let quote = Quote::at(text, next + usize::from(byte(text, next) == b'b'))?;
        if has_word(text, next + quote.width(), "value") {
            let colon = skip_space(text, next + 2 * quote.width() + 5);
            if byte(text, colon) == b':' {
                return Some(skip_space(text, colon + 1));
            }
        }
        let is_tuple = matches!(text[..key], [.., b'(', b'\''] | [.., b'(', b'b', b'\'']);
        // Any two strings can be a JSON list, so only a header's name makes them a pair.
        let before = text[..key].iter().rev().take(MAX_KEY).find(|byte| !b"\\\"' \n".contains(byte));
        let name = &text[key..run(text, key, is_name_byte)];
        let is_header = before == Some(&b'[') && (name.contains(&b'-') || classify(name) != Some(KeyKind::Secret));
        (is_tuple || is_header || name.starts_with(b"--")).then_some(next)
    }

    /// Masks a value or a list of them, and returns how far it read.
    fn value(&mut self, from: usize, key: Key) -> usize {
        if byte(self.text, from) != b'[' || has_word(self.text, from, MARKER_PREFIX) {
            return self.scalar(from, key);
        }
        let mut at = from;
        loop {
            at = skip_space(self.text, self.scalar_in_list(at + 1, key));
            if byte(self.text, at) != b',' {
                return at;
            }
        }
    }

    fn scalar_in_list(&mut self, at: usize, key: Key) -> usize {
        self.scalar(skip_space(self.text, at), Key { takes_words: false, in_list: true, ..key })
    }

    fn scalar(&mut self, from: usize, key: Key) -> usize {
        let text = self.text;
        let opening =
            from + usize::from(matches!(rest(text, from), [b'b' | b'r' | b'f', b'\'' | b'"', ..]) && !key.takes_words);
        let Some(quote) = Quote::at(text, opening) else { return self.bare(from, key) };
        let start = opening + quote.width();
        if key.quote != Some(quote) && quote.mark == b'"' && follows_json_string(text, start) {
            self.contexts.push(from..skip_space(text, skip_space(text, start) + 1));
            return opening;
        }
        match quote.close(text, start) {
            Ok(end) => {
                let value = &text[start..end];
                if !is_placeholder(value) && (key.quote == Some(quote) || !value.starts_with(b" ")) {
                    let (from, rule) = self.after_scheme(start, key.kind);
                    let length = if key.kind == KeyKind::Cookie && !value.contains(&b'`') && !value.contains(&b'(') {
                        self.cookies(start).clamp(start, end) - start
                    } else {
                        0
                    };
                    if length == 0 && from <= end && !is_placeholder(&text[from..end]) {
                        let inert_end = from + inert_length(&text[from..end]);
                        self.mask_unmarked(from..inert_end, rule);
                        self.left_a_tail |= inert_end < end;
                        if inert_end < end && !key.in_list {
                            // The command that stays visible may hold secrets of its own.
                            self.contexts.push(opening..end + quote.width());
                            return inert_end;
                        }
                    }
                }
                end + quote.width()
            }
            Err(stop) => {
                self.contexts.push(from..stop);
                self.bare(start, Key { quote: None, takes_words: true, ..key })
            }
        }
    }

    fn mask_unmarked(&mut self, range: Range<usize>, rule: &'static str) {
        let name_end = run(self.text, range.start + MARKER_PREFIX.len(), is_name_byte);
        if !has_word(self.text, range.start, MARKER_PREFIX) || name_end + 1 < range.end {
            self.mask(range, rule);
        }
    }

    /// A header's scheme says how the request was authenticated and is no secret.
    fn after_scheme(&self, from: usize, kind: KeyKind) -> (usize, &'static str) {
        let schemes = [
            ("Bearer ", "bearer-token"),
            ("Basic ", "basic-credentials"),
            ("Token ", "secret-value"),
            ("Bot ", "secret-value"),
            ("ApiKey ", "secret-value"),
        ];
        let scheme = schemes.iter().find(|(scheme, _)| has_word(self.text, from, scheme));
        scheme.map_or((from, if kind == KeyKind::Cookie { "cookie" } else { "secret-value" }), |(scheme, rule)| {
            (from + scheme.len(), rule)
        })
    }

    /// Masks the values of `a=1; b=2`, and returns how far it read: `from`, if there is no such list.
    fn cookies(&mut self, from: usize) -> usize {
        let (mut at, mut end) = (from, from);
        loop {
            let sign = run(self.text, at, |byte| is_name_byte(byte) || byte == b'.');
            if byte(self.text, sign) != b'=' || end == from && b"=\\\"'".contains(&byte(self.text, sign + 1)) {
                self.contexts.push(from..sign);
                return end;
            }
            end = self.bare_end(sign + 1);
            self.mask(sign + 1..end, "cookie");
            if has_word(self.text, end, MARKER_PREFIX) {
                end = self.text.len().min(run(self.text, end + MARKER_PREFIX.len(), is_name_byte) + 1);
            }
            if byte(self.text, end) != b';' {
                return end;
            }
            at = run(self.text, end + 1, |byte| byte == b' ');
        }
    }

    /// The end of a value without quotes: before anything that a shell or JSON gives a meaning.
    pub fn bare_end(&self, from: usize) -> usize {
        let end = run(self.text, from, |byte| byte > b' ' && !b"\"'\\`;|&<>()[]{},".contains(&byte));
        end - usize::from(end > from && self.text[end - 1] == b'$' && b"({".contains(&byte(self.text, end)))
    }

    fn bare(&mut self, from: usize, key: Key) -> usize {
        let text = self.text;
        if key.kind == KeyKind::Cookie {
            let end = self.cookies(from);
            if end > from {
                return end;
            }
        }
        let (start, rule) = self.after_scheme(from, key.kind);
        let end = self.bare_end(start);
        let value = text.get(start..end).unwrap_or_default();
        if is_placeholder(value) || b"([".contains(&byte(text, end)) {
            return end;
        }
        if let Some(quote) = key.quote.filter(|_| value.iter().all(|byte| b"0123456789+-.eE".contains(byte))) {
            let quote_slashes = (quote.mark == b'"').then_some(quote.slashes);
            self.findings.push(Finding { range: start..end, rule, quote_slashes });
            return end;
        }
        let is_name = value.iter().all(|&byte| byte.is_ascii_alphabetic() || b"_.:".contains(&byte) || byte > 127);
        let is_argument = b",)".contains(&byte(text, end));
        let has_owner =
            ["self.", "os.", "process.", "settings.", "config."].iter().any(|owner| has_word(text, start, owner));
        let is_path = value.contains(&b'.') && (has_owner || is_argument || !key.takes_words);
        let is_reference = is_name && (is_path || is_argument && classify(value).is_some());
        let is_word = is_name
            && !key.takes_words
            && start == from
            && (value.len() < 20 || value.contains(&b'_') || !value.is_ascii());
        if !is_reference && !is_word {
            self.mask(start..end, rule);
        }
        end
    }
}
