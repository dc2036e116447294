//! What the fold keeps of one row: small, owned, and without any payload.

use foldhash::HashSet;
use runtower_model::{
    Name, SpanId, SpanRecord, Timestamp, Usage, Value,
    api::{
        Message, PAYLOAD_PAGE_BYTES, Part, PayloadRef, Redaction, RowAttributes, SpanCost, SpanError, SpanKind,
        SpanStatus,
    },
};
use runtower_sources::{
    connectors::tools,
    content::{self, Content},
    conventions::{Failure, Reading},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::prices::{Call, Prices};

/// Longer names are cut in rows. The span's raw record keeps them whole.
const NAME_BYTES: usize = 512;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    /// False for a row that stands for an approval or a log record.
    pub is_span: bool,
    pub parent: Option<SpanId>,
    pub parent_is_remote: bool,
    pub kind: SpanKind,
    pub original_kind: Option<Name>,
    pub name: Name,
    pub label: Name,
    pub status: SpanStatus,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
    /// Whether its source gives only the moment at which it ended.
    pub is_instant: bool,
    pub summary: Option<Name>,
    pub attributes: RowAttributes,
    pub input: Option<PayloadRef>,
    pub output: Option<PayloadRef>,
    pub error: Option<Box<SpanError>>,
    /// As reported, whether or not this row is the one that counts it.
    pub usage: Option<Box<Usage>>,
    pub cost: Option<SpanCost>,
    pub plumbing: bool,
    /// True for a coding session's row, which is joined from several records.
    pub is_joined: bool,
    pub is_embedding: bool,
    /// The tools that a model's reply asks for.
    pub requested_tools: Vec<Name>,
    /// Equal for two tool calls with the same arguments and result; 0 if the arguments were not sent.
    pub call_hash: u64,
    /// Of its main argument, which two tracers agree on however they write the rest.
    pub argument_hash: u64,
    /// Present if it names an agent.
    pub identity: Option<Box<Identity>>,
    /// Of two reports of one span, the fuller is kept.
    pub attribute_count: u32,
}

/// What tells a framework's agent from others of its name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub reported_id: Option<Name>,
    pub service: Option<Name>,
}

/// Names repeat within a run, so each is held once.
#[derive(Debug, Default)]
pub struct Names(HashSet<Name>);

impl Names {
    pub fn get(&mut self, text: &str) -> Name {
        let text = &text[..text.floor_char_boundary(NAME_BYTES)];
        self.0.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.0.insert(name.clone());
            name
        })
    }
}

impl Facts {
    pub fn of_span(
        record: &SpanRecord,
        reading: &Reading,
        received_at: Timestamp,
        names: &mut Names,
        prices: &Prices,
    ) -> Self {
        let (id, parent, end) = reading.identity(record);
        let start = [Some(record.start), end].into_iter().flatten().find(|time| time.0 != 0).unwrap_or(received_at);
        let is_stopped = record.attributes.get("runtower.stopped").is_some_and(|flag| *flag == Value::Bool(true));
        let failure = end.filter(|_| !is_stopped).and_then(|_| Failure::of(record, reading));
        let error = failure.map(|failure| {
            Box::new(SpanError {
                code: failure.code.as_deref().map(|code| names.get(code)),
                message: content::error_line(&failure.text).into(),
                retryable: failure.is_retryable(),
            })
        });
        let mut facts = Self {
            is_span: true,
            parent,
            parent_is_remote: record.parent_is_remote() && reading.announces.is_none(),
            kind: reading.kind,
            original_kind: reading.original_kind.as_deref().map(|kind| names.get(kind)),
            name: names.get(&record.name),
            label: names.get(reading.label().unwrap_or(&record.name)),
            status: match end {
                None => SpanStatus::Running,
                Some(_) if is_stopped => SpanStatus::Cancelled,
                Some(_) if error.is_some() => SpanStatus::Failed,
                Some(_) => SpanStatus::Completed,
            },
            start,
            end: end.map(|end| end.max(start)),
            plumbing: reading.plumbing && reading.kind == SpanKind::Custom && parent.is_some(),
            is_embedding: reading.is_embedding(),
            attribute_count: record.attributes.0.len() as u32,
            ..Self::default()
        };
        facts.read_content(id, reading, names, prices);
        facts.identity = reading.agent.as_ref().map(|_| {
            let [reported_id, service] =
                [reading.agent_id.as_deref(), record.origin.service()].map(|text| Some(names.get(text?)));
            Box::new(Identity { reported_id, service })
        });
        if let Some(error) = error.as_ref().filter(|error| !error.message.is_empty()) {
            facts.summary = Some(error.message.clone());
        }
        Self { error, ..facts }
    }

    /// The part of a reading that a span and its log records can both supply.
    pub fn read_content(&mut self, id: SpanId, reading: &Reading, names: &mut Names, prices: &Prices) {
        let mut name = |word: &Option<std::borrow::Cow<str>>| word.as_deref().map(|text| names.get(text));
        self.attributes = RowAttributes {
            agent: name(&reading.agent),
            model: name(&reading.model),
            provider: name(&reading.provider),
            tool: name(&reading.tool),
            tool_call_id: reading.tool_call_id.as_deref().map(|id| id[..id.floor_char_boundary(NAME_BYTES)].into()),
            ..RowAttributes::default()
        };
        self.input = payload_ref(SpanId(id.0 ^ 1), &reading.input);
        self.output = payload_ref(SpanId(id.0 ^ 2), &reading.output);

        let usage = reading.tokens.usage();
        self.usage = usage.is_reported().then(|| Box::new(usage));
        self.cost = reading
            .cost_usd
            .map(|usd| SpanCost { usd, estimated: false })
            .or_else(|| Some(SpanCost { usd: prices.estimate(&priced_call(reading, self.start)?)?, estimated: true }));

        let summary = match self.kind {
            SpanKind::Model => {
                let reply = reading.output.messages(true);
                self.requested_tools = requested_tools(reply.as_deref().unwrap_or_default(), names);
                reply.map_or_else(|| brief(&reading.output), |reply| content::reply_line(&reply))
            }
            SpanKind::Tool | SpanKind::Handoff if !reading.input.is_empty() => {
                let arguments = reading.input.text();
                self.call_hash = xxh3_64_with_seed(reading.output.text().as_bytes(), xxh3_64(arguments.as_bytes()));
                self.attributes.destination =
                    tools::destination(&self.label, &arguments).map(|place| names.get(&place));
                self.attributes.target =
                    tools::message_target(&self.label, &arguments).map(|target| names.get(&target));
                let main = content::main_argument(&arguments);
                self.argument_hash = xxh3_64(main.as_bytes());
                Some(main)
            }
            _ if self.plumbing => None,
            SpanKind::Agent | SpanKind::Custom => prompt(reading).or_else(|| brief(&reading.output)),
            _ => brief(&reading.input),
        };
        self.summary = summary.filter(|summary| !summary.is_empty()).map(Name::from);
    }

    pub fn duration_ms(&self) -> Option<f64> {
        self.end.filter(|_| !self.is_instant).map(|end| end.ms_since(self.start))
    }

    /// Equal for two spans of one tool call. Some models reuse call ids, and each failure is an attempt of its own.
    pub fn call_identity(&self) -> Option<u64> {
        let is_tool = matches!(self.kind, SpanKind::Tool | SpanKind::Handoff);
        let id = self.attributes.tool_call_id.as_ref().filter(|_| is_tool && self.status != SpanStatus::Failed)?;
        Some(xxh3_64_with_seed(id.as_bytes(), xxh3_64_with_seed(self.label.as_bytes(), self.argument_hash)))
    }

    pub fn reports_usage(&self) -> bool {
        self.usage.is_some() || self.cost.is_some()
    }

    /// Whether this report of a span replaces an earlier one. The answer never depends on which came first.
    pub fn supersedes(&self, other: &Self) -> bool {
        let rank = |facts: &Self| {
            (facts.end.is_some(), facts.status == SpanStatus::Cancelled, facts.end, facts.attribute_count)
        };
        self != other
            && rank(self).cmp(&rank(other)).then_with(|| format!("{self:?}").cmp(&format!("{other:?}"))).is_gt()
    }
}

/// What the span was asked: the user's message, or else its main argument.
pub fn prompt(reading: &Reading) -> Option<String> {
    match reading.input.messages(true) {
        Some(messages) => content::user_prompt(&messages),
        None => brief(&reading.input),
    }
}

pub fn priced_call<'a>(reading: &'a Reading, at: Timestamp) -> Option<Call<'a>> {
    Some(Call {
        model: reading.model.as_deref()?,
        provider: reading.provider.as_deref(),
        service_tier: reading.service_tier.as_deref(),
        at,
        usage: reading.tokens.usage(),
        cache_write_hour: reading.tokens.cache_write_hour,
    })
}

fn brief(content: &Content) -> Option<String> {
    (!content.is_empty() && !content.is_hidden_by_sender()).then(|| content::main_argument(&content.text()))
}

fn requested_tools(reply: &[Message], names: &mut Names) -> Vec<Name> {
    let parts = reply.iter().flat_map(|message| &message.parts);
    parts.filter_map(|part| if let Part::ToolCall { name, .. } = part { Some(names.get(name)) } else { None }).collect()
}

fn payload_ref(payload_id: SpanId, content: &Content) -> Option<PayloadRef> {
    (!content.is_empty()).then(|| {
        sized(
            PayloadRef {
                payload_id,
                content_type: content.content_type(),
                byte_size: 0,
                redaction: if content.is_hidden_by_sender() { Redaction::Unavailable } else { Redaction::Redacted },
                content_version: 0,
                truncated: false,
            },
            content.byte_size() as u64,
        )
    })
}

/// A payload changes only by growing, as its span ends or its log records arrive, so its size is its version.
pub fn sized(payload: PayloadRef, byte_size: u64) -> PayloadRef {
    let content_version = u32::try_from(byte_size).unwrap_or(u32::MAX);
    PayloadRef { byte_size, content_version, truncated: byte_size > PAYLOAD_PAGE_BYTES as u64, ..payload }
}
