//! Applies the redactor to every field of an observation that a sender controls.

use std::{borrow::Cow, hash::BuildHasher, sync::Arc};

use bytestring::ByteString;
use foldhash::HashSet;
use parking_lot::Mutex;
use runtower_model::{Attributes, ControlRecord, Observation, Origin, Text, Value};
use runtower_redact::{REASONING_MARKER, Redactor};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::split::split_history;

/// Shorter text is quicker to scan than to look up.
const SHORTEST_REMEMBERED_BYTES: usize = 96;
const REMEMBERED_PER_GENERATION: usize = 100_000;
const REMEMBERED_KEYS: usize = 1_000;
const REASONING_TYPES: [&str; 3] = ["reasoning", "thinking", "redacted_thinking"];
const REASONING_FIELDS: [&str; 5] = ["content", "text", "thinking", "data", "summary"];

pub struct Scrubber {
    redactor: Redactor,
    /// Hashes of text that needed no change, newest generation first. They never leave memory.
    clean: Mutex<[HashSet<u128>; 2]>,
    seed: u64,
}

/// One batch's scrubbing.
struct Pass<'a> {
    scrubber: &'a Scrubber,
    /// Keys that neither hold nor name a secret. Every span repeats them.
    plain_keys: HashSet<ByteString>,
}

impl Scrubber {
    pub fn new(redactor: Redactor) -> Self {
        Self { redactor, clean: Mutex::default(), seed: foldhash::fast::RandomState::default().hash_one(0) }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// Redacts in place, and cuts message histories into parts.
    pub fn scrub<'a>(&self, observations: impl IntoIterator<Item = &'a mut Observation>) {
        // Neighbours nearly always share their origin, which is then redacted once.
        let mut last_origin: Option<(Arc<Origin>, Arc<Origin>)> = None;
        let mut pass = Pass { scrubber: self, plain_keys: HashSet::default() };
        let mut scrub_origin = |pass: &mut Pass, origin: &mut Arc<Origin>| {
            last_origin.take_if(|(sent, _)| !Arc::ptr_eq(sent, origin));
            *origin = last_origin.get_or_insert_with(|| (origin.clone(), Arc::new(pass.origin(origin)))).1.clone();
        };
        for observation in observations {
            match observation {
                Observation::Span(span) => {
                    scrub_origin(&mut pass, &mut span.origin);
                    for text in [&mut span.name, &mut span.trace_state, &mut span.status_message] {
                        self.string(text);
                    }
                    pass.attributes(&mut span.attributes);
                    for event in &mut span.events {
                        self.string(&mut event.name);
                        pass.attributes(&mut event.attributes);
                    }
                    for link in &mut span.links {
                        self.string(&mut link.trace_state);
                        pass.attributes(&mut link.attributes);
                    }
                }
                Observation::Log(log) => {
                    scrub_origin(&mut pass, &mut log.origin);
                    self.string(&mut log.severity_text);
                    self.string(&mut log.event_name);
                    pass.value(&mut log.body);
                    pass.attributes(&mut log.attributes);
                }
                Observation::Control(record) => self.control(record),
            }
        }
    }

    fn control(&self, record: &mut ControlRecord) {
        // An operator's name is the server's own word, but an imported one is a sender's.
        if let Some(command) = record.command_mut().filter(|command| runtower_model::is_imported(&command.id)) {
            command.by = self.redactor.redact_secrets_only(&command.by).into_owned();
        }
        let texts = match record {
            ControlRecord::ApprovalRequested { tool, prompt, action, .. } => {
                [tool.as_mut(), Some(prompt), Some(action)]
            }
            ControlRecord::ApprovalResolved { reason, .. } | ControlRecord::StopRequested { reason, .. } => {
                [reason.as_mut(), None, None]
            }
            ControlRecord::ApprovalDelivered { .. }
            | ControlRecord::RetryRequested { .. }
            | ControlRecord::CommandDelivered { .. }
            | ControlRecord::RetryOf { .. } => return,
        };
        for text in texts.into_iter().flatten() {
            if let Cow::Owned(redacted) = self.redactor.redact_secrets_only(text) {
                *text = redacted;
            }
        }
    }

    fn string(&self, text: &mut ByteString) {
        let hash = (text.len() >= SHORTEST_REMEMBERED_BYTES).then(|| xxh3_128_with_seed(text.as_bytes(), self.seed));
        if text.len() < 2 && text.bytes().all(|byte| byte.is_ascii_punctuation())
            || hash.is_some_and(|hash| self.is_clean(hash))
        {
            return;
        }
        match (self.redactor.redact(text), hash) {
            (Cow::Owned(redacted), _) => *text = redacted.into(),
            (Cow::Borrowed(_), Some(hash)) => self.remember_clean(hash),
            (Cow::Borrowed(_), None) => {}
        }
    }

    fn is_clean(&self, hash: u128) -> bool {
        self.clean.lock().iter().any(|generation| generation.contains(&hash))
    }

    fn remember_clean(&self, hash: u128) {
        let mut generations = self.clean.lock();
        if generations[0].len() >= REMEMBERED_PER_GENERATION {
            generations.swap(0, 1);
            generations[0].clear();
        }
        generations[0].insert(hash);
    }
}

impl Pass<'_> {
    fn origin(&mut self, sent: &Origin) -> Origin {
        let mut origin = sent.clone();
        let Origin { resource, resource_schema_url, scope_name, scope_version, scope, scope_schema_url } = &mut origin;
        self.attributes(resource);
        self.attributes(scope);
        for text in [resource_schema_url, scope_name, scope_version, scope_schema_url] {
            self.scrubber.string(text);
        }
        origin
    }

    fn attributes(&mut self, attributes: &mut Attributes) {
        withhold_reasoning(attributes);
        let pair_marker = attributes.str("name").and_then(|name| self.scrubber.redactor.marker_for_key(name));
        for (key, value) in &mut attributes.0 {
            let is_value = *key == "value";
            match self.key(key).or(pair_marker.filter(|_| is_value)) {
                Some(marker) => mask(value, marker),
                None => self.value(value),
            }
        }
    }

    /// Returns the marker that replaces the value under it, if that must go.
    fn key(&mut self, key: &mut ByteString) -> Option<&'static str> {
        if self.plain_keys.contains(key) {
            return None;
        }
        let (marker, sent) = (self.scrubber.redactor.marker_for_key(key), key.clone());
        self.scrubber.string(key);
        if marker.is_none() && *key == sent && self.plain_keys.len() < REMEMBERED_KEYS {
            self.plain_keys.insert(sent);
        }
        marker
    }

    /// Recursion is bounded: the decoders refuse values that nest beyond the limit.
    fn value(&mut self, value: &mut Value) {
        match value {
            Value::Empty | Value::Bool(_) | Value::Int(_) | Value::Double(_) => {}
            Value::Text(text) => self.text(text),
            Value::Bytes(bytes) => {
                if let Cow::Owned(redacted) = self.scrubber.redactor.redact(&String::from_utf8_lossy(bytes)) {
                    *bytes = redacted.into();
                }
            }
            Value::Map(map) => {
                if map.str("role") == Some("assistant") {
                    let thoughts = map.0.iter_mut().filter(|(key, _)| *key == "reasoning" || *key == "thinking");
                    thoughts.for_each(|(_, value)| mask(value, REASONING_MARKER));
                }
                self.attributes(map);
            }
            Value::Array(values) => {
                // A command line arrives as a list, with a flag and its value apart.
                let mut flag_marker = None;
                for value in values {
                    let flag = value.as_str().filter(|text| text.starts_with("--") && !text.contains('='));
                    let marker = flag.and_then(|flag| self.scrubber.redactor.marker_for_key(&flag[2..]));
                    match std::mem::replace(&mut flag_marker, marker).filter(|_| flag.is_none()) {
                        Some(marker) => mask(value, marker),
                        None => self.value(value),
                    }
                }
            }
        }
    }

    fn text(&mut self, text: &mut Text) {
        if let Text::Whole(whole) = text {
            match split_history(whole) {
                Some(parts) => *text = Text::Parts(parts),
                None => return self.scrubber.string(whole),
            }
        }
        if let Text::Parts(parts) = text {
            parts.iter_mut().for_each(|part| self.scrubber.string(part));
        }
    }
}

fn mask(value: &mut Value, marker: &'static str) {
    if value.byte_len() > 0 && !matches!(value, Value::Bool(_)) {
        *value = Value::text(ByteString::from_static(marker));
    }
}

/// Covers a structured part (`type` beside `content`) and a flattened one (`….0.type` beside `….0.text`).
fn withhold_reasoning(attributes: &mut Attributes) {
    let is_reasoning = |value: &Value| value.as_str().is_some_and(|kind| REASONING_TYPES.contains(&kind));
    let prefixes: HashSet<String> = (attributes.iter())
        .filter_map(|(key, value)| {
            key.strip_suffix("type").or(key.strip_suffix("part_kind")).filter(|_| is_reasoning(value))
        })
        .map(str::to_owned)
        .collect();
    if prefixes.is_empty() {
        return;
    }
    for (key, value) in &mut attributes.0 {
        if REASONING_FIELDS.iter().filter_map(|field| key.strip_suffix(field)).any(|prefix| prefixes.contains(prefix)) {
            mask(value, REASONING_MARKER);
        }
    }
}
