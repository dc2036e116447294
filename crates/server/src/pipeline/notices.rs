//! What replicas tell each other. A notice only wakes: whoever hears it reads the store, and would have anyway.

use foldhash::HashSet;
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
    /// The derived tables changed for these projects.
    Listed(Vec<Project>),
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

    pub(super) fn announce_listed<'a>(&self, projects: impl Iterator<Item = &'a Project>) {
        let projects: HashSet<_> = projects.take_while(|_| self.store.is_shared()).cloned().collect();
        Vec::from_iter(projects)
            .chunks(RUNS_PER_NOTICE)
            .for_each(|projects| self.announce(&Notice::Listed(projects.to_vec())));
    }

    /// Wakes whoever follows these runs here.
    pub fn hear_of_logs(&self, keys: &[RunKey], since: Timestamp, has_control: bool) {
        let slots = self.slots.lock();
        keys.iter().filter_map(|key| slots.get(key)).for_each(|slot| slot.changed.send_replace(()));
        drop(slots);
        keys.iter().for_each(|key| self.note_recent(key, since));
        self.hear_of_list(keys.iter().map(|key| &key.project), has_control);
    }

    pub fn hear_of_list<'a>(&self, projects: impl IntoIterator<Item = &'a Project>, has_approvals: bool) {
        self.changes.send_modify(|versions| {
            projects.into_iter().for_each(|project| versions.note(Some(project), has_approvals))
        });
    }

    /// After a time in which notices may have been lost.
    pub fn wake_all(&self) {
        self.slots.lock().values().for_each(|slot| slot.changed.send_replace(()));
        self.changes.send_modify(|versions| versions.note(None, true));
    }
}
