//! The newest events of a run, for readers that are catching up.

use std::collections::VecDeque;

use runtower_model::{Timestamp, api::Event};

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
    retained: VecDeque<NumberedEvent>,
    pub latest: u64,
}

impl Events {
    pub fn begin_commit(&mut self) {
        self.retained.drain(..self.retained.len().saturating_sub(RETAINED_EVENTS));
    }

    pub fn push(&mut self, occurred_at: Timestamp, event: Event) {
        self.latest += 1;
        self.retained.push_back(NumberedEvent { sequence: self.latest, occurred_at, event });
    }

    pub fn after(&self, sequence: u64) -> Result<impl Iterator<Item = &NumberedEvent>, CursorExpired> {
        let missed = self.latest.checked_sub(sequence).ok_or(CursorExpired)?;
        let skipped = (self.retained.len() as u64).checked_sub(missed).ok_or(CursorExpired)?;
        Ok(self.retained.range(skipped as usize..))
    }

    pub fn retained(&self) -> usize {
        self.retained.len()
    }
}
