//! The fold: one run's log in, commit by commit; rows, totals and numbered events out.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use runtower_model::{
    ApprovalId, Commit, ControlRecord, LogRecord, Observation, RunKey, SpanId, SpanRecord, Timestamp,
    api::{
        AgentRun, ApprovalRequest, ApprovalStatus, CostBreakdown, Event, RunCapabilities, RunCounts, RunSource,
        RunStatus, Span,
    },
};
use runtower_sources::{
    connectors::{self, Account},
    conventions::{self, Reading},
};

use crate::{
    CursorExpired, NumberedEvent, Prices, Session,
    control::{self, Control},
    events::Events,
    facts::{self, Facts, Names},
    forest::Forest,
    headline::Headline,
    logs::{self, JoinedLogs},
};

const LISTED_ROOTS: usize = 100;
const LISTED_MODELS: usize = 50;

#[derive(Debug)]
pub struct Run {
    key: RunKey,
    prices: Arc<Prices>,
    pub(crate) forest: Forest,
    pub(crate) control: Control,
    headline: Headline,
    session: Option<Box<Session>>,
    names: Names,
    /// By the span that they name.
    logs: HashMap<SpanId, JoinedLogs>,
    log_ids: HashSet<SpanId>,
    /// The other observations of rows that have several, such as a span's start.
    other_reports: HashMap<SpanId, Vec<u32>>,
    events: Events,
    summary: Option<Arc<AgentRun>>,
    version: u64,
    observations: u32,
}

impl Run {
    pub fn new(key: RunKey, prices: Arc<Prices>) -> Self {
        Self {
            key,
            prices,
            forest: Forest::default(),
            control: Control::default(),
            headline: Headline::default(),
            session: None,
            names: Names::default(),
            logs: HashMap::default(),
            log_ids: HashSet::default(),
            other_reports: HashMap::default(),
            events: Events::default(),
            summary: None,
            version: 1,
            observations: 0,
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.key.clone(), self.prices.clone());
    }

    /// Folds the next commit of the log. One that only repeats what is known emits nothing.
    pub fn apply(&mut self, commit: &Commit) {
        let at = commit.received_at;
        self.events.begin_commit();
        let mut is_news = false;
        let mut approvals = Vec::new();
        for observation in &commit.observations {
            is_news |= match (observation, connectors::read(observation)) {
                (_, Some(account)) => self.apply_account(&account, observation, at),
                (Observation::Span(span), _) => self.apply_span(span, at),
                (Observation::Log(log), _) => self.apply_log(log, at),
                (Observation::Control(record), _) => {
                    approvals.extend(self.apply_control(record, at));
                    true
                }
            };
            self.observations += 1;
        }
        if is_news {
            if let Some(session) = &mut self.session {
                session.settle(&mut self.forest, &mut self.names, &self.prices, at);
                self.control.stop.take_if(|stop| session.last_asked_at() > Some(stop.requested_at));
            }
            self.forest.settle_cover();
            self.forest.drain_changed(|node| self.events.push_row(at, node));
            for approval in approvals {
                let is_pending = approval.status == ApprovalStatus::Pending;
                self.events.push(
                    at,
                    if is_pending { Event::ApprovalRequested(approval) } else { Event::ApprovalResolved(approval) },
                );
            }
            self.emit_summary(at);
        }
    }

    /// Present if the run is a coding agent's.
    pub fn session(&self) -> Option<&Session> {
        self.session.as_deref()
    }

    pub fn key(&self) -> &RunKey {
        &self.key
    }

    /// How many observations have been folded. A run with none does not exist yet.
    pub fn observations(&self) -> u32 {
        self.observations
    }

    pub fn sequence(&self) -> u64 {
        self.events.latest
    }

    /// # Panics
    /// If nothing has been folded.
    pub fn summary(&self) -> &Arc<AgentRun> {
        self.summary.as_ref().expect("a run has at least one observation")
    }

    pub fn events_after(&self, sequence: u64) -> Result<impl Iterator<Item = NumberedEvent>, CursorExpired> {
        self.events.after(self.key.id, sequence)
    }

    pub fn row(&self, id: SpanId) -> Option<Span> {
        self.forest.find(id)?.row(self.key.id)
    }

    pub fn has_row(&self, id: SpanId) -> bool {
        self.forest.facts(id).is_some()
    }

    /// The rows above `id`, nearest first, as far as they have arrived.
    pub fn ancestors(&self, id: SpanId) -> impl Iterator<Item = Span> {
        let parent = |node: &crate::forest::Node| node.parent().map(|index| self.forest.node(index));
        std::iter::successors(self.forest.find(id).and_then(parent), move |node| parent(node))
            .map_while(|node| node.row(self.key.id))
    }

    /// The numbers of the observations behind a row: the one that it shows, its other reports, then its logs.
    pub fn observations_of(&self, id: SpanId) -> Vec<u32> {
        if let Some(numbers) = self.session().and_then(|session| session.observations_of(id)) {
            return numbers;
        }
        let own = self.forest.find(id).map(|node| node.observation);
        let others = self.other_reports.get(&id).into_iter().flatten().copied();
        let logs = self.logs.get(&id).into_iter().flat_map(|logs| &logs.records);
        own.into_iter().chain(others).chain(logs.map(|(_, number)| *number)).collect()
    }

    /// How many observations are behind a row. A session gives its own to its rows by other rules.
    pub(crate) fn record_count(&self, node: &crate::forest::Node) -> u32 {
        if node.facts.as_ref().is_some_and(|facts| facts.is_joined) {
            return 0;
        }
        let others = self.other_reports.get(&node.id).map_or(0, Vec::len);
        (1 + others + self.logs.get(&node.id).map_or(0, |logs| logs.records.len())) as u32
    }

    pub fn approvals(&self) -> impl Iterator<Item = &Arc<ApprovalRequest>> {
        self.control.approvals.iter().map(|approval| &approval.request)
    }

    /// One that an agent can wait on, which an imported one is not.
    pub fn approval(&self, id: &ApprovalId) -> Option<&Arc<ApprovalRequest>> {
        self.control
            .approval(id)
            .filter(|_| !runtower_model::is_imported(id.as_str()))
            .map(|approval| &approval.request)
    }

    pub fn cost_breakdown(&self, reading: &Reading, at: Timestamp) -> Option<CostBreakdown> {
        self.prices.breakdown(&facts::priced_call(reading, at)?)
    }

    /// Roughly what this run holds in memory.
    pub fn approximate_bytes(&self) -> usize {
        let approvals: usize = self.approvals().map(|approval| 500 + approval.action.len()).sum();
        4000 + 800 * (self.forest.nodes.len() + self.logs.len())
            + 300 * self.events.retained()
            + approvals
            + self.session().map_or(0, Session::approximate_bytes)
    }

    /// Whether a span, or with `None` the run, has yet to end.
    pub fn is_open(&self, span: Option<SpanId>) -> bool {
        is_open(&self.forest, span)
    }

    pub(crate) fn status(&self) -> RunStatus {
        self.outcome().map_or(RunStatus::Running, |(status, _)| status)
    }

    fn outcome(&self) -> Option<(RunStatus, Timestamp)> {
        let (status, end) = self.forest.totals.deciding_roots().outcome()?;
        // Most frameworks report their own cancellation as an error.
        let was_told_to_stop = self.control.stop.as_ref().is_some_and(|stop| stop.delivered_at.is_some());
        // A coding agent that is stopped exits as usual.
        let is_cut_short = status == RunStatus::Failed || self.session.is_some();
        Some((if is_cut_short && was_told_to_stop { RunStatus::Stopped } else { status }, end))
    }

    fn apply_account(&mut self, account: &Account, observation: &Observation, at: Timestamp) -> bool {
        let is_start = matches!(observation, Observation::Span(span) if span.end.is_none());
        let session = self.session.get_or_insert_with(|| Box::new(Session::new(self.key.id, account.connector)));
        session.add(account, (self.observations, is_start), at, &mut self.names)
    }

    fn apply_span(&mut self, record: &SpanRecord, at: Timestamp) -> bool {
        let reading = conventions::read_span(record);
        let (id, _, _) = reading.identity(record);
        let facts = Facts::of_span(record, &reading, at, &mut self.names, &self.prices);
        self.headline.note(id, &facts, &record.origin, &reading, &mut self.names);

        let logs = self.logs.get_mut(&id);
        let known = logs.as_ref().map_or_else(|| self.forest.facts(id), |logs| logs.span.as_ref());
        if let Some(known) = known.filter(|known| !facts.supersedes(known)) {
            // A start that arrives late is still evidence, and may be what the headline was waiting for.
            let is_late_start = facts.end.is_none() && known.end.is_some();
            if is_late_start {
                self.other_reports.entry(id).or_insert_with(|| vec![self.observations]);
            }
            return self.summary.as_ref().is_some_and(|summary| **summary != self.summarise(summary.last_received_at));
        }
        let facts = match logs {
            Some(logs) => {
                if logs.span.replace(facts).is_none() {
                    logs.records.iter().for_each(|(log, _)| _ = self.forest.set(*log, None));
                }
                logs.joined()
            }
            None => Some(facts),
        };
        self.report(id, facts);
        true
    }

    fn apply_log(&mut self, log: &LogRecord, at: Timestamp) -> bool {
        if !self.log_ids.insert(log.id) {
            return false;
        }
        let reading = conventions::read_log(log);
        let row = logs::row(log, at, &mut self.names);
        self.headline.note(log.id, &row, &log.origin, &reading, &mut self.names);
        let joined = log.span.and_then(|span| {
            let logs = self.logs.entry(span).or_default();
            if logs.records.is_empty() {
                logs.span = self.forest.facts(span).cloned();
            }
            logs.records.push((log.id, self.observations));
            logs.add(log, span, &reading, &mut self.names, &self.prices);
            Some((span, logs.joined()?))
        });
        match joined {
            Some((span, facts)) => _ = self.forest.set(span, Some(facts)),
            None => self.report(log.id, Some(row)),
        }
        true
    }

    fn apply_control(&mut self, record: &ControlRecord, at: Timestamp) -> Option<Arc<ApprovalRequest>> {
        if matches!(record, ControlRecord::StopRequested { .. } | ControlRecord::RetryRequested { .. }) {
            self.version += 1;
        }
        self.headline.note_time(at);
        let approval = self.control.apply(self.key.id, record, at, |span| is_open(&self.forest, span))?;
        self.report(approval.row_id, Some(control::row(&approval)));
        Some(approval)
    }

    /// Makes the observation being folded the one that a row shows.
    fn report(&mut self, id: SpanId, facts: Option<Facts>) {
        if let Some(node) = self.forest.find(id).filter(|node| node.facts.is_some()) {
            self.other_reports.entry(id).or_default().push(node.observation);
        }
        self.forest.set(id, facts).observation = self.observations;
    }

    fn emit_summary(&mut self, at: Timestamp) {
        let status = self.status();
        let has_moved = status != self.summary.as_ref().map_or(RunStatus::Running, |summary| summary.status);
        self.version += u64::from(has_moved);
        let summary = Arc::new(self.summarise(at));
        self.summary = Some(summary.clone());
        self.events.push(
            at,
            match status {
                RunStatus::Completed if has_moved => Event::RunCompleted(summary),
                RunStatus::Failed if has_moved => Event::RunFailed(summary),
                RunStatus::Stopped if has_moved => Event::RunStopped(summary),
                _ => Event::RunUpdated(summary),
            },
        );
    }

    fn summarise(&self, last_received_at: Timestamp) -> AgentRun {
        let (totals, headline) = (&self.forest.totals, &self.headline);
        let figures = totals.figures();
        let started_at =
            self.session().and_then(Session::started_at).or(headline.started_at).unwrap_or(last_received_at);
        let ended_at = self.outcome().map(|(_, end)| end);
        let root = totals.deciding_roots().by_start.first().and_then(|(_, id)| self.forest.facts(*id));
        let name = root.map(|root| root.label.clone()).filter(|label| !label.is_empty());
        let roots = totals.roots.iter().flat_map(|roots| &roots.by_start);
        let run = AgentRun {
            id: self.key.id,
            project_id: self.key.project.clone(),
            workflow_name: (name.or_else(|| headline.agent.get()).or_else(|| headline.service.get()))
                .unwrap_or_else(|| "Unnamed run".into()),
            status: self.status(),
            started_at,
            ended_at,
            duration_ms: ended_at.map(|end| end.ms_since(started_at)),
            last_received_at,
            version: self.version,
            root_span_ids: roots.take(LISTED_ROOTS).map(|(_, id)| *id).collect(),
            counts: RunCounts {
                spans: totals.spans as u64,
                errors: figures.errors,
                pending_approvals: self.control.pending,
                model_calls: figures.model_calls,
                calls_without_usage: totals.calls_without_usage as u64,
                tool_calls: figures.tool_calls,
                failed_tools: totals.failed_tools(),
                agents: totals.agents.len() as u64,
                logs: self.log_ids.len() as u64,
                missing_parents: totals.missing_parents as u64,
            },
            usage: figures.usage,
            cost: figures.cost,
            capabilities: RunCapabilities::default(),
            source: headline.source,
            session_id: headline.session.get(),
            service: headline.service.get(),
            agent: headline.agent.get(),
            first_prompt: headline.prompt.get(),
            models: totals.models.keys().take(LISTED_MODELS).cloned().collect(),
            stop: self.control.stop.clone(),
            retry: self.control.retry.clone(),
            retry_of: self.control.retry_of,
            session: None,
        };
        let Some(session) = self.session() else { return run };
        let summary = session.summary();
        let idle_since =
            summary.as_ref().filter(|summary| summary.idle).map(|_| session.last_work_at().max(started_at));
        AgentRun {
            duration_ms: run.duration_ms.or(idle_since.map(|time| time.ms_since(started_at))),
            workflow_name: session.first_prompt().unwrap_or_else(|| session.name()),
            source: RunSource::CodingAgent,
            session_id: session.id.clone(),
            service: Some(session.name()),
            agent: Some(session.name()),
            first_prompt: session.first_prompt(),
            session: summary.map(Box::new),
            ..run
        }
    }
}

fn is_open(forest: &Forest, span: Option<SpanId>) -> bool {
    match span {
        Some(span) => forest.facts(span).is_none_or(|facts| facts.end.is_none()),
        None => forest.totals.deciding_roots().outcome().is_none(),
    }
}
