//! Keeps the runs in memory within their budget.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use super::Pipeline;

/// A run that is larger than the whole budget would otherwise be refolded for every batch.
const SPARED_RUNS: usize = 4;
const SPARED_FOR: Duration = Duration::from_secs(60);

impl Pipeline {
    pub(super) fn is_over_budget(&self) -> bool {
        self.slots.lock().values().map(|slot| slot.bytes()).sum::<usize>() > self.limits.run_cache_bytes
    }

    /// Drops the least recently used runs that nobody holds, until the rest fit the budget.
    pub(super) fn evict(&self) {
        if !self.is_over_budget() {
            return;
        }
        let mut slots = self.slots.lock();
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
