//! Rules written as regular expressions: personal data and the user's own.

use std::ops::Range;

use regex::Regex;

use crate::json::{Kind, Token, documents};
use crate::scan::Finding;
use crate::syntax::{byte, is_name_byte, run, starts_word};
use crate::{MARKER_PREFIX, Settings, SettingsError};

type Check = fn(&[u8]) -> bool;

const PERSONAL_DATA: &[(&str, &str, Check)] = &[
    ("email", r"[A-Za-z0-9][A-Za-z0-9._%+-]*@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}", |_| true),
    ("iban", r"[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?", is_iban),
    ("card-number", r"[2-6][0-9]{3}(?:[0-9]{11,12}|(?:[ -][0-9]{4}){3}|[ -][0-9]{6}[ -][0-9]{5})", passes_luhn),
    ("us-ssn", r"[0-8][0-9]{2}-[0-9]{2}-[0-9]{4}", |_| true),
    ("phone-number", r"\+[1-9](?:[ -]?[0-9]){8,14}|(?:\([0-9]{3}\) ?|[0-9]{3}[.-])[0-9]{3}[.-][0-9]{4}", |_| true),
];

fn passes_luhn(number: &[u8]) -> bool {
    let digits = number.iter().rev().filter_map(|&byte| char::from(byte).to_digit(10));
    digits.enumerate().map(|(i, digit)| if i % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit }).sum::<u32>() % 10
        == 0
}

fn is_iban(number: &[u8]) -> bool {
    let digits = number.iter().skip(4).chain(number.iter().take(4)).filter_map(|&byte| char::from(byte).to_digit(36));
    digits.fold(0, |rest, digit| (rest * if digit > 9 { 100 } else { 10 } + digit) % 97) == 1
}

pub struct Pattern {
    name: String,
    regex: Regex,
    /// Personal data only: a checksum, which also asks for whole words.
    check: Option<Check>,
}

pub fn compile(settings: &Settings) -> Result<Vec<Pattern>, SettingsError> {
    let personal = PERSONAL_DATA
        .iter()
        .filter(|_| settings.personal_data)
        .map(|&(name, pattern, check)| (name, pattern, Some(check)));
    let own = settings.rules.iter().map(|rule| (rule.name.as_str(), rule.pattern.as_str(), None));
    own.chain(personal)
        .map(|(name, pattern, check)| {
            let refuse = |cause: &str| SettingsError { rule: name.to_owned(), cause: cause.to_owned() };
            if name.is_empty() || !name.bytes().all(is_name_byte) {
                return Err(refuse("a name needs one or more letters, digits, '-' or '_', and nothing else"));
            }
            let regex = Regex::new(pattern).map_err(|error| refuse(&error.to_string()))?;
            if ["", "a b"].iter().any(|probe| regex.find(probe).is_some_and(|found| found.is_empty())) {
                return Err(refuse("the pattern matches empty text"));
            }
            Ok(Pattern { name: name.to_owned(), regex, check })
        })
        .collect()
}

pub fn find<'r>(patterns: &'r [Pattern], text: &str, findings: &mut Vec<Finding<'r>>) {
    let bytes = text.as_bytes();
    let mut layout = None;
    for pattern in patterns {
        for captures in pattern.regex.captures_iter(text) {
            let Some(found) = captures.name("secret").or(captures.get(0)) else { continue };
            let layout = layout.get_or_insert_with(|| Layout::of(text));
            let mut range = found.range();
            if let Some(check) = pattern.check {
                // An address right after `\n` does not start with that letter.
                range.start = layout.escape_around(range.start).map_or(range.start, |escape| escape.end.min(range.end));
                let is_whole = starts_word(bytes, range.start) && !byte(bytes, range.end).is_ascii_alphanumeric();
                let is_fraction = matches!(bytes[..range.start], [.., b'0'..=b'9', b'.' | b'-']);
                if !is_whole || is_fraction || !check(&bytes[range.clone()]) {
                    continue;
                }
            }
            layout.mask(range, &pattern.name, findings);
        }
    }
}

/// What a match must leave whole: JSON's structure, escapes, and markers.
struct Layout {
    /// The stretches that may be masked, in order.
    maskable: Vec<Token>,
    escapes: Vec<Range<usize>>,
}

impl Layout {
    fn of(text: &str) -> Layout {
        let bytes = text.as_bytes();
        let mut leaves: Vec<Token> = documents(bytes).into_iter().flatten().collect();
        if leaves.is_empty() {
            leaves.push(Token { kind: Kind::Text, range: 0..text.len(), slashes: 0 });
        }
        leaves.retain(|token| matches!(token.kind, Kind::Key | Kind::Text | Kind::Literal));
        leaves.sort_by_key(|token| token.range.start);
        let mut maskable = Vec::new();
        for leaf in leaves {
            let mut from = leaf.range.start;
            for offset in memchr::memmem::find_iter(&bytes[leaf.range.clone()], MARKER_PREFIX) {
                let start = leaf.range.start + offset;
                let close = run(bytes, start + MARKER_PREFIX.len(), is_name_byte);
                if byte(bytes, close) == b']' {
                    maskable.push(Token { range: from..start, ..leaf });
                    from = close + 1;
                }
            }
            maskable.push(Token { range: from..leaf.range.end, ..leaf });
        }
        let mut escapes: Vec<Range<usize>> = Vec::new();
        for start in memchr::memchr_iter(b'\\', bytes) {
            if escapes.last().is_some_and(|last| start < last.end) {
                continue;
            }
            let letter = run(bytes, start, |byte| byte == b'\\');
            let end = match byte(bytes, letter) {
                b'u' => run(&bytes[..text.len().min(letter + 5)], letter + 1, |byte| byte.is_ascii_hexdigit()),
                other => letter + usize::from(b"\"/bfnrt".contains(&other)),
            };
            // The halves of a surrogate pair are one character.
            let is_low_half = matches!(bytes[letter..end], [b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..]);
            let first_half = escapes.pop_if(|last| is_low_half && last.end == start);
            escapes.push(first_half.map_or(start, |half| half.start)..end);
        }
        Layout { maskable, escapes }
    }

    fn escape_around(&self, at: usize) -> Option<&Range<usize>> {
        self.escapes.get(self.escapes.partition_point(|escape| escape.end <= at)).filter(|escape| escape.start < at)
    }

    fn mask<'r>(&self, range: Range<usize>, rule: &'r str, findings: &mut Vec<Finding<'r>>) {
        let start = self.escape_around(range.start).map_or(range.start, |escape| escape.start);
        let end = self.escape_around(range.end).map_or(range.end, |escape| escape.end);
        let first = self.maskable.partition_point(|token| token.range.end <= start);
        for token in self.maskable[first..].iter().take_while(|token| token.range.start < end) {
            let range = start.max(token.range.start)..end.min(token.range.end);
            if token.kind == Kind::Literal {
                findings.push(Finding { range: token.range.clone(), rule, quote_slashes: Some(token.slashes) });
            } else if !range.is_empty() {
                findings.push(Finding { range, rule, quote_slashes: None });
            }
        }
    }
}
