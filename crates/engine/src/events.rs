//! The newest events of a run, for readers that are catching up.

use std::{collections::VecDeque, sync::Arc};

use runtower_model::{
    RunId, Timestamp,
    api::{Event, RemovedSpan, SpanStatus},
};

use crate::forest::Node;

/// Older events are dropped when the next commit begins, so even one large commit reaches an open page whole.
const RETAINED_EVENTS: usize = 10_000;

#[derive(Debug, Clone)]
pub struct NumberedEvent {
    pub sequence: u64,
    pub occurred_at: Timestamp,
    pub event: Event,
}

/// The events after this cursor are no longer held, or it comes from another log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CursorExpired;

#[derive(Debug, Default)]
pub struct Events {
    retained: VecDeque<(Timestamp, Retained)>,
    pub latest: u64,
}

#[derive(Debug)]
enum Retained {
    /// As it stood then. Most runs have no reader, so its row is made only when it is asked for.
    Row(Node),
    Other(Event),
}

impl Events {
    pub fn begin_commit(&mut self) {
        self.retained.drain(..self.retained.len().saturating_sub(RETAINED_EVENTS));
    }

    pub fn push(&mut self, occurred_at: Timestamp, event: Event) {
        self.latest += 1;
        self.retained.push_back((occurred_at, Retained::Other(event)));
    }

    /// Tells of a row that has changed or gone, and gives it its revision.
    pub fn push_row(&mut self, occurred_at: Timestamp, node: &mut Node) {
        if node.facts.is_some() || node.revision != 0 {
            self.latest += 1;
            node.revision = if node.facts.is_some() { self.latest } else { 0 };
            self.retained.push_back((occurred_at, Retained::Row(node.clone())));
        }
    }

    pub fn after(&self, run: RunId, sequence: u64) -> Result<impl Iterator<Item = NumberedEvent>, CursorExpired> {
        let missed = self.latest.checked_sub(sequence).ok_or(CursorExpired)?;
        let skipped = (self.retained.len() as u64).checked_sub(missed).ok_or(CursorExpired)?;
        let numbered = self.retained.range(skipped as usize..).zip(sequence + 1..);
        Ok(numbered.map(move |((at, retained), sequence)| NumberedEvent {
            sequence,
            occurred_at: *at,
            event: retained.event(run),
        }))
    }

    pub fn retained(&self) -> usize {
        self.retained.len()
    }
}

impl Retained {
    fn event(&self, run: RunId) -> Event {
        match self {
            Self::Other(event) => event.clone(),
            Self::Row(node) => match node.row(run).map(Arc::new) {
                Some(row) if matches!(row.status, SpanStatus::Pending | SpanStatus::Running) => Event::SpanStarted(row),
                Some(row) => Event::SpanCompleted(row),
                None => Event::SpanRemoved(RemovedSpan { span_id: node.id }),
            },
        }
    }
}
