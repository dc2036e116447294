//! A session's records and relationships, found by any one of their ids.

use foldhash::{HashMap, HashSet};
use runtower_model::{
    Name, RunId, SpanId, Timestamp,
    api::{
        CorrelationEvent, CorrelationObservation, NodeKind, Relationship, RelationshipEvidence, RelationshipKind,
        RelationshipMethod, TimelineEntry,
    },
};
use runtower_sources::connectors::{self, Account, Class, Key};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Actor, Record, Session, lineage::relationship};
use crate::facts::Names;

/// The query parameters that can anchor a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnchorKind {
    RecordId,
    SemanticEventId,
    LogicalEventId,
    SessionId,
    TurnId,
    AgentId,
    LifecycleId,
    ExecutionId,
    ModelRequestId,
    ModelResponseId,
    ToolInvocationId,
    TraceId,
}

#[derive(Debug, Clone)]
pub struct Anchor {
    pub kind: AnchorKind,
    pub id: String,
    /// Narrows a trace to one span.
    pub span: Option<SpanId>,
}

#[derive(Debug, Default)]
pub struct Correlation {
    pub entries: Vec<TimelineEntry>,
    pub relationships: Vec<Relationship>,
    pub evidence: Vec<RelationshipEvidence>,
    pub history: Vec<Relationship>,
}

/// A record, with where it stands in its session.
pub(super) struct Placed<'a> {
    pub record: &'a Record,
    pub row: Option<SpanId>,
    /// Its agent's id and its lifecycle's.
    pub identity: &'a (Name, String),
    /// Its execution's row, and its place there.
    pub place: (SpanId, u64),
}

impl AnchorKind {
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    fn hash(self, id: &str) -> u64 {
        xxh3_64_with_seed(id.as_bytes(), self as u64)
    }
}

impl Anchor {
    /// The ids that we mint start with their run, so they need no index.
    pub fn run(&self) -> Option<RunId> {
        self.id.split_once('.')?.0.parse().ok()
    }

    pub fn hash(&self) -> u64 {
        self.kind.hash(&self.id)
    }
}

impl Session {
    pub(super) fn keep_record(
        &mut self,
        account: &Account,
        (observation, is_start): (u32, bool),
        received_at: Timestamp,
        actor: Actor,
        names: &mut Names,
    ) {
        let mut ids = Vec::new();
        let mut add = |kind, id: Option<&str>| ids.extend(id.map(|id| (kind, names.get(id))));
        add(AnchorKind::SessionId, account.session.as_deref());
        add(AnchorKind::TurnId, account.turn.as_deref());
        add(AnchorKind::TraceId, account.trace.as_deref());
        for (anchor, id) in &account.gateway_ids {
            AnchorKind::named(anchor).into_iter().for_each(|kind| add(kind, Some(id)));
        }
        for sighting in &account.sightings {
            add(AnchorKind::ModelResponseId, sighting.response_id.as_deref());
            match (sighting.class, &sighting.key) {
                (Class::Tool, Key::Id(id)) => add(AnchorKind::ToolInvocationId, Some(id)),
                (Class::Model, Key::Id(id)) => add(AnchorKind::ModelRequestId, Some(id)),
                _ => {}
            }
        }
        let (agent, lifecycle) = self.identity(&actor);
        let derived = [AnchorKind::AgentId.hash(&agent), AnchorKind::LifecycleId.hash(&lifecycle)];
        let hashes = ids.iter().map(|(kind, id)| kind.hash(id)).chain(derived);
        self.anchors.extend(hashes.filter(|hash| self.known_anchors.insert(*hash)));
        self.records.push(Record {
            observation,
            id: account.id,
            is_start,
            is_dated: account.time.0 != 0,
            own_session: account.child_sessions.first().filter(|_| actor.is_some()).map(|session| names.get(session)),
            rail: account.rail,
            event: names.get(&account.event),
            time: if account.time.0 == 0 { received_at } else { account.time },
            received_at,
            phase: account.phase,
            actor,
            span: account.span,
            decision: account.decision.clone().map(Box::new),
            ids,
        });
    }

    /// All of the anchor's relationships, and enough of its entries to fill a page of `limit` by time of receipt and
    /// tell whether more follow. The caller orders those that were received together.
    pub fn correlate(&self, anchor: &Anchor, (after, limit): (Option<Timestamp>, usize)) -> Correlation {
        let (rows, places) = (self.rows_by_record(), self.places_in_executions());
        let actors: HashSet<&Actor> = self.records.iter().map(|record| &record.actor).collect();
        let identities: HashMap<_, _> = actors.into_iter().map(|actor| (actor, self.identity(actor))).collect();
        let placed = (0..).zip(&self.records).map(|(number, record): (u32, _)| {
            let (row, identity) = (rows.get(&number).copied(), &identities[&record.actor]);
            (number, Placed { record, row, identity, place: places[number as usize] })
        });
        let (numbers, mut named): (HashSet<u32>, Vec<Placed>) =
            placed.filter(|(_, placed)| self.is_named_by(anchor, placed)).unzip();
        let agents: HashSet<&Name> = named.iter().map(|placed| &placed.identity.0).collect();

        named.retain(|placed| Some(placed.record.received_at) >= after);
        named.sort_by_key(|placed| placed.record.received_at);
        let mut later = named.iter().map(|placed| placed.record.received_at).filter(|at| Some(*at) > after);
        let last = later.nth(limit).unwrap_or(Timestamp(u64::MAX));
        let page = named.iter().take_while(|placed| placed.record.received_at <= last);
        let mut found =
            Correlation { entries: page.map(|placed| self.entry(placed)).collect(), ..Correlation::default() };

        let is_whole_agent =
            matches!(anchor.kind, AnchorKind::AgentId | AnchorKind::LifecycleId | AnchorKind::SessionId);
        for (relationship, records) in self.lineage.relationships.values() {
            let concerns_agent =
                is_whole_agent && (agents.contains(&relationship.from_id) || agents.contains(&relationship.to_id));
            if concerns_agent || records.iter().any(|record| numbers.contains(record)) {
                found.evidence.extend(records.iter().map(|record| {
                    let id = self.minted(self.records[*record as usize].id);
                    RelationshipEvidence {
                        relationship_id: relationship.relationship_id.clone(),
                        record_id: id.clone(),
                        semantic_event_id: id,
                    }
                }));
                found.relationships.push(relationship.clone());
            }
        }
        let related: HashSet<_> =
            found.relationships.iter().map(|relationship| &relationship.relationship_id).collect();
        found.history =
            self.lineage.history.iter().filter(|change| related.contains(&change.relationship_id)).cloned().collect();
        found
    }

    /// The row that each observation is shown on.
    pub fn rows_by_observation(&self) -> HashMap<u32, SpanId> {
        let rows = self.rows_by_record();
        let shown = |(number, record): (u32, &Record)| {
            let happening = rows.get(&number).and_then(|row| Some((*row, self.happenings.get(*row)?.class)));
            let row = match happening {
                Some((_, Class::TurnEnd | Class::ExecutionEnd)) => self.timeline.container_at(record.time).0,
                Some((row, _)) => row,
                None => self.row_of_agent(&record.actor),
            };
            (record.observation, row)
        };
        (0..).zip(&self.records).map(shown).collect()
    }

    /// For each record: its execution's row, and its place there by time, from 1.
    pub(super) fn places_in_executions(&self) -> Vec<(SpanId, u64)> {
        let mut by_time: Vec<_> = self.records.iter().enumerate().collect();
        by_time.sort_by_key(|(_, record)| (record.time, record.id));
        let (mut places, mut counts) = (vec![(SpanId(0), 0); by_time.len()], HashMap::default());
        for (number, record) in by_time {
            let execution = self.execution_of(record);
            places[number] = (execution, *counts.entry(execution).and_modify(|count| *count += 1).or_insert(1));
        }
        places
    }

    pub(super) fn rows_by_record(&self) -> HashMap<u32, SpanId> {
        // A record that shows a model call and the tools that it asks for is the call's.
        let rank = |row: &SpanId| (self.happenings.get(*row).map(|happening| happening.class), *row);
        let mut rows = HashMap::default();
        for (id, happening) in self.happenings.iter() {
            for record in &happening.records {
                rows.entry(*record).and_modify(|row| *row = std::cmp::min_by_key(*row, id, rank)).or_insert(id);
            }
        }
        rows
    }

    pub(super) fn invocation_id(&self, row: SpanId) -> Name {
        self.happenings.get(row).and_then(|happening| happening.id.clone()).unwrap_or_else(|| self.minted(row).into())
    }

    fn minted(&self, id: SpanId) -> String {
        format!("{}.{id}", self.run)
    }

    /// An agent's id and its lifecycle's.
    pub(super) fn identity(&self, actor: &Actor) -> (Name, String) {
        let agent = actor.clone().or_else(|| self.root_agent_id()).unwrap_or_default();
        let lifecycle = connectors::lifecycle_id(self.connector, self.id.as_deref().unwrap_or_default(), &agent);
        (agent, lifecycle)
    }

    fn is_named_by(&self, anchor: &Anchor, placed: &Placed) -> bool {
        let is_reported = placed.record.ids.iter().any(|(kind, id)| *kind == anchor.kind && **id == *anchor.id);
        let is_own = |kind| self.id_of(kind, placed).is_some_and(|id| *id == *anchor.id);
        (is_reported
            || is_own(anchor.kind)
            || anchor.kind == AnchorKind::RecordId && is_own(AnchorKind::SemanticEventId))
            && anchor.span.is_none_or(|span| placed.record.span == Some(span))
    }

    /// What the record's source reported, or else what we mint.
    fn id_of(&self, kind: AnchorKind, placed: &Placed) -> Option<Name> {
        let Placed { record, row, identity: (agent, lifecycle), place: (execution, _) } = *placed;
        let call = |class| row.filter(|_| self.class_at(row) == Some(class)).map(|row| self.invocation_id(row));
        let reported = record.ids.iter().find(|(own, _)| *own == kind).map(|(_, id)| id.clone());
        match kind {
            AnchorKind::SessionId => self.id.clone(),
            AnchorKind::AgentId => Some(agent.clone()),
            _ if reported.is_some() => reported,
            AnchorKind::RecordId | AnchorKind::SemanticEventId => Some(self.minted(record.id).into()),
            AnchorKind::LogicalEventId => Some(self.minted(row.unwrap_or(record.id)).into()),
            AnchorKind::LifecycleId => Some(lifecycle.as_str().into()),
            AnchorKind::ExecutionId => Some(self.minted(execution).into()),
            AnchorKind::TurnId => self.timeline.turn_at(record.time).map(|(_, turn)| self.invocation_id(turn)),
            AnchorKind::ModelRequestId => call(Class::Model),
            AnchorKind::ToolInvocationId => call(Class::Tool),
            AnchorKind::ModelResponseId | AnchorKind::TraceId => None,
        }
    }

    fn class_at(&self, row: Option<SpanId>) -> Option<Class> {
        Some(self.happenings.get(row?)?.class)
    }

    pub(super) fn entry(&self, placed: &Placed) -> TimelineEntry {
        let (record, id) = (placed.record, |kind| self.id_of(kind, placed));
        let text = |kind| id(kind).unwrap_or_default().to_string();
        let is_end = matches!(self.class_at(placed.row), Some(Class::TurnEnd | Class::ExecutionEnd));
        TimelineEntry {
            event: CorrelationEvent {
                semantic_event_id: text(AnchorKind::SemanticEventId),
                logical_event_id: text(AnchorKind::LogicalEventId),
                connector: self.connector,
                source_rail: record.rail,
                event_name: record.event.clone(),
                source_time: record.time,
                received_time: record.received_at,
                phase: record.phase,
                sequence: placed.place.1,
                hook_decision: record.decision.as_deref().cloned(),
            },
            observation: CorrelationObservation {
                record_id: text(AnchorKind::RecordId),
                semantic_event_id: text(AnchorKind::SemanticEventId),
                event_name: record.event.clone(),
                observed_at: record.time,
                run_id: self.run,
                row_id: placed.row.filter(|_| !is_end),
                session_id: id(AnchorKind::SessionId).unwrap_or_default(),
                agent_id: id(AnchorKind::AgentId).unwrap_or_default(),
                lifecycle_id: text(AnchorKind::LifecycleId),
                execution_id: text(AnchorKind::ExecutionId),
                turn_id: id(AnchorKind::TurnId),
                model_request_id: id(AnchorKind::ModelRequestId),
                model_response_id: id(AnchorKind::ModelResponseId),
                tool_invocation_id: id(AnchorKind::ToolInvocationId),
                trace_id: id(AnchorKind::TraceId),
                span_id: record.span,
            },
        }
    }
}

impl Correlation {
    /// Adds what the entries themselves show: who belongs to which session, who made which call, and which records
    /// mirror each other. Call it once the entries are cut to a page.
    pub fn add_structure(&mut self) {
        let mut mirrors: HashMap<&str, u64> = HashMap::default();
        self.entries.iter().for_each(|entry| *mirrors.entry(&entry.event.logical_event_id).or_default() += 1);
        let mut positions: HashMap<String, usize> = HashMap::default();
        for TimelineEntry { event, observation } in &self.entries {
            let agent = (NodeKind::Agent, observation.agent_id.clone());
            let calls = [
                (NodeKind::ToolInvocation, &observation.tool_invocation_id),
                (NodeKind::ModelRequest, &observation.model_request_id),
            ];
            // We mint a call's id only where its sources share none.
            let method = |id: &Name| {
                if id.starts_with(&observation.run_id.to_string()) {
                    RelationshipMethod::Derived
                } else {
                    RelationshipMethod::Reported
                }
            };
            let call = calls.into_iter().find_map(|(kind, id)| Some((kind, id.clone()?)));
            let mirror_method = call
                .as_ref()
                .map(|(_, id)| id)
                .or(observation.turn_id.as_ref())
                .map_or(RelationshipMethod::Derived, method);
            let mirror_rule =
                if mirror_method == RelationshipMethod::Reported { "shared-id-mirror" } else { "look-alike-mirror" };
            let [semantic, logical] = [
                (NodeKind::SemanticEvent, &event.semantic_event_id),
                (NodeKind::LogicalEvent, &event.logical_event_id),
            ]
            .map(|(kind, id)| (kind, Name::from(id.as_str())));
            let session = (NodeKind::Session, observation.session_id.clone());
            let shown = [
                Some(relationship(
                    RelationshipKind::BelongsTo,
                    agent.clone(),
                    session,
                    RelationshipMethod::Reported,
                    "agent-session-membership",
                )),
                call.map(|call| {
                    relationship(RelationshipKind::Invokes, agent, call.clone(), method(&call.1), "agent-invocation")
                }),
                (mirrors[event.logical_event_id.as_str()] > 1)
                    .then(|| relationship(RelationshipKind::SameAs, semantic, logical, mirror_method, mirror_rule)),
            ];
            for new in shown.into_iter().flatten() {
                let (relationship_id, record_id) = (new.relationship_id.clone(), observation.record_id.clone());
                let position = *positions.entry(relationship_id.clone()).or_insert_with(|| {
                    self.relationships.push(Relationship { evidence_count: 0, created_at: event.received_time, ..new });
                    self.relationships.len() - 1
                });
                let known = &mut self.relationships[position];
                (known.evidence_count, known.last_seen_at) = (known.evidence_count + 1, event.received_time);
                self.evidence.push(RelationshipEvidence {
                    relationship_id,
                    record_id,
                    semantic_event_id: event.semantic_event_id.clone(),
                });
            }
        }
    }
}
