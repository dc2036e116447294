//! Runs every rule over a text and writes the markers.

use std::borrow::Cow;
use std::cmp::Reverse;

use xxhash_rust::xxh3::Xxh3;

use crate::keys::{self, KeyKind};
use crate::patterns::{self, Pattern};
use crate::prefilter::Prefilter;
use crate::scan::{Finding, Scan};
use crate::tokens::TOKEN_RULES;
use crate::{MARKER_PREFIX, REASONING_MARKER, Settings, SettingsError, json_values, reasoning};

/// Raise this whenever built-in behaviour changes outside `TOKEN_RULES`, so that stored data is redacted again.
const RULES_REVISION: u64 = 1;
/// A marker can put a word boundary before a neighbouring secret, so changed text is scanned again.
const MAX_PASSES: usize = 4;

pub struct Redactor {
    pub(crate) prefilter: Prefilter,
    pub(crate) settings: Settings,
    patterns: Vec<Pattern>,
    version: u32,
}

impl Redactor {
    pub fn new(settings: &Settings) -> Result<Redactor, SettingsError> {
        let mut hash = Xxh3::with_seed(RULES_REVISION);
        for rule in TOKEN_RULES {
            hash.update(format!("{} {} {} {}\0", rule.name, rule.prefixes, rule.punctuation, rule.min_body).as_bytes());
        }
        hash.update(&[u8::from(settings.personal_data)]);
        for rule in &settings.rules {
            hash.update(format!("{}\0{}\0", rule.name, rule.pattern).as_bytes());
        }
        let patterns = patterns::compile(settings)?;
        Ok(Redactor {
            prefilter: Prefilter::new(),
            settings: settings.clone(),
            patterns,
            version: hash.digest() as u32,
        })
    }

    /// Stable over restarts; changes with the built-in rules and the settings. Compare it for equality only.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Borrowed if and only if nothing changed.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.passes(text, true)
    }

    /// For what a person is asked to approve: a model must not be able to hide that by calling it reasoning.
    pub fn redact_secrets_only<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.passes(text, false)
    }

    fn passes<'a>(&self, text: &'a str, withholds_reasoning: bool) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..MAX_PASSES {
            let Some(changed) = self.pass(&text, withholds_reasoning) else { break };
            text = Cow::Owned(changed);
        }
        text
    }

    /// The marker that replaces the whole value under this attribute or map key, if it must go.
    pub fn marker_for_key(&self, key: &str) -> Option<&'static str> {
        let holds_headers = matches!(key, "llm.headers" | "gen_ai.headers") || key.starts_with("ai.request.headers.");
        keys::classify(key.as_bytes()).or(holds_headers.then_some(KeyKind::Secret)).map(|kind| match kind {
            KeyKind::Secret | KeyKind::Authorization => "[REDACTED:secret-value]",
            KeyKind::Cookie => "[REDACTED:cookie]",
            KeyKind::Reasoning => REASONING_MARKER,
        })
    }

    fn pass(&self, text: &str, withholds_reasoning: bool) -> Option<String> {
        let Scan { mut findings, mentions_reasoning, left_a_tail, .. } = Scan::of(&self.prefilter, text.as_bytes());
        if !withholds_reasoning {
            findings.retain(|finding| finding.rule != "reasoning");
        } else if mentions_reasoning {
            reasoning::find(text.as_bytes(), &mut findings);
        }
        if left_a_tail {
            json_values::find(text.as_bytes(), &mut findings);
        }
        if !self.patterns.is_empty() {
            patterns::find(&self.patterns, text, &mut findings);
        }
        if findings.is_empty() {
            return None;
        }
        Some(write_markers(text, findings)).filter(|masked| masked != text)
    }
}

fn write_markers(text: &str, mut findings: Vec<Finding>) -> String {
    // Of equal stretches, a specific rule names the marker.
    findings.sort_by_key(|f| (f.range.start, Reverse(f.range.end), f.rule != "reasoning", f.rule == "secret-value"));
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for Finding { range, rule, quote_slashes } in findings {
        if range.start >= copied {
            let quote = quote_slashes.map_or(String::new(), |slashes| "\\".repeat(slashes) + "\"");
            masked.extend([
                &text[copied..text.floor_char_boundary(range.start)],
                &quote,
                MARKER_PREFIX,
                rule,
                "]",
                &quote,
            ]);
        }
        copied = copied.max(text.ceil_char_boundary(range.end));
    }
    masked + &text[copied..]
}
