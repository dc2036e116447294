//! Which runs were appended to lately. It is all that ingest does for the devtools feed.

use std::collections::VecDeque;

use runtower_model::{RunKey, Timestamp};

use super::Pipeline;

const REMEMBERED_COMMITS: usize = 4_096;

#[derive(Default)]
pub struct Recent {
    /// Oldest first, each with when it was received.
    pub commits: VecDeque<(RunKey, Timestamp)>,
    /// Whether older ones were pushed out.
    pub has_overflowed: bool,
}

impl Pipeline {
    /// What was stored since the last call.
    pub fn take_recent(&self) -> Recent {
        std::mem::take(&mut self.recent.lock())
    }

    pub(super) fn note_recent(&self, key: &RunKey, received_at: Timestamp) {
        let mut recent = self.recent.lock();
        if recent.commits.len() == REMEMBERED_COMMITS {
            recent.commits.pop_front();
            recent.has_overflowed = true;
        }
        recent.commits.push_back((key.clone(), received_at));
    }
}
