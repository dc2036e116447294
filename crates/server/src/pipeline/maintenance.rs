//! Deleting, expiring, rewriting and rebuilding. Each goes a few runs at a time, so that ingest goes on between.

use std::{
    sync::atomic::Ordering,
    thread::sleep,
    time::{Duration, Instant},
};

use runtower_model::{RunKey, Timestamp, api::JobProgress};
use runtower_store::Selection;

use super::Pipeline;
use crate::{
    Retention,
    failure::{Failure, Result},
};

const RUNS_PER_STEP: u32 = 100;
const RUNS_PER_REWRITE: u32 = 20;
const EXPIRE_EVERY: Duration = Duration::from_secs(1);
const TIDY_EVERY: Duration = Duration::from_secs(60);

pub type Report<'a> = &'a mut dyn FnMut(JobProgress);

impl Pipeline {
    pub fn delete(&self, keys: &[RunKey], if_quiet_since: Option<Timestamp>) -> Result<usize> {
        let deleted = self.store.delete_runs(keys, if_quiet_since)?;
        deleted.iter().for_each(|key| self.forget(key));
        self.deleted_runs.inc_by(deleted.len() as u64);
        self.announce_logs(deleted.iter(), Timestamp::now(), true);
        self.hear_of_list(deleted.iter().map(|key| &key.project), true);
        Ok(deleted.len())
    }

    /// Returns how many runs were deleted.
    pub fn delete_all(&self, selection: &Selection, report: Report) -> Result<u64> {
        self.settle();
        let runs =
            self.in_steps("Deleting runs", selection, RUNS_PER_STEP, report, |keys| self.delete(keys, None).map(drop))?;
        self.give_space_back().map(|()| runs)
    }

    pub fn give_space_back(&self) -> Result<()> {
        while self.store.shrink()? {}
        Ok(())
    }

    /// Stores under today's rules all that was stored under others. Returns how many runs that was.
    pub fn redact_stored(&self, report: Report) -> Result<u64> {
        let selection = Selection { not_under_rules: Some(self.rules()), ..Selection::default() };
        let runs = self.in_steps("Rewriting runs", &selection, RUNS_PER_REWRITE, report, |keys| {
            Ok(self.store.rewrite(keys, self.rules(), |stored| self.redact_again(stored))?)
        })?;
        let stale = self.store.stale_runs(self.epoch)?.concat();
        for (keys, done) in stale.chunks(RUNS_PER_STEP as usize).zip((0..).step_by(RUNS_PER_STEP as usize)) {
            report(JobProgress::step("Rebuilding the list", done, stale.len() as u64));
            self.derive_anew(keys, true)?;
        }
        report(JobProgress::step("Clearing free pages and the write-ahead log", 0, 1));
        Ok(self.store.purge().map(|()| runs)?)
    }

    pub fn rebuild(&self, report: Report) -> Result<u64> {
        self.in_steps("Rebuilding", &Selection::default(), RUNS_PER_STEP, report, |keys| self.derive_anew(keys, true))
    }

    fn in_steps(
        &self,
        stage: &str,
        selection: &Selection,
        step: u32,
        report: Report,
        work: impl Fn(&[RunKey]) -> Result<()>,
    ) -> Result<u64> {
        let (total, mut done, mut after) = (self.store.count_runs(selection)?, 0, 0);
        // Runs that begin meanwhile are not part of the job, or it might never end.
        while done < total {
            if self.is_stopping.load(Ordering::Relaxed) {
                return Err(Failure::Unavailable("the server is stopping; run this again to go on".into()));
            }
            report(JobProgress::step(stage, done, total));
            let (numbers, keys): (Vec<_>, Vec<_>) = self.store.select_runs(selection, after, step)?.into_iter().unzip();
            let Some(last) = numbers.last() else { break };
            work(&keys)?;
            (after, done) = (*last, done + keys.len() as u64);
        }
        Ok(done)
    }

    pub(super) fn keep_tidying(&self, retention: Retention) {
        let mut tidied_at = Instant::now();
        while !self.is_stopping.load(Ordering::Relaxed) {
            let began = Instant::now();
            // A failure has been logged, and the next round tries again.
            let expired = self.expire(retention).unwrap_or(0);
            if expired > 0 {
                tracing::info!(runs = expired, "expired runs were deleted");
                _ = self.give_space_back();
            }
            if tidied_at.elapsed() >= TIDY_EVERY {
                while self.store.collect_garbage(false).map_err(Failure::from).unwrap_or(false) {}
                _ = self.store.drop_expired_entries().map_err(Failure::from);
                tidied_at = Instant::now();
            }
            // Measuring a very large store is slow, and must not take much of the database's time.
            sleep(if expired > 0 { EXPIRE_EVERY } else { EXPIRE_EVERY.max(50 * began.elapsed()) });
        }
    }

    fn expire(&self, retention: Retention) -> Result<usize> {
        let mut deleted = 0;
        if let Some(age) = retention.age {
            deleted += self.delete_oldest(Timestamp::now().minus(age), u64::MAX)?;
        }
        if let Some(most) = retention.bytes {
            // A run's share of the store is only estimated, so half the excess goes before it is measured again.
            while let count @ 1.. =
                self.delete_oldest(Timestamp::now(), self.store.used_bytes()?.saturating_sub(most).div_ceil(2))?
            {
                deleted += count;
            }
        }
        Ok(deleted)
    }

    fn delete_oldest(&self, before: Timestamp, mut bytes: u64) -> Result<usize> {
        let mut deleted = 0;
        while bytes > 0 && !self.is_stopping.load(Ordering::Relaxed) {
            let oldest = self.store.oldest_runs(before, RUNS_PER_STEP)?.into_iter();
            let needed = oldest.take_while(|(_, size)| {
                let is_needed = bytes > 0;
                bytes = bytes.saturating_sub(*size);
                is_needed
            });
            let keys: Vec<_> = needed.map(|(key, _)| key).collect();
            match if keys.is_empty() { 0 } else { self.delete(&keys, Some(before))? } {
                0 => break,
                count => deleted += count,
            }
        }
        Ok(deleted)
    }
}
