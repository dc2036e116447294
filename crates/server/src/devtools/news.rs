//! Which starts and ends of a run's rows have not been told yet. The fold sends a row again whenever it changes; the
//! feed tells of each start and each end once.

use std::sync::Arc;

use foldhash::HashMap;
use runtower_engine::Run;
use runtower_model::{
    SpanId, Timestamp,
    api::{Event, Span, SpanKind},
};

/// Rows deeper than this are ordered as equals.
const MOST_ANCESTORS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Start,
    End,
}

pub struct Moment {
    pub phase: Phase,
    pub row: Arc<Span>,
    /// How many agents are above the row.
    pub agent_depth: usize,
    /// Time, then ends before starts, then parents around their children.
    order: (Timestamp, u8, isize),
}

#[derive(Default)]
pub struct News {
    /// In the order in which they happened.
    pub moments: Vec<Moment>,
    pub was_stopped: bool,
    /// Whether the fold had already let go of some.
    pub has_gap: bool,
}

#[derive(Default)]
pub struct Progress {
    /// `None` before the first look.
    sequence: Option<u64>,
    told: HashMap<SpanId, Phase>,
    /// Agents that may turn out to be subagents once their ancestors arrive.
    undecided: Vec<SpanId>,
}

impl Progress {
    pub fn rows(&self) -> usize {
        self.told.len()
    }

    /// At the first look, what was received before `since` counts as told.
    pub fn advance(&mut self, run: &Run, since: Timestamp) -> News {
        let (from, seen) = (earliest_cursor(run), self.sequence.replace(run.sequence()));
        let mut news = News { has_gap: seen.is_some_and(|seen| seen < from), ..News::default() };
        let mut changed = std::mem::take(&mut self.undecided);
        for event in run.events_after(seen.unwrap_or(0).max(from)).into_iter().flatten() {
            let is_old = seen.is_none() && event.occurred_at < since;
            match &event.event {
                Event::SpanStarted(row) | Event::SpanCompleted(row) if is_old => {
                    _ = self.told.insert(row.id, phase(row))
                }
                Event::SpanStarted(row) | Event::SpanCompleted(row) => changed.push(row.id),
                Event::RunStopped(_) => news.was_stopped |= !is_old,
                _ => {}
            }
        }
        changed.sort_unstable();
        changed.dedup();
        for row in changed.into_iter().filter_map(|id| run.row(id)) {
            self.tell(run, Arc::new(row), &mut news.moments);
        }
        news.moments.sort_by_key(|moment| moment.order);
        news
    }

    fn tell(&mut self, run: &Run, row: Arc<Span>, moments: &mut Vec<Moment>) {
        let (told, reached) = (self.told.get(&row.id).copied(), phase(&row));
        let is_work = matches!(row.kind, SpanKind::Model | SpanKind::Tool | SpanKind::Handoff | SpanKind::Agent);
        if told >= Some(reached) || !is_work && row.error.is_none() {
            return;
        }
        let ancestors: Vec<Span> = run.ancestors(row.id).take(MOST_ANCESTORS).collect();
        let count = |kind| ancestors.iter().filter(|ancestor| ancestor.kind == kind).count();
        let agent_depth = count(SpanKind::Agent).max(count(SpanKind::Tool).min(1));
        let top = ancestors.last().unwrap_or(&row);
        let is_rooted = top.parent_span_id.is_none() || run.summary().root_span_ids.contains(&top.id);
        if row.kind == SpanKind::Agent && agent_depth == 0 && !is_rooted {
            return self.undecided.push(row.id);
        }
        self.told.insert(row.id, reached);
        let depth = ancestors.len() as isize;
        let mut add = |phase, order| moments.push(Moment { phase, row: row.clone(), agent_depth, order });
        if told.is_none() && is_work {
            add(Phase::Start, (row.started_at, 1, depth));
        }
        if let Some(end) = row.ended_at {
            add(Phase::End, (end, if end > row.started_at { 0 } else { 2 }, -depth));
        }
    }
}

fn phase(row: &Span) -> Phase {
    if row.ended_at.is_some() { Phase::End } else { Phase::Start }
}

/// The lowest sequence after which the fold still has every event.
fn earliest_cursor(run: &Run) -> u64 {
    let (mut low, mut high) = (0, run.sequence());
    while low < high {
        let middle = low.midpoint(high);
        if run.events_after(middle).is_ok() { high = middle } else { low = middle + 1 }
    }
    low
}
