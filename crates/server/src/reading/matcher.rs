//! Finds a query in stored text, in any letter case and however the sender escaped it.

use memchr::memmem::Finder;
use regex::{Regex, RegexBuilder, bytes};
use runtower_sources::{content::lift_images, json};

use crate::failure::{Failure, Result};

const LONGEST_QUERY_CHARACTERS: usize = 200;
const CONTEXT_BYTES: usize = 80;
/// JSON inside a string inside JSON, and once more.
const ESCAPE_LEVELS: usize = 3;

#[derive(Clone)]
pub struct Matcher {
    exact: Regex,
    /// The query's longest stretch that no writer escapes by name. A literal is found at memory speed.
    plain: bytes::Regex,
    /// The same stretch with each character either plain or by number. It is slower, and rarely needed.
    escaped: bytes::Regex,
    numeric_escapes: Vec<Finder<'static>>,
}

pub struct Snippet {
    pub before: String,
    pub matched: String,
    pub after: String,
}

impl Matcher {
    pub fn new(query: &str) -> Result<Self> {
        if query.trim().is_empty() || query.chars().count() > LONGEST_QUERY_CHARACTERS {
            return Err(Failure::Invalid(format!("q must be 1 to {LONGEST_QUERY_CHARACTERS} characters")));
        }
        let stretches =
            query.split(|character: char| character.is_control() || matches!(character, '"' | '\'' | '\\' | '/'));
        let stretch = stretches.max_by_key(|stretch| stretch.len()).unwrap_or_default();
        let either_form = |character: char| {
            let cases = [character].into_iter().chain(character.to_lowercase()).chain(character.to_uppercase());
            let escape = |case: char| {
                let json: String =
                    case.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
                format!(r"{json}|\\+x{0:02x}|\\+U{0:08x}", u32::from(case))
            };
            format!("(?:{}|{})", regex::escape(&character.to_string()), cases.map(escape).collect::<Vec<_>>().join("|"))
        };
        let invalid = |_| Failure::Invalid("q is too complex to search for".into());
        let in_bytes =
            |pattern: &str| bytes::RegexBuilder::new(pattern).case_insensitive(true).build().map_err(invalid);
        Ok(Self {
            exact: RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build().map_err(invalid)?,
            plain: in_bytes(&regex::escape(stretch))?,
            escaped: in_bytes(&stretch.chars().map(either_form).collect::<String>())?,
            // Python escapes no printable ASCII by number.
            numeric_escapes: [r"\u", r"\x", r"\U"][..if stretch.is_ascii() { 1 } else { 3 }]
                .iter()
                .map(|start| Finder::new(start).into_owned())
                .collect(),
        })
    }

    /// False only if no text in `stored` can match.
    pub fn may_match(&self, stored: &[u8]) -> bool {
        self.plain.is_match(stored)
            || self.numeric_escapes.iter().any(|escape| escape.find(stored).is_some()) && self.escaped.is_match(stored)
    }

    pub fn find(&self, text: &str) -> Option<Snippet> {
        if !self.may_match(text.as_bytes()) {
            return None;
        }
        let mut text = lift_images(text, |_| {});
        for _ in 0..=ESCAPE_LEVELS {
            if let Some(found) = self.exact.find(&text) {
                let start = text.floor_char_boundary(found.start().saturating_sub(CONTEXT_BYTES));
                let end = text.floor_char_boundary(found.end() + CONTEXT_BYTES);
                let context = |text: &str| json::readable(text).replace(['\n', '\r', '\t'], " ");
                return Some(Snippet {
                    before: format!("{}{}", if start > 0 { "…" } else { "" }, context(&text[start..found.start()])),
                    matched: found.as_str().to_owned(),
                    after: format!("{}{}", context(&text[found.end()..end]), if end < text.len() { "…" } else { "" }),
                });
            }
            text = text.contains('\\').then(|| json::unescape(&text))?.into();
        }
        None
    }
}
