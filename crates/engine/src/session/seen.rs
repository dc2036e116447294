//! What the fold keeps of a sighting: everything but the payloads.

use runtower_model::{Name, SpanId, Timestamp, Value};
use runtower_sources::{
    connectors::{Account, Class, Lane, Outcome, Sighting, tools},
    content::{self, Content, Shape},
    conventions::Tokens,
    json,
};
use xxhash_rust::xxh3::xxh3_64;

use super::Actor;
use crate::facts::Names;

/// One sighting of one observation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Source {
    pub observation: u32,
    pub ordinal: usize,
}

#[derive(Debug, Clone)]
pub struct Excerpt {
    pub source: Source,
    pub line: Name,
    pub bytes: u64,
    pub is_json: bool,
    pub hash: u64,
}

#[derive(Debug, Clone)]
pub struct Seen {
    pub lane: Lane,
    /// The record's identity, which breaks ties the same way in any order.
    pub id: SpanId,
    pub record: u32,
    pub instance: Option<u64>,
    pub actor: Actor,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub outcome: Outcome,
    pub name: Option<Name>,
    pub input: Option<Excerpt>,
    pub output: Option<Excerpt>,
    pub error: Option<Name>,
    pub tokens: Option<Box<Tokens>>,
    pub cost_usd: Option<f64>,
    pub provider: Option<Name>,
    pub is_continuation: bool,
    pub child: Option<Name>,
    pub span: Option<SpanId>,
    pub signature: u64,
    pub target: Option<Name>,
    pub destination: Option<Name>,
}

impl Seen {
    pub fn of(
        sighting: &Sighting,
        account: &Account,
        source: Source,
        record: u32,
        actor: Actor,
        names: &mut Names,
    ) -> Self {
        let excerpt = |text: &str, line: String| Excerpt {
            source,
            line: line.into(),
            bytes: text.len() as u64,
            is_json: json::looks_like_container(text),
            hash: xxh3_64(text.as_bytes()),
        };
        let output_line = |text: &str| match sighting.class {
            Class::Model | Class::Message => {
                let reply = Content::of(&Value::text(text), Shape::From("assistant")).messages(true);
                reply.and_then(|reply| content::reply_line(&reply)).unwrap_or_default()
            }
            _ => content::one_line(text),
        };
        let call = sighting.name.as_deref().zip(sighting.input.as_deref()).filter(|_| sighting.class == Class::Tool);
        let mut name = |text: Option<&str>| text.map(|text| names.get(text));
        let destination =
            sighting.destination.clone().or_else(|| call.and_then(|(name, input)| tools::destination(name, input)));
        Self {
            lane: sighting.lane,
            id: account.id,
            record,
            instance: sighting.instance.as_ref().map(|instance| xxh3_64(instance.as_bytes())),
            actor,
            start: sighting.start.filter(|time| time.0 != 0),
            end: sighting.end.filter(|time| time.0 != 0),
            outcome: sighting.outcome.clone(),
            name: name(sighting.name.as_deref()),
            input: sighting.input.as_deref().map(|text| excerpt(text, content::main_argument(text))),
            output: sighting.output.as_deref().map(|text| excerpt(text, output_line(text))),
            error: sighting.error.as_deref().map(content::error_line).filter(|line| !line.is_empty()).map(Name::from),
            tokens: sighting.tokens.usage().is_reported().then(|| Box::new(sighting.tokens)),
            cost_usd: sighting.cost_usd,
            provider: name(sighting.provider.as_deref()),
            is_continuation: sighting.is_continuation,
            child: name(sighting.child.as_deref()),
            span: sighting.span,
            signature: call.map_or(0, |(name, input)| tools::signature(name, input)),
            target: name(call.and_then(|(name, input)| tools::message_target(name, input)).as_deref()),
            destination: name(destination.as_deref()),
        }
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.start.or(self.end)
    }

    /// The least believed first.
    pub fn rank(&self) -> (Lane, Option<Timestamp>, SpanId) {
        (self.lane, self.end.or(self.start), self.id)
    }
}
