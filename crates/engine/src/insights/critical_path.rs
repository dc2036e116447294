//! The chain of work that set the run's length: from the end, back through each last-finishing child.

use std::{cmp::Reverse, ops::Range};

use foldhash::HashMap;
use runtower_model::{SpanId, Timestamp, api::CriticalRow};

use super::outline::Outline;
use crate::forest::Index;

const SHOWN_SEGMENTS: usize = 100;

pub type Interval = (Timestamp, Timestamp);

#[derive(Debug)]
pub struct Path {
    pub origin: Timestamp,
    pub steps: Vec<Step>,
    by_span: HashMap<SpanId, usize>,
    segments: Vec<Interval>,
}

#[derive(Debug)]
pub struct Step {
    pub index: Index,
    whole: Interval,
    own: Range<usize>,
}

impl Path {
    pub fn of(outline: &Outline) -> Self {
        let extents = extents(outline);
        let mut path =
            Self { origin: outline.origin, steps: Vec::new(), by_span: HashMap::default(), segments: Vec::new() };
        let mut stack = vec![(None, (Timestamp(0), Timestamp(u64::MAX)))];
        let mut children = Vec::new();
        while let Some((index, (start, end))) = stack.pop() {
            children.clear();
            children.extend(index.map_or(&outline.tops[..], |index| outline.children(index)));
            children.sort_unstable_by_key(|child: &Index| (Reverse(extents[*child as usize].1), outline.id(*child)));
            let first_segment = path.segments.len();
            let mut cursor = end;
            for (position, child) in children.iter().enumerate() {
                let (child_start, child_end) = extents[*child as usize];
                // Some frameworks trace a wrapper beside the work that it wraps, instead of above it.
                let is_bare =
                    outline.facts(*child).is_some_and(|facts| facts.plumbing) && outline.children(*child).is_empty();
                if is_bare && children.get(position + 1).is_some_and(|next| extents[*next as usize].0 >= child_start) {
                    continue;
                }
                let (from, to) = (child_start.max(start), child_end.min(cursor));
                // One that mostly ran beside its successor did not hold it up. A small overlap is only clocks.
                if from < to && to.since(from) >= child_end.min(end).since(to) {
                    path.segments.extend((to < cursor).then_some((to, cursor)));
                    stack.push((Some(*child), (from, to)));
                    cursor = from;
                }
            }
            path.segments.extend((start < cursor).then_some((start, cursor)));
            if let Some(index) = index {
                path.by_span.insert(outline.id(index), path.steps.len());
                path.steps.push(Step { index, whole: (start, end), own: first_segment..path.segments.len() });
            }
        }
        path
    }

    /// The time for which the span itself held up the run.
    pub fn own_ms(&self, step: &Step) -> f64 {
        self.segments[step.own.clone()].iter().map(|(start, end)| end.ms_since(*start)).sum()
    }

    pub fn row(&self, span_id: SpanId) -> Option<CriticalRow> {
        let step = &self.steps[*self.by_span.get(&span_id)?];
        let mut own = self.segments[step.own.clone()].to_vec();
        if own.len() > SHOWN_SEGMENTS {
            own.select_nth_unstable_by_key(SHOWN_SEGMENTS, |(start, end)| Reverse(end.since(*start)));
            own.truncate(SHOWN_SEGMENTS);
        }
        own.sort_unstable();
        let offsets = |(start, end): Interval| [start.ms_since(self.origin), end.ms_since(self.origin)];
        Some(CriticalRow { span_id, own: own.into_iter().map(offsets).collect(), whole: offsets(step.whole) })
    }
}

/// A row that is still open lasts until the newest time in the run, and a missing parent as long as its children.
fn extents(outline: &Outline) -> Vec<Interval> {
    let newest = outline.rows().map(|(_, facts)| facts.end.unwrap_or(facts.start)).max().unwrap_or_default();
    let mut extents = vec![(Timestamp(u64::MAX), Timestamp(0)); outline.nodes.len()];
    for (index, facts) in outline.rows() {
        let (start, end) = (facts.start, facts.end.unwrap_or(newest));
        extents[index as usize] = (start, end);
        if let Some(parent) = outline.nodes[index as usize].parent().filter(|parent| outline.facts(*parent).is_none()) {
            let extent = &mut extents[parent as usize];
            *extent = (extent.0.min(start), extent.1.max(end));
        }
    }
    extents
}
