//! A run's rows and their parentage, kept right as rows arrive in any order. Nothing here recurses.
//!
//! Whether a row's tokens count depends on what is beneath it. Each row therefore sends three signals up, and each
//! parent counts the children that send them. A change climbs only as far as it changes a signal.

use std::sync::Arc;

use foldhash::HashMap;
use runtower_model::{
    RunId, SpanId,
    api::{Span, SpanKind},
};

use crate::{facts::Facts, totals::Totals};

pub type Index = u32;

#[derive(Debug, Default)]
pub struct Forest {
    pub nodes: Vec<Node>,
    by_id: HashMap<SpanId, Index>,
    pub totals: Totals,
    /// Rows that readers must be told about.
    changed: Vec<Index>,
    /// Rows that stand as roots until this absent, remote parent arrives.
    awaiting_remote: HashMap<Index, Vec<Index>>,
    /// Rows cut from their parents to break cycles.
    cut: Vec<Index>,
    /// Union-find over every link ever made. Only a link within one group can close a cycle.
    groups: Vec<Index>,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub id: SpanId,
    /// `None` for a parent that has not arrived, or a row that was removed.
    pub facts: Option<Arc<Facts>>,
    pub place: Place,
    /// The parent that this row's signals go to.
    parent: Option<Index>,
    /// Children that expect this row to be in this run.
    pub local_children: u32,
    /// How many children send each [`Signal`].
    beneath: [u32; 3],
    /// The sequence of the last event about this row, or 0.
    pub revision: u64,
    is_changed: bool,
    /// The number of the observation that its facts come from.
    pub observation: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Root,
    Child,
}

enum Signal {
    /// Usage, reported here or anywhere beneath.
    Usage,
    /// A model span, with no tool or agent in between.
    Model,
    /// The same, with usage.
    ModelUsage,
}

impl Node {
    /// A model span around another is the same call, and the innermost counts.
    pub fn is_model_call(&self) -> bool {
        self.kind() == Some(SpanKind::Model) && !self.has(Signal::Model)
    }

    pub fn counts_usage(&self) -> bool {
        let repeated_by = if self.kind() == Some(SpanKind::Model) { Signal::ModelUsage } else { Signal::Usage };
        self.facts.as_deref().is_some_and(Facts::reports_usage) && !self.has(repeated_by)
    }

    pub fn parent(&self) -> Option<Index> {
        self.parent.filter(|_| self.place == Place::Child)
    }

    pub fn row(&self, run_id: RunId) -> Option<Span> {
        let facts = self.facts.as_ref()?;
        let counts_usage = self.counts_usage();
        Some(Span {
            id: self.id,
            run_id,
            parent_span_id: facts.parent.filter(|_| self.place == Place::Child),
            kind: facts.kind,
            original_kind: facts.original_kind.clone(),
            name: facts.name.clone(),
            label: facts.label.clone(),
            status: facts.status,
            started_at: facts.start,
            ended_at: facts.end,
            duration_ms: facts.duration_ms(),
            safe_summary: facts.summary.clone(),
            attributes: facts.attributes.clone(),
            input_ref: facts.input,
            output_ref: facts.output,
            error: facts.error.clone(),
            usage: facts.usage.clone().filter(|_| counts_usage),
            cost: facts.cost.filter(|_| counts_usage),
            plumbing: facts.plumbing,
            revision: self.revision,
        })
    }

    fn kind(&self) -> Option<SpanKind> {
        self.facts.as_ref().map(|facts| facts.kind)
    }

    fn has(&self, signal: Signal) -> bool {
        self.beneath[signal as usize] > 0
    }

    fn signals(&self) -> [bool; 3] {
        let reports = self.facts.as_deref().is_some_and(Facts::reports_usage);
        let is_model = self.kind() == Some(SpanKind::Model);
        let is_transparent = !matches!(self.kind(), Some(SpanKind::Tool | SpanKind::Handoff | SpanKind::Agent));
        [
            reports || self.has(Signal::Usage),
            is_model || is_transparent && self.has(Signal::Model),
            is_model && reports || is_transparent && self.has(Signal::ModelUsage),
        ]
    }
}

impl Forest {
    pub fn find(&self, id: SpanId) -> Option<&Node> {
        self.index_of(id).map(|index| self.node(index))
    }

    pub fn index_of(&self, id: SpanId) -> Option<Index> {
        self.by_id.get(&id).copied()
    }

    pub fn facts(&self, id: SpanId) -> Option<&Facts> {
        self.find(id)?.facts.as_deref()
    }

    pub fn node(&self, index: Index) -> &Node {
        &self.nodes[index as usize]
    }

    /// Adds, replaces or removes a row. Returns its node.
    pub fn set(&mut self, id: SpanId, facts: Option<Facts>) -> &mut Node {
        let index = self.index_or_insert(id);
        let link = |facts: &Facts| (facts.parent, facts.parent_is_remote);
        let old_link = self.node(index).facts.as_deref().map(link);
        let is_moved = old_link != facts.as_ref().map(link);
        if is_moved {
            self.unlink(index);
        }
        self.update(index, |node| node.facts = facts.map(Arc::new));
        self.mark(index);
        if is_moved {
            self.link(index);
            if old_link.is_some() {
                // The old link may have been part of a cycle.
                std::mem::take(&mut self.cut).into_iter().for_each(|index| self.link(index));
            }
            for child in self.awaiting_remote.remove(&index).unwrap_or_default() {
                if self.node(child).parent == Some(index) {
                    self.place(child, Place::Child);
                }
            }
        }
        &mut self.nodes[index as usize]
    }

    /// Hands over each row that changed since the last call.
    pub fn drain_changed(&mut self, mut visit: impl FnMut(&mut Node)) {
        for index in self.changed.drain(..) {
            let node = &mut self.nodes[index as usize];
            node.is_changed = false;
            visit(node);
        }
    }

    fn index_or_insert(&mut self, id: SpanId) -> Index {
        *self.by_id.entry(id).or_insert_with(|| {
            let index = self.nodes.len() as Index;
            self.groups.push(index);
            self.nodes.push(Node {
                id,
                facts: None,
                place: Place::Child,
                parent: None,
                local_children: 0,
                beneath: [0; 3],
                revision: 0,
                is_changed: false,
                observation: 0,
            });
            index
        })
    }

    fn link(&mut self, index: Index) {
        let node = self.node(index);
        let Some(facts) = node.facts.as_ref().filter(|_| node.parent.is_none()) else { return };
        let (Some(parent_id), is_remote) = (facts.parent, facts.parent_is_remote) else {
            return self.place(index, Place::Root);
        };
        let parent = self.index_or_insert(parent_id);
        if let Some(weakest) = self.cycle_to_break(index, parent) {
            self.unlink(weakest);
            self.place(weakest, Place::Root);
            self.cut.push(weakest);
            if weakest == index {
                return;
            }
        }
        let is_elsewhere = is_remote && self.node(parent).facts.is_none();
        if is_elsewhere {
            self.awaiting_remote.entry(parent).or_default().push(index);
        }
        self.place(index, if is_elsewhere { Place::Root } else { Place::Child });
        self.nodes[index as usize].parent = Some(parent);
        self.count_child(index, parent, 1);
    }

    fn unlink(&mut self, index: Index) {
        if let Some(parent) = self.nodes[index as usize].parent.take() {
            self.count_child(index, parent, -1);
        }
    }

    fn count_child(&mut self, index: Index, parent: Index, sign: i32) {
        let child = self.node(index);
        let is_local = child.facts.as_ref().is_some_and(|facts| !facts.parent_is_remote);
        let signals = child.signals();
        self.update(parent, |parent| {
            parent.local_children = parent.local_children.wrapping_add_signed(sign * i32::from(is_local));
            for (count, is_sent) in parent.beneath.iter_mut().zip(signals) {
                *count = count.wrapping_add_signed(sign * i32::from(is_sent));
            }
        });
    }

    /// If linking `child` to `parent` would close a cycle: its member with the lowest id, whatever the order was.
    fn cycle_to_break(&mut self, child: Index, parent: Index) -> Option<Index> {
        let (child_group, parent_group) = (self.group(child), self.group(parent));
        self.groups[child_group as usize] = parent_group;
        if child_group != parent_group {
            return None;
        }
        let chain = std::iter::successors(Some(parent), |index| self.node(*index).parent);
        chain.clone().last().filter(|top| *top == child).and_then(|_| chain.min_by_key(|index| self.node(*index).id))
    }

    fn group(&mut self, mut index: Index) -> Index {
        while self.groups[index as usize] != index {
            self.groups[index as usize] = self.groups[self.groups[index as usize] as usize];
            index = self.groups[index as usize];
        }
        index
    }

    fn place(&mut self, index: Index, place: Place) {
        if self.node(index).place != place {
            self.update(index, |node| node.place = place);
            self.mark(index);
        }
    }

    /// Changes one node, then its ancestors for as long as a signal changes.
    fn update(&mut self, mut index: Index, change: impl FnOnce(&mut Node)) {
        let mut steps = self.change(index, change);
        while let Some(parent) = self.node(index).parent.filter(|_| steps != [0; 3]) {
            index = parent;
            steps = self.change(index, |node| {
                node.beneath.iter_mut().zip(steps).for_each(|(count, step)| *count = count.wrapping_add_signed(step));
            });
        }
    }

    /// Returns how each of the node's signals moved.
    fn change(&mut self, index: Index, change: impl FnOnce(&mut Node)) -> [i32; 3] {
        let node = &mut self.nodes[index as usize];
        let (signals, counted) = (node.signals(), node.counts_usage());
        self.totals.count(node, -1);
        change(node);
        self.totals.count(node, 1);
        let now = node.signals();
        if node.counts_usage() != counted {
            self.mark(index);
        }
        std::array::from_fn(|signal| i32::from(now[signal]) - i32::from(signals[signal]))
    }

    fn mark(&mut self, index: Index) {
        if !std::mem::replace(&mut self.nodes[index as usize].is_changed, true) {
            self.changed.push(index);
        }
    }
}
