//! Who did each row of a run. This file has a framework's rules; `session/casting.rs` has a coding agent's.

use foldhash::HashMap;
use runtower_model::{
    Name,
    api::{AgentRun, SpanKind},
};
use xxhash_rust::xxh3::xxh3_64;

use super::{Agent, Execution, Link};
use crate::{facts::Facts, forest::Index, insights::Outline};

#[derive(Default)]
pub struct Cast {
    pub agents: Vec<Agent>,
    pub executions: Vec<Execution>,
    /// For each execution, its own row. One without is known only by the work that names it.
    pub rows: Vec<Option<Index>>,
    /// For each node.
    pub owners: Vec<Option<u32>>,
    by_id: HashMap<Name, u32>,
}

impl Cast {
    pub fn add(&mut self, agent: Agent, row: Option<Index>, execution: Execution) -> u32 {
        let agent = *self.by_id.entry(agent.id.clone()).or_insert_with(|| {
            self.agents.push(agent);
            self.agents.len() as u32 - 1
        });
        self.executions.push(Execution { agent, ..execution });
        self.rows.push(row);
        self.executions.len() as u32 - 1
    }

    pub fn of_trace(outline: &Outline, run: &AgentRun) -> Self {
        let mut cast = Self { owners: vec![None; outline.nodes.len()], ..Self::default() };
        let (mut spanless, mut hand_offs) = (HashMap::default(), Vec::new());
        let mut known: HashMap<_, Agent> = HashMap::default();
        let mut service = None;
        for &index in &outline.top_down {
            let node = &outline.nodes[index as usize];
            let above = node.parent().and_then(|parent| cast.owners[parent as usize]);
            cast.owners[index as usize] = above;
            let Some(facts) = node.facts.as_deref() else { continue };
            let link = if above.is_some() { Link::Nested } else { Link::Root };
            let execution = Execution { row: node.id.0, within: above, link, ..Execution::default() };
            let mut agent = |name| {
                known.entry((name, facts.identity.as_deref())).or_insert_with(|| named_agent(name, facts)).clone()
            };
            let owner = match &facts.attributes.agent {
                Some(name) if facts.kind == SpanKind::Agent => Some(cast.add(agent(name), Some(index), execution)),
                Some(name) if above.is_none_or(|above| cast.name_of(above) != name) => {
                    Some(*spanless.entry((above, name)).or_insert_with(|| cast.add(agent(name), None, execution)))
                }
                _ => above,
            };
            cast.owners[index as usize] = owner;
            hand_offs.extend(owner.filter(|_| facts.kind == SpanKind::Handoff).map(|owner| (owner, facts)));
        }
        cast.follow_hand_offs(outline, &hand_offs);

        // Calls outside every agent are the service's. The frame around a run's agents is the first one's.
        for (index, facts) in outline.rows() {
            let is_work = facts.kind != SpanKind::Custom && facts.kind != SpanKind::Agent || facts.reports_usage();
            if cast.owners[index as usize].is_none() && is_work {
                let execution = Execution { row: outline.id(index).0, ..Execution::default() };
                let owner = service.get_or_insert_with(|| cast.add(service_agent(run), None, execution));
                cast.owners[index as usize] = Some(*owner);
            }
        }
        let first = (!cast.executions.is_empty()).then_some(0);
        cast.owners.iter_mut().for_each(|owner| *owner = owner.or(first));
        cast
    }

    fn name_of(&self, execution: u32) -> &Name {
        &self.agents[self.executions[execution as usize].agent as usize].name
    }

    /// An agent that takes over runs beside the one that handed off. It is the next there whose name the hand-off has.
    fn follow_hand_offs(&mut self, outline: &Outline, hand_offs: &[(u32, &Facts)]) {
        if hand_offs.is_empty() {
            return;
        }
        let places: Vec<_> = self.executions.iter().map(|execution| execution.within).collect();
        let mut beside: HashMap<_, Vec<u32>> = HashMap::default();
        places.iter().zip(0..).for_each(|(place, execution)| beside.entry(*place).or_default().push(execution));
        for (from, hand_off) in hand_offs {
            let siblings = &beside[&places[*from as usize]];
            let later = &siblings[siblings.partition_point(|sibling| sibling <= from)..];
            let words = [&hand_off.label, &hand_off.name].map(|words| letters(words));
            let takes_over = |execution: &&u32| {
                let (index, name) = (**execution as usize, letters(self.name_of(**execution)));
                self.executions[index].link != Link::HandOff
                    && self.rows[index].and_then(|row| outline.facts(row)).is_some_and(|to| to.start >= hand_off.start)
                    && words.iter().any(|words| words.ends_with(&format!("to{name}")))
            };
            if let Some(&to) = later.iter().take(MOST_HAND_OFF_CANDIDATES).find(takes_over) {
                let to = &mut self.executions[to as usize];
                (to.within, to.link) = (Some(*from), Link::HandOff);
            }
        }
    }
}

const MOST_HAND_OFF_CANDIDATES: usize = 64;

fn named_agent(name: &Name, facts: &Facts) -> Agent {
    let identity = facts.identity.as_deref().cloned().unwrap_or_default();
    // A browser takes these two for steps of a path.
    let id = identity
        .reported_id
        .filter(|id| !matches!(&**id, "." | ".."))
        .unwrap_or_else(|| derived_id("agent", identity.service.as_ref(), name));
    Agent { id, name: name.clone(), kind: "agent".into(), service: identity.service }
}

fn service_agent(run: &AgentRun) -> Agent {
    let name = run.service.clone().unwrap_or_else(|| "Unnamed service".into());
    Agent { id: derived_id("service", None, &name), name, kind: "service".into(), service: run.service.clone() }
}

fn derived_id(prefix: &str, service: Option<&Name>, name: &str) -> Name {
    let words = format!("{}\0{name}", service.map_or("", |service| service));
    format!("{prefix}-{:016x}", xxh3_64(words.as_bytes())).into()
}

fn letters(text: &str) -> String {
    text.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
