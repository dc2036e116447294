//! Log records: joined to their span, or rows of their own until it arrives.

use runtower_model::{
    LogRecord, SpanId, Timestamp, Value,
    api::{PayloadRef, SpanKind, SpanStatus},
};
use runtower_sources::{content, conventions::Reading};

use crate::{
    facts::{self, Facts, Names},
    prices::Prices,
};

/// What the log records of one span add to it.
#[derive(Debug, Default)]
pub struct JoinedLogs {
    /// Each record's id and observation number, in arrival order.
    pub records: Vec<(SpanId, u32)>,
    /// The span's own facts, before any record was joined.
    pub span: Option<Facts>,
    input: Option<PayloadRef>,
    output: Option<PayloadRef>,
    /// The newest record with a reply, and the newest with usage.
    reply: Option<((Timestamp, SpanId), Facts)>,
    usage: Option<((Timestamp, SpanId), Facts)>,
}

impl JoinedLogs {
    pub fn add(&mut self, log: &LogRecord, span: SpanId, reading: &Reading, names: &mut Names, prices: &Prices) {
        let mut facts = Facts { kind: SpanKind::Model, start: log.occurred_at(), ..Facts::default() };
        facts.read_content(span, reading, names, prices);
        let grow = |sum: &mut Option<PayloadRef>, part: Option<PayloadRef>| {
            if let Some(part) = part {
                *sum = Some(facts::sized(part, part.byte_size + sum.map_or(0, |sum| sum.byte_size)));
            }
        };
        grow(&mut self.input, facts.input);
        grow(&mut self.output, facts.output);
        let order = (log.occurred_at(), log.id);
        for (slot, applies) in [(&mut self.reply, facts.output.is_some()), (&mut self.usage, facts.reports_usage())] {
            if applies && slot.as_ref().is_none_or(|(newest, _)| order > *newest) {
                *slot = Some((order, facts.clone()));
            }
        }
    }

    /// The span's facts, with the records filling in only what it lacks: a record that repeats it adds nothing.
    pub fn joined(&self) -> Option<Facts> {
        let mut facts = self.span.clone()?;
        facts.input = facts.input.or(self.input);
        if let Some((_, reply)) = self.reply.as_ref().filter(|_| facts.output.is_none()) {
            facts.output = self.output;
            facts.summary = facts.summary.or_else(|| reply.summary.clone());
            facts.requested_tools.clone_from(&reply.requested_tools);
        }
        if let Some((_, logged)) = &self.usage {
            let reported = [facts.cost, logged.cost].into_iter().flatten().find(|cost| !cost.estimated);
            facts.cost = reported.or(if facts.usage.is_some() { facts.cost } else { logged.cost });
            facts.usage = facts.usage.or_else(|| logged.usage.clone());
        }
        Some(facts)
    }
}

pub fn row(log: &LogRecord, received_at: Timestamp, names: &mut Names) -> Facts {
    let time = Some(log.occurred_at()).filter(|time| time.0 != 0).unwrap_or(received_at);
    let name = names.get([log.name(), &log.severity_text].into_iter().find(|name| !name.is_empty()).unwrap_or("log"));
    Facts {
        parent: log.span,
        original_kind: Some(names.get("log")),
        label: name.clone(),
        name,
        status: SpanStatus::Completed,
        start: time,
        end: Some(time),
        summary: (log.body != Value::Empty).then(|| content::main_argument(&log.body.to_text()).into()),
        ..Facts::default()
    }
}
