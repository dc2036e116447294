//! A coding agent's session: hooks, OTLP and transcripts joined into agent > execution > turn > work.
//!
//! Records give sightings; sightings of one happening are merged; happenings are placed by time and lineage. Each
//! step depends only on what has arrived, never on the order, and a commit redoes only what it can have changed.

mod agents;
mod casting;
mod correlation;
mod happenings;
mod lineage;
mod rows;
mod seen;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};

pub use correlation::{Anchor, AnchorKind, Correlation};
use foldhash::{HashMap, HashSet};
pub(crate) use lineage::relationship;
use runtower_model::{
    Name, RunId, SpanId, Timestamp,
    api::{CodingSession, Connector, HookDecision, Phase, Rail},
};
use runtower_sources::connectors::{self, Account, Class, Key};
pub use seen::Source;

use self::{agents::Agent, happenings::Happenings, lineage::Lineage, seen::Seen, timeline::Timeline};
use crate::{Prices, facts::Names, forest::Forest};

/// A row shows at most this many of its records. The correlation API has them all.
const SHOWN_RECORDS: usize = 200;

/// A subagent's id, or `None` for the root.
type Actor = Option<Name>;

#[derive(Debug)]
pub struct Session {
    run: RunId,
    connector: Connector,
    /// `None` while the run holds only records that name no session.
    pub id: Option<Name>,
    root_id: Option<Name>,
    root_name: Option<Name>,
    /// The first folder and the latest branch.
    folder: Option<(Timestamp, Name)>,
    branch: Option<(Timestamp, Name)>,
    started_at: Option<Timestamp>,
    last_work_at: Timestamp,
    rails: BTreeSet<Rail>,
    newest_hook: Option<(Timestamp, SpanId, bool)>,
    records: Vec<Record>,
    record_ids: HashSet<(SpanId, bool)>,
    happenings: Happenings,
    timeline: Timeline,
    agents: BTreeMap<Name, Agent>,
    agents_by_row: HashMap<SpanId, Name>,
    lineage: Lineage,
    /// Records that show no happening, by their agent.
    evidence: HashMap<Actor, Vec<u32>>,
    /// Hashes of the ids by which the correlation API finds this run.
    pub anchors: Vec<u64>,
    known_anchors: HashSet<u64>,
    /// Rows from this time on may have moved or ended.
    unsettled_from: Option<Timestamp>,
    have_agents_changed: bool,
}

#[derive(Debug)]
struct Record {
    observation: u32,
    id: SpanId,
    is_start: bool,
    /// False if `time` is only when it was received.
    is_dated: bool,
    /// The session of a child that has its own.
    own_session: Option<Name>,
    rail: Rail,
    event: Name,
    time: Timestamp,
    received_at: Timestamp,
    phase: Phase,
    actor: Actor,
    span: Option<SpanId>,
    decision: Option<Box<HookDecision>>,
    ids: Vec<(AnchorKind, Name)>,
}

impl Session {
    pub fn new(run: RunId, connector: Connector) -> Self {
        Self {
            run,
            connector,
            id: None,
            root_id: None,
            root_name: None,
            folder: None,
            branch: None,
            started_at: None,
            last_work_at: Timestamp(0),
            rails: BTreeSet::new(),
            newest_hook: None,
            records: Vec::new(),
            record_ids: HashSet::default(),
            happenings: Happenings::default(),
            timeline: Timeline::default(),
            agents: BTreeMap::new(),
            agents_by_row: HashMap::default(),
            lineage: Lineage::default(),
            evidence: HashMap::default(),
            anchors: Vec::new(),
            known_anchors: HashSet::default(),
            unsettled_from: None,
            have_agents_changed: false,
        }
    }

    /// Returns false for a record that is already known. `is_start` tells a span's start from its end.
    pub(crate) fn add(
        &mut self,
        account: &Account,
        (observation, is_start): (u32, bool),
        received_at: Timestamp,
        names: &mut Names,
    ) -> bool {
        if !self.record_ids.insert((account.id, is_start)) {
            return false;
        }
        let actor = account.agent.as_deref().filter(|agent| !self.is_own_session(agent)).map(|agent| names.get(agent));
        self.note_identity(account, actor.is_none(), names);
        let record = self.records.len() as u32;
        if let Some(agent) = &actor {
            self.update_agent(agent.clone(), |agent| agent.note_activity(account));
        }

        let mut is_shown = false;
        for (sighting, ordinal) in account.sightings.iter().zip(0..) {
            let seen = Seen::of(sighting, account, Source { observation, ordinal }, record, actor.clone(), names);
            match (sighting.class, &sighting.key, &actor) {
                (Class::Subagent, Key::Id(id), _) if !id.is_empty() && !self.is_own_session(id) => {
                    let parent = sighting.parent.as_deref().map(|parent| names.get(parent));
                    is_shown |= seen.time().is_some();
                    self.update_agent(names.get(id), |agent| agent.note(seen, parent));
                }
                (Class::TurnEnd, _, Some(agent)) => self.update_agent(agent.clone(), |agent| agent.note(seen, None)),
                // A child that is a session of its own reports its own start and prompts.
                (Class::Subagent, ..) | (Class::Execution | Class::ExecutionEnd | Class::Turn, _, Some(_)) => {}
                _ => {
                    is_shown = true;
                    self.last_work_at = self.last_work_at.max(seen.end.or(seen.start).unwrap_or_default());

                    self.happenings.add(sighting.class, sighting.key.clone(), seen);
                }
            }
        }
        if !is_shown {
            self.evidence.entry(actor.clone()).or_default().push(observation);
        }
        self.keep_record(account, (observation, is_start), received_at, actor, names);
        true
    }

    /// Brings the rows level with what has been added.
    pub(crate) fn settle(&mut self, forest: &mut Forest, names: &mut Names, prices: &Prices, now: Timestamp) {
        let mut changed = Vec::new();
        for (id, old) in self.happenings.merge_changed() {
            let new = self.happenings.get(id);
            self.have_agents_changed |= old.iter().chain(new).any(|happening| happening.is_spawn());
            let moved_at = self.timeline.replace(id, old.as_ref(), new);
            self.unsettled_from = self.unsettled_from.into_iter().chain(moved_at).min();
            changed.push(id);
        }
        let unsettled_from = self.unsettled_from.take().map(|time| self.timeline.affected_from(time));
        changed.extend(unsettled_from.into_iter().flat_map(|time| self.timeline.rows_from(time)));
        if self.have_agents_changed {
            self.lineage = self.trace_lineage(now);
        }
        if std::mem::take(&mut self.have_agents_changed) || unsettled_from.is_some() {
            self.draw_agents(forest, names);
        }
        self.draw(&changed, forest, names, prices);
    }

    pub fn summary(&self) -> Option<CodingSession> {
        let rails: Vec<Rail> = self.rails.iter().copied().collect();
        let is_running = self.timeline.session_end().is_none();
        let is_child_working = self.agents.values().any(|agent| self.agent_end(agent).is_none());
        Some(CodingSession {
            connector: self.connector,
            agent_id: self.root_agent_id()?,
            folder: self.folder.as_ref().map(|(_, folder)| folder.clone()),
            branch: self.branch.as_ref().map(|(_, branch)| branch.clone()),
            prompts: self.timeline.prompts.len() as u64,
            executions: self.timeline.execution_count(),
            max_depth: self.lineage.max_depth,
            idle: is_running && self.timeline.is_between_turns() && !is_child_working,
            needs_user: is_running && self.newest_hook.is_some_and(|(_, _, asks)| asks),
            transcript_ends_at: Some(self.last_work_at).filter(|at| at.0 > 0 && rails == [Rail::Transcript]),
            lower_bounds: connectors::lower_bounds(self.connector, &rails).map(Name::from).collect(),
            rails,
        })
    }

    pub fn has_log_record(&self, id: SpanId) -> bool {
        self.record_ids.contains(&(id, false))
    }

    pub fn started_at(&self) -> Option<Timestamp> {
        self.started_at
    }

    pub fn last_work_at(&self) -> Timestamp {
        self.last_work_at
    }

    pub fn name(&self) -> Name {
        self.root_name.clone().unwrap_or_else(|| self.connector.name().into())
    }

    pub fn first_prompt(&self) -> Option<Name> {
        self.timeline.prompts.iter().find_map(|(_, id)| Some(self.happenings.get(*id)?.input.as_ref()?.line.clone()))
    }

    /// When a person last started the agent or wrote to it. A stop from before that is spent.
    pub fn last_asked_at(&self) -> Option<Timestamp> {
        self.timeline.last_asked_at()
    }

    /// The observations behind a row, oldest first.
    pub fn observations_of(&self, row: SpanId) -> Option<Vec<u32>> {
        let evidence = |actor: Actor| self.evidence.get(&actor).into_iter().flatten().copied();
        let of_records = |records: &[u32]| {
            records.iter().map(|record| self.records[*record as usize].observation).collect::<Vec<_>>()
        };
        let mut numbers: Vec<u32> = match (self.happenings.get(row), self.agent_of_row(row)) {
            (Some(happening), _) => {
                let ends = self.timeline.ends_of(row, happening).filter_map(|end| self.happenings.get(end));
                ends.chain([happening]).flat_map(|happening| of_records(&happening.records)).collect()
            }
            (None, Some((id, agent))) => {
                of_records(&agent.records).into_iter().chain(evidence(Some(id.clone()))).collect()
            }
            (None, None) if row == rows::root_row() => evidence(None).collect(),
            (None, None) if row == timeline::implicit_execution() => Vec::new(),
            (None, None) => return None,
        };
        numbers.sort_unstable();
        numbers.dedup();
        Some(numbers.split_off(numbers.len().saturating_sub(SHOWN_RECORDS)))
    }

    /// Where a row's input and its output are.
    pub fn content_of(&self, row: SpanId) -> [Vec<Source>; 2] {
        let (input, output) = self.excerpts_of(row);
        [
            input.into_iter().map(|excerpt| excerpt.source).collect(),
            output.into_iter().map(|excerpt| excerpt.source).collect(),
        ]
    }

    /// The newest call with this signature that has not ended, unless `is_taken` says that it is another request's.
    pub fn open_tool(&self, agent: Option<&str>, signature: u64, is_taken: impl Fn(SpanId) -> bool) -> Option<SpanId> {
        let mut newest = self.timeline.work.iter().rev().take(SHOWN_RECORDS).map(|(_, id)| *id);
        newest.find(|id| {
            let is_it = |tool: &happenings::Happening| {
                tool.end.is_none() && tool.signature == signature && tool.actor.as_deref() == agent
            };
            self.happenings.get(*id).is_some_and(is_it) && !is_taken(*id)
        })
    }

    pub fn approximate_bytes(&self) -> usize {
        900 * self.records.len()
    }

    fn root_agent_id(&self) -> Option<Name> {
        let session = self.id.as_deref()?;
        Some(self.root_id.clone().unwrap_or_else(|| connectors::root_agent_id(self.connector, session).into()))
    }

    fn is_own_session(&self, id: &str) -> bool {
        RunId::derive(&[self.connector.name(), id]) == self.run
    }

    fn note_identity(&mut self, account: &Account, is_root: bool, names: &mut Names) {
        if self.id.is_none() {
            self.id = account
                .session
                .as_deref()
                .filter(|session| self.is_own_session(session))
                .map(|session| names.get(session));
        }
        let time = Some(account.time).filter(|time| time.0 != 0);
        let starts = account.sightings.iter().filter_map(|sighting| sighting.start.filter(|time| time.0 != 0));
        self.started_at = self.started_at.into_iter().chain(time).chain(starts).min();
        self.rails.insert(account.rail);
        if account.rail == Rail::Hook {
            let asks = matches!(account.phase, Phase::Approval | Phase::Waiting);
            self.newest_hook = self.newest_hook.max(Some((account.time, account.id, asks)));
        }

        let mut name = |text: &Option<String>| text.as_deref().map(|text| names.get(text));
        let root_id = self.root_id.clone().into_iter().chain(name(&account.root_id)).min();
        self.have_agents_changed |= std::mem::replace(&mut self.root_id, root_id) != self.root_id;
        if is_root {
            self.root_name = self.root_name.take().into_iter().chain(name(&account.root_name)).min();
            self.folder = self.folder.take().into_iter().chain(time.zip(name(&account.folder))).min();
            self.branch = self.branch.take().max(time.zip(name(&account.branch)));
        }
    }

    fn update_agent(&mut self, id: Name, change: impl FnOnce(&mut Agent)) {
        let is_new = !self.agents.contains_key(&id);
        if is_new {
            self.agents_by_row.insert(rows::agent_row(&id), id.clone());
        }
        let agent = self.agents.entry(id).or_default();
        let (shape, end) = (agent.shape(), agent.end());
        change(agent);
        self.have_agents_changed |= is_new || agent.shape() != shape;
        if agent.end() != end {
            self.unsettled_from = self.unsettled_from.into_iter().chain(agent.start).min();
        }
    }
}
