//! The bounded queue in front of the store, and the thread that empties it.

use std::sync::{Arc, mpsc::Receiver};

use foldhash::HashSet;
use runtower_model::{Commit, ControlRecord, Observation, Project, RunKey, Timestamp};
use runtower_store::{Append, Appended, Condition};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::{Pipeline, Slot};
use crate::failure::{Failure, Result};

/// What a request costs in the queue before its body is counted.
const REQUEST_KIB: u32 = 16;
const JOBS_PER_TRANSACTION: usize = 1_000;

/// A request's share of the queue. It travels with the data, so memory stays bounded even if the sender gives up.
pub struct Admission(OwnedSemaphorePermit);

pub(super) struct Job {
    appends: Vec<Append>,
    _admission: Option<Arc<Admission>>,
    done: oneshot::Sender<Result<Written>>,
}

#[derive(Default)]
pub(super) struct Written {
    pub slots: Vec<Arc<Slot>>,
    /// The appends that would have passed their limit.
    pub too_long: Vec<Append>,
    /// Another replica got in first, and nothing was written.
    pub is_overtaken: bool,
}

impl Admission {
    /// Grows the share to `bytes` in all.
    pub fn cover(&mut self, bytes: usize) -> Result<()> {
        let more = ((bytes >> 10) + REQUEST_KIB as usize).saturating_sub(self.0.num_permits());
        self.0.merge(self.0.semaphore().clone().try_acquire_many_owned(more as u32).map_err(|_| overloaded())?);
        Ok(())
    }
}

impl Pipeline {
    pub fn admit(&self) -> Result<Admission> {
        self.queue.clone().try_acquire_many_owned(REQUEST_KIB).map(Admission).map_err(|_| overloaded())
    }

    /// Redacts the records and stores them in one transaction. Control records always get in. Returns false, having
    /// stored nothing, if a run has had others since it was judged at the given length.
    pub async fn append_control(&self, records: Vec<(RunKey, u32, Vec<ControlRecord>)>) -> Result<bool> {
        let received_at = Timestamp::now();
        let appends = records.into_iter().map(|(key, judged_at, records)| {
            let mut observations: Vec<_> = records.into_iter().map(Observation::Control).collect();
            self.scrubber.scrub(&mut observations);
            Append {
                condition: Condition::JudgedAt(judged_at),
                ..Append::new(key, Commit { received_at, observations }, u32::MAX)
            }
        });
        Ok(!self.write(appends.collect(), None).await?.is_overtaken)
    }

    pub(super) async fn write(&self, appends: Vec<Append>, admission: Option<Arc<Admission>>) -> Result<Written> {
        let stopped = || Failure::Unavailable("the store's writer has stopped".into());
        let (done, written) = oneshot::channel();
        self.jobs.send(Job { appends, _admission: admission, done }).map_err(|_| stopped())?;
        written.await.map_err(|_| stopped())?
    }

    pub(super) fn write_jobs(&self, queue: &Receiver<Job>) {
        while let Ok(first) = queue.recv() {
            let jobs: Vec<Job> = [first].into_iter().chain(queue.try_iter().take(JOBS_PER_TRANSACTION)).collect();
            let groups: Vec<&[Append]> = jobs.iter().map(|job| &job.appends[..]).collect();
            match self.store.append(&groups, self.rules()).map_err(Failure::from) {
                Ok(results) => self.deliver(jobs, results),
                Err(failure) => jobs.into_iter().for_each(|job| _ = job.done.send(Err(failure.clone()))),
            }
        }
    }

    fn deliver(&self, jobs: Vec<Job>, results: Vec<Appended>) {
        let appends = || jobs.iter().flat_map(|job| &job.appends);
        let has_control = appends().any(|append| matches!(append.condition, Condition::JudgedAt(_)));
        let since = appends().map(|append| append.commit.received_at).min().unwrap_or_default();
        self.announce_logs(appends().map(|append| &append.key), since, has_control);
        let projects: HashSet<Project> = appends().map(|append| append.key.project.clone()).collect();
        let mut results = results.into_iter();
        for job in jobs {
            let mut written = Written::default();
            for (append, result) in job.appends.into_iter().zip(&mut results) {
                match result {
                    Appended::At { run, first } => {
                        let slot = self.slot(&append.key);
                        let received_at = append.commit.received_at;
                        slot.deliver(run, first, append.commit);
                        self.note_recent(&append.key, received_at);
                        self.behind.lock().insert(append.key, slot.clone());
                        written.slots.push(slot);
                    }
                    Appended::TooLong => written.too_long.push(append),
                    Appended::Overtaken => written.is_overtaken = true,
                }
            }
            _ = job.done.send(Ok(written));
        }
        self.hear_of_list(&projects, has_control);
    }
}

fn overloaded() -> Failure {
    Failure::Unavailable("too much telemetry is waiting to be stored (the max-queue-mib setting); try again".into())
}
