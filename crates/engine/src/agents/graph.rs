//! The lifecycle graph. Repeated work is one node under the agent that did it, and only evidence makes an edge.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;
use runtower_model::{
    Name, RunKey, Timestamp,
    api::{
        AgentIdentity, GraphEdge, GraphEdgeKind, GraphNode, GraphNodeKind, LifecycleGraph, Outcome, RelationshipMethod,
        WorkClass,
    },
};
use runtower_sources::connectors::tools;

use super::{Link, Scope, Sheet, Work, scope::Standing, sheet::Entry, sums::Counts};

/// How far before the range a session's start or a link between agents is still shown.
const RECOVERY_NS: u64 = 24 * 3_600 * 1_000_000_000;
const MOST_AGENTS: usize = 1_000;
const MOST_MEMBERS: usize = 20;

const NO_PARENT: &str =
    "No evidence shows which agent started it, or the evidence ties or conflicts, so no edge is drawn.";
const OLD_PARENT: &str = "It was started more than 24 hours before the range, so its edge is not drawn.";
const SESSION_ONLY: &str = "A lifecycle anchor. It does not claim that the session's start carried a prompt.";
const APPROVAL_SCOPE: &str =
    "The edge is scoped to the agent's execution. It does not join an approval to a tool call.";
const REQUESTS: &str = "The total counts requests, whether or not they ended.";

/// The agents and works are numbered as the viewer numbers them.
#[derive(Default)]
pub struct Graph {
    agents: HashMap<u32, AgentNode>,
    cells: HashMap<(u32, u32), Cell>,
    links: HashMap<(u32, u32, GraphEdgeKind), LinkEdge>,
}

struct AgentNode {
    identity: AgentIdentity,
    recency: (u64, bool),
    cell: Cell,
    limitation: Option<&'static str>,
}

#[derive(Clone)]
struct Cell {
    counts: Counts,
    records: u64,
    first_ns: u64,
    last_ns: u64,
    last_run: RunKey,
}

struct LinkEdge {
    count: u64,
    method: RelationshipMethod,
    rules: BTreeSet<Name>,
    evidence: u64,
    is_recovered: bool,
}

/// One sheet, with the viewer's numbers for its agents and works.
pub struct Numbered<'a> {
    pub key: &'a RunKey,
    pub sheet: &'a Sheet,
    pub standings: &'a [Standing],
    pub agents: &'a [u32],
    pub works: &'a [u32],
}

/// The node that a piece of work belongs to: its kind, its label, and its key within its agent.
pub fn group(work: &Work) -> Option<(GraphNodeKind, Name, String)> {
    let named = |kind, label: &str, key: String| Some((kind, label.into(), key));
    let name = work.name.as_deref().unwrap_or_default();
    match (work.class, work.target.as_deref()) {
        (WorkClass::SessionStart, _) => named(GraphNodeKind::Session, "Session start", "session".into()),
        (WorkClass::Prompt, _) => named(GraphNodeKind::Prompts, "Prompts", "prompts".into()),
        (WorkClass::Model, _) => {
            let [provider, model] = [&work.provider, &work.model].map(|name| name.as_deref().unwrap_or("unreported"));
            let label = work.model.as_deref().unwrap_or("Model not reported");
            named(GraphNodeKind::Model, label, format!("model:{provider}:{model}"))
        }
        (WorkClass::Tool, Some(target)) if is_root_path(target) => {
            named(GraphNodeKind::Message, "Messages to root", "message:/root".into())
        }
        (WorkClass::Tool, Some(target)) => {
            named(GraphNodeKind::Message, &format!("Messages to {target}"), format!("message:{target}"))
        }
        (WorkClass::Tool, None) => {
            named(GraphNodeKind::Tool, tools::family(name), format!("tool:{}", tools::family(name)))
        }
        (WorkClass::Retrieval, _) => named(GraphNodeKind::Retrieval, name, format!("retrieval:{name}")),
        (WorkClass::Guardrail, _) => named(GraphNodeKind::Guardrail, name, format!("guardrail:{name}")),
        (WorkClass::Approval, _) => named(GraphNodeKind::Approval, "Approvals", "approval".into()),
        (WorkClass::TurnEnd, _) => named(GraphNodeKind::Outcome, "Turns", "outcome:turns".into()),
        (WorkClass::AgentEnd, _) => named(GraphNodeKind::Outcome, "Executions", "outcome:executions".into()),
        _ => None,
    }
}

pub fn is_root_path(target: &str) -> bool {
    target == "/root" || target.starts_with("/root/")
}

impl Graph {
    pub fn add(&mut self, scope: &Scope, numbered: &Numbered) {
        let Numbered { key, sheet, standings, agents, works } = *numbered;
        let agent_of = |execution: usize| agents[sheet.executions[execution].agent as usize];
        let mut is_active = vec![false; standings.len()];
        let mut count = |entry: &Entry| {
            let place = (agent_of(entry.execution as usize), works[entry.work as usize]);
            let cell = self.cells.entry(place).or_insert_with(|| Cell::new(key));
            cell.add(key, entry.at_ns, entry.outcome, entry.records.into());
        };
        for entry in scope.entries(sheet).iter().filter(|entry| standings[entry.execution as usize].is_in_graph) {
            is_active[entry.execution as usize] = true;
            count(entry);
        }
        // An agent that did nothing in the range is kept where it holds one that did.
        for index in (0..is_active.len()).rev() {
            if let Some(within) = sheet.executions[index].within.filter(|_| is_active[index]) {
                is_active[within as usize] |= standings[within as usize].is_in_graph;
            }
        }
        let (from, earliest) = (scope.range_ns.start, scope.range_ns.start.saturating_sub(RECOVERY_NS));
        let before =
            sheet.entries.iter().take_while(|entry| entry.at_ns < from).filter(|entry| entry.at_ns >= earliest);
        before
            .filter(|entry| {
                sheet.work_of(entry).class == WorkClass::SessionStart && is_active[entry.execution as usize]
            })
            .for_each(count);

        for (index, execution) in sheet.executions.iter().enumerate().filter(|(index, _)| is_active[*index]) {
            let recency = sheet.recency(index);
            let node = self.agents.entry(agent_of(index)).or_insert_with(|| AgentNode {
                identity: sheet.identity(key, index),
                recency,
                cell: Cell::new(key),
                limitation: None,
            });
            if recency > node.recency {
                (node.identity, node.recency) = (sheet.identity(key, index), recency);
            }
            node.cell.add(key, execution.start_ns, execution.outcome, 0);

            let parent = sheet.parent_of(index).filter(|parent| standings[*parent].is_in_graph);
            match (parent, execution.link.evidence()) {
                _ if execution.link == Link::Unresolved => node.limitation = Some(NO_PARENT),
                (Some(_), _) if execution.start_ns < earliest => node.limitation = Some(OLD_PARENT),
                (Some(parent), Some((method, rule, evidence))) => {
                    let kind = if execution.link == Link::HandOff {
                        GraphEdgeKind::HandsOff
                    } else {
                        GraphEdgeKind::Delegates
                    };
                    let blank =
                        || LinkEdge { count: 0, method, rules: BTreeSet::new(), evidence: 0, is_recovered: true };
                    let edge = self.links.entry((agent_of(parent), agent_of(index), kind)).or_insert_with(blank);
                    (edge.count, edge.evidence) = (edge.count + 1, edge.evidence + evidence);
                    edge.method = edge.method.max(method);
                    edge.is_recovered &= execution.start_ns < from;
                    if !edge.rules.contains(rule) {
                        edge.rules.insert(rule.into());
                    }
                }
                _ => {}
            }
        }
    }

    pub fn finish(self, scope: &Scope, works: &[Arc<Work>]) -> LifecycleGraph {
        let mut owned: HashMap<u32, Vec<(&Work, &Cell)>> = HashMap::default();
        for ((agent, work), cell) in &self.cells {
            owned.entry(*agent).or_default().push((&works[*work as usize], cell));
        }
        let mut order = self.agents_in_order(scope);
        let mut graph =
            LifecycleGraph { omitted_agents: order.len().saturating_sub(MOST_AGENTS) as u64, ..Default::default() };
        order.truncate(MOST_AGENTS);
        for number in &order {
            self.agents[number].draw(scope, owned.remove(number).unwrap_or_default(), &mut graph);
        }

        let ranks: HashMap<u32, usize> = order.into_iter().zip(0..).collect();
        let mut links: Vec<_> = self.links.into_iter().collect();
        links.retain(|((from, to, _), _)| ranks.contains_key(from) && ranks.contains_key(to));
        links.sort_by_key(|((from, to, kind), _)| (ranks[to], ranks[from], *kind));
        graph.edges.extend(links.into_iter().map(|((from, to, kind), link)| {
            let [from, to] = [from, to].map(|agent| format!("agent:{}", self.agents[&agent].identity.id));
            GraphEdge {
                method: Some(link.method),
                rules: link.rules.into_iter().collect(),
                is_recovered: link.is_recovered,
                ..edge(from, to, kind, link.count, link.evidence)
            }
        }));
        graph
    }

    /// Depth first from the chosen agent, earliest child first, and then those that no edge reaches.
    fn agents_in_order(&self, scope: &Scope) -> Vec<u32> {
        let rank = |agent: &u32| Reverse((self.agents[agent].cell.first_ns, &self.agents[agent].identity.id));
        let mut children: HashMap<u32, Vec<u32>> = HashMap::default();
        self.links.keys().for_each(|(from, to, _)| children.entry(*from).or_default().push(*to));
        let has_parent: foldhash::HashSet<u32> = self.links.keys().map(|(_, to, _)| *to).collect();
        let mut stack: Vec<u32> = self.agents.keys().copied().collect();
        stack.sort_by_key(|agent| {
            let node = &self.agents[agent];
            let is_chosen = scope.agent() == Some(&node.identity.id);
            (is_chosen, !has_parent.contains(agent), node.limitation.is_none(), rank(agent))
        });
        let (mut order, mut seen) = (Vec::new(), foldhash::HashSet::default());
        while let Some(agent) = stack.pop() {
            if seen.insert(agent) {
                order.push(agent);
                let mut children = children.remove(&agent).unwrap_or_default();
                children.sort_by_key(rank);
                stack.extend(children);
            }
        }
        order
    }
}

impl AgentNode {
    fn draw(&self, scope: &Scope, cells: Vec<(&Work, &Cell)>, graph: &mut LifecycleGraph) {
        let (agent, agent_node) = (&self.identity, format!("agent:{}", self.identity.id));
        let node = |id, kind, label, cell: &Cell| GraphNode {
            id,
            kind,
            label,
            provider: None,
            agent_id: agent.id.clone(),
            group: None,
            count: cell.counts.total(),
            outcomes: cell.counts.outcomes(),
            members: BTreeMap::new(),
            agent: None,
            target_agent_id: None,
            is_recovered: cell.last_ns < scope.range_ns.start,
            first_at: Timestamp(cell.first_ns),
            last_at: Timestamp(cell.last_ns),
            last_run_id: cell.last_run.id,
            project_id: cell.last_run.project.clone(),
            limitation: None,
        };
        graph.nodes.push(GraphNode {
            agent: Some(agent.clone()),
            limitation: self.limitation.map(String::from),
            ..node(agent_node.clone(), GraphNodeKind::Agent, agent.name.clone(), &self.cell)
        });

        let mut groups: BTreeMap<_, (&Work, Cell, BTreeMap<&Name, u64>)> = BTreeMap::new();
        for (work, cell) in cells {
            let Some(group) = group(work) else { continue };
            let (_, whole, members) =
                groups.entry(group).or_insert_with(|| (work, Cell::new(&cell.last_run), BTreeMap::new()));
            whole.merge(cell);
            if let Some(member) = work.target.as_ref().or(work.name.as_ref()) {
                *members.entry(member).or_default() += cell.counts.total();
            }
        }
        for ((kind, label, group), (work, cell, members)) in groups {
            let id = match group.split_once(':') {
                Some((kind, rest)) => format!("{kind}:{}:{rest}", agent.id),
                None => format!("{group}:{}", agent.id),
            };
            let (edge_kind, limitation) = match kind {
                GraphNodeKind::Session => (GraphEdgeKind::Starts, Some(SESSION_ONLY)),
                GraphNodeKind::Prompts => (GraphEdgeKind::Starts, None),
                GraphNodeKind::Message => (GraphEdgeKind::Sends, Some(REQUESTS)),
                GraphNodeKind::Tool => (GraphEdgeKind::Calls, Some(REQUESTS)),
                GraphNodeKind::Approval => (GraphEdgeKind::Asks, Some(APPROVAL_SCOPE)),
                GraphNodeKind::Outcome => (GraphEdgeKind::Ends, None),
                _ => (GraphEdgeKind::Calls, None),
            };
            let mut members: Vec<_> = members.into_iter().map(|(name, count)| (name.clone(), count)).collect();
            members.sort_by_key(|(_, count)| Reverse(*count));
            let node = GraphNode {
                provider: work.provider.clone().filter(|_| kind == GraphNodeKind::Model),
                target_agent_id: (group == "message:/root").then(|| agent.root_id.clone()),
                group: Some(group),
                members: members.into_iter().take(MOST_MEMBERS).collect(),
                limitation: limitation.map(String::from),
                ..node(id.clone(), kind, label, &cell)
            };
            let (from, to) =
                if edge_kind == GraphEdgeKind::Starts { (id, agent_node.clone()) } else { (agent_node.clone(), id) };
            graph.edges.push(GraphEdge {
                is_recovered: node.is_recovered,
                ..edge(from, to, edge_kind, node.count, cell.records)
            });
            graph.nodes.push(node);
        }
    }
}

impl Cell {
    fn new(run: &RunKey) -> Self {
        Self { counts: Counts::default(), records: 0, first_ns: u64::MAX, last_ns: 0, last_run: run.clone() }
    }

    fn add(&mut self, run: &RunKey, at_ns: u64, outcome: Outcome, records: u64) {
        self.counts.add(outcome);
        self.cover(run, (at_ns, at_ns), records);
    }

    fn merge(&mut self, other: &Self) {
        self.counts.merge(&other.counts);
        self.cover(&other.last_run, (other.first_ns, other.last_ns), other.records);
    }

    fn cover(&mut self, run: &RunKey, (first_ns, last_ns): (u64, u64), records: u64) {
        self.records += records;
        self.first_ns = self.first_ns.min(first_ns);
        if last_ns > self.last_ns {
            self.last_ns = last_ns;
            self.last_run.clone_from(run);
        }
    }
}

fn edge(from: String, to: String, kind: GraphEdgeKind, count: u64, evidence_count: u64) -> GraphEdge {
    let id = format!("{from} {} {to}", if kind == GraphEdgeKind::HandsOff { ">>" } else { ">" });
    GraphEdge { id, from, to, kind, count, method: None, rules: Vec::new(), evidence_count, is_recovered: false }
}
