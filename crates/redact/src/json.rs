//! Splits JSON text into tokens, those of JSON inside its strings included. A cut-off document is accepted.

use std::ops::Range;

use crate::syntax::{Quote, byte, has_word, run, skip_space};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Open,
    Close,
    Key,
    Text,
    /// A string whose content is listed as a document of its own.
    Nested,
    Literal,
}

pub struct Token {
    pub kind: Kind,
    /// Without the quotes.
    pub range: Range<usize>,
    pub slashes: usize,
}

/// One list of tokens for each document, the outermost first. Empty if the text is not JSON.
pub fn documents(text: &[u8]) -> Vec<Vec<Token>> {
    let mut documents = Vec::from_iter(tokenize(text, 0, 0));
    let mut next = 0;
    while let Some(tokens) = documents.get_mut(next) {
        let mut nested = Vec::new();
        for token in tokens.iter_mut().filter(|token| token.kind == Kind::Text) {
            if let Some(inner) = tokenize(&text[..token.range.end], token.range.start, token.slashes * 2 + 1) {
                token.kind = Kind::Nested;
                nested.push(inner);
            }
        }
        documents.append(&mut nested);
        next += 1;
    }
    documents
}

fn tokenize(text: &[u8], start: usize, slashes: usize) -> Option<Vec<Token>> {
    let quote = Quote { mark: b'"', slashes };
    let mut at = skip_space(text, start);
    if !b"{[".contains(&byte(text, at)) && Quote::at(text, at) != Some(quote) && !has_word(text, at, "data:") {
        return None;
    }
    let mut tokens = Vec::new();
    while at < text.len() {
        let (kind, range, next) = match text[at] {
            b',' | b':' => (None, at..at, at + 1),
            b'd' if has_word(text, at, "data:") => (None, at..at, at + 5),
            b'{' | b'[' => (Some(Kind::Open), at..at + 1, at + 1),
            b'}' | b']' => (Some(Kind::Close), at..at + 1, at + 1),
            _ if Quote::at(text, at) == Some(quote) => {
                let end = quote.close(text, at + quote.width()).unwrap_or_else(|stop| stop);
                let is_key = byte(text, skip_space(text, end + quote.width())) == b':';
                (Some(if is_key { Kind::Key } else { Kind::Text }), at + quote.width()..end, end + quote.width())
            }
            first => {
                let end = run(text, at, |byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
                let is_number = (first.is_ascii_digit() || first == b'-')
                    && text[at..end].iter().all(|b| b"0123456789+-.eE".contains(b));
                if !is_number && !matches!(&text[at..end], b"true" | b"false" | b"null" | b"NaN" | b"DONE") {
                    return None;
                }
                (Some(Kind::Literal), at..end, end)
            }
        };
        tokens.extend(kind.map(|kind| Token { kind, range, slashes }));
        at = skip_space(text, next);
    }
    Some(tokens)
}
