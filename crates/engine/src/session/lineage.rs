//! Whose child each subagent is. An edge needs proof or a unique candidate: a tie stays unresolved, a contradiction
//! is conflicted, and later proof supersedes an inference.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use runtower_model::{
    Name, SpanId, Timestamp,
    api::{NodeKind, Relationship, RelationshipKind, RelationshipMethod, RelationshipStatus},
};

use super::{Actor, Session, agents::Agent, happenings::Happening, timeline::Place};

const DEEPEST_AGENT: u32 = 64;
/// How long after a spawn call has ended a new child can still be its.
const SPAWN_WINDOW: Duration = Duration::from_secs(120);
const RULE_VERSION: u32 = 1;

#[derive(Debug, Default)]
pub struct Lineage {
    pub origins: BTreeMap<Name, Origin>,
    pub max_depth: u32,
    /// By id, with the records that are evidence for each.
    pub relationships: BTreeMap<String, (Relationship, Vec<u32>)>,
    pub history: Vec<Relationship>,
}

/// Absent for an agent whose parent is not known.
#[derive(Debug, Clone)]
pub struct Origin {
    pub parent: Actor,
    pub spawn: Option<SpanId>,
}

/// One reason to think that an agent has a certain parent.
struct Claim {
    origin: Origin,
    method: RelationshipMethod,
    rule: &'static str,
    records: Vec<u32>,
}

impl Session {
    pub(super) fn trace_lineage(&mut self, now: Timestamp) -> Lineage {
        let Lineage { relationships: old, mut history, .. } = std::mem::take(&mut self.lineage);
        let spawns: Vec<_> =
            self.timeline.spawns.iter().filter_map(|(_, id)| Some((*id, self.happenings.get(*id)?))).collect();
        let (mut by_child, mut by_span) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (number, (_, spawn)) in spawns.iter().enumerate() {
            spawn.children.iter().for_each(|(child, _)| by_child.entry(child).or_default().push(number));
            spawn.spans.iter().for_each(|(span, _)| by_span.entry(span).or_default().push(number));
        }
        let proofs = |id, agent: &Agent| {
            let linked = agent.under.keys().filter_map(|span| by_span.get(span)).chain(by_child.get(id));
            let numbers: BTreeSet<_> = linked.flatten().collect();
            self.proofs(id, agent, numbers.into_iter().map(|number| spawns[*number]))
        };
        let mut claims: BTreeMap<&Name, Vec<Claim>> =
            self.agents.iter().map(|(id, agent)| (id, proofs(id, agent))).collect();
        self.infer(&mut claims, &spawns);

        let mut lineage = Lineage::default();
        for (child, claims) in claims {
            let (inferences, proofs): (Vec<_>, Vec<_>) =
                claims.iter().partition(|claim| claim.method == RelationshipMethod::Inferred);
            let is_conflicted = proofs.iter().map(|claim| &claim.origin.parent).collect::<BTreeSet<_>>().len() > 1;
            let status = |claim: &Claim| match claim.method {
                _ if is_conflicted => RelationshipStatus::Conflicted,
                RelationshipMethod::Inferred if claim.rule == TIED || inferences.len() > 1 => {
                    RelationshipStatus::Unresolved
                }
                _ => RelationshipStatus::Active,
            };
            let mut active = claims.iter().filter(|claim| status(claim) == RelationshipStatus::Active);
            if let Some(claim) = active.clone().find(|claim| claim.origin.spawn.is_some()).or(active.next()) {
                lineage.origins.insert(child.clone(), claim.origin.clone());
            }
            for claim in &claims {
                self.relate(child, claim, status(claim), now, &mut lineage.relationships);
            }
        }
        lineage.limit_depth(self.agents.keys());

        for (id, (mut relationship, records)) in old {
            let was = relationship.clone();
            match lineage.relationships.get_mut(&id) {
                Some((new, _)) => new.created_at = was.created_at,
                None => {
                    relationship.status = RelationshipStatus::Superseded;
                    lineage.relationships.insert(id, (relationship, records));
                }
            }
        }
        let latest: BTreeMap<_, _> =
            history.iter().map(|change| (change.relationship_id.clone(), change.status)).collect();
        let changes =
            lineage.relationships.values().filter(|(new, _)| latest.get(&new.relationship_id) != Some(&new.status));
        history.extend(changes.map(|(new, _)| Relationship { last_seen_at: now, ..new.clone() }));
        Lineage { history, ..lineage }
    }

    fn proofs<'a>(
        &self,
        id: &Name,
        agent: &Agent,
        spawns: impl Iterator<Item = (SpanId, &'a Happening)>,
    ) -> Vec<Claim> {
        let mut claims = Vec::new();
        for (row, spawn) in spawns {
            let named = spawn.children.iter().filter(|(child, _)| child == id).map(|(_, record)| *record);
            let nested = spawn
                .spans
                .iter()
                .filter_map(|(span, record)| Some(agent.under.get(span)?.iter().copied().chain([*record])));
            let evidence = [
                (RelationshipMethod::Reported, "spawn-names-child", named.collect::<Vec<_>>()),
                (RelationshipMethod::TraceExact, "child-under-spawn-span", nested.flatten().collect()),
            ];
            for (method, rule, records) in evidence.into_iter().filter(|(.., records)| !records.is_empty()) {
                claims.push(Claim {
                    origin: Origin { parent: spawn.actor.clone(), spawn: Some(row) },
                    method,
                    rule,
                    records,
                });
            }
        }
        for (parent, records) in &agent.parents {
            let is_root = parent.is_empty() || self.is_own_session(parent) || self.root_id.as_ref() == Some(parent);
            let origin = Origin { parent: (!is_root).then(|| parent.clone()), spawn: None };
            claims.push(Claim {
                origin,
                method: RelationshipMethod::Reported,
                rule: "child-names-parent",
                records: records.clone(),
            });
        }
        claims
    }

    /// Gives each child that no proof ties to a spawn its candidates, earliest child first.
    fn infer<'a>(&'a self, claims: &mut BTreeMap<&'a Name, Vec<Claim>>, spawns: &[(SpanId, &Happening)]) {
        let proven: BTreeSet<SpanId> = claims.values().flatten().filter_map(|claim| claim.origin.spawn).collect();
        let mut open: Vec<_> =
            self.agents.iter().filter(|(id, _)| claims[id].iter().all(|claim| claim.origin.spawn.is_none())).collect();
        open.sort_by_key(|(id, agent)| (agent.start, *id));
        let mut upcoming =
            spawns.iter().filter(|(row, spawn)| spawn.children.is_empty() && !proven.contains(row)).peekable();
        // Children and spawns both come by their start, so only the spawns that are open at the time are looked at.
        let (mut free, mut taken) = (Vec::new(), BTreeMap::<Place, (&Happening, &Name)>::new());
        for (id, agent) in open {
            let Some(start) = agent.start else { continue };
            let is_open = |spawn: &Happening| spawn.end.is_none_or(|end| start <= end.plus(SPAWN_WINDOW));
            free.extend(std::iter::from_fn(|| upcoming.next_if(|(_, spawn)| spawn.start <= start).copied()));
            free.retain(|(_, spawn)| is_open(spawn));
            let fits = |(_, spawn): &(SpanId, &Happening)| {
                spawn.actor.as_ref() != Some(id) && claims[id].iter().all(|claim| claim.origin.parent == spawn.actor)
            };
            let mut candidates: Vec<_> = free.iter().copied().filter(fits).collect();
            let mut rule = TIED;
            match candidates[..] {
                // Two children and one spawn is a tie for both.
                [] => {
                    taken.retain(|_, (spawn, _)| is_open(spawn));
                    candidates.extend(taken.iter().map(|((_, row), (spawn, _))| (*row, *spawn)).filter(fits));
                    for (row, spawn) in &candidates {
                        let rival = claims.entry(taken[&(spawn.start, *row)].1).or_default().iter_mut();
                        rival.filter(|claim| claim.origin.spawn == Some(*row)).for_each(|claim| claim.rule = TIED);
                    }
                }
                [(row, spawn)] => {
                    rule = "unique-open-spawn";
                    free.retain(|(other, _)| *other != row);
                    taken.insert((spawn.start, row), (spawn, id));
                }
                _ => {}
            }
            claims.entry(id).or_default().extend(candidates.into_iter().map(|(row, spawn)| Claim {
                origin: Origin { parent: spawn.actor.clone(), spawn: Some(row) },
                method: RelationshipMethod::Inferred,
                rule,
                records: spawn.records.iter().chain(agent.records.first()).copied().collect(),
            }));
        }
    }

    fn relate(
        &self,
        child: &Name,
        claim: &Claim,
        status: RelationshipStatus,
        now: Timestamp,
        all: &mut BTreeMap<String, (Relationship, Vec<u32>)>,
    ) {
        let parent = claim.origin.parent.clone().or_else(|| self.root_agent_id()).unwrap_or_default();
        let spawn = claim.origin.spawn.map(|row| self.invocation_id(row));
        let edges =
            [(RelationshipKind::ParentOf, (NodeKind::Agent, parent), (NodeKind::Agent, child.clone()))].into_iter();
        let causes = spawn.map(|spawn| {
            (RelationshipKind::CausedBy, (NodeKind::Agent, child.clone()), (NodeKind::ToolInvocation, spawn))
        });
        for (kind, from, to) in edges.chain(causes) {
            let new =
                Relationship { status, created_at: now, ..relationship(kind, from, to, claim.method, claim.rule) };
            let (known, records) = all.entry(new.relationship_id.clone()).or_insert((new, Vec::new()));
            records.extend(&claim.records);
            records.sort_unstable();
            records.dedup();
            known.evidence_count = records.len() as u64;
            known.last_seen_at = records.last().map_or(now, |record| self.records[*record as usize].received_at);
        }
    }
}

const TIED: &str = "tied-open-spawns";

impl Lineage {
    /// An agent beyond the limit, or in a cycle of parents, is shown without its parent.
    fn limit_depth<'a>(&mut self, agents: impl Iterator<Item = &'a Name>) {
        let mut too_deep = Vec::new();
        for agent in agents {
            let line = std::iter::successors(Some(agent), |agent| self.origins.get(*agent)?.parent.as_ref());
            match line.take(DEEPEST_AGENT as usize + 1).count() as u32 {
                depth @ ..=DEEPEST_AGENT => self.max_depth = self.max_depth.max(depth),
                _ => too_deep.push(agent),
            }
        }
        self.origins.retain(|agent, _| !too_deep.contains(&agent));
    }
}

/// An active relationship with one piece of evidence, for the caller to date.
pub fn relationship(
    kind: RelationshipKind,
    from: (NodeKind, Name),
    to: (NodeKind, Name),
    method: RelationshipMethod,
    rule: &str,
) -> Relationship {
    let identity = format!("{kind:?} {from:?} {to:?} {rule}");
    Relationship {
        relationship_id: format!("rel_{:032x}", xxhash_rust::xxh3::xxh3_128(identity.as_bytes())),
        from_kind: from.0,
        from_id: from.1,
        to_kind: to.0,
        to_id: to.1,
        kind,
        method,
        confidence: method.confidence(),
        rule_id: rule.into(),
        rule_version: RULE_VERSION,
        evidence_count: 1,
        status: RelationshipStatus::Active,
        created_at: Timestamp(0),
        last_seen_at: Timestamp(0),
    }
}
