//! Keeps the derived tables level with the logs, off the acknowledgement path.

use std::{
    sync::{Arc, atomic::Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use runtower_model::{RunKey, api::RunStatus};
use runtower_store::{StoredSheet, Summary};

use super::{Pipeline, Slot};
use crate::failure::{Failure, Result};

const DERIVE_EVERY: Duration = Duration::from_millis(200);
const MEMORY_CHECK_EVERY: Duration = Duration::from_millis(40);

/// How many runs from an earlier process are folded at a time.
const BACKLOG_STEP: usize = 100;
const SMALL_RUN: u32 = 2_000;
/// A request here does not wait for it, but one to another replica sees the delay.
const SHEET_DELAY: Duration = Duration::from_secs(2);
const SHARED_SHEET_DELAY: Duration = Duration::from_millis(400);
const SHEET_DELAY_PER_RECORD: Duration = Duration::from_micros(20);
const REBUILD_WAIT: Duration = Duration::from_secs(5);

/// What is left to derive.
#[derive(Default)]
pub(super) struct Backlog {
    is_read: bool,
    /// Runs listed as another engine, price list or rule set saw them. The list refolds those that it shows.
    other_epoch: Vec<RunKey>,
    /// Runs whose sheet is behind, with when it is due. A sheet costs its whole run, so a busy run's waits a little.
    unsheeted: HashMap<RunKey, (Instant, Arc<Slot>)>,
}

impl Pipeline {
    /// Makes the run list show everything that has been acknowledged. If the disk is full it stays readable as it is.
    pub fn settle(&self) {
        self.settle_those(|_| true);
    }

    fn settle_those(&self, is_wanted: fn(&Slot) -> bool) {
        let mut backlog = self.deriving.lock();
        // A failure has been logged, and the next call tries again.
        _ = self.read_backlog(&mut backlog);
        let behind: Vec<_> = self.behind.lock().extract_if(|_, slot| is_wanted(slot)).map(|(_, slot)| slot).collect();
        if self.derive(&behind, Some(&mut backlog), false).is_err() {
            self.behind.lock().extend(behind.into_iter().map(|slot| (slot.key.clone(), slot)));
        }
    }

    /// The same for the sheets. After a change of version, prices or rules, it waits a while for them to be rebuilt.
    pub fn settle_sheets(&self) -> Result<()> {
        let began = Instant::now();
        loop {
            self.settle_own_sheets();
            let mut backlog = self.deriving.lock();
            match backlog.other_epoch.len() {
                0 => return Ok(()),
                left if began.elapsed() > REBUILD_WAIT => {
                    return Err(Failure::Unavailable(format!(
                        "agents' figures are being rebuilt, with {left} runs to go"
                    )));
                }
                _ => self.derive_backlog_step(&mut backlog)?,
            }
        }
    }

    pub(super) fn settle_own_sheets(&self) {
        self.settle();
        self.derive_sheets(&mut self.deriving.lock(), None);
    }

    /// Derives runs that nothing here appended to. With `replace`, whatever is stored for them gives way.
    pub fn derive_anew(&self, keys: &[RunKey], replace: bool) -> Result<()> {
        for keys in keys.chunks(BACKLOG_STEP) {
            let _alone = self.deriving.lock();
            let slots: Vec<_> = keys.iter().map(|key| self.slot(key)).collect();
            for slot in &slots {
                slot.doubt();
                slot.saved_anchors.store(0, Ordering::Relaxed);
            }
            self.derive(&slots, None, replace)?;
            drop(slots);
            self.evict();
            self.hear_of_list(keys.iter().map(|key| &key.project), true);
        }
        Ok(())
    }

    fn derive_sheets(&self, backlog: &mut Backlog, due_by: Option<Instant>) {
        let due = backlog.unsheeted.values().filter(|(due, _)| due_by.is_none_or(|now| *due <= now));
        let due: Vec<_> = due.map(|(_, slot)| slot.clone()).collect();
        if self.derive(&due, None, false).is_ok() {
            due.iter().for_each(|slot| _ = backlog.unsheeted.remove(&slot.key));
        }
    }

    fn derive_backlog_step(&self, backlog: &mut Backlog) -> Result<()> {
        let from = backlog.other_epoch.len().saturating_sub(BACKLOG_STEP);
        self.derive_cold(&backlog.other_epoch[from..]).map(|()| backlog.other_epoch.truncate(from))
    }

    pub(super) fn keep_deriving(&self) {
        while !self.is_stopping.load(Ordering::Relaxed) {
            let began = Instant::now();
            self.settle();
            let mut backlog = self.deriving.lock();
            self.derive_sheets(&mut backlog, Some(Instant::now()));
            let has_progressed = !backlog.other_epoch.is_empty() && self.derive_backlog_step(&mut backlog).is_ok();
            parking_lot::MutexGuard::unlock_fair(backlog);
            self.evict();
            if has_progressed {
                self.changes.send_modify(|versions| versions.note(None, false));
            } else {
                // With very many open runs, a round is long and mostly repeats the last.
                self.rest((3 * began.elapsed()).clamp(DERIVE_EVERY, 5 * DERIVE_EVERY));
            }
        }
    }

    /// A run leaves memory only once it is derived. Under load, those that have ended cannot wait for the next round.
    fn rest(&self, length: Duration) {
        let until = Instant::now() + length;
        while Instant::now() + MEMORY_CHECK_EVERY < until {
            sleep(MEMORY_CHECK_EVERY);
            let has_news = !self.behind.lock().is_empty();
            if has_news && self.is_over_budget() {
                self.settle_those(Slot::has_ended);
                self.evict();
            }
        }
        sleep(until.saturating_duration_since(Instant::now()));
    }

    fn read_backlog(&self, backlog: &mut Backlog) -> Result<()> {
        if !backlog.is_read {
            let [behind, other_epoch] = self.store.stale_runs(self.epoch)?;
            behind.chunks(BACKLOG_STEP).try_for_each(|step| self.derive_cold(step).map(|()| self.evict()))?;
            (backlog.is_read, backlog.other_epoch) = (true, other_epoch);
        }
        Ok(())
    }

    fn derive_cold(&self, keys: &[RunKey]) -> Result<()> {
        self.derive(&keys.iter().map(|key| self.slot(key)).collect::<Vec<_>>(), None, false)
    }

    /// Given a backlog, it leaves there the sheets of runs that are large or still going.
    fn derive(&self, slots: &[Arc<Slot>], mut backlog: Option<&mut Backlog>, replace: bool) -> Result<()> {
        let (mut summaries, mut new_anchors) = (Vec::new(), Vec::new());
        for slot in slots {
            // One run that cannot be read must not keep the others off the list.
            let Some(run) = self.folded_here(slot).ok().filter(|run| run.observations() > 0) else { continue };
            let saved = slot.saved_anchors.load(Ordering::Relaxed);
            let mut anchors =
                run.session().and_then(|session| session.anchors.get(saved..)).unwrap_or_default().to_vec();
            new_anchors.push((slot, anchors.len()));
            let can_wait = run.summary().status == RunStatus::Running || run.observations() > SMALL_RUN;
            let sheet = match &mut backlog {
                Some(backlog) if can_wait => {
                    let delay = if self.store.is_shared() { SHARED_SHEET_DELAY } else { SHEET_DELAY };
                    let due = Instant::now() + delay + SHEET_DELAY_PER_RECORD * run.observations();
                    backlog.unsheeted.entry(slot.key.clone()).or_insert_with(|| (due, slot.clone()));
                    None
                }
                backlog => {
                    backlog.iter_mut().for_each(|backlog| _ = backlog.unsheeted.remove(&slot.key));
                    let sheet = run.sheet();
                    anchors.extend(sheet.anchors());
                    Some(StoredSheet { times: sheet.times(), data: sheet.encode() })
                }
            };
            let (number, observations) = (slot.number(), run.observations());
            summaries.push(Summary { number, run: run.summary().clone(), observations, anchors, sheet });
        }
        if !summaries.is_empty() {
            self.store.save_summaries(&summaries, self.epoch, replace)?;
            self.announce_listed(summaries.iter().map(|summary| &summary.run.project_id));
        }
        new_anchors.into_iter().for_each(|(slot, count)| _ = slot.saved_anchors.fetch_add(count, Ordering::Relaxed));
        Ok(())
    }
}
