//! When runs are sealed, and when the space that this frees is given back.

use std::{
    sync::{Arc, atomic::Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

use super::Pipeline;
use crate::failure::Result;

/// Runs that are sealed together share a sync, and fill pages better.
const LOOKS_PER_QUIET_TIME: u32 = 6;
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// Senders wait for ingest and nobody waits for sealing, so in a burst it works one part in this of the time.
const BURST_SHARE: u32 = 10;
/// A load that lasts longer than this many quiet times is no burst, and the disk would fill.
const LONGEST_BURST: u32 = 2;
const BURST_LOOK_EVERY: Duration = Duration::from_millis(10);

impl Pipeline {
    pub(super) fn keep_sealing(&self) {
        let mut has_free_pages = false;
        let version = || self.changes.borrow().of(None);
        while !self.is_stopping.load(Ordering::Relaxed) {
            let before = version();
            sleep((self.limits.seal_after / LOOKS_PER_QUIET_TIME).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            let mut work = || -> Result<()> {
                has_free_pages |= self.seal_all_that_is_due()?;
                // While telemetry flows, free pages are about to be used again.
                while has_free_pages && version() == before {
                    has_free_pages = self.store.shrink()?;
                }
                Ok(())
            };
            if work().is_err() {
                sleep(RETRY_AFTER);
            }
        }
    }

    /// Says whether anything was.
    fn seal_all_that_is_due(&self) -> Result<bool> {
        let (behind_since, mut has_sealed) = (Instant::now(), false);
        let is_burst = || {
            Arc::strong_count(&self.ingesting) > 1
                && behind_since.elapsed() < self.limits.seal_after.saturating_mul(LONGEST_BURST)
        };
        loop {
            let began = Instant::now();
            if self.store.seal(self.limits.seal_after)? == 0 {
                return Ok(has_sealed);
            }
            has_sealed = true;
            let next_round = began + BURST_SHARE * began.elapsed();
            while is_burst() && Instant::now() < next_round {
                sleep(BURST_LOOK_EVERY);
            }
        }
    }
}
