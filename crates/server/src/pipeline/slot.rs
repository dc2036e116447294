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
use runtower_engine::{
    Rows, Run,
    insights::{Analysis, CriticalPaths},
};
use runtower_model::{Commit, RunKey};
use runtower_store::LogEnd;
use tokio::sync::watch;

use super::Pipeline;
use crate::{
    control::{Commands, Previews},
    failure::{Failure, Result},
};

/// Beyond this, commits are read back from the store instead of waiting in memory.
const INBOX_COMMITS: usize = 32;

/// With the number of the log, and the sequence of its fold, that it was computed from.
type Computed<T> = Mutex<Option<((i64, u64), Arc<T>)>>;

pub struct Slot {
    pub key: RunKey,
    /// Signals a new commit, new streamed text, or a new lease.
    pub changed: watch::Sender<()>,
    /// Held from judging a command until its record is on disk.
    pub turn: tokio::sync::Mutex<()>,
    pub commands: Mutex<Commands>,
    pub previews: Mutex<Previews>,
    run: Mutex<Run>,
    analysis: Computed<Analysis>,
    paths: Computed<CriticalPaths>,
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
    /// The run's number in the store, or 0 until that is known.
    number: i64,
    /// Whether what has been folded is of a log that was deleted since.
    is_replaced: bool,
    used_at: Instant,
}

impl Inbox {
    fn note_number(&mut self, number: i64) {
        if ![0, number].contains(&std::mem::replace(&mut self.number, number)) {
            self.commits.clear();
            (self.is_replaced, self.must_load) = (true, true);
        }
    }
}

impl Slot {
    pub(super) fn deliver(&self, number: i64, first: u32, commit: Commit) {
        let mut inbox = self.inbox.lock();
        inbox.note_number(number);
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

    /// As far as can be told without a wait.
    pub(super) fn has_ended(&self) -> bool {
        self.run.try_lock().is_some_and(|run| !run.is_open(None))
    }

    pub(super) fn used_at(&self) -> Instant {
        self.inbox.lock().used_at
    }

    /// Of the log that has been folded, if the run's lock is held. It is 0 if that log is gone.
    pub(super) fn number(&self) -> i64 {
        Some(self.inbox.lock()).filter(|inbox| !inbox.is_replaced).map_or(0, |inbox| inbox.number)
    }

    /// Makes the next read go to the store.
    pub fn doubt(&self) {
        self.inbox.lock().must_load = true;
    }

    fn fold_inbox(&self, run: &mut Run) {
        let mut inbox = self.inbox.lock();
        let (commits, is_replaced) = (std::mem::take(&mut inbox.commits), std::mem::take(&mut inbox.is_replaced));
        drop(inbox);
        if is_replaced {
            run.clear();
            self.saved_anchors.store(0, Ordering::Relaxed);
        }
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
            paths: Mutex::default(),
            inbox: Mutex::new(Inbox {
                commits: VecDeque::new(),
                must_load: true,
                number: 0,
                is_replaced: false,
                used_at: Instant::now(),
            }),
        });
        slots.insert(key.clone(), slot.clone());
        slot
    }

    /// Empties a run that was adopted or deleted, so that whoever is following it looks it up again.
    pub(super) fn forget(&self, key: &RunKey) {
        let Some(slot) = self.slots.lock().get(key).cloned() else { return };
        slot.inbox.lock().note_number(0);
        slot.fold_if_ready();
        *slot.previews.lock() = Previews::default();
        slot.changed.send_replace(());
    }

    /// The slot's fold, level with its log. It blocks.
    pub fn folded<'a>(&self, slot: &'a Slot) -> Result<MutexGuard<'a, Run>> {
        let mut run = slot.run.lock();
        slot.fold_inbox(&mut run);
        // Another replica may have acknowledged more, and its notice may still be on the way.
        if self.store.is_shared() && !slot.inbox.lock().must_load {
            let end = self.store.log_end(&slot.key)?;
            let mut inbox = slot.inbox.lock();
            inbox.must_load |= end != LogEnd { run: inbox.number, observations: run.observations() };
        }
        self.load(slot, &mut run).map(|()| run)
    }

    /// The same, but for what only other replicas know.
    pub fn folded_here<'a>(&self, slot: &'a Slot) -> Result<MutexGuard<'a, Run>> {
        let mut run = slot.run.lock();
        slot.fold_inbox(&mut run);
        self.load(slot, &mut run).map(|()| run)
    }

    fn load(&self, slot: &Slot, run: &mut Run) -> Result<()> {
        let must_load = {
            let mut inbox = slot.inbox.lock();
            inbox.used_at = Instant::now();
            std::mem::take(&mut inbox.must_load)
        };
        if must_load {
            let load = self.store.read_log(&slot.key, |log| {
                slot.inbox.lock().note_number(log.run());
                slot.fold_inbox(run);
                log.commits(run.observations(), |mut stored| {
                    self.redact_again(&mut stored);
                    run.apply(&stored.commit);
                    ControlFlow::Continue(())
                })
            });
            load.inspect_err(|_| slot.doubt())?;
            slot.fold_inbox(run);
        }
        Ok(())
    }

    pub fn analysis(&self, slot: &Slot) -> Result<Arc<Analysis>> {
        self.computed(slot, &slot.analysis, Analysis::of)
    }

    pub fn critical_paths(&self, slot: &Slot) -> Result<Arc<CriticalPaths>> {
        self.computed(slot, &slot.paths, CriticalPaths::of)
    }

    /// It is kept until the run changes, and the fold goes on while it is computed.
    fn computed<T>(&self, slot: &Slot, cache: &Computed<T>, compute: fn(&Rows) -> T) -> Result<Arc<T>> {
        let mut cached = cache.lock();
        let run = self.existing(slot)?;
        let state = (slot.number(), run.sequence());
        if let Some((_, current)) = cached.as_ref().filter(|(of, _)| *of == state) {
            return Ok(current.clone());
        }
        let rows = run.rows();
        drop(run);
        Ok(cached.insert((state, Arc::new(compute(&rows)))).1.clone())
    }

    pub fn existing<'a>(&self, slot: &'a Slot) -> Result<MutexGuard<'a, Run>> {
        Some(self.folded(slot)?).filter(|run| run.observations() > 0).ok_or(Failure::NotFound("run"))
    }
}
