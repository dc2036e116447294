//! A run in memory. The writer only leaves commits in its inbox, so it never waits for a reader or a refold.

use std::{
    collections::VecDeque,
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Instant,
};

use parking_lot::{Mutex, MutexGuard};
use runtower_engine::{Run, insights::Analysis};
use runtower_model::{Commit, RunKey};
use tokio::sync::watch;

use super::Pipeline;
use crate::{
    control::{Commands, Previews},
    failure::{Failure, Result},
};

/// Beyond this, commits are read back from the store instead of waiting in memory.
const INBOX_COMMITS: usize = 32;

pub struct Slot {
    pub key: RunKey,
    /// Signals a new commit, new streamed text, or a new lease.
    pub changed: watch::Sender<()>,
    /// Held from judging a command until its record is on disk.
    pub turn: tokio::sync::Mutex<()>,
    pub commands: Mutex<Commands>,
    pub previews: Mutex<Previews>,
    run: Mutex<Run>,
    analysis: Mutex<Option<Arc<Analysis>>>,
    inbox: Mutex<Inbox>,
    bytes: AtomicUsize,
    /// How many of its session's anchors are in the store.
    pub(super) saved_anchors: AtomicUsize,
}

struct Inbox {
    /// Each with the number of its first observation.
    commits: VecDeque<(u32, Commit)>,
    /// Whether the log may hold commits that are neither folded nor here.
    must_load: bool,
    used_at: Instant,
}

impl Slot {
    pub(super) fn deliver(&self, first: u32, commit: Commit) {
        let mut inbox = self.inbox.lock();
        inbox.must_load &= first > 0;
        if inbox.commits.len() >= INBOX_COMMITS {
            inbox.commits.clear();
            inbox.must_load = true;
        }
        inbox.commits.push_back((first, commit));
        inbox.used_at = Instant::now();
        drop(inbox);
        self.changed.send_replace(());
    }

    /// Folds the inbox if that needs neither a wait nor the disk.
    pub(super) fn fold_if_ready(&self) {
        if let Some(mut run) = self.run.try_lock() {
            self.fold_inbox(&mut run);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed) + self.previews.try_lock().map_or(0, |previews| previews.bytes())
    }

    pub(super) fn used_at(&self) -> Instant {
        self.inbox.lock().used_at
    }

    fn fold_inbox(&self, run: &mut Run) {
        let commits = std::mem::take(&mut self.inbox.lock().commits);
        for (first, commit) in commits {
            match first.cmp(&run.observations()) {
                std::cmp::Ordering::Less => {}
                std::cmp::Ordering::Equal => run.apply(&commit),
                std::cmp::Ordering::Greater => self.inbox.lock().must_load = true,
            }
        }
        self.bytes.store(run.approximate_bytes(), Ordering::Relaxed);
    }
}

impl Pipeline {
    /// The run need not exist. It stays in memory while its slot is held.
    pub fn slot(&self, key: &RunKey) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        if let Some(slot) = slots.get(key) {
            return slot.clone();
        }
        let run = Run::new(key.clone(), self.prices.clone());
        let slot = Arc::new(Slot {
            key: key.clone(),
            changed: watch::Sender::default(),
            turn: tokio::sync::Mutex::default(),
            commands: Mutex::default(),
            previews: Mutex::default(),
            bytes: run.approximate_bytes().into(),
            saved_anchors: 0.into(),
            run: Mutex::new(run),
            analysis: Mutex::default(),
            inbox: Mutex::new(Inbox { commits: VecDeque::new(), must_load: true, used_at: Instant::now() }),
        });
        slots.insert(key.clone(), slot.clone());
        slot
    }

    /// Empties an adopted run, so that whoever is following it looks it up again.
    pub(super) fn forget(&self, key: &RunKey) {
        let Some(slot) = self.slots.lock().remove(key) else { return };
        slot.inbox.lock().commits.clear();
        *slot.run.lock() = Run::new(key.clone(), self.prices.clone());
        slot.changed.send_replace(());
    }

    /// The slot's fold, level with its log. It blocks.
    pub fn folded<'a>(&self, slot: &'a Slot) -> Result<MutexGuard<'a, Run>> {
        let mut run = slot.run.lock();
        slot.fold_inbox(&mut run);
        let must_load = {
            let mut inbox = slot.inbox.lock();
            inbox.used_at = Instant::now();
            std::mem::take(&mut inbox.must_load)
        };
        if must_load {
            let load = self.store.read_log(&slot.key, |log| {
                log.commits(run.observations(), |mut stored| {
                    self.redact_again(&mut stored);
                    run.apply(&stored.commit);
                    ControlFlow::Continue(())
                })
            });
            load.inspect_err(|_| slot.inbox.lock().must_load = true)?;
            slot.fold_inbox(&mut run);
        }
        Ok(run)
    }

    /// It is kept until the run changes, and the fold goes on while it is computed.
    pub fn analysis(&self, slot: &Slot) -> Result<Arc<Analysis>> {
        let mut cached = slot.analysis.lock();
        let run = self.existing(slot)?;
        if let Some(current) = cached.as_ref().filter(|analysis| analysis.insights.sequence == run.sequence()) {
            return Ok(current.clone());
        }
        let rows = run.rows();
        drop(run);
        Ok(cached.insert(Arc::new(Analysis::of(&rows))).clone())
    }

    pub fn existing<'a>(&self, slot: &'a Slot) -> Result<MutexGuard<'a, Run>> {
        Some(self.folded(slot)?).filter(|run| run.observations() > 0).ok_or(Failure::NotFound("run"))
    }
}
