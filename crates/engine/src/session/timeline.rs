//! A session's happenings in time order, which is what puts work in its turn and a turn in its execution.

use std::{collections::BTreeMap, collections::BTreeSet, ops::Bound};

use runtower_model::{SpanId, Timestamp};
use runtower_sources::connectors::{Class, Outcome};

use super::happenings::Happening;

pub type Place = (Timestamp, SpanId);
pub type End = (Timestamp, Outcome);

const FOREVER: Timestamp = Timestamp(u64::MAX);

#[derive(Debug, Default)]
pub struct Timeline {
    /// With whether each resumes an earlier one.
    executions: BTreeMap<Place, bool>,
    execution_ends: BTreeMap<Place, Outcome>,
    /// With the latest start that a mirror gives, which is surely within its execution.
    turns: BTreeMap<Place, Timestamp>,
    turn_ends: BTreeMap<Place, Outcome>,
    /// The turns that a person started.
    pub prompts: BTreeSet<Place>,
    pub work: BTreeSet<Place>,
    root_tools: BTreeSet<Place>,
    pub spawns: BTreeSet<Place>,
}

/// The row of an execution whose start no source reported.
pub fn implicit_execution() -> SpanId {
    SpanId::derive(&["execution"])
}

fn at(time: Timestamp) -> Place {
    (time, SpanId(0))
}

fn through(time: Timestamp) -> Place {
    (time, SpanId(u64::MAX))
}

fn after<V>(map: &BTreeMap<Place, V>, place: Place) -> Option<Timestamp> {
    map.range((Bound::Excluded(place), Bound::Unbounded)).next().map(|((time, _), _)| *time)
}

impl Timeline {
    /// Returns the time from which other rows may be affected.
    pub fn replace(&mut self, id: SpanId, old: Option<&Happening>, new: Option<&Happening>) -> Option<Timestamp> {
        if let Some(old) = old {
            let place = (old.start, id);
            for set in [&mut self.prompts, &mut self.work, &mut self.root_tools, &mut self.spawns] {
                set.remove(&place);
            }
            _ = (
                self.executions.remove(&place),
                self.execution_ends.remove(&place),
                self.turns.remove(&place),
                self.turn_ends.remove(&place),
            );
        }
        if let Some(new) = new {
            let place = (new.start, id);
            match new.class {
                Class::Execution => _ = self.executions.insert(place, new.is_continuation),
                Class::ExecutionEnd => _ = self.execution_ends.insert(place, new.outcome.clone()),
                Class::TurnEnd => _ = self.turn_ends.insert(place, new.outcome.clone()),
                Class::Turn => {
                    self.turns.insert(place, new.latest_start);
                    self.prompts.extend((!new.is_continuation).then_some(place));
                }
                _ => {
                    self.work.insert(place);
                    self.root_tools.extend((new.class == Class::Tool && new.actor.is_none()).then_some(place));
                    self.spawns.extend(new.is_spawn().then_some(place));
                }
            }
        }
        // Work matters to others only in a turn that may have ended.
        let matters = |happening: &&Happening| {
            let turn_start = self.turn_at(happening.start).map_or(Timestamp(0), |(start, _)| start);
            let is_structure =
                matches!(happening.class, Class::Execution | Class::ExecutionEnd | Class::Turn | Class::TurnEnd);
            let has_later = |ends: &BTreeMap<Place, Outcome>| ends.range(at(turn_start)..).next().is_some();
            is_structure
                || has_later(&self.turn_ends) && happening.actor.is_none()
                || has_later(&self.execution_ends)
                || after(&self.turns, through(happening.start))
                    .or(after(&self.executions, through(happening.start)))
                    .is_some()
        };
        // An execution's end also ends the subagents of its earlier turns.
        let reach = |happening: &Happening| match happening.class {
            Class::Execution | Class::ExecutionEnd => {
                self.executions.range(..at(happening.start)).next_back().map_or(Timestamp(0), |((start, _), _)| *start)
            }
            _ => happening.start,
        };
        old.into_iter().chain(new).filter(matters).map(reach).min()
    }

    /// The start of the turn before `time`, which is the earliest row that a change at `time` can end.
    pub fn affected_from(&self, time: Timestamp) -> Timestamp {
        self.turns.range(..at(time)).next_back().map_or(Timestamp(0), |((start, _), _)| *start)
    }

    pub fn rows_from(&self, time: Timestamp) -> impl Iterator<Item = SpanId> {
        let turns = self.turns.range(at(time)..).map(|(place, _)| place);
        self.executions.keys().chain(turns).chain(self.work.range(at(time)..)).map(|(_, id)| *id)
    }

    pub fn turn_at(&self, time: Timestamp) -> Option<Place> {
        self.turns.range(..=through(time)).next_back().map(|(place, _)| *place)
    }

    /// Whether there was work before the first start that is known, as when watching began with a resume.
    pub fn has_implicit_execution(&self) -> bool {
        self.executions.first_key_value().is_none_or(|((start, _), is_resume)| {
            *is_resume && self.turns.values().next().is_some_and(|first_turn| first_turn < start)
        })
    }

    pub fn execution_at(&self, time: Timestamp) -> Place {
        let started = self.executions.range(..=through(time)).next_back().map(|(place, _)| *place);
        let first = self.executions.keys().next().filter(|_| !self.has_implicit_execution());
        started.or(first.copied()).unwrap_or((Timestamp(0), implicit_execution()))
    }

    pub fn execution_of_turn(&self, turn: Place) -> Place {
        self.execution_at(self.turns.get(&turn).copied().unwrap_or(turn.0))
    }

    /// The row that something of the root agent's at `time` goes under, and how that row ended.
    pub fn container_at(&self, time: Timestamp) -> (SpanId, Option<End>) {
        let execution = self.execution_at(time);
        match self.turn_at(time).filter(|turn| self.execution_of_turn(*turn) >= execution) {
            Some(turn) => (turn.1, self.turn_end(turn)),
            None => (execution.1, self.execution_end(execution)),
        }
    }

    /// In time order, with whether each resumes an earlier one.
    pub fn execution_rows(&self) -> impl Iterator<Item = (SpanId, bool)> {
        let implicit = self.has_implicit_execution().then(|| (implicit_execution(), false));
        implicit.into_iter().chain(self.executions.iter().map(|((_, id), is_resume)| (*id, *is_resume)))
    }

    pub fn execution_count(&self) -> Option<u64> {
        (!self.executions.is_empty()).then(|| self.executions.len() as u64 + u64::from(self.has_implicit_execution()))
    }

    /// A later start shows that an execution is over, even if its end was not reported.
    pub fn execution_end(&self, execution: Place) -> Option<End> {
        let next = after(&self.executions, execution);
        let reported = self.execution_ends.range(at(execution.0)..at(next.unwrap_or(FOREVER))).next_back();
        reported
            .map(|((time, _), outcome)| (*time, outcome.clone()))
            .or_else(|| Some((self.last_activity(execution.0, next?), Outcome::Completed)))
    }

    pub fn session_end(&self) -> Option<End> {
        let end = self.execution_end(self.execution_at(FOREVER))?;
        // A prompt after the end means that it was resumed, by a source that does not report starts.
        self.turns.keys().next_back().is_none_or(|(last_turn, _)| *last_turn <= end.0).then_some(end)
    }

    pub fn turn_end(&self, turn: Place) -> Option<End> {
        let next = after(&self.turns, turn);
        let marks = || self.turn_ends.range(at(turn.0)..at(next.unwrap_or(FOREVER)));
        // A hook can send the agent back to work after it has stopped.
        let works_after = |time| {
            self.root_tools.range(through(time)..).next().is_some_and(|(start, _)| *start < next.unwrap_or(FOREVER))
        };
        if let Some(((time, _), _)) = marks().next_back().filter(|((time, _), _)| !works_after(*time)) {
            return marks().map(|(_, outcome)| outcome.clone()).max().map(|outcome| (*time, outcome));
        }
        let execution = self.execution_of_turn(turn);
        let exit = self.execution_ends.range(at(turn.0)..at(next.unwrap_or(FOREVER))).next();
        match exit {
            Some(((time, _), _)) => Some((*time, Outcome::Cancelled)),
            None => {
                let until = next.into_iter().chain(after(&self.executions, execution)).min()?;
                Some((self.last_activity(turn.0, until), Outcome::Completed))
            }
        }
    }

    /// The records of how a turn or an execution ended.
    pub fn ends_of(&self, id: SpanId, happening: &Happening) -> impl Iterator<Item = SpanId> {
        let (ends, next) = match happening.class {
            Class::Turn => (Some(&self.turn_ends), after(&self.turns, (happening.start, id))),
            Class::Execution => (Some(&self.execution_ends), after(&self.executions, (happening.start, id))),
            _ => (None, None),
        };
        let range = at(happening.start)..at(next.unwrap_or(FOREVER));
        ends.into_iter().flat_map(move |ends| ends.range(range.clone())).map(|((_, id), _)| *id)
    }

    pub fn is_between_turns(&self) -> bool {
        self.turns.keys().next_back().map_or(self.work.is_empty(), |turn| self.turn_end(*turn).is_some())
    }

    pub fn last_asked_at(&self) -> Option<Timestamp> {
        self.prompts.last().max(self.executions.keys().next_back()).map(|(time, _)| *time)
    }

    fn last_activity(&self, from: Timestamp, until: Timestamp) -> Timestamp {
        let range = at(from)..at(until.max(from));
        let last = self
            .work
            .range(range.clone())
            .next_back()
            .max(self.turn_ends.range(range).next_back().map(|(place, _)| place));
        last.map_or(from, |(time, _)| *time)
    }
}
