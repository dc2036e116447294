//! The ordered sequence. A sheet says where a run's next step would fall; only then is the run itself read.

use std::{fmt, str::FromStr};

use runtower_model::{
    Name, RunId, RunKey, SpanId, Timestamp,
    api::{
        NodeKind, Outcome, Relationship, RelationshipKind, Step, StepIds, StepLine, StepOrder, StepQuery,
        StepSelection, TimelineEntry, WorkClass,
    },
};

use super::{
    Detail, Draft, Scope, Sheet, Work, graph,
    sheet::{DECISIONS_ANCHOR, Entry},
};
use crate::{Run, counting::Charge, session::relationship};

const LISTED_RECORDS: usize = 20;
const FOLLOWING_STEPS: usize = 4;

/// A place in the order asked for, which stays put while work arrives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepKey {
    pub rank: u64,
    run: u128,
    tie_break: u128,
}

pub struct StepFilter<'a> {
    pub scope: &'a Scope,
    pub query: &'a StepQuery,
    pub after: Option<StepKey>,
}

/// A step before it is written out: a draft, or in the raw stream one of its records.
struct Pick {
    key: StepKey,
    draft: usize,
    record: Option<u32>,
}

impl StepFilter<'_> {
    /// An anchor that every run with a wanted step has.
    pub fn anchor(&self) -> Option<u64> {
        matches!(self.query.only, Some(StepSelection::Decisions | StepSelection::Waiting)).then_some(DECISIONS_ANCHOR)
    }

    /// No step of a run with records between these times comes before this rank. `None` if all have been given.
    pub fn rank_of_run(&self, first: Timestamp, last: Timestamp) -> Option<u64> {
        let (from, to) = match self.order() {
            StepOrder::Oldest => (first.0, last.0),
            StepOrder::Newest => (!last.0, !first.0),
            StepOrder::Slowest => (!(last.since(first).as_micros() as u64), u64::MAX),
        };
        let after = self.after.unwrap_or_default().rank;
        (to >= after).then_some(from.max(after))
    }

    /// The same, but closer, and `None` also if none of the sheet's steps is wanted.
    pub fn rank_of_sheet(&self, key: &RunKey, sheet: &Sheet) -> Option<u64> {
        let is_wanted = self.wanted_in(key, sheet);
        let mut entries = self.scope.entries(sheet).iter().filter(|entry| is_wanted(entry));
        // A session's records have times of their own, which its sheet does not keep.
        if self.is_raw() && sheet.executions[0].reported.is_some() {
            return entries.next().and_then(|_| self.rank_of_run(Timestamp(sheet.first_ns), Timestamp(sheet.last_ns)));
        }
        let after = self.after.unwrap_or_default().rank;
        entries.filter_map(|entry| self.rank(entry.at_ns, entry)).filter(|rank| *rank >= after).min()
    }

    fn order(&self) -> StepOrder {
        self.query.order.unwrap_or_default()
    }

    fn is_raw(&self) -> bool {
        self.query.raw == Some(true)
    }

    fn rank(&self, at_ns: u64, entry: &Entry) -> Option<u64> {
        match self.order() {
            StepOrder::Oldest => Some(at_ns),
            StepOrder::Newest => Some(!at_ns),
            StepOrder::Slowest => entry.duration_us.map(|us| !us),
        }
    }

    fn wanted_in<'a>(&'a self, key: &RunKey, sheet: &'a Sheet) -> impl Fn(&Entry) -> bool + use<'a> {
        let query = self.query;
        let is_owner = |index| query.owner.as_deref().is_none_or(|owner| *sheet.agent_of(index).id == *owner);
        let standings = self.scope.standings(key, sheet).into_iter().enumerate();
        let executions: Vec<bool> =
            standings.map(|(index, standing)| standing.is_selected && is_owner(index)).collect();
        let is_wanted = |work: &Work| {
            let has_name =
                |name| [&work.name, &work.model, &work.destination].into_iter().any(|own| own.as_deref() == Some(name));
            query.name.as_deref().is_none_or(has_name)
                && query
                    .group
                    .as_ref()
                    .is_none_or(|wanted| graph::group(work).is_some_and(|(.., group)| group == *wanted))
        };
        let works: Vec<bool> = sheet.works.iter().map(|work| is_wanted(work)).collect();
        move |entry| {
            let class = sheet.work_of(entry).class;
            let is_decision = entry.is_decision(class);
            let is_selected = match query.only {
                None => is_decision || class != WorkClass::Decision,
                Some(StepSelection::Models) => class == WorkClass::Model,
                Some(StepSelection::Tools) => matches!(class, WorkClass::Tool | WorkClass::Retrieval),
                Some(StepSelection::Errors) => entry.is_error(class) || is_decision,
                Some(StepSelection::Decisions) => is_decision,
                Some(StepSelection::Waiting) => class == WorkClass::Approval && entry.outcome == Outcome::Waiting,
                Some(StepSelection::Relationships) => class == WorkClass::Relationship || is_derived_link(sheet, entry),
            };
            is_selected
                && executions[entry.execution as usize]
                && works[entry.work as usize]
                && (!self.is_raw() || entry.records > 0)
        }
    }
}

/// In a trace the link has no record but the child's own start.
fn is_derived_link(sheet: &Sheet, entry: &Entry) -> bool {
    let execution = &sheet.executions[entry.execution as usize];
    sheet.work_of(entry).class == WorkClass::AgentStart && execution.within.is_some() && execution.reported.is_none()
}

impl Run {
    /// The run's first `most` steps after the filter's cursor.
    pub fn steps(&self, filter: &StepFilter, most: usize) -> Vec<(StepKey, Step)> {
        let (sheet, drafts) = self.drafts();
        let sheet = filter.scope.shown(sheet);
        let is_wanted = filter.wanted_in(self.key(), &sheet);
        let flip = |value: u128| if filter.order() == StepOrder::Newest { !value } else { value };
        let mut picks = Vec::new();
        for (index, draft) in drafts.iter().enumerate() {
            if !(filter.scope.range_ns.contains(&draft.entry.at_ns) && is_wanted(&draft.entry)) {
                continue;
            }
            let mut pick = |at_ns, tie_break, record| {
                let key = filter.rank(at_ns, &draft.entry).map(|rank| StepKey {
                    rank,
                    run: self.key().id.0,
                    tie_break: flip(tie_break),
                });
                picks.extend(key.filter(|key| Some(*key) > filter.after).map(|key| Pick { key, draft: index, record }));
            };
            match self.session().filter(|_| !draft.records.is_empty()) {
                _ if !filter.is_raw() => pick(draft.entry.at_ns, draft.tie_break(), None),
                Some(session) => draft.records.iter().for_each(|record| {
                    let (_, at, id) = session.record_place(*record);
                    pick(at.0, id.into(), Some(*record));
                }),
                None => (0..draft.entry.records)
                    .for_each(|nth| pick(draft.entry.at_ns, draft.tie_break() + u128::from(nth), Some(nth))),
            }
        }
        if picks.len() > most {
            picks.select_nth_unstable_by_key(most, |pick| pick.key);
            picks.truncate(most);
        }
        if picks.is_empty() {
            return Vec::new();
        }

        let mut counts = vec![0; sheet.executions.len()];
        let sequences = drafts.iter().map(|draft| {
            let count = &mut counts[draft.entry.execution as usize];
            *count += u64::from(draft.class != WorkClass::Decision || draft.entry.outcome != Outcome::Allowed);
            *count
        });
        let sequences: Vec<u64> = sequences.collect();
        let describe = self.session().map(|session| session.describer());
        let write = |pick: Pick| {
            let draft = &drafts[pick.draft];
            let own_record = if let Detail::Record(record, _) = draft.detail { Some(record) } else { None };
            let record =
                pick.record.filter(|_| !draft.records.is_empty()).or(own_record).or(draft.records.first().copied());
            let correlation = describe.as_ref().zip(record).map(|(describe, record)| describe(record));
            let mut step = self.step(&sheet, draft, correlation, &pick);
            if filter.query.only == Some(StepSelection::Decisions) {
                step.followed_by = Some(self.following(&sheet, &drafts[pick.draft..]));
            }
            let sequence = step.correlation.as_ref().filter(|_| filter.is_raw()).map(|record| record.event.sequence);
            (pick.key, Step { sequence: sequence.unwrap_or(sequences[pick.draft]), ..step })
        };
        picks.into_iter().map(write).collect()
    }

    fn step(&self, sheet: &Sheet, draft: &Draft, correlation: Option<TimelineEntry>, pick: &Pick) -> Step {
        let (key, index, work) = (self.key(), draft.entry.execution as usize, sheet.work_of(&draft.entry));
        let mut records: Vec<u32> = match self.session() {
            _ if draft.entry.records == 0 && draft.class == WorkClass::Decision => {
                let own = if let Detail::Record(record, _) = draft.detail { Some(record) } else { None };
                self.session().zip(own).map(|(session, record)| session.record_place(record).0).into_iter().collect()
            }
            _ if draft.entry.records == 0 => Vec::new(),
            Some(session) if !draft.records.is_empty() => {
                let chosen = pick.record.as_ref().map_or(&draft.records[..], std::slice::from_ref);
                chosen.iter().map(|record| session.record_place(*record).0).collect()
            }
            _ => {
                let all = self.observations_of(draft.row);
                pick.record.and_then(|nth| all.get(nth as usize)).map_or_else(|| all.clone(), |number| vec![*number])
            }
        };
        let record_count = records.len() as u64;
        records.truncate(LISTED_RECORDS);

        let mut line = self.line(sheet, draft);
        if let Some((session, record)) = self.session().zip(pick.record).filter(|_| !draft.records.is_empty()) {
            line.at = session.record_place(record).1;
        }
        let node = self.forest.find(draft.row).filter(|_| draft.detail == Detail::Row && !is_mark(draft));
        let facts = node.and_then(|node| node.facts.as_deref());
        let agent = sheet.identity(key, index);
        let session_of = |index: usize| {
            sheet.executions[index].reported.as_ref().and_then(|ids| ids.session.clone()).or(sheet.session.clone())
        };
        let is_span = self.session().is_none() && self.forest.facts(draft.row).is_some_and(|facts| facts.is_span);
        let observed = correlation.as_ref().map(|record| &record.observation);
        let ids = StepIds {
            lineage_method: sheet.executions[index].link.evidence().map(|(method, ..)| method),
            session_id: session_of(index),
            root_session_id: sheet.session.clone(),
            parent_session_id: sheet.parent_of(index).and_then(session_of),
            lifecycle_id: sheet.lifecycle_id(key.id, index),
            execution_id: sheet.execution_id(key.id, index),
            tool_call_id: facts.and_then(|facts| facts.attributes.tool_call_id.clone()),
            trace_id: observed.and_then(|ids| ids.trace_id.clone()).or(is_span.then(|| key.id.to_string().into())),
            span_id: observed.and_then(|ids| ids.span_id).or(is_span.then_some(draft.row)),
            agent_id: agent.id,
            agent_name: agent.name,
            root_agent_id: agent.root_id,
            parent_agent_id: agent.parent_id,
            depth: agent.depth,
        };
        let has_decision = draft.class == WorkClass::Decision || pick.record.is_some();
        Step {
            key: pick.key.to_string(),
            run_id: key.id,
            project_id: key.project.clone(),
            run_name: self.summary().workflow_name.clone(),
            sequence: 0,
            record_count,
            records,
            provider: work.provider.clone(),
            destination: work.destination.clone(),
            usage: facts
                .and_then(|facts| facts.usage.as_deref().copied())
                .filter(|_| node.is_some_and(|node| node.counts_tokens())),
            cost: node.and_then(|node| node.charge()).and_then(Charge::cost),
            decision: correlation
                .as_ref()
                .filter(|_| has_decision)
                .and_then(|record| record.event.hook_decision.clone()),
            approval: (draft.class == WorkClass::Approval)
                .then(|| self.approvals().find(|approval| approval.row_id == draft.row).cloned())
                .flatten(),
            relationship: self.link(sheet, draft, &ids),
            followed_by: None,
            correlation,
            ids,
            line,
        }
    }

    fn line(&self, sheet: &Sheet, draft: &Draft) -> StepLine {
        let (entry, facts) = (&draft.entry, self.forest.facts(draft.row));
        let agent = || sheet.agent_of(entry.execution as usize).name.clone();
        let of_row =
            || (facts.map_or_else(agent, |facts| facts.label.clone()), facts.and_then(|facts| facts.summary.clone()));
        let error =
            || facts.and_then(|facts| Some(facts.error.as_ref()?.message.clone())).filter(|line| !line.is_empty());
        let (label, summary): (Name, _) = match (draft.detail, draft.class, self.session()) {
            (Detail::Record(record, _), class, Some(session)) => {
                let is_about_row =
                    class == WorkClass::Decision && facts.is_some_and(|facts| facts.attributes.tool.is_some());
                if is_about_row { of_row() } else { (session.event_name(record), None) }
            }
            (Detail::Request(_), ..) => (sheet.work_of(entry).name.clone().unwrap_or_default(), None),
            (Detail::Change(_), ..) => (agent(), None),
            (_, WorkClass::Prompt, None) => ("Prompt".into(), self.summary().first_prompt.clone()),
            (_, WorkClass::Prompt, _) => ("Prompt".into(), of_row().1),
            (_, WorkClass::SessionStart | WorkClass::AgentStart, _) => (agent(), of_row().1),
            (_, WorkClass::AgentEnd, _) => (agent(), error()),
            (_, WorkClass::TurnEnd, _) => ("Turn".into(), error()),
            _ => of_row(),
        };
        StepLine {
            at: Timestamp(entry.at_ns),
            class: draft.class,
            outcome: entry.outcome,
            label,
            summary,
            duration_ms: entry.duration_us.map(|us| us as f64 / 1e3),
            row_id: draft.row,
        }
    }

    fn link(&self, sheet: &Sheet, draft: &Draft, ids: &StepIds) -> Option<Relationship> {
        if let (Detail::Change(number), Some(session)) = (draft.detail, self.session()) {
            return Some(session.lineage_change(number).clone());
        }
        let link = &sheet.executions[draft.entry.execution as usize].link;
        let (method, rule, evidence_count) = link.evidence().filter(|_| is_derived_link(sheet, &draft.entry))?;
        let [from, to] = [ids.parent_agent_id.clone()?, ids.agent_id.clone()].map(|id| (NodeKind::Agent, id));
        let (link, at) =
            (relationship(RelationshipKind::ParentOf, from, to, method, rule), Timestamp(draft.entry.at_ns));
        Some(Relationship { evidence_count, created_at: at, last_seen_at: at, ..link })
    }

    /// What the execution was seen to do after the first of `drafts`. Nothing is made of silence.
    fn following(&self, sheet: &Sheet, drafts: &[Draft]) -> Vec<StepLine> {
        let decision = &drafts[0];
        if decision.entry.outcome == Outcome::Waiting {
            return Vec::new();
        }
        let execution = decision.entry.execution;
        let is_next = |draft: &&Draft| {
            let starts_child = draft.class == WorkClass::AgentStart
                && sheet.parent_of(draft.entry.execution as usize) == Some(execution as usize);
            let is_telling = match draft.class {
                WorkClass::Other | WorkClass::Relationship => false,
                // Its decision comes next, and says the same.
                WorkClass::Tool => draft.entry.outcome != Outcome::Blocked,
                WorkClass::Decision => draft.entry.outcome != Outcome::Allowed && draft.row != decision.row,
                _ => true,
            };
            starts_child || draft.entry.execution == execution && is_telling
        };
        let later = drafts[1..].iter().filter(is_next).map(|draft| self.line(sheet, draft));
        self.gated_call(decision).into_iter().chain(later).take(FOLLOWING_STEPS).collect()
    }

    /// A call that waited in place began before its approval, and ran after it.
    fn gated_call(&self, approval: &Draft) -> Option<StepLine> {
        let row: SpanId =
            self.forest.facts(approval.row)?.parent.filter(|_| approval.entry.outcome == Outcome::Approved)?;
        let call = self.forest.facts(row).filter(|call| call.attributes.tool.is_some())?;
        Some(StepLine {
            at: Timestamp(approval.entry.end_ns()),
            class: WorkClass::Tool,
            outcome: super::drafts::of_span(call.status),
            label: call.label.clone(),
            summary: call.summary.clone(),
            duration_ms: None,
            row_id: row,
        })
    }
}

/// It only borrows its row, whose figures belong to another draft.
fn is_mark(draft: &Draft) -> bool {
    matches!(draft.class, WorkClass::TurnEnd | WorkClass::AgentEnd | WorkClass::Prompt)
}

impl fmt::Display for StepKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:x}-{}-{:x}", self.rank, RunId(self.run), self.tie_break)
    }
}

impl FromStr for StepKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts: Option<Vec<u128>> = text.split('-').map(|part| u128::from_str_radix(part, 16).ok()).collect();
        match parts.as_deref() {
            Some(&[rank, run, tie_break]) => Ok(Self { rank: rank as u64, run, tie_break }),
            _ => Err("the cursor is not one that this list gave"),
        }
    }
}
