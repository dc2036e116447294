//! What the agent pages keep of one run.

use std::sync::Arc;

use runtower_model::{
    Name, RunId, RunKey, SpanId, Timestamp,
    api::{AgentIdentity, Connector, Outcome, Phase, RelationshipMethod, WorkClass},
};
use runtower_sources::connectors;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::graph::is_root_path;
use crate::figures::Spend;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    pub(crate) connector: Name,
    pub(crate) session: Option<Name>,
    pub(crate) folder: Option<Name>,
    pub(crate) outcome: Outcome,
    /// A bit for each `Signal` that the run had.
    pub(crate) signals: u16,
    /// Whether its sources cannot show every model call, or left out some call's tokens.
    pub(crate) is_partial: bool,
    pub(crate) shows_model_calls: bool,
    pub(crate) first_ns: u64,
    pub(crate) last_ns: u64,
    #[serde(skip)]
    pub(crate) agents: Vec<Arc<Agent>>,
    /// Each after the one that it is within.
    pub(crate) executions: Vec<Execution>,
    #[serde(skip)]
    pub(crate) works: Vec<Arc<Work>>,
    /// In time order.
    #[serde(skip)]
    pub(crate) entries: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub id: Name,
    pub name: Name,
    pub kind: Name,
    pub service: Option<Name>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub agent: u32,
    pub row: u64,
    /// The execution whose tree it is in. Only `link` says whether that is its parent.
    pub within: Option<u32>,
    pub link: Link,
    pub outcome: Outcome,
    pub is_resumed: bool,
    pub phase: Phase,
    pub start_ns: u64,
    pub phase_since_ns: u64,
    pub last_ns: u64,
    /// Present in a coding agent's session.
    pub reported: Option<Box<ReportedIds>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Link {
    #[default]
    Root,
    /// In a framework's trace.
    Nested,
    HandOff,
    /// In a coding agent's session.
    Claimed {
        method: RelationshipMethod,
        rule: Name,
        evidence: u64,
    },
    Unresolved,
}

/// What a coding agent, or its gateway, calls an execution.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportedIds {
    pub session: Option<Name>,
    pub lifecycle: Option<Name>,
    pub execution: Option<Name>,
}

/// What several entries have in common.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Work {
    pub class: WorkClass,
    /// The tool, retrieval or guardrail; for an approval the gated tool.
    pub name: Option<Name>,
    pub model: Option<Name>,
    pub provider: Option<Name>,
    pub target: Option<Name>,
    pub destination: Option<Name>,
    /// For a record that only says what its agent is doing.
    pub phase: Option<Phase>,
}

/// One logical event, or something that no record of its own shows, such as the end of a span.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry {
    pub execution: u32,
    pub work: u32,
    pub at_ns: u64,
    pub duration_us: Option<u64>,
    pub outcome: Outcome,
    pub records: u32,
    pub spend: Option<Spend>,
}

/// The hash under which the store finds the runs that an agent worked in.
pub fn agent_anchor(id: &str) -> u64 {
    xxh3_64_with_seed(id.as_bytes(), 360)
}

/// The same for the runs with a decision, which are few.
pub(super) const DECISIONS_ANCHOR: u64 = 0x360d_ec15_1045_0001;

impl Sheet {
    /// For a reader without payloads: whom a message is for and where a call goes are cut from its arguments.
    pub fn without_arguments(mut self) -> Self {
        for work in
            self.works.iter_mut().filter(|work| work.destination.is_some() || work.target.is_some()).map(Arc::make_mut)
        {
            work.destination = None;
            work.target =
                work.target.as_deref().map(|target| if is_root_path(target) { "/root" } else { "others" }.into());
        }
        self
    }

    /// When its first and last records were, or `None` if no agent worked in the run.
    pub fn times(&self) -> Option<(Timestamp, Timestamp)> {
        (!self.executions.is_empty()).then_some((Timestamp(self.first_ns), Timestamp(self.last_ns)))
    }

    pub fn anchors(&self) -> impl Iterator<Item = u64> {
        let has_decisions = self.entries.iter().any(|entry| entry.is_decision(self.work_of(entry).class));
        self.agents.iter().map(|agent| agent_anchor(&agent.id)).chain(has_decisions.then_some(DECISIONS_ANCHOR))
    }

    /// The agent as its last-seen execution here shows it.
    pub fn identify(&self, key: &RunKey, agent: &str) -> Option<AgentIdentity> {
        let own = (0..self.executions.len()).filter(|execution| *self.agent_of(*execution).id == *agent);
        Some(self.identity(key, own.max_by_key(|execution| self.recency(*execution))?))
    }

    /// An execution that goes on speaks for its agent before one that has ended.
    pub(crate) fn recency(&self, execution: usize) -> (u64, bool) {
        let execution = &self.executions[execution];
        (if execution.is_open() { self.last_ns } else { execution.last_ns }, execution.is_open())
    }

    pub(crate) fn agent_of(&self, execution: usize) -> &Agent {
        &self.agents[self.executions[execution].agent as usize]
    }

    pub(crate) fn work_of(&self, entry: &Entry) -> &Work {
        &self.works[entry.work as usize]
    }

    /// The execution, and then each that it is within.
    pub(crate) fn line_of(&self, execution: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(execution), |execution| Some(self.executions[*execution].within? as usize))
    }

    pub(crate) fn parent_of(&self, execution: usize) -> Option<usize> {
        let execution = &self.executions[execution];
        execution.within.filter(|_| execution.link != Link::Unresolved).map(|parent| parent as usize)
    }

    pub(crate) fn identity(&self, key: &RunKey, index: usize) -> AgentIdentity {
        let (agent, execution, line) = (self.agent_of(index), &self.executions[index], self.line_of(index));
        let is_resolved = line.clone().all(|above| self.executions[above].link != Link::Unresolved);
        AgentIdentity {
            id: agent.id.clone(),
            name: agent.name.clone(),
            agent_type: agent.kind.clone(),
            connector: self.connector.clone(),
            service: agent.service.clone(),
            depth: is_resolved.then(|| line.clone().count() as u32 - 1),
            root_id: self.agent_of(line.last().unwrap_or(index)).id.clone(),
            parent_id: self.parent_of(index).map(|parent| self.agent_of(parent).id.clone()),
            phase: execution.phase,
            phase_since: Timestamp(execution.phase_since_ns),
            last_seen_at: Timestamp(execution.last_ns),
            last_run_id: key.id,
            project_id: key.project.clone(),
        }
    }

    pub(crate) fn execution_id(&self, run: RunId, execution: usize) -> String {
        let execution = &self.executions[execution];
        let reported = execution.reported.as_ref().and_then(|ids| ids.execution.as_deref());
        reported.map_or_else(|| format!("{run}.{}", SpanId(execution.row)), String::from)
    }

    /// A framework's run with no session is a session of its own.
    pub(crate) fn lifecycle_id(&self, run: RunId, execution: usize) -> String {
        let agent = &self.agent_of(execution).id;
        let reported = self.executions[execution].reported.as_ref().and_then(|ids| ids.lifecycle.as_deref());
        match (reported, Connector::named(&self.connector), self.session.as_deref()) {
            (Some(id), ..) => id.to_owned(),
            (None, Some(connector), Some(session)) => connectors::lifecycle_id(connector, session, agent),
            (None, _, session) => {
                let seed = session.map_or(run.0 as u64 ^ (run.0 >> 64) as u64, |session| xxh3_64(session.as_bytes()));
                format!("lifecycle-{:016x}", xxh3_64_with_seed(agent.as_bytes(), seed))
            }
        }
    }
}

impl Execution {
    pub fn is_open(&self) -> bool {
        matches!(self.outcome, Outcome::Running | Outcome::Waiting)
    }
}

impl Link {
    /// The method, the rule and the count of records.
    pub fn evidence(&self) -> Option<(RelationshipMethod, &str, u64)> {
        match self {
            Self::Root | Self::Unresolved => None,
            Self::Nested => Some((RelationshipMethod::Derived, "nested-agent-invocation", 1)),
            Self::HandOff => Some((RelationshipMethod::Derived, "hand-off-names-agent", 2)),
            Self::Claimed { method, rule, evidence } => Some((*method, rule, *evidence)),
        }
    }
}

impl Work {
    pub fn of(class: WorkClass) -> Self {
        Self { class, name: None, model: None, provider: None, target: None, destination: None, phase: None }
    }
}

impl Entry {
    pub fn end_ns(&self) -> u64 {
        self.at_ns.saturating_add(self.duration_us.unwrap_or(0).saturating_mul(1000))
    }

    /// An approval, or anything but a plain allow that a hook was told.
    pub fn is_decision(&self, class: WorkClass) -> bool {
        class == WorkClass::Approval || class == WorkClass::Decision && self.outcome != Outcome::Allowed
    }

    /// An end repeats the outcome of what it ends, which is where a failure counts.
    pub fn is_error(&self, class: WorkClass) -> bool {
        self.outcome == Outcome::Failed && !matches!(class, WorkClass::TurnEnd | WorkClass::AgentEnd)
    }
}
