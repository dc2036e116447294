//! A run's running totals. A row is taken out before it changes and put back after.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use runtower_model::{
    Name, SpanId, Timestamp,
    api::{Figures, RunStatus, SpanKind, SpanStatus},
};

use crate::{
    figures::Tally,
    forest::{Node, Place},
};

#[derive(Debug, Default)]
pub struct Totals {
    tally: Tally,
    pub spans: i64,
    pub missing_parents: i64,
    pub calls_without_usage: i64,
    failed_tools: i64,
    /// How many spans each tool call has. One that waited for approval can have two.
    spans_by_call: HashMap<u64, i64>,
    repeated_tool_spans: i64,
    pub agents: BTreeMap<Name, i64>,
    pub models: BTreeMap<Name, i64>,
    /// Spans without a parent, then those whose parent is elsewhere.
    pub roots: [Roots; 2],
}

#[derive(Debug, Default)]
pub struct Roots {
    pub by_start: BTreeSet<(Timestamp, SpanId)>,
    ends: BTreeSet<(Timestamp, SpanId)>,
    failed: i64,
    cancelled: i64,
}

impl Totals {
    pub fn count(&mut self, node: &Node, sign: i64) {
        let Some(facts) = &node.facts else {
            self.missing_parents += sign * i64::from(node.local_children > 0);
            return;
        };
        if !facts.is_span {
            return;
        }
        self.tally.count(node, sign);
        self.spans += sign;
        self.calls_without_usage += sign * i64::from(node.lacks_usage());
        if matches!(facts.kind, SpanKind::Tool | SpanKind::Handoff) {
            self.failed_tools += sign * i64::from(facts.status == SpanStatus::Failed);
            if let Some(key) = facts.call_identity() {
                let spans = self.spans_by_call.entry(key).or_default();
                self.repeated_tool_spans += sign * i64::from((*spans).max(*spans + sign) > 1);
                *spans += sign;
            }
        }
        count_name(&mut self.agents, facts.attributes.agent.as_ref(), sign);
        count_name(&mut self.models, facts.attributes.model.as_ref().filter(|_| node.is_model_call()), sign);

        if node.place != Place::Child {
            let roots = &mut self.roots[usize::from(facts.parent.is_some())];
            roots.failed += sign * i64::from(facts.status == SpanStatus::Failed);
            roots.cancelled += sign * i64::from(facts.status == SpanStatus::Cancelled);
            for (set, time) in [(&mut roots.by_start, Some(facts.start)), (&mut roots.ends, facts.end)] {
                match time {
                    Some(time) if sign > 0 => set.insert((time, node.id)),
                    Some(time) => set.remove(&(time, node.id)),
                    None => false,
                };
            }
        }
    }

    pub fn figures(&self) -> Figures {
        let mut tally = self.tally;
        tally.tool_spans -= self.repeated_tool_spans;
        tally.figures()
    }

    pub fn failed_tools(&self) -> Option<u64> {
        (self.tally.tool_spans > 0 || self.tally.requested_tools == 0).then_some(self.failed_tools as u64)
    }

    /// The roots that decide the run's name and status.
    pub fn deciding_roots(&self) -> &Roots {
        self.roots.iter().find(|roots| !roots.by_start.is_empty()).unwrap_or(&self.roots[0])
    }
}

impl Roots {
    /// How and when the run ended: `None` until there is a root and every root has ended.
    pub fn outcome(&self) -> Option<(RunStatus, Timestamp)> {
        let (end, _) = self.ends.last().filter(|_| self.ends.len() == self.by_start.len())?;
        let status = match (self.cancelled, self.failed) {
            (0, 0) => RunStatus::Completed,
            (0, _) => RunStatus::Failed,
            _ => RunStatus::Stopped,
        };
        Some((status, *end))
    }
}

fn count_name(counts: &mut BTreeMap<Name, i64>, name: Option<&Name>, sign: i64) {
    let Some(name) = name else { return };
    match counts.get_mut(name) {
        None => _ = counts.insert(name.clone(), sign),
        Some(count) if *count + sign == 0 => _ = counts.remove(name),
        Some(count) => *count += sign,
    }
}
