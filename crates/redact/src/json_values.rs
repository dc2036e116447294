//! Masks a JSON string under a secret-named key whole. Where the entire text is JSON, a shell would see that string in
//! double quotes, so only a substitution in it could run.

use memchr::memmem;

use crate::json::{Kind, documents};
use crate::keys::{KeyKind, classify};
use crate::scan::Finding;
use crate::values::inert_length;

pub fn find(text: &[u8], findings: &mut Vec<Finding>) {
    for tokens in documents(text) {
        for [key, value] in tokens.array_windows() {
            let content = &text[value.range.clone()];
            let is_secret = key.kind == Kind::Key
                && value.kind == Kind::Text
                && classify(&text[key.range.clone()]) == Some(KeyKind::Secret);
            let can_run = content.contains(&b'`') || memmem::find(content, b"$(").is_some();
            if is_secret && !can_run && inert_length(content) < content.len() {
                findings.push(Finding { range: value.range.clone(), rule: "secret-value", quote_slashes: None });
            }
        }
    }
}
