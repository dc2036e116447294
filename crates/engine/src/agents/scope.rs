//! Which executions and entries of a sheet a request is about.

use std::ops::Range;

use runtower_model::{RunKey, api::AgentScope};

use super::{Sheet, sheet::Entry};

pub struct Scope {
    pub(super) agent: Option<String>,
    pub(super) with_descendants: bool,
    pub(super) range_ns: Range<u64>,
    has_payloads: bool,
    connectors: Vec<String>,
    lifecycles: Vec<String>,
    executions: Vec<String>,
}

/// Where one execution stands.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Standing {
    /// The agent's own, or beneath one of those.
    pub is_in_tree: bool,
    /// The graph shows it.
    pub is_in_graph: bool,
    /// It also passes the lifecycle and execution filters.
    pub is_selected: bool,
}

impl Scope {
    pub fn new(agent: Option<String>, query: &AgentScope) -> Self {
        let list = |text: &Option<String>| {
            let items = text.iter().flat_map(|text| text.split(',')).map(str::trim);
            items.filter(|item| !item.is_empty()).map(String::from).collect()
        };
        Self {
            agent: agent.filter(|agent| !agent.is_empty()),
            with_descendants: query.descendants.unwrap_or(true),
            range_ns: query.from.map_or(0, |from| from.0)..query.to.map_or(u64::MAX, |to| to.0),
            has_payloads: true,
            connectors: list(&query.connector),
            lifecycles: list(&query.lifecycle),
            executions: list(&query.execution),
        }
    }

    pub fn with_payloads(self, has_payloads: bool) -> Self {
        Self { has_payloads, ..self }
    }

    /// As much of it as the reader may see.
    pub fn shown(&self, sheet: Sheet) -> Sheet {
        if self.has_payloads { sheet } else { sheet.without_arguments() }
    }

    pub fn agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    pub(super) fn has_connector(&self, sheet: &Sheet) -> bool {
        self.connectors.is_empty() || self.connectors.iter().any(|connector| *connector == *sheet.connector)
    }

    /// A filter that names an execution takes in those beneath it, if descendants are in scope.
    pub(super) fn standings(&self, key: &RunKey, sheet: &Sheet) -> Vec<Standing> {
        let has_connector = self.has_connector(sheet);
        let mut standings: Vec<(Standing, [bool; 2])> = Vec::with_capacity(sheet.executions.len());
        for (index, execution) in sheet.executions.iter().enumerate() {
            let (above, passed) = execution.within.map(|within| standings[within as usize]).unwrap_or_default();
            let is_own = has_connector && self.agent().is_none_or(|agent| *sheet.agent_of(index).id == *agent);
            let is_in_graph = is_own || self.with_descendants && above.is_in_graph;
            let passes = |ids: &[String], passed: bool, id: fn(&Sheet, _, _) -> String| {
                ids.is_empty() || self.with_descendants && passed || ids.contains(&id(sheet, key.id, index))
            };
            let passed = [
                passes(&self.lifecycles, passed[0], Sheet::lifecycle_id),
                passes(&self.executions, passed[1], Sheet::execution_id),
            ];
            let is_selected = is_in_graph && passed == [true; 2];
            standings.push((Standing { is_in_tree: is_own || above.is_in_tree, is_in_graph, is_selected }, passed));
        }
        standings.into_iter().map(|(standing, _)| standing).collect()
    }

    pub(super) fn entries<'a>(&self, sheet: &'a Sheet) -> &'a [Entry] {
        let from = sheet.entries.partition_point(|entry| entry.at_ns < self.range_ns.start);
        let to = sheet.entries.partition_point(|entry| entry.at_ns < self.range_ns.end);
        &sheet.entries[from..to.max(from)]
    }
}
