//! What a connector makes of one record.

use runtower_model::{
    Attributes, Observation, SpanId, Timestamp,
    api::{Connector, HookDecision, Phase, Rail},
};
use xxhash_rust::xxh3::xxh3_64;

use super::{records::TRACE_ID, tools};
use crate::{content, conventions::Tokens, json::Fields};

#[derive(Debug, Clone)]
pub struct Account {
    pub connector: Connector,
    pub rail: Rail,
    /// The record's identity: a redelivery has the same.
    pub id: SpanId,
    pub event: String,
    pub time: Timestamp,
    pub phase: Phase,
    /// For a child that is a session of its own, its own id, until a link says whose child it is.
    pub session: Option<String>,
    /// Sessions that this record shows to be part of `session`.
    pub child_sessions: Vec<String>,
    /// `None` for the root agent, and where the record does not say.
    pub agent: Option<String>,
    /// What the root agent calls itself, if it is not known by its connector.
    pub root_name: Option<String>,
    pub root_id: Option<String>,
    pub turn: Option<String>,
    pub trace: Option<String>,
    pub span: Option<SpanId>,
    pub folder: Option<String>,
    pub branch: Option<String>,
    pub decision: Option<HookDecision>,
    /// Ids that a gateway gave the record, by the name of their correlation anchor.
    pub gateway_ids: Vec<(&'static str, String)>,
    pub sightings: Vec<Sighting>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// One start of the root agent.
    Execution,
    ExecutionEnd,
    Turn,
    Model,
    Tool,
    TurnEnd,
    Subagent,
    /// Words from the model that no id ties to a call.
    Message,
    /// One that a gateway asked for, which cannot be decided here.
    Approval,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// An id that every source uses for it.
    Id(String),
    /// The sources share no id. The nth look-alike in each lane is then taken for the same happening.
    Like(u64),
}

/// One source's stream of a class. Where details differ, the later lane is believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    InnerSpan,
    Span,
    Log,
    HookStart,
    HookEnd,
    Transcript,
}

/// Of several reports, the last of these is believed: most sources call a failed command a success.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Unknown,
    Completed,
    Failed,
    /// Denied, blocked or interrupted.
    Cancelled,
}

/// One record's view of one happening.
#[derive(Debug, Clone)]
pub struct Sighting {
    pub class: Class,
    pub key: Key,
    pub lane: Lane,
    /// Equal for a row that is written again, so that it is not another look-alike.
    pub instance: Option<String>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub outcome: Outcome,
    /// The tool, the model, or a subagent's type.
    pub name: Option<String>,
    pub input: Option<String>,
    /// For a model: JSON, a list of parts.
    pub output: Option<String>,
    pub error: Option<String>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub response_id: Option<String>,
    pub provider: Option<String>,
    /// A turn that the agent fed itself, or an execution that resumes another.
    pub is_continuation: bool,
    /// For a tool: the subagent that it is known to have started.
    pub child: Option<String>,
    /// For a subagent: its parent, where the record names it. An empty id is the root.
    pub parent: Option<String>,
    /// For a tool: its span. For a subagent: the span that it ran under.
    pub span: Option<SpanId>,
    /// For a tool: the MCP server or host, where the record names it.
    pub destination: Option<String>,
}

impl Account {
    pub(super) fn of(connector: Connector, rail: Rail, observation: &Observation) -> Option<Self> {
        let (id, event, time, span, attributes) = match observation {
            Observation::Log(log) => (log.id, log.name(), log.occurred_at(), log.span, &log.attributes),
            Observation::Span(span) => (span.id, &*span.name, span.start, Some(span.id), &span.attributes),
            Observation::Control(_) => return None,
        };
        Some(Self {
            connector,
            rail,
            id,
            event: event.to_owned(),
            time,
            phase: Phase::Observed,
            session: None,
            child_sessions: Vec::new(),
            agent: None,
            root_name: None,
            root_id: None,
            turn: None,
            trace: owned(attributes, TRACE_ID),
            span,
            folder: None,
            branch: None,
            decision: None,
            gateway_ids: Vec::new(),
            sightings: Vec::new(),
        })
    }

    /// Adds a sighting for the caller to fill in.
    pub(super) fn see(&mut self, class: Class, key: Key, lane: Lane) -> &mut Sighting {
        if self.phase == Phase::Observed {
            self.phase = match class {
                Class::Execution | Class::Subagent => Phase::Session,
                Class::ExecutionEnd => Phase::Completed,
                Class::Turn => Phase::Planning,
                Class::TurnEnd | Class::Message => Phase::Responding,
                Class::Model => Phase::Model,
                Class::Tool => Phase::Tool,
                Class::Approval => Phase::Approval,
            };
        }
        self.sightings.push(Sighting {
            class,
            key,
            lane,
            instance: None,
            start: None,
            end: None,
            outcome: Outcome::Unknown,
            name: None,
            input: None,
            output: None,
            error: None,
            tokens: Tokens::default(),
            cost_usd: None,
            response_id: None,
            provider: None,
            is_continuation: false,
            child: None,
            parent: None,
            span: None,
            destination: None,
        });
        self.sightings.last_mut().expect("one was just added")
    }

    /// Something that happened at the record's time and needs no pairing with its mirrors.
    pub(super) fn mark(&mut self, class: Class, lane: Lane) -> &mut Sighting {
        let (key, time) = (Key::Id(self.id.to_string()), self.time);
        self.see(class, key, lane).ended(time)
    }

    pub(super) fn execution(&mut self, lane: Lane) -> &mut Sighting {
        let time = self.time;
        self.see(Class::Execution, Key::Like(0), lane).started(time)
    }

    /// A turn of the root agent, known by `id` if all sources have that, and else by its words.
    pub(super) fn prompt(&mut self, id: Option<String>, text: Option<String>, lane: Lane) -> &mut Sighting {
        let words = text.as_deref().unwrap_or_default();
        let key = id.map_or_else(|| Key::Like(xxh3_64(content::one_line(words).as_bytes())), Key::Id);
        let time = self.time;
        let sighting = self.see(Class::Turn, key, lane).started(time);
        sighting.is_continuation = words.starts_with("<task-notification>");
        sighting.input = text;
        sighting
    }

    /// A tool call, known by `id` if all sources have that, and else by its name and arguments.
    pub(super) fn tool(
        &mut self,
        id: Option<String>,
        name: Option<String>,
        input: Option<String>,
        lane: Lane,
    ) -> &mut Sighting {
        let like = || tools::signature(name.as_deref().unwrap_or_default(), input.as_deref().unwrap_or_default());
        let sighting = self.see(Class::Tool, id.map_or_else(|| Key::Like(like()), Key::Id), lane);
        (sighting.name, sighting.input) = (name, input);
        sighting
    }

    /// A model call, known by `id` if all sources have that, and else by its token counts.
    pub(super) fn call(
        &mut self,
        id: Option<String>,
        model: Option<String>,
        tokens: Tokens,
        lane: Lane,
    ) -> &mut Sighting {
        let like = || xxh3_64(format!("{:?} {:?}", tokens.input, tokens.cache_read.unwrap_or(0)).as_bytes());
        let sighting = self.see(Class::Model, id.map_or_else(|| Key::Like(like()), Key::Id), lane);
        (sighting.name, sighting.tokens) = (model, tokens);
        sighting
    }

    pub(super) fn subagent(&mut self, id: Option<String>, lane: Lane) -> &mut Sighting {
        let id = id.or_else(|| self.agent.clone()).unwrap_or_default();
        self.see(Class::Subagent, Key::Id(id), lane)
    }
}

impl Sighting {
    pub(super) fn started(&mut self, time: Timestamp) -> &mut Self {
        self.start = Some(time);
        self
    }

    pub(super) fn ended(&mut self, time: Timestamp) -> &mut Self {
        self.end = Some(time);
        self.outcome = Outcome::Completed;
        self
    }

    pub(super) fn ended_after(&mut self, time: Timestamp, duration_ms: Option<f64>) -> &mut Self {
        let duration = duration_ms.and_then(|ms| std::time::Duration::try_from_secs_f64(ms / 1e3).ok());
        self.start = duration.map(|duration| time.minus(duration));
        self.ended(time)
    }

    pub(super) fn spanning(&mut self, span: &runtower_model::SpanRecord) -> &mut Self {
        self.span = Some(span.id);
        span.end.into_iter().fold(self.started(span.start), Self::ended)
    }

    /// Records a failure if there is an error.
    pub(super) fn failed(&mut self, error: Option<String>) -> &mut Self {
        if error.is_some() {
            (self.outcome, self.error) = (Outcome::Failed, error);
        }
        self
    }

    pub(super) fn said(&mut self, text: Option<String>) -> &mut Self {
        self.output = text.filter(|text| !text.is_empty()).map(|text| serde_json::json!([{"text": text}]).to_string());
        self
    }
}

pub(super) fn owned(attributes: &Attributes, key: &str) -> Option<String> {
    attributes.get(key).filter(|value| value.byte_len() > 0).map(|value| value.to_text().into_owned())
}

pub(super) fn number(attributes: &Attributes, key: &str) -> Option<f64> {
    attributes.get(key)?.as_number()
}

/// The first of `keys` that holds something, as text.
pub(super) fn text(fields: &Fields, keys: &[&str]) -> Option<String> {
    keys.iter().filter_map(|key| fields.get(key)).map(|value| value.to_text()).find(|text| !text.is_empty())
}

/// Counts by the names that one source gives to input, output, cache read, cache write and reasoning.
pub(super) fn tokens(names: [&str; 5], count: impl Fn(&str) -> Option<f64>) -> Tokens {
    let mut tokens = Tokens::default();
    for (standard, name) in ["input", "output", "cache_read", "cache_write", "reasoning"].into_iter().zip(names) {
        tokens.offer(standard, count(name).filter(|count| *count >= 0.0).map(|count| count as u64));
    }
    tokens
}
