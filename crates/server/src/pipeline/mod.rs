//! From a redacted commit to the store, and from the store to the folds that readers see.
//!
//! Requests decode and redact side by side. One thread appends, joining all that wait into one synced transaction.
//! Another keeps the run list current and memory within its budget, a third seals quiet runs, and a fourth
//! deletes what has expired.

mod adoption;
mod deriving;
mod eviction;
mod ingest;
mod maintenance;
mod notices;
mod recent;
mod restore;
mod sealing;
mod slot;

mod versions;
mod writer;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
    mpsc,
};

use foldhash::HashMap;
pub use ingest::overtaken;
pub use maintenance::Report;
pub use notices::Notice;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use runtower_engine::{FOLD_VERSION, Prices, Run};
use runtower_model::{Project, RunId, RunKey, Timestamp};
use runtower_redact::Redactor;
use runtower_sources::Scrubber;
use runtower_store::{Store, StoredCommit, parallel::cores};
pub use slot::Slot;
use tokio::sync::{Semaphore, watch};
use versions::Versions;
pub use writer::Admission;

use crate::{
    Limits, Retention,
    failure::{Failure, Result},
};

/// How often an append that another replica got in front of is planned or judged again.
pub const ATTEMPTS: usize = 20;

pub struct Pipeline {
    pub store: Store,
    pub scrubber: Scrubber,
    pub limits: Limits,
    /// Covers everything but the log that changes a run's events.
    pub epoch: u32,
    pub changes: watch::Sender<Versions>,
    pub deleted_runs: Counter,
    prices: Arc<Prices>,
    slots: Mutex<HashMap<RunKey, Arc<Slot>>>,
    /// Runs whose row in the list is behind their log.
    behind: Mutex<HashMap<RunKey, Arc<Slot>>>,
    /// Held while the list is brought up to date. It starts with what an earlier process left undone unread.
    deriving: Mutex<deriving::Backlog>,
    /// Shared while records follow the routes, and exclusive while a route is added.
    routing: tokio::sync::RwLock<()>,
    recent: Mutex<recent::Recent>,
    jobs: mpsc::Sender<writer::Job>,
    /// One permit for each KiB that may wait for the writer.
    queue: Arc<Semaphore>,
    decoders: Semaphore,
    /// Each request holds a copy from when its body has arrived until it is answered.
    ingesting: Arc<()>,
    is_stopping: AtomicBool,
}

impl Pipeline {
    pub fn start(store: Store, redactor: Redactor, prices: Prices, limits: Limits, retention: Retention) -> Arc<Self> {
        let version = env!("CARGO_PKG_VERSION");
        let epoch = format!("{version} {FOLD_VERSION} {} {}", redactor.version(), prices.fingerprint());
        let (jobs, job_queue) = mpsc::channel();
        let pipeline = Arc::new(Self {
            store,
            scrubber: Scrubber::new(redactor),
            limits,
            epoch: xxhash_rust::xxh3::xxh3_64(epoch.as_bytes()) as u32,
            changes: watch::Sender::new(Versions::starting_at(Timestamp::now())),
            deleted_runs: Counter::default(),
            prices: Arc::new(prices),
            slots: Mutex::default(),
            behind: Mutex::default(),
            deriving: Mutex::default(),
            routing: Default::default(),
            recent: Mutex::default(),
            jobs,
            queue: Arc::new(Semaphore::new(limits.queue_kib())),
            decoders: Semaphore::new(cores()),
            ingesting: Arc::default(),
            is_stopping: AtomicBool::new(false),
        });
        pipeline.spawn("writer", move |pipeline| pipeline.write_jobs(&job_queue));
        pipeline.spawn("deriver", Self::keep_deriving);
        pipeline.spawn("sealer", Self::keep_sealing);
        pipeline.spawn("tidier", move |pipeline| pipeline.keep_tidying(retention));
        pipeline
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.settle_own_sheets();
    }

    /// The bytes that wait to be stored, the runs in memory, and the runs whose listing is behind.
    pub fn levels(&self) -> [usize; 3] {
        let waiting = (self.limits.queue_kib() - self.queue.available_permits()) << 10;
        let in_memory = self.slots.lock().len();
        [waiting, in_memory, self.behind.lock().len()]
    }

    pub fn rules(&self) -> u32 {
        self.scrubber.redactor().version()
    }

    /// Runs work that waits for a lock or the disk away from the threads that serve connections.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pipeline = self.clone();
        tokio::task::spawn_blocking(move || work(&pipeline)).await?
    }

    /// Reads a run that exists, with everything that has been acknowledged folded in.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        slot: &Arc<Slot>,
        read: impl FnOnce(&Run) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slot = slot.clone();
        self.blocking(move |pipeline| read(&*pipeline.existing(&slot)?)).await
    }

    pub async fn find(self: &Arc<Self>, id: RunId, project: Option<Project>) -> Result<Arc<Slot>> {
        self.find_among(id, project.map(|project| [project].into())).await
    }

    /// The first run that was stored under the id, in one of `projects` or else in any. An adopted run's id leads to
    /// its adopter.
    pub async fn find_among(self: &Arc<Self>, id: RunId, projects: Option<Arc<[Project]>>) -> Result<Arc<Slot>> {
        self.blocking(move |pipeline| {
            let mut holders = pipeline.store.projects_with(id)?.into_iter();
            if let Some(project) = holders.find(|holder| projects.as_ref().is_none_or(|all| all.contains(holder))) {
                return Ok(pipeline.slot(&RunKey { project, id }));
            }
            for project in projects.as_ref().map_or(vec![None], |all| all.iter().map(Some).collect()) {
                if let Some(adopter) = pipeline.store.follow_routes(project, &[id])?.pop().flatten() {
                    return Ok(pipeline.slot(&adopter));
                }
            }
            Err(Failure::NotFound("run"))
        })
        .await
    }

    /// Applies today's rules to what was stored under others.
    pub fn redact_again(&self, stored: &mut StoredCommit) {
        if stored.rules != self.rules() {
            self.scrubber.scrub(&mut stored.commit.observations);
        }
    }

    fn spawn(self: &Arc<Self>, name: &str, work: impl FnOnce(&Self) + Send + 'static) {
        let pipeline = self.clone();
        std::thread::Builder::new().name(name.into()).spawn(move || work(&pipeline)).expect("a thread can start");
    }
}
