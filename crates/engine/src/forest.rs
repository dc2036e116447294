//! A run's rows and their parentage, kept right as rows arrive in any order. Nothing here recurses.
//!
//! Whether a row's tokens count depends on what is beneath it. Each row therefore sends signals up, and each
//! parent counts the children that send them. A change climbs only as far as it changes a signal.

use std::sync::Arc;

use foldhash::HashMap;
use runtower_model::{RunId, SpanId, api::Span};

use crate::{
    counting::{Charge, Reach, SIGNALS},
    facts::Facts,
    totals::Totals,
};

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
    /// Rows that speak for others, and rows that are spoken for. Most runs have none.
    involved_in_cover: i64,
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
    /// How many children send each signal.
    pub(crate) beneath: [u32; SIGNALS],
    /// Whether a row above reports this one's tokens, and its cost.
    pub(crate) is_covered: [bool; 2],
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

impl Node {
    pub fn parent(&self) -> Option<Index> {
        self.parent.filter(|_| self.place == Place::Child)
    }

    pub fn row(&self, run_id: RunId) -> Option<Span> {
        let facts = self.facts.as_ref()?;
        let charge = self.charge();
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
            usage: facts.usage.clone().filter(|_| self.counts_tokens()),
            cost: charge.and_then(Charge::cost),
            cost_counted_elsewhere: charge == Some(Charge::Elsewhere),
            plumbing: facts.plumbing,
            revision: self.revision,
        })
    }

    fn is_involved_in_cover(&self) -> bool {
        self.is_covered != [false; 2] || self.reach() != [Reach::Nowhere; 2]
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

    /// Tells each row whether one above speaks for it. Rows do not list their children, so this visits them all.
    pub fn settle_cover(&mut self) {
        if self.involved_in_cover == 0 {
            return;
        }
        let mut passed_down: Vec<Option<[Reach; 2]>> = vec![None; self.nodes.len()];
        let mut line = Vec::new();
        for start in 0..self.nodes.len() as Index {
            let above = std::iter::successors(Some(start), |index| self.node(*index).parent);
            line.extend(above.take_while(|index| passed_down[*index as usize].is_none()));
            while let Some(index) = line.pop() {
                let node = self.node(index);
                let offered = node.parent.and_then(|parent| passed_down[parent as usize]).unwrap_or_default();
                let taken = offered.map(|reach| {
                    if reach == Reach::SameCall && !node.is_transparent() { Reach::Nowhere } else { reach }
                });
                let (own, is_covered) = (node.reach(), taken.map(|reach| reach != Reach::Nowhere));
                passed_down[index as usize] = Some([taken[0].max(own[0]), taken[1].max(own[1])]);
                if node.is_covered != is_covered {
                    self.change(index, |node| node.is_covered = is_covered);
                }
            }
        }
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
                beneath: [0; SIGNALS],
                is_covered: [false; 2],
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
        while let Some(parent) = self.node(index).parent.filter(|_| steps != [0; SIGNALS]) {
            index = parent;
            steps = self.change(index, |node| {
                node.beneath.iter_mut().zip(steps).for_each(|(count, step)| *count = count.wrapping_add_signed(step));
            });
        }
    }

    /// Returns how each of the node's signals moved.
    fn change(&mut self, index: Index, change: impl FnOnce(&mut Node)) -> [i32; SIGNALS] {
        let node = &mut self.nodes[index as usize];
        let (signals, counted) = (node.signals(), (node.counts_tokens(), node.charge()));
        self.totals.count(node, -1);
        self.involved_in_cover -= i64::from(node.is_involved_in_cover());
        change(node);
        self.totals.count(node, 1);
        self.involved_in_cover += i64::from(node.is_involved_in_cover());
        let now = node.signals();
        if (node.counts_tokens(), node.charge()) != counted {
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
