//! A run's rows arranged for walking, with each row's owning agent.

use std::cmp::Reverse;

use foldhash::HashMap;
use runtower_model::{
    Name, SpanId, Timestamp,
    api::{AgentRun, SpanKind, SpanStatus},
};

use crate::{
    facts::Facts,
    forest::{Index, Node},
    snapshot::by_start,
};

pub struct Outline<'a> {
    pub nodes: &'a [Node],
    pub origin: Timestamp,
    pub is_session: bool,
    by_start: Vec<Index>,
    /// Roots and missing parents, and then everything else, each row before its children.
    pub top_down: Vec<Index>,
    pub tops: Vec<Index>,
    children: Vec<Index>,
    /// Where each node's children begin in `children`.
    first_child: Vec<u32>,
    /// The nearest agent span at or above each row.
    pub executions: Vec<Option<Index>>,
}

/// One agent at work: its span, or where it has none, only its name.
pub type Worker<'a> = (Option<Index>, Option<&'a Name>);

impl<'a> Outline<'a> {
    pub fn new(nodes: &'a [Node], run: &AgentRun) -> Self {
        let by_start = by_start(nodes);
        let parent = |index: &Index| nodes[*index as usize].parent();

        let mut first_child = vec![0; nodes.len() + 1];
        by_start.iter().filter_map(parent).for_each(|parent| first_child[parent as usize] += 1);
        let is_top = |index: &Index| {
            parent(index).is_none() && (nodes[*index as usize].facts.is_some() || first_child[*index as usize] > 0)
        };
        let mut tops: Vec<Index> = (0..nodes.len() as Index).filter(is_top).collect();
        tops.sort_by_key(|top| {
            Reverse((nodes[*top as usize].facts.as_ref().map(|facts| facts.start), nodes[*top as usize].id))
        });
        (1..first_child.len()).for_each(|at| first_child[at] += first_child[at - 1]);
        let mut children = vec![0; first_child[nodes.len()] as usize];
        for index in by_start.iter().rev() {
            if let Some(parent) = parent(index) {
                first_child[parent as usize] -= 1;
                children[first_child[parent as usize] as usize] = *index;
            }
        }

        let mut outline = Self {
            nodes,
            origin: run.started_at,
            is_session: run.session.is_some(),
            by_start,
            top_down: Vec::with_capacity(nodes.len()),
            tops,
            children,
            first_child,
            executions: vec![None; nodes.len()],
        };
        let mut stack = outline.tops.clone();
        while let Some(index) = stack.pop() {
            let is_agent = outline.facts(index).is_some_and(|facts| facts.kind == SpanKind::Agent);
            let above = parent(&index).and_then(|parent| outline.executions[parent as usize]);
            outline.executions[index as usize] = if is_agent { Some(index) } else { above };
            outline.top_down.push(index);
            stack.extend(outline.children(index).iter().rev());
        }
        outline
    }

    pub fn id(&self, index: Index) -> SpanId {
        self.nodes[index as usize].id
    }

    pub fn facts(&self, index: Index) -> Option<&'a Facts> {
        self.nodes[index as usize].facts.as_deref()
    }

    /// In time order.
    pub fn children(&self, index: Index) -> &[Index] {
        &self.children[self.first_child[index as usize] as usize..self.first_child[index as usize + 1] as usize]
    }

    /// In time order.
    pub fn rows(&self) -> impl Iterator<Item = (Index, &'a Facts)> {
        self.by_start.iter().filter_map(|index| Some((*index, self.facts(*index)?)))
    }

    pub fn calls(&self) -> impl Iterator<Item = (Index, &'a Facts)> {
        self.rows().filter(|(index, _)| self.nodes[*index as usize].is_model_call())
    }

    /// The second and later spans of each tool call.
    pub fn repeated_tool_spans(&self) -> foldhash::HashSet<Index> {
        let mut seen = foldhash::HashSet::default();
        let repeats = self.rows().filter(|(_, facts)| facts.call_identity().is_some_and(|call| !seen.insert(call)));
        repeats.map(|(index, _)| index).collect()
    }

    pub fn worker(&self, index: Index) -> Worker<'a> {
        let execution = self.executions[index as usize];
        let named = |index: Index| self.facts(index)?.attributes.agent.as_ref();
        (execution, named(index).or_else(|| named(execution?)))
    }

    /// Each model call that has one, after the same worker's last successful call.
    pub fn consecutive_calls(&self) -> impl Iterator<Item = (Index, Index)> {
        let mut latest: HashMap<Worker, Index> = HashMap::default();
        self.calls().filter_map(move |(call, facts)| {
            let worker = self.worker(call);
            let previous = if facts.status == SpanStatus::Failed {
                latest.get(&worker).copied()
            } else {
                latest.insert(worker, call)
            };
            Some((previous?, call))
        })
    }
}
