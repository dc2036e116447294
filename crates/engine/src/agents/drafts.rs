//! From a run's rows to its sheet. A draft is an entry that still knows which row and records it came from.

use std::sync::Arc;

use foldhash::HashMap;
use runtower_model::{
    Name, SpanId, Timestamp,
    api::{AgentRun, ApprovalStatus, Outcome, RunSource, RunStatus, SpanKind, SpanStatus, WorkClass},
};

use super::{Cast, Link, Sheet, Work, coverage, phases, sheet::Entry};
use crate::{Run, facts::Facts, figures::Spend, forest::Index, insights::Outline};

#[derive(Default)]
pub struct Drafts {
    pub list: Vec<Draft>,
    works: HashMap<Work, u32>,
}

pub struct Draft {
    pub entry: Entry,
    pub class: WorkClass,
    pub row: SpanId,
    pub detail: Detail,
    /// Of a session: the numbers of its records there.
    pub records: Vec<u32>,
}

/// What a draft shows, where that is not simply its row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Row,
    /// The nth tool that the row's reply asks for.
    Request(u32),
    /// A session's record, with a number that is the same in any order of arrival.
    Record(u32, u64),
    /// The nth change in a session's lineage.
    Change(u32),
}

impl Drafts {
    pub fn push(&mut self, work: Work, row: SpanId, detail: Detail, entry: Entry) -> &mut Draft {
        let (class, next) = (work.class, self.works.len() as u32);
        let entry = Entry { work: *self.works.entry(work).or_insert(next), ..entry };
        self.list.push(Draft { entry, class, row, detail, records: Vec::new() });
        self.list.last_mut().expect("one was just added")
    }

    /// Adds something that has no duration and no figures.
    pub fn mark(
        &mut self,
        work: Work,
        (row, detail): (SpanId, Detail),
        execution: u32,
        (at, outcome): (Timestamp, Outcome),
    ) -> &mut Draft {
        self.push(work, row, detail, Entry { execution, at_ns: at.0, outcome, ..Entry::default() })
    }
}

impl Draft {
    /// Orders drafts of one instant: starts from the outside in, ends from the inside out.
    pub fn tie_break(&self) -> u128 {
        let place = match self.class {
            WorkClass::AgentEnd => !self.entry.execution,
            WorkClass::AgentStart => self.entry.execution,
            _ => 0,
        };
        let own = match self.detail {
            Detail::Row => self.row.0,
            Detail::Request(number) => self.row.0.wrapping_add(u64::from(number) + 1),
            Detail::Record(_, id) => id,
            Detail::Change(number) => number.into(),
        };
        (self.class as u128) << 96 | u128::from(place) << 64 | u128::from(own)
    }
}

impl Run {
    pub fn sheet(&self) -> Sheet {
        let (sheet, drafts) = self.drafts();
        Sheet { entries: drafts.into_iter().map(|draft| draft.entry).collect(), ..sheet }
    }

    /// The sheet without its entries, and those as drafts.
    pub(super) fn drafts(&self) -> (Sheet, Vec<Draft>) {
        let summary = self.summary();
        let outline = Outline::new(&self.forest.nodes, summary);
        let mut cast = match self.session() {
            _ if summary.is_only_evidence() => Cast::default(),
            Some(session) => session.cast(&outline),
            None => Cast::of_trace(&outline, summary),
        };
        if cast.executions.is_empty() {
            return Default::default();
        }
        let mut drafts = Drafts::default();
        self.draft_rows(&outline, &cast, &mut drafts);
        draft_unanswered_requests(&outline, &cast, summary.counts.tool_calls, &mut drafts);
        match self.session() {
            Some(session) => session.draft_records(&cast, &mut drafts),
            None => self.draft_trace(&outline, &cast, &mut drafts),
        }

        let Drafts { mut list, works } = drafts;
        list.sort_unstable_by_key(|draft| (draft.entry.at_ns, draft.tie_break()));
        let mut works: Vec<_> = works.into_iter().collect();
        works.sort_unstable_by_key(|(_, number)| *number);
        let works: Vec<_> = works.into_iter().map(|(work, _)| work).collect();

        phases::settle(&mut cast, &list, &works, summary);

        let hides_calls = summary
            .session
            .as_ref()
            .is_some_and(|session| session.lower_bounds.iter().any(|count| &**count == "modelCalls"));
        let (first_record, last_record) = self.session().and_then(|session| session.record_times()).unzip();
        let sheet = Sheet {
            connector: connector(summary).into(),
            session: summary.session_id.clone(),
            folder: summary.session.as_ref().and_then(|session| session.folder.clone()),
            outcome: if summary.counts.pending_approvals > 0 { Outcome::Waiting } else { of_run(summary.status) },
            signals: coverage::signals(summary, &outline),
            is_partial: hides_calls || summary.counts.calls_without_usage > 0,
            shows_model_calls: !hides_calls || summary.counts.model_calls > 0,
            first_ns: list.iter().map(|draft| draft.entry.at_ns).take(1).chain(first_record).min().unwrap_or(0),
            last_ns: cast.executions.iter().map(|execution| execution.last_ns).chain(last_record).max().unwrap_or(0),
            agents: cast.agents.into_iter().map(Arc::new).collect(),
            executions: cast.executions,
            works: works.into_iter().map(Arc::new).collect(),
            entries: Vec::new(),
        };
        (sheet, list)
    }

    fn draft_rows(&self, outline: &Outline, cast: &Cast, drafts: &mut Drafts) {
        let repeats = outline.repeated_tool_spans();
        let approvals: HashMap<_, _> = self.approvals().map(|approval| (approval.row_id, approval.status)).collect();
        for (index, facts) in outline.rows() {
            let (node, Some(execution)) = (&outline.nodes[index as usize], cast.owners[index as usize]) else {
                continue;
            };
            let is_execution = cast.rows[execution as usize] == Some(index);
            let class = match facts.kind {
                _ if let Some(class) = self.session().and_then(|session| session.class_of(node.id)) => class,
                _ if is_execution => WorkClass::AgentStart,
                SpanKind::Model if node.is_model_call() => WorkClass::Model,
                SpanKind::Tool | SpanKind::Handoff if !repeats.contains(&index) => WorkClass::Tool,
                SpanKind::Retrieval => WorkClass::Retrieval,
                SpanKind::Guardrail => WorkClass::Guardrail,
                SpanKind::Approval => WorkClass::Approval,
                _ => WorkClass::Other,
            };
            let decided = approvals.get(&node.id).map(|status| of_approval(*status));
            let outcome = decided.or_else(|| self.session()?.approval_result(node.id)).unwrap_or(of_span(facts.status));
            let (spend, duration) = (Spend::of(node), facts.end.filter(|_| !facts.is_instant));
            let entry = Entry {
                execution,
                at_ns: facts.start.0,
                duration_us: duration.map(|end| end.since(facts.start).as_micros() as u64),
                outcome,
                records: self.record_count(node),
                spend,
                work: 0,
            };
            drafts.push(work(class, facts, spend.is_some()), node.id, Detail::Row, entry);

            let end_class = match class {
                WorkClass::SessionStart | WorkClass::AgentStart => WorkClass::AgentEnd,
                WorkClass::Prompt | WorkClass::Turn => WorkClass::TurnEnd,
                _ => continue,
            };
            if let Some(end) = facts.end {
                drafts.mark(Work::of(end_class), (node.id, Detail::Row), execution, (end, outcome));
            }
        }
    }

    /// A trace has no record of its prompt or, where no agent has a span, of how its agents ended.
    fn draft_trace(&self, outline: &Outline, cast: &Cast, drafts: &mut Drafts) {
        let run = self.summary();
        if run.first_prompt.is_some() {
            let row = SpanId(cast.executions[0].row);
            let at = self.forest.facts(row).map_or(outline.origin, |facts| facts.start);
            drafts.mark(Work::of(WorkClass::Prompt), (row, Detail::Row), 0, (at, Outcome::Completed));
        }
        let has_agent_spans = cast.rows.iter().any(Option::is_some);
        for (number, execution) in (0..).zip(&cast.executions).filter(|_| !has_agent_spans) {
            if let Some(end) = run.ended_at.filter(|_| execution.link == Link::Root) {
                let row = (SpanId(execution.row), Detail::Row);
                drafts.mark(Work::of(WorkClass::AgentEnd), row, number, (end, of_run(run.status)));
            }
        }
    }
}

/// A run counts the tools that its models asked for if those are more than its tool spans. The sheet shows that
/// difference as requests, where no span of that name followed in the same execution.
fn draft_unanswered_requests(outline: &Outline, cast: &Cast, tool_calls: u64, drafts: &mut Drafts) {
    let spans = drafts.list.iter().filter(|draft| draft.class == WorkClass::Tool).count() as u64;
    let Some(missing) = tool_calls.checked_sub(spans).filter(|missing| *missing > 0) else { return };
    let mut answers: HashMap<(Option<u32>, &Name), u32> = HashMap::default();
    for (index, facts) in outline.rows().filter(|(_, facts)| matches!(facts.kind, SpanKind::Tool | SpanKind::Handoff)) {
        *answers.entry((cast.owners[index as usize], &facts.label)).or_default() += 1;
    }
    let mut unanswered: Vec<(Index, &Facts, u32)> = Vec::new();
    for (index, call) in outline.calls() {
        for (name, number) in call.requested_tools.iter().zip(0..) {
            match answers.get_mut(&(cast.owners[index as usize], name)).filter(|left| **left > 0) {
                Some(left) => *left -= 1,
                None => unanswered.push((index, call, number)),
            }
        }
    }
    for (index, call, number) in unanswered.into_iter().rev().take(missing as usize) {
        let work = Work { name: Some(call.requested_tools[number as usize].clone()), ..Work::of(WorkClass::Tool) };
        let (row, at) = ((outline.id(index), Detail::Request(number)), call.end.unwrap_or(call.start));
        drafts.mark(work, row, cast.owners[index as usize].unwrap_or(0), (at, Outcome::Requested));
    }
}

fn work(class: WorkClass, facts: &Facts, has_spend: bool) -> Work {
    let attributes = &facts.attributes;
    let name = match class {
        WorkClass::Tool | WorkClass::Retrieval | WorkClass::Guardrail => Some(facts.label.clone()),
        WorkClass::Approval => attributes.tool.clone(),
        _ => None,
    };
    let of_call = |name: &Option<Name>| name.clone().filter(|_| has_spend || class == WorkClass::Model);
    let of_tool = |name: &Option<Name>| name.clone().filter(|_| class == WorkClass::Tool);
    Work {
        name,
        model: of_call(&attributes.model),
        provider: of_call(&attributes.provider),
        target: of_tool(&attributes.target),
        destination: of_tool(&attributes.destination),
        ..Work::of(class)
    }
}

fn connector(run: &AgentRun) -> &'static str {
    match (&run.session, run.source) {
        (Some(session), _) => session.connector.name(),
        (None, RunSource::Sdk) => "sdk",
        (None, RunSource::Demo) => "demo",
        (None, _) => "opentelemetry",
    }
}

pub fn of_span(status: SpanStatus) -> Outcome {
    match status {
        SpanStatus::Pending => Outcome::Waiting,
        SpanStatus::Running => Outcome::Running,
        SpanStatus::Completed => Outcome::Completed,
        SpanStatus::Failed => Outcome::Failed,
        SpanStatus::Cancelled => Outcome::Interrupted,
    }
}

fn of_run(status: RunStatus) -> Outcome {
    match status {
        RunStatus::Running => Outcome::Running,
        RunStatus::Completed => Outcome::Completed,
        RunStatus::Failed => Outcome::Failed,
        RunStatus::Stopped => Outcome::Interrupted,
    }
}

fn of_approval(status: ApprovalStatus) -> Outcome {
    match status {
        ApprovalStatus::Pending => Outcome::Waiting,
        ApprovalStatus::Approved => Outcome::Approved,
        ApprovalStatus::Denied => Outcome::Denied,
        ApprovalStatus::Expired => Outcome::Expired,
        ApprovalStatus::Cancelled => Outcome::Interrupted,
    }
}
