//! The sums that every panel is made of.

use runtower_model::api::{Figures, Outcome, Outcomes, WorkClass};
use strum::VariantArray;

use super::sheet::Entry;
use crate::figures::Tally;

#[derive(Debug, Clone, Copy, Default)]
pub struct Counts([u64; Outcome::VARIANTS.len()]);

impl Counts {
    pub fn add(&mut self, outcome: Outcome) {
        self.0[outcome as usize] += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }

    pub fn of(&self, outcome: Outcome) -> u64 {
        self.0[outcome as usize]
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    pub fn outcomes(&self) -> Outcomes {
        Outcome::VARIANTS.iter().map(|outcome| (*outcome, self.of(*outcome))).filter(|(_, count)| *count > 0).collect()
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Sums(Tally);

impl Sums {
    pub fn add(&mut self, entry: &Entry, class: WorkClass) {
        self.0.model_calls += i64::from(class == WorkClass::Model);
        self.0.tool_spans += i64::from(class == WorkClass::Tool);
        self.0.errors += i64::from(entry.is_error(class));
        if let Some(spend) = &entry.spend {
            self.0.spend(spend, 1);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }

    pub fn has_spend(&self) -> bool {
        self.only_spend().figures() != Figures::default()
    }

    pub fn only_spend(mut self) -> Self {
        (self.0.model_calls, self.0.tool_spans, self.0.errors) = (0, 0, 0);
        self
    }

    pub fn figures(&self) -> Figures {
        self.0.figures()
    }
}

/// The classes that take time, by their names in the API.
pub const OPERATIONS: [&str; 7] = ["agent", "turn", "model", "tool", "retrieval", "guardrail", "approval"];

/// A class's place in [`OPERATIONS`].
pub fn operation(class: WorkClass, entry: &Entry) -> Option<usize> {
    match class {
        WorkClass::SessionStart | WorkClass::AgentStart => Some(0),
        // A framework's prompt is only a mark.
        WorkClass::Prompt | WorkClass::Turn if entry.records > 0 => Some(1),
        WorkClass::Model => Some(2),
        WorkClass::Tool => Some(3),
        WorkClass::Retrieval => Some(4),
        WorkClass::Guardrail => Some(5),
        WorkClass::Approval => Some(6),
        _ => None,
    }
}
