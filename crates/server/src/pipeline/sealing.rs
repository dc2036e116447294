//! When runs are sealed, and when the space that this frees is given back.

use std::{
    sync::atomic::Ordering,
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
/// Senders wait for ingest and nobody waits for sealing, so while requests queue it takes one part in this of its time.
const BUSY_SHARE: u32 = 10;
const QUEUE_LOOK_EVERY: Duration = Duration::from_millis(10);

impl Pipeline {
    pub(super) fn keep_sealing(&self) {
        let mut has_free_pages = false;
        let version = || self.changes.borrow().of(None);
        while !self.is_stopping.load(Ordering::Relaxed) {
            let before = version();
            sleep((self.limits.seal_after / LOOKS_PER_QUIET_TIME).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            let mut work = || -> Result<()> {
                while self.seal_a_round()? {
                    has_free_pages = true;
                }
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

    /// Says whether any run was due.
    fn seal_a_round(&self) -> Result<bool> {
        let began = Instant::now();
        let has_sealed = self.store.seal(self.limits.seal_after)? > 0;
        let longest = BUSY_SHARE * began.elapsed();
        while has_sealed && self.queued_bytes() > 0 && began.elapsed() < longest {
            sleep(QUEUE_LOOK_EVERY);
        }
        Ok(has_sealed)
    }
}
