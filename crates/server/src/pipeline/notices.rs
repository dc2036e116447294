//! What replicas tell each other. A notice only wakes: whoever hears it reads the store, and would have anyway.

use runtower_model::{Project, RunId, RunKey, SpanId, Timestamp};
use serde::{Deserialize, Serialize};

use super::Pipeline;

/// With the longest project names, this many still fit in one message.
const RUNS_PER_NOTICE: usize = 40;

#[derive(Debug, Serialize, Deserialize)]
pub enum Notice {
    /// These logs grew, or are gone.
    Logs {
        runs: Vec<(Project, RunId)>,
        since: Timestamp,
        has_control: bool,
    },
    /// The derived tables changed.
    Listed,
    Lease(String),
    /// A token was revoked, or its expiry changed.
    Tokens,
    /// Streamed text, already redacted.
    Text {
        run: (Project, RunId),
        span: SpanId,
        index: usize,
        text: String,
    },
}

impl Pipeline {
    pub fn announce(&self, notice: &Notice) {
        if self.store.is_shared() {
            self.store.announce(serde_json::to_string(notice).expect("a notice is plain data"));
        }
    }

    pub(super) fn announce_logs<'a>(
        &self,
        keys: impl Iterator<Item = &'a RunKey>,
        since: Timestamp,
        has_control: bool,
    ) {
        let runs: Vec<_> =
            keys.take_while(|_| self.store.is_shared()).map(|key| (key.project.clone(), key.id)).collect();
        runs.chunks(RUNS_PER_NOTICE)
            .for_each(|runs| self.announce(&Notice::Logs { runs: runs.to_vec(), since, has_control }));
    }

    /// Wakes whoever follows these runs here.
    pub fn hear_of_logs(&self, keys: &[RunKey], since: Timestamp, has_control: bool) {
        let slots = self.slots.lock();
        keys.iter().filter_map(|key| slots.get(key)).for_each(|slot| slot.changed.send_replace(()));
        drop(slots);
        keys.iter().for_each(|key| self.note_recent(key, since));
        self.hear_of_list(has_control);
    }

    pub fn hear_of_list(&self, has_approvals: bool) {
        self.changes.send_modify(|versions| {
            versions.runs += 1;
            versions.approvals += u64::from(has_approvals);
        });
    }

    /// After a time in which notices may have been lost.
    pub fn wake_all(&self) {
        self.slots.lock().values().for_each(|slot| slot.changed.send_replace(()));
        self.hear_of_list(true);
    }
}
