//! One pass over the sheets in scope gives every sum on an agent's page.

use std::{cmp::Reverse, collections::BTreeMap, rc::Rc, sync::Arc};

use foldhash::HashMap;
use jiff::tz::TimeZone;
use runtower_model::{
    Buckets, Name, RunKey, SpanId, Timestamp,
    api::{
        AgentExecution, AgentIdentity, AgentOverview, AgentRun, AgentScope, AgentView, Connector, FunnelStage,
        LifecycleGraph, Outcome, ScopedRun, Signal, SpendRow, WorkClass,
    },
};
use runtower_sources::connectors::tools;

use super::{
    Link, Scope, Sheet, Work,
    coverage::Sources,
    graph::{Graph, Numbered},
    phases,
    series::Series,
    sums::{Counts, Sums},
    tables::{Row, Table},
};

use crate::Run;

const LISTED: usize = 50;

pub struct Viewer<'a> {
    scope: &'a Scope,
    numbers: Numbers,
    graph: Option<Graph>,
    series: Series,
    sources: Sources,
    /// By the number of their work.
    rows: Vec<Row>,
    /// Calls by the numbers of agent and work. Kept only beside a graph, as a fleet's agents are countless.
    calls: HashMap<(u32, u32), u64>,
    /// For each agent, a bit for each bucket in which it worked, and whether it worked beneath the chosen one.
    activity: Vec<u128>,
    is_descendant: Vec<bool>,
    folders: BTreeMap<Option<Name>, Sums>,
    runs: Counts,
    executions: Counts,
    overview: AgentOverview,
    has_sessions: bool,
    has_hooks: bool,
    /// Those of any run in scope.
    signals: u16,

    latest_runs: Latest<SeenRun>,
    latest_executions: Latest<(Rc<(RunKey, Sheet)>, usize)>,
}

/// Each distinct agent and work gets a number, so that an entry needs no look-up by name.
#[derive(Default)]
struct Numbers {
    of_agents: HashMap<Name, u32>,
    agent_names: Vec<Name>,
    of_works: HashMap<Arc<Work>, u32>,
    works: Vec<Arc<Work>>,
}

struct SeenRun {
    key: RunKey,
    root_agent_id: Name,
    sums: Sums,
    hooks: Option<Counts>,
}

/// The few items with the greatest times.
struct Latest<T> {
    items: Vec<(u64, T)>,
    /// Nothing before this can still get in.
    floor_ns: u64,
}

/// The graph of all agents in one run.
pub fn graph_of(run: &Run, has_payloads: bool) -> LifecycleGraph {
    let (key, sheet) = (run.key(), &if has_payloads { run.sheet() } else { run.sheet().without_arguments() });
    let (scope, mut numbers, mut graph) =
        (Scope::new(None, &AgentScope::default()), Numbers::default(), Graph::default());
    let ((agents, works), standings) = (numbers.of(sheet), scope.standings(key, sheet));
    graph.add(&scope, &Numbered { key, sheet, standings: &standings, agents: &agents, works: &works });
    graph.finish(&scope, &numbers.works)
}

impl<'a> Viewer<'a> {
    pub fn new(scope: &'a Scope, buckets: Buckets, zone: TimeZone, with_graph: bool) -> Self {
        Self {
            scope,
            numbers: Numbers::default(),
            graph: with_graph.then(Graph::default),
            series: Series::new(buckets, zone),
            sources: Sources::default(),
            rows: Vec::new(),
            calls: HashMap::default(),
            activity: Vec::new(),
            is_descendant: Vec::new(),
            folders: BTreeMap::new(),
            runs: Counts::default(),
            executions: Counts::default(),
            overview: AgentOverview::default(),
            has_sessions: false,
            has_hooks: false,
            signals: 0,
            latest_runs: Latest::new(),
            latest_executions: Latest::new(),
        }
    }

    pub fn add(&mut self, key: RunKey, sheet: Sheet) {
        let (standings, sheet) = (self.scope.standings(&key, &sheet), self.scope.shown(sheet));
        if !standings.iter().any(|standing| standing.is_in_graph) {
            return;
        }
        let (agents, works) = self.numbers.of(&sheet);
        self.rows.resize_with(self.numbers.works.len(), Row::default);
        self.activity.resize(self.numbers.agent_names.len(), 0);
        self.is_descendant.resize(self.numbers.agent_names.len(), false);
        if let Some(graph) = &mut self.graph {
            graph.add(
                self.scope,
                &Numbered { key: &key, sheet: &sheet, standings: &standings, agents: &agents, works: &works },
            );
        }

        let (mut hooks, mut last_seen) = (Counts::default(), vec![None; standings.len()]);
        for entry in self.scope.entries(&sheet) {
            let (index, class) = (entry.execution as usize, sheet.work_of(entry).class);
            let (execution, standing) = (&sheet.executions[index], standings[index]);
            let (agent, work) = (agents[execution.agent as usize], works[entry.work as usize]);
            self.is_descendant[agent as usize] |=
                execution.within.is_some_and(|within| standings[within as usize].is_in_tree);
            if !standing.is_selected {
                continue;
            }
            last_seen[index] = last_seen[index].max(Some(entry.end_ns().min(self.scope.range_ns.end)));
            self.activity[agent as usize] |= 1 << self.series.add(entry, class);
            self.overview.logical_events += u64::from(entry.records > 0);
            self.overview.raw_observations += u64::from(entry.records);
            let row = &mut self.rows[work as usize];
            row.counts.add(entry.outcome);
            row.sums.add(entry, class);
            match class {
                WorkClass::Decision => hooks.add(entry.outcome),
                WorkClass::Model | WorkClass::Tool | WorkClass::Retrieval => {
                    entry.duration_us.into_iter().for_each(|us| row.latency.add(us));
                    if self.graph.is_some() {
                        *self.calls.entry((agent, work)).or_default() += 1;
                    }
                }
                _ => {}
            }
        }
        let sums = self.series.end_run();
        let Some(last_ns) = last_seen.iter().copied().max().flatten() else { return };

        let has_hooks = sheet.signals >> Signal::Hooks as u16 & 1 == 1 || hooks.total() > 0;
        self.has_hooks |= has_hooks;
        self.signals |= sheet.signals;
        self.has_sessions |= Connector::named(&sheet.connector).is_some();
        self.overview.reports_model_calls |= sheet.shows_model_calls;
        self.overview.is_partial |= sheet.is_partial;
        self.overview.last_seen_at = self.overview.last_seen_at.max(Some(Timestamp(last_ns)));
        self.runs.add(sheet.outcome);
        self.sources.add(&sheet);
        self.folders.entry(sheet.folder.clone()).or_default().merge(&sums);
        self.latest_runs.offer(last_ns, || SeenRun {
            key: key.clone(),
            root_agent_id: sheet.agent_of(0).id.clone(),
            sums,
            hooks: has_hooks.then_some(hooks),
        });
        let shared = Rc::new((key, sheet));
        for (index, last_ns) in last_seen.into_iter().enumerate().filter_map(|(index, last)| Some((index, last?))) {
            let execution = &shared.1.executions[index];
            self.executions.add(execution.outcome);
            self.overview.relationship_warnings += u64::from(execution.link == Link::Unresolved);
            // One that waits for a child has nothing of its own to show for it.
            let last_ns = if execution.is_open() { shared.1.last_ns.min(self.scope.range_ns.end) } else { last_ns };
            self.latest_executions.offer(last_ns, || (shared.clone(), index));
        }
    }

    /// The runs whose summaries [`Self::finish`] needs.
    pub fn listed_runs(&mut self) -> Vec<RunKey> {
        self.latest_runs.trim();
        self.latest_runs.items.iter().map(|(_, run)| run.key.clone()).collect()
    }

    pub fn finish(mut self, agent: Option<AgentIdentity>, mut summaries: HashMap<RunKey, AgentRun>) -> AgentView {
        for ((agent, work), calls) in &self.calls {
            let name = self.numbers.agent_names[*agent as usize].clone();
            *self.rows[*work as usize].callers.entry(name).or_default() += calls;
        }
        let [models, tools, retrievals, destinations] = self.tables().map(Table::finish);
        let (series, heatmap) = self.series.finish(&self.activity);
        let overview = self.overview();
        self.latest_executions.trim();
        let with_descendants = self.scope.with_descendants;
        let executions =
            self.latest_executions.items.iter().map(|(_, (run, index))| execution(run, *index, with_descendants));
        let runs = self.latest_runs.items.into_iter().filter_map(|(last_ns, seen)| {
            Some(ScopedRun {
                run: summaries.remove(&seen.key)?,
                root_agent_id: seen.root_agent_id,
                last_seen_at: Timestamp(last_ns),
                figures: seen.sums.figures(),
                hooks: seen.hooks.map(|hooks| hooks.outcomes()),
            })
        });
        let folders = self.folders.into_iter().map(|(name, sums)| SpendRow { name, figures: sums.figures() });
        AgentView {
            agent,
            has_data: self.runs.total() > 0,
            overview,
            executions: executions.collect(),
            runs: runs.collect(),
            graph: self.graph.map(|graph| graph.finish(self.scope, &self.numbers.works)),
            series,
            heatmap,
            classes: self.series.classes().into_iter().map(|(name, row)| row.finish(Some(name.into()), None)).collect(),
            models,
            tools,
            retrievals,
            destinations,
            spend_by_day: self.series.spend_by_day(),
            spend_by_folder: folders.collect(),
            coverage: self.sources.finish(),
        }
    }

    fn tables(&self) -> [Table; 4] {
        let [mut models, mut tools, mut retrievals, mut destinations]: [Table; 4] = Default::default();
        for (work, row) in self.numbers.works.iter().zip(&self.rows).filter(|(_, row)| row.counts.total() > 0) {
            let name = work.name.as_ref();
            match work.class {
                WorkClass::Model => models.row(work.model.as_ref(), work.provider.clone()).merge(row),
                WorkClass::Tool => tools.row(name, name.map(|name| tools::family(name).into())).merge(row),
                WorkClass::Retrieval => retrievals.row(name, None).merge(row),
                _ => {}
            }
            // Tokens that an agent or a tool reports for calls that have no span.
            if work.class != WorkClass::Model && row.sums.has_spend() {
                models.row(work.model.as_ref(), work.provider.clone()).sums.merge(&row.sums.only_spend());
            }
            if work.destination.is_some() {
                destinations.row(work.destination.as_ref(), None).merge(row);
            }
        }
        [models, tools, retrievals, destinations]
    }

    fn overview(&self) -> AgentOverview {
        let (mut sums, mut classes) = (Sums::default(), BTreeMap::<WorkClass, Counts>::new());
        for (work, row) in self.numbers.works.iter().zip(&self.rows).filter(|(_, row)| row.counts.total() > 0) {
            sums.merge(&row.sums);
            classes.entry(work.class).or_default().merge(&row.counts);
        }
        let of = |class| classes.get(&class).copied().unwrap_or_default();
        let mut ends = of(WorkClass::TurnEnd);
        ends.merge(&of(WorkClass::AgentEnd));
        let chosen = self.scope.agent().and_then(|agent| self.numbers.of_agents.get(agent)).copied();
        let is_stage =
            |class: &WorkClass| !matches!(class, WorkClass::Relationship | WorkClass::Decision | WorkClass::Other);
        let stage = |(class, counts): (&WorkClass, &Counts)| FunnelStage {
            class: *class,
            count: counts.total(),
            outcomes: counts.outcomes(),
        };
        let mut figures = sums.figures();
        // No call means no tokens, where a call would have reported them.
        if figures.model_calls == 0 && !sums.has_spend() {
            let zero_with = |signal| (self.signals >> signal as u16 & 1 == 1).then_some(0_u8);
            (figures.usage.input_tokens, figures.usage.output_tokens) =
                zero_with(Signal::Tokens).map(|_| (0, 0)).unzip();
            figures.cost.estimated_usd = zero_with(Signal::Tokens).map(f64::from);
            figures.cost.reported_usd = zero_with(Signal::Cost).map(f64::from);
        }
        AgentOverview {
            runs: self.runs.outcomes(),
            executions: self.executions.outcomes(),
            agents: self.activity.iter().filter(|bits| **bits != 0).count() as u64,
            descendants: (0..).zip(&self.is_descendant).filter(|(agent, is)| **is && Some(*agent) != chosen).count()
                as u64,
            figures,
            turns: self.has_sessions.then(|| of(WorkClass::TurnEnd).total()),
            success_rate: (ends.total() > 0).then(|| ends.of(Outcome::Completed) as f64 / ends.total() as f64),
            funnel: classes.iter().filter(|(class, _)| is_stage(class)).map(stage).collect(),
            hooks: self.has_hooks.then(|| of(WorkClass::Decision).outcomes()),
            approvals: of(WorkClass::Approval).outcomes(),
            ..self.overview.clone()
        }
    }
}

fn execution((key, sheet): &(RunKey, Sheet), index: usize, with_descendants: bool) -> AgentExecution {
    let execution = &sheet.executions[index];
    let own = || sheet.entries.iter().filter(|entry| entry.execution as usize == index);
    let end = own().rfind(|entry| sheet.work_of(entry).class == WorkClass::AgentEnd).map(|end| end.at_ns);
    AgentExecution {
        id: sheet.execution_id(key.id, index),
        lifecycle_id: sheet.lifecycle_id(key.id, index),
        agent: sheet.identity(key, index),
        run_id: key.id,
        row_id: SpanId(execution.row),
        outcome: execution.outcome,
        is_resumed: execution.is_resumed,
        method: execution.link.evidence().map(|(method, ..)| method),
        started_at: Timestamp(execution.start_ns),
        ended_at: (!execution.is_open()).then(|| Timestamp(end.unwrap_or(execution.last_ns))),
        observations: own().map(|entry| u64::from(entry.records)).sum(),
        phases: phases::segments(sheet, index, with_descendants),
    }
}

impl Numbers {
    /// The numbers of the sheet's agents, and of its works.
    fn of(&mut self, sheet: &Sheet) -> (Vec<u32>, Vec<u32>) {
        let agents = sheet.agents.iter().map(|agent| {
            self.of_agents.get(&agent.id).copied().unwrap_or_else(|| {
                self.of_agents.insert(agent.id.clone(), self.agent_names.len() as u32);
                self.agent_names.push(agent.name.clone());
                self.agent_names.len() as u32 - 1
            })
        });
        let works = sheet.works.iter().map(|work| {
            self.of_works.get(work).copied().unwrap_or_else(|| {
                self.of_works.insert(work.clone(), self.works.len() as u32);
                self.works.push(work.clone());
                self.works.len() as u32 - 1
            })
        });
        (agents.collect(), works.collect())
    }
}

impl<T> Latest<T> {
    fn new() -> Self {
        Self { items: Vec::new(), floor_ns: 0 }
    }

    fn offer(&mut self, at_ns: u64, item: impl FnOnce() -> T) {
        if at_ns >= self.floor_ns {
            self.items.push((at_ns, item()));
        }
        if self.items.len() >= 2 * LISTED {
            self.trim();
            self.floor_ns = self.items[LISTED - 1].0;
        }
    }

    fn trim(&mut self) {
        self.items.sort_by_key(|(at_ns, _)| Reverse(*at_ns));
        self.items.truncate(LISTED);
    }
}
