//! What is known of one subagent.

use std::collections::BTreeMap;

use runtower_model::{Name, SpanId, Timestamp};
use runtower_sources::connectors::{Account, Class};

use super::{seen::Seen, timeline::End};

#[derive(Debug, Default)]
pub struct Agent {
    pub start: Option<Timestamp>,
    last_tool_start: Option<Timestamp>,
    /// The most believed sighting that has each detail.
    pub named: Option<Seen>,
    pub asked: Option<Seen>,
    pub answered: Option<Seen>,
    pub ended: Option<Seen>,
    /// The parents that records name and the spans that it ran under, each with those records.
    pub parents: BTreeMap<Name, Vec<u32>>,
    pub under: BTreeMap<SpanId, Vec<u32>>,
    pub records: Vec<u32>,
}

impl Agent {
    pub fn note_activity(&mut self, account: &Account) {
        let starts = account.sightings.iter().filter_map(|sighting| sighting.start);
        self.start = self.start.into_iter().chain(starts.chain([account.time]).filter(|time| time.0 != 0)).min();
        let tools = account.sightings.iter().filter(|sighting| sighting.class == Class::Tool);
        self.last_tool_start = self.last_tool_start.max(tools.filter_map(|tool| tool.start).max());
    }

    pub fn note(&mut self, seen: Seen, parent: Option<Name>) {
        self.start = self.start.into_iter().chain(seen.time()).min();
        if let Some(parent) = parent {
            self.parents.entry(parent).or_default().push(seen.record);
        }
        if let Some(span) = seen.span {
            self.under.entry(span).or_default().push(seen.record);
        }
        self.records.extend(seen.time().map(|_| seen.record));
        let keep = |slot: &mut Option<Seen>, applies: bool, is_better: &dyn Fn(&Seen) -> bool| {
            if applies && slot.as_ref().is_none_or(is_better) {
                *slot = Some(seen.clone());
            }
        };
        keep(&mut self.named, seen.name.is_some(), &|old| (seen.lane, &seen.name) > (old.lane, &old.name));
        keep(&mut self.asked, seen.input.is_some(), &|old| (seen.start, seen.id) < (old.start, old.id));
        keep(&mut self.answered, seen.output.is_some(), &|old| (seen.end, seen.id) > (old.end, old.id));
        keep(&mut self.ended, seen.end.is_some(), &|old| (seen.end, seen.id) > (old.end, old.id));
    }

    /// `None` again if it was given more work after it had answered.
    pub fn end(&self) -> Option<End> {
        let ended = self.ended.as_ref().filter(|ended| ended.end >= self.last_tool_start)?;
        Some((ended.end?, ended.outcome.clone()))
    }

    /// Differs whenever the agent's row or its lineage could.
    pub fn shape(&self) -> impl PartialEq + use<> {
        let sightings = [&self.named, &self.asked, &self.answered].map(|seen| seen.as_ref().map(|seen| seen.id));
        (self.start, self.end(), sightings, self.parents.len(), self.under.len())
    }
}
