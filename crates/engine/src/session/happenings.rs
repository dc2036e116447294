//! Joins the mirrors of one happening, so that it counts once.
//!
//! Mirrors that share an id are joined by it. Look-alikes are paired in time order, and only those that the fullest
//! lane has are counted: where sources cannot be matched, the total is the most complete one's and never their sum.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use runtower_model::{Name, SpanId, Timestamp};
use runtower_sources::{
    connectors::{Class, Key, Lane, Outcome, tools},
    conventions::Tokens,
};

use super::{
    Actor,
    seen::{Excerpt, Seen},
};

type GroupKey = (Class, Key);

#[derive(Debug, Default)]
pub struct Happenings {
    groups: HashMap<GroupKey, Group>,
    lane_totals: BTreeMap<(Class, Lane), LaneTotal>,
    /// Of each class that has look-alikes: its fullest lane, and whether that gives ids.
    fullest: HashMap<Class, (Lane, bool)>,
    changed: Vec<GroupKey>,
    merged: HashMap<SpanId, Happening>,
}

#[derive(Debug, Default)]
struct LaneTotal {
    look_alikes: usize,
    /// Counted for model calls only. One source can lack the request ids that another has.
    with_ids: usize,
}

#[derive(Debug, Default)]
struct Group {
    /// Each lane's occurrences in time order. One occurrence has several sightings if its row was written again.
    lanes: BTreeMap<Lane, Vec<Vec<Seen>>>,
    shown: Vec<SpanId>,
}

#[derive(Debug, Clone)]
pub struct Happening {
    pub class: Class,
    /// The id that its sources share.
    pub id: Option<Name>,
    pub actor: Actor,
    pub start: Timestamp,
    /// The latest start that a mirror gives.
    pub latest_start: Timestamp,
    pub end: Option<Timestamp>,
    /// Whether only its end is known.
    pub is_instant: bool,
    pub outcome: Outcome,
    pub name: Option<Name>,
    pub input: Option<Excerpt>,
    pub output: Vec<Excerpt>,
    pub error: Option<Name>,
    pub tokens: Option<Box<Tokens>>,
    pub cost_usd: Option<f64>,
    pub provider: Option<Name>,
    pub is_continuation: bool,
    pub signature: u64,
    pub target: Option<Name>,
    pub destination: Option<Name>,
    /// The subagents that it is said to have started, and its spans, each with the record that says so.
    pub children: Vec<(Name, u32)>,
    pub spans: Vec<(SpanId, u32)>,
    pub records: Vec<u32>,
}

impl Happenings {
    pub fn get(&self, id: SpanId) -> Option<&Happening> {
        self.merged.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (SpanId, &Happening)> {
        self.merged.iter().map(|(id, happening)| (*id, happening))
    }

    pub fn add(&mut self, class: Class, key: Key, seen: Seen) {
        let is_like = matches!(key, Key::Like(_));
        let occurrences = self.groups.entry((class, key.clone())).or_default().lanes.entry(seen.lane).or_default();
        self.changed.push((class, key));
        let is_same =
            |known: &&mut Vec<Seen>| !is_like || seen.instance.is_some() && known[0].instance == seen.instance;
        if let Some(known) = occurrences.iter_mut().rfind(is_same) {
            known.push(seen);
        } else {
            let total = self.lane_totals.entry((class, seen.lane)).or_default();
            total.look_alikes += usize::from(is_like);
            total.with_ids += usize::from(!is_like && class == Class::Model);
            occurrences.push(vec![seen]);
        }
        occurrences
            .sort_by_key(|occurrence| (time_of(occurrence), occurrence[0].instance.unwrap_or(occurrence[0].id.0)));
    }

    /// Merges anew what has changed. Returns each happening that may differ, with what it was.
    pub fn merge_changed(&mut self) -> Vec<(SpanId, Option<Happening>)> {
        self.follow_fullest_lanes();
        let (mut done, mut changes) = (HashSet::default(), Vec::new());
        for key in std::mem::take(&mut self.changed).into_iter().filter(|key| done.insert(key.clone())) {
            let Some(group) = self.groups.get_mut(&key) else { continue };
            let mut old: BTreeMap<_, _> = group.shown.drain(..).map(|id| (id, self.merged.remove(&id))).collect();
            let mut counted = mirrors(&group.lanes, &key.1);
            counted.retain(|mirrors| match (self.fullest.get(&key.0), &key) {
                (Some((lane, _)), (_, Key::Like(_))) => mirrors.iter().any(|seen| seen.lane == *lane),
                // The fullest lane has the same calls, without their ids. It lacks only those that failed.
                (Some((_, false)), (Class::Model, _)) => mirrors.iter().any(|seen| seen.outcome == Outcome::Failed),
                _ => true,
            });
            for (number, mirrors) in counted.into_iter().enumerate() {
                let Some(happening) = merge(&key, mirrors) else { continue };
                let id = SpanId::derive(&[&format!("{key:?} {number}")]);
                old.entry(id).or_default();
                self.merged.insert(id, happening);
                group.shown.push(id);
            }
            changes.extend(old);
        }
        changes
    }

    fn follow_fullest_lanes(&mut self) {
        let with_look_alikes = self.lane_totals.iter().filter(|(_, total)| total.look_alikes > 0);
        for class in with_look_alikes.map(|((class, _), _)| *class).collect::<BTreeSet<_>>() {
            let lanes = self.lane_totals.iter().filter(|((of, _), _)| *of == class);
            let ranked =
                lanes.map(|((_, lane), total)| (total.look_alikes + total.with_ids, total.with_ids > 0, *lane));
            let Some((_, has_ids, lane)) = ranked.max() else { continue };
            let (old_lane, had_ids) = self.fullest.insert(class, (lane, has_ids)).unwrap_or((lane, true));
            if (old_lane, had_ids) == (lane, has_ids) {
                continue;
            }
            let is_affected = |(key, group): &(&GroupKey, &Group)| {
                let longest = group.lanes.values().map(Vec::len).max();
                let is_whole = |lane| group.lanes.get(&lane).map(Vec::len) == longest;
                key.0 == class
                    && match key.1 {
                        Key::Like(_) => !(is_whole(lane) && is_whole(old_lane)),
                        Key::Id(_) => class == Class::Model && has_ids != had_ids,
                    }
            };
            let from = self.changed.len();
            self.changed.extend(self.groups.iter().filter(is_affected).map(|(key, _)| key.clone()));
            // Events must come in the same order whenever the log is folded.
            self.changed[from..].sort();
        }
    }
}

impl Happening {
    pub fn is_spawn(&self) -> bool {
        self.class == Class::Tool && (!self.children.is_empty() || self.name.as_deref().is_some_and(tools::is_spawn))
    }
}

fn time_of(occurrence: &[Seen]) -> Option<Timestamp> {
    occurrence.iter().filter_map(Seen::time).min()
}

/// The sightings of each happening in a group.
fn mirrors<'a>(lanes: &'a BTreeMap<Lane, Vec<Vec<Seen>>>, key: &Key) -> Vec<Vec<&'a Seen>> {
    if matches!(key, Key::Id(_)) {
        return vec![lanes.values().flatten().flatten().collect()];
    }
    let Some(longest) = lanes.values().max_by_key(|occurrences| occurrences.len()) else { return Vec::new() };
    let times: Vec<u64> = longest.iter().map(|occurrence| time_of(occurrence).unwrap_or_default().0).collect();
    let mut happenings = vec![Vec::new(); longest.len()];
    for occurrences in lanes.values() {
        for (position, occurrence) in occurrences.iter().enumerate() {
            // A lane with gaps is matched by time: an end to the last start before it, and else to the nearest.
            let time = time_of(occurrence).unwrap_or_default().0;
            let before = times.partition_point(|other| *other <= time).saturating_sub(1);
            let is_an_end = occurrence[0].start.is_none() && longest[before][0].start.is_some();
            let is_next_nearer =
                times.get(before + 1).is_some_and(|next| next.abs_diff(time) < times[before].abs_diff(time));
            let nearest = before + usize::from(is_next_nearer && !is_an_end);
            happenings[if occurrences.len() == longest.len() { position } else { nearest }].extend(occurrence);
        }
    }
    happenings
}

/// `None` until the mirrors say when it was, and for a tool which one.
fn merge((class, key): &GroupKey, mut mirrors: Vec<&Seen>) -> Option<Happening> {
    mirrors.sort_by_key(|seen| seen.rank());
    let best = |detail: fn(&Seen) -> &Option<Name>| mirrors.iter().rev().find_map(|seen| detail(seen).clone());
    let name = best(|seen| &seen.name);
    let starts = || mirrors.iter().filter_map(|seen| seen.start);
    // A source that timed a model call knows its end better than one that only noted it.
    let timed_end =
        mirrors.iter().filter(|seen| *class == Class::Model && seen.start.is_some()).filter_map(|seen| seen.end).max();
    let end = timed_end.or(mirrors.iter().filter_map(|seen| seen.end).max());
    let start = starts().min().or(end).filter(|_| name.is_some() || *class != Class::Tool)?;

    // A hook has the arguments as the tool got them.
    let with_input = mirrors.iter().filter(|seen| seen.input.is_some());
    let with_input = with_input.max_by_key(|seen| matches!(seen.lane, Lane::HookStart | Lane::HookEnd));
    let output_lane = mirrors.iter().rfind(|seen| seen.output.is_some()).map(|seen| seen.lane);
    let outputs = mirrors.iter().filter(|seen| Some(seen.lane) == output_lane).filter_map(|seen| seen.output.clone());
    let mut output: Vec<Excerpt> = outputs.collect();
    output.dedup_by_key(|excerpt| excerpt.hash);
    // A reply can come in blocks, each in its own row. Anything else is whole in its last.
    output.drain(..if *class == Class::Model { 0 } else { output.len().saturating_sub(1) });
    let mut records: Vec<u32> = mirrors.iter().map(|seen| seen.record).collect();
    records.dedup();
    // A child's own records tell of the call that started it, which is still its parent's.
    let is_its_child = |actor: &Name| mirrors.iter().any(|seen| seen.child.as_ref() == Some(actor));

    Some(Happening {
        class: *class,
        id: if let Key::Id(id) = key { Some(id.as_str().into()) } else { None },
        actor: mirrors.iter().rev().filter_map(|seen| seen.actor.clone()).find(|actor| !is_its_child(actor)),
        start,
        latest_start: starts().max().unwrap_or(start),
        end: end.map(|end| end.max(start)),
        is_instant: starts().next().is_none(),
        outcome: mirrors.iter().map(|seen| seen.outcome.clone()).max().unwrap_or_default(),
        name,
        input: with_input.and_then(|seen| seen.input.clone()),
        output,
        error: best(|seen| &seen.error),
        // Each row of a reply repeats the usage so far.
        tokens: mirrors.iter().filter_map(|seen| seen.tokens.clone()).max_by_key(|tokens| tokens.output),
        cost_usd: mirrors.iter().rev().find_map(|seen| seen.cost_usd),
        provider: best(|seen| &seen.provider),
        is_continuation: mirrors.iter().any(|seen| seen.is_continuation),
        signature: with_input.map_or(0, |seen| seen.signature),
        target: best(|seen| &seen.target),
        destination: best(|seen| &seen.destination),
        children: mirrors.iter().filter_map(|seen| Some((seen.child.clone()?, seen.record))).collect(),
        spans: mirrors.iter().filter_map(|seen| Some((seen.span?, seen.record))).collect(),
        records,
    })
}
