//! Work off the acknowledgement path: the run list, the memory budget, and sealing.

use std::{
    cmp::Reverse,
    sync::{Arc, atomic::Ordering},
    thread::sleep,
    time::Duration,
};

use runtower_model::RunKey;
use runtower_store::Summary;

use super::{Pipeline, Slot};
use crate::failure::Result;

const DERIVE_EVERY: Duration = Duration::from_millis(200);
const SEAL_EVERY: Duration = Duration::from_millis(500);
/// How many runs from an earlier process are folded at a time.
const BACKLOG_STEP: usize = 100;
/// A run that is larger than the whole budget would otherwise be refolded for every batch.
const SPARED_RUNS: usize = 4;
const SPARED_FOR: Duration = Duration::from_secs(60);

/// What an earlier process left to derive.
#[derive(Default)]
pub(super) struct Backlog {
    is_read: bool,
    /// Runs listed as another engine, price list or rule set saw them. The list refolds those that it shows.
    other_epoch: Vec<RunKey>,
}

impl Pipeline {
    /// Makes the run list show everything that has been acknowledged. If the disk is full it stays readable as it is.
    pub fn settle(&self) {
        let mut backlog = self.deriving.lock();
        // A failure has been logged, and the next call tries again.
        _ = self.read_backlog(&mut backlog);
        let behind: Vec<_> = std::mem::take(&mut *self.behind.lock()).into_values().collect();
        if self.derive(&behind).is_err() {
            self.behind.lock().extend(behind.into_iter().map(|slot| (slot.key.clone(), slot)));
        }
    }

    pub(super) fn keep_deriving(&self) {
        while !self.is_stopping.load(Ordering::Relaxed) {
            self.settle();
            let mut backlog = self.deriving.lock();
            let from = backlog.other_epoch.len().saturating_sub(BACKLOG_STEP);
            let step = backlog.other_epoch.split_off(from);
            let has_progressed = !step.is_empty() && self.derive_cold(&step).is_ok();
            parking_lot::MutexGuard::unlock_fair(backlog);
            self.evict();
            if has_progressed {
                self.changes.send_modify(|versions| versions.runs += 1);
            } else {
                sleep(DERIVE_EVERY);
            }
        }
    }

    pub(super) fn keep_sealing(&self) {
        let mut has_free_pages = false;
        while !self.is_stopping.load(Ordering::Relaxed) {
            let version = self.changes.borrow().runs;
            sleep(SEAL_EVERY);
            let mut work = || -> Result<()> {
                while self.store.seal(self.limits.seal_after)? > 0 {
                    has_free_pages = true;
                }
                // While telemetry flows, free pages are about to be used again.
                while has_free_pages && self.changes.borrow().runs == version {
                    has_free_pages = self.store.shrink()?;
                }
                Ok(())
            };
            if work().is_err() {
                sleep(20 * SEAL_EVERY);
            }
        }
    }

    fn read_backlog(&self, backlog: &mut Backlog) -> Result<()> {
        if !backlog.is_read {
            let [behind, other_epoch] = self.store.stale_runs(self.epoch)?;
            behind.chunks(BACKLOG_STEP).try_for_each(|step| self.derive_cold(step).map(|()| self.evict()))?;
            *backlog = Backlog { is_read: true, other_epoch };
        }
        Ok(())
    }

    fn derive_cold(&self, keys: &[RunKey]) -> Result<()> {
        self.derive(&keys.iter().map(|key| self.slot(key)).collect::<Vec<_>>())
    }

    fn derive(&self, slots: &[Arc<Slot>]) -> Result<()> {
        // One run that cannot be read must not keep the others off the list.
        let summarise = |slot: &Arc<Slot>| {
            let run = self.existing(slot).ok()?;
            let anchors =
                run.session().and_then(|session| session.anchors.get(slot.saved_anchors.load(Ordering::Relaxed)..));
            Some(Summary {
                run: run.summary().clone(),
                observations: run.observations(),
                anchors: anchors.unwrap_or_default().to_vec(),
            })
        };
        let (slots, summaries): (Vec<_>, Vec<_>) =
            slots.iter().filter_map(|slot| Some((slot, summarise(slot)?))).unzip();
        if !summaries.is_empty() {
            self.store.save_summaries(&summaries, self.epoch)?;
        }
        for (slot, summary) in slots.into_iter().zip(summaries) {
            slot.saved_anchors.fetch_add(summary.anchors.len(), Ordering::Relaxed);
        }
        Ok(())
    }

    /// Drops the least recently used runs that nobody holds, until the rest fit the budget.
    fn evict(&self) {
        let mut slots = self.slots.lock();
        if slots.values().map(|slot| slot.bytes()).sum::<usize>() <= self.limits.run_cache_bytes {
            return;
        }
        let idle = slots.values().filter(|slot| Arc::strong_count(slot) == 1);
        let mut idle: Vec<_> = idle.map(|slot| (Reverse(slot.used_at()), slot.bytes(), slot.key.clone())).collect();
        idle.sort_unstable();
        let (mut kept_bytes, mut evicted) = (0, Vec::new());
        for (rank, (Reverse(used_at), bytes, key)) in idle.into_iter().enumerate() {
            if kept_bytes + bytes <= self.limits.run_cache_bytes * 3 / 4 {
                kept_bytes += bytes;
            } else if rank >= SPARED_RUNS || used_at.elapsed() > SPARED_FOR {
                evicted.push(slots.remove(&key));
            }
        }
        // Freeing a large run takes a while, and the writer needs this lock.
        drop(slots);
    }
}
