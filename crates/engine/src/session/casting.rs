//! A session's part in its sheet: its executions and lineage, and a home for each record.

use foldhash::HashMap;
use runtower_model::{
    Name, SpanId, Timestamp,
    api::{
        HookDecision, Outcome, PolicyAction, Relationship, RelationshipKind, RelationshipStatus, TimelineEntry,
        WorkClass,
    },
};
use runtower_sources::connectors::Class;

use super::{AnchorKind, Record, Session, correlation::Placed, rows};
use crate::{
    agents::{Agent, Cast, Detail, Draft, Drafts, Execution, Link, ReportedIds, Work},
    insights::Outline,
};

impl Session {
    pub(crate) fn cast(&self, outline: &Outline) -> Cast {
        let mut cast = Cast::default();
        let Some(root_id) = self.root_agent_id() else { return cast };
        let nodes: HashMap<SpanId, u32> = outline.rows().map(|(index, _)| (outline.id(index), index)).collect();
        let root = Agent { id: root_id, name: self.name(), kind: "root".into(), service: None };
        let mut by_row = HashMap::default();
        for (row, is_resumed) in self.timeline.execution_rows() {
            let execution = Execution { row: row.0, is_resumed, ..Execution::default() };
            by_row.insert(row, cast.add(root.clone(), nodes.get(&row).copied(), execution));
        }

        let mut links: HashMap<&Name, &Relationship> = HashMap::default();
        for (link, _) in self.lineage.relationships.values() {
            if link.kind == RelationshipKind::ParentOf && link.status == RelationshipStatus::Active {
                let known = links.entry(&link.to_id).or_insert(link);
                *known = std::cmp::min_by_key(*known, link, |link| link.method);
            }
        }
        let parent = |id: &Name| self.lineage.origins.get(id).map(|origin| &origin.parent);
        let mut children: Vec<_> = self.agents.iter().filter_map(|(id, agent)| Some((id, agent.start?))).collect();
        children.sort_by_cached_key(|(id, start)| {
            (std::iter::successors(Some(*id), |id| parent(id)?.as_ref()).count(), *start, *id)
        });
        for (id, start) in children {
            let row = self.row_of_agent(&Some(id.clone()));
            let Some(facts) = nodes.get(&row).and_then(|index| outline.facts(*index)) else { continue };
            let in_root = by_row.get(&self.timeline.execution_at(start).1).copied();
            let proven = parent(id).zip(links.get(id)).and_then(|(parent, link)| {
                let above = if parent.is_some() { by_row.get(&self.row_of_agent(parent)).copied() } else { in_root };
                let (method, rule, evidence) = (link.method, link.rule_id.clone(), link.evidence_count);
                Some((above?, Link::Claimed { method, rule, evidence }))
            });
            let (within, link) = proven.unwrap_or((in_root.unwrap_or(0), Link::Unresolved));
            let agent = Agent { id: id.clone(), name: facts.label.clone(), kind: "subagent".into(), service: None };
            let execution = Execution { row: row.0, within: Some(within), link, ..Execution::default() };
            by_row.insert(row, cast.add(agent, nodes.get(&row).copied(), execution));
        }

        cast.owners = vec![None; outline.nodes.len()];
        for &index in &outline.top_down {
            let above = outline.nodes[index as usize].parent().and_then(|parent| cast.owners[parent as usize]);
            let at_the_time = || by_row.get(&self.timeline.execution_at(outline.facts(index)?.start).1).copied();
            // The root's row only frames its executions.
            let is_frame = outline.id(index) == rows::root_row();
            cast.owners[index as usize] =
                by_row.get(&outline.id(index)).copied().or(above).or_else(at_the_time).filter(|_| !is_frame);
        }
        cast.executions.iter_mut().for_each(|execution| execution.reported = Some(Box::default()));
        for record in &self.records {
            if let Some(execution) = by_row.get(&self.execution_of(record)) {
                note_ids(record, cast.executions[*execution as usize].reported.get_or_insert_default());
            }
        }
        cast
    }

    /// The class of a row that only a session has.
    pub(crate) fn class_of(&self, row: SpanId) -> Option<WorkClass> {
        let happening = self.happenings.get(row)?;
        match happening.class {
            Class::Execution => Some(WorkClass::SessionStart),
            Class::Turn => Some(if happening.is_continuation { WorkClass::Turn } else { WorkClass::Prompt }),
            _ => None,
        }
    }

    /// How a gateway's approval was answered.
    pub(crate) fn approval_result(&self, row: SpanId) -> Option<Outcome> {
        let approval = self.happenings.get(row).filter(|happening| happening.class == Class::Approval)?;
        match &*approval.output.last()?.line {
            "approved" => Some(Outcome::Approved),
            "denied" => Some(Outcome::Denied),
            "expired" => Some(Outcome::Expired),
            "cancelled" => Some(Outcome::Interrupted),
            _ => None,
        }
    }

    pub(crate) fn record_times(&self) -> Option<(u64, u64)> {
        let times = || self.records.iter().map(|record| self.time_of(record).0);
        times().min().zip(times().max())
    }

    /// Gives each record to the draft that it mirrors, or else to one of its own, and adds decisions and lineage.
    pub(crate) fn draft_records(&self, cast: &Cast, drafts: &mut Drafts) {
        let is_end = |class| matches!(class, WorkClass::TurnEnd | WorkClass::AgentEnd);
        let rows = drafts.list.iter().enumerate().filter(|(_, draft)| draft.detail == Detail::Row);
        let places: HashMap<_, _> = rows.map(|(place, draft)| ((draft.row, is_end(draft.class)), place)).collect();
        let executions: HashMap<_, _> =
            cast.executions.iter().zip(0..).map(|(own, at)| (SpanId(own.row), at)).collect();
        let homes = self.homes();
        for (number, record) in (0..).zip(&self.records) {
            let home = homes.get(&number).and_then(|home| places.get(home)).copied();
            let own_row = self.execution_of(record);
            let (execution, row) = match home.map(|place| &drafts.list[place]) {
                Some(draft) => (draft.entry.execution, draft.row),
                None => executions.get(&own_row).map_or((0, rows::root_row()), |execution| (*execution, own_row)),
            };
            let mut mark = |work, outcome| {
                drafts.mark(
                    work,
                    (row, Detail::Record(number, record.id.0)),
                    execution,
                    (self.time_of(record), outcome),
                );
                drafts.list.len() - 1
            };
            let decision =
                record.decision.as_deref().map(|decision| mark(Work::of(WorkClass::Decision), told(decision)));
            // A plain allow says nothing that the hook's own event does not.
            let is_notable = record.decision.as_deref().is_some_and(|decision| told(decision) != Outcome::Allowed);
            let place = home.or(decision.filter(|_| is_notable)).unwrap_or_else(|| {
                mark(Work { phase: Some(record.phase), ..Work::of(WorkClass::Other) }, Outcome::Completed)
            });
            let Draft { entry, class, .. } = &mut drafts.list[place];
            entry.records += 1;
            if (*class, entry.outcome) == (WorkClass::Tool, Outcome::Interrupted)
                && record.decision.as_deref().is_some_and(|decision| decision.enforced)
            {
                entry.outcome = Outcome::Blocked;
            }
            drafts.list[place].records.push(number);
        }

        let changes = (0..).zip(&self.lineage.history).filter(|(_, change)| change.kind == RelationshipKind::ParentOf);
        for (number, change) in changes {
            let row = self.row_of_agent(&Some(change.to_id.clone()));
            // It is dated by the child's start: when we learnt of it says nothing about an imported session.
            let start = self.agents.get(&change.to_id).and_then(|agent| agent.start);
            if let Some((execution, start)) = executions.get(&row).zip(start) {
                let row = (row, Detail::Change(number));
                drafts.mark(Work::of(WorkClass::Relationship), row, *execution, (start, Outcome::Completed));
            }
        }
    }

    pub(crate) fn lineage_change(&self, number: u32) -> &Relationship {
        &self.lineage.history[number as usize]
    }

    /// A record's place in the log, its time, and a number that is the same in any order of arrival.
    pub(crate) fn record_place(&self, number: u32) -> (u32, Timestamp, u64) {
        let record = &self.records[number as usize];
        (record.observation, self.time_of(record), record.id.0 ^ u64::from(record.is_start))
    }

    pub(crate) fn event_name(&self, number: u32) -> Name {
        self.records[number as usize].event.clone()
    }

    /// What the correlation API says of any record.
    pub(crate) fn describer(&self) -> impl Fn(u32) -> TimelineEntry {
        let (rows, places) = (self.rows_by_record(), self.places_in_executions());
        move |number| {
            let record = &self.records[number as usize];
            let (row, identity) = (rows.get(&number).copied(), &self.identity(&record.actor));
            self.entry(&Placed { record, row, identity, place: places[number as usize] })
        }
    }

    /// When an undated record was imported says nothing about its session.
    fn time_of(&self, record: &Record) -> Timestamp {
        self.started_at.filter(|_| !record.is_dated).unwrap_or(record.time)
    }

    /// For each record that has one, the row that it tells of, and whether it tells of the end.
    fn homes(&self) -> HashMap<u32, (SpanId, bool)> {
        let mut homes = HashMap::default();
        for (id, agent) in &self.agents {
            let (row, end) = (self.row_of_agent(&Some(id.clone())), agent.end().map(|end| end.0));
            let is_end =
                |time: Timestamp| end.zip(agent.start).is_some_and(|(end, start)| time.since(start) > end.since(time));
            homes.extend(
                agent.records.iter().map(|record| (*record, (row, is_end(self.records[*record as usize].time)))),
            );
        }
        homes.extend(self.rows_by_record().into_iter().filter_map(|(record, row)| {
            let happening = self.happenings.get(row)?;
            let home = match happening.class {
                Class::TurnEnd => (self.timeline.turn_at(happening.start)?.1, true),
                Class::ExecutionEnd => (self.timeline.execution_at(happening.start).1, true),
                _ => (row, false),
            };
            Some((record, home))
        }));
        homes
    }

    pub(super) fn execution_of(&self, record: &Record) -> SpanId {
        if record.actor.is_some() {
            self.row_of_agent(&record.actor)
        } else {
            self.timeline.execution_at(record.time).1
        }
    }
}

/// The least of each id is kept, so that the order of arrival does not matter.
fn note_ids(record: &Record, ids: &mut ReportedIds) {
    let reported = |wanted| record.ids.iter().find(|(kind, _)| *kind == wanted).map(|(_, id)| id);
    let slots = [
        (&mut ids.session, record.own_session.as_ref()),
        (&mut ids.lifecycle, reported(AnchorKind::LifecycleId)),
        (&mut ids.execution, reported(AnchorKind::ExecutionId)),
    ];
    for (slot, id) in slots {
        if id.is_some_and(|id| slot.as_ref().is_none_or(|known| id < known)) {
            *slot = id.cloned();
        }
    }
}

fn told(decision: &HookDecision) -> Outcome {
    match decision.effective_action {
        _ if decision.enforced => Outcome::Blocked,
        _ if decision.would_block => Outcome::WouldBlock,
        PolicyAction::Block => Outcome::Blocked,
        PolicyAction::Ask => Outcome::Asked,
        PolicyAction::Alert => Outcome::Alerted,
        PolicyAction::Allow => Outcome::Allowed,
    }
}
