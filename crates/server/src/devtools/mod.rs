//! The AgentsKit devtools feed: every run's model calls, tools and subagents, through one hub.
//!
//! Nothing is translated while nobody listens. Ingest only notes which runs it touched, and the newest of those are
//! caught up on when a client attaches.

mod event;
mod news;

use std::{cmp::Reverse, sync::Arc, time::Duration};

pub use event::FeedEvent;
use foldhash::HashMap;
use news::{News, Progress};
use parking_lot::Mutex;
use runtower_hub::{Hub, Interest, Options, Subscription};
use runtower_model::{RunKey, SpanId, Timestamp};
use tokio::sync::Notify;

use crate::{
    App,
    failure::Result,
    pipeline::{Pipeline, Slot},
    random_hex,
    reading::Evidence,
};

/// How a Runtower server's `hello` is known.
pub const SERVER_ID_PREFIX: &str = "runtower-";
const BUFFER_SIZE: usize = 500;
/// With more than this waiting, the feed skips ahead instead of falling ever further behind.
const MOST_LIVE_MOMENTS: usize = 20_000;
const MOST_REMEMBERED_ROWS: usize = 500_000;
const MOMENTS_PER_READ: usize = 200;
const PAUSE: Duration = Duration::from_millis(20);

pub struct Devtools {
    hub: Hub<FeedEvent>,
    /// Held while catching up.
    runs: Mutex<HashMap<RunKey, Progress>>,
    attached: Notify,
}

impl Default for Devtools {
    fn default() -> Self {
        let options = Options::named(format!("{SERVER_ID_PREFIX}{}", random_hex(6)));
        let hub = Hub::new(Options { buffer_size: BUFFER_SIZE, ..options });
        Self { hub, runs: Mutex::default(), attached: Notify::new() }
    }
}

pub async fn keep_publishing(app: Arc<App>) {
    let mut changes = app.pipeline.changes.subscribe();
    loop {
        app.devtools.attached.notified().await;
        while app.devtools.hub.has_clients() {
            changes.mark_unchanged();
            let shared = app.clone();
            _ = tokio::task::spawn_blocking(move || shared.devtools.catch_up(&shared.pipeline)).await;
            tokio::time::sleep(PAUSE).await;
            _ = changes.changed().await;
        }
    }
}

impl Devtools {
    /// The replay covers all that has been acknowledged. It blocks.
    pub fn attach(&self, pipeline: &Pipeline, interest: Interest<FeedEvent>) -> Subscription<FeedEvent> {
        self.catch_up(pipeline);
        let subscription = self.hub.attach(interest);
        self.attached.notify_one();
        subscription
    }

    fn catch_up(&self, pipeline: &Pipeline) {
        let mut runs = self.runs.lock();
        let recent = pipeline.take_recent();
        let mut touched: HashMap<RunKey, (usize, Timestamp)> = HashMap::default();
        for (position, (key, at)) in recent.commits.into_iter().enumerate() {
            touched.entry(key).and_modify(|seen| *seen = (position, at.min(seen.1))).or_insert((position, at));
        }
        let mut newest_first = Vec::from_iter(touched);
        newest_first.sort_unstable_by_key(|(_, (position, _))| Reverse(*position));

        let mut room = if self.hub.has_clients() { MOST_LIVE_MOMENTS } else { BUFFER_SIZE };
        let (mut has_lost, mut all) = (recent.has_overflowed, Vec::new());
        for (key, (_, since)) in newest_first {
            if room == 0 {
                has_lost = true;
                runs.remove(&key);
                continue;
            }
            let slot = pipeline.slot(&key);
            // A run that has been adopted is told under its adopter.
            let Ok(run) = pipeline.existing(&slot) else { continue };
            let mut news = runs.entry(key).or_default().advance(&run, since);
            drop(run);
            let excess = news.moments.len().saturating_sub(room);
            news.moments.drain(..excess);
            has_lost |= news.has_gap || excess > 0;
            room -= news.moments.len();
            all.push((slot, news));
        }
        if has_lost {
            self.hub.mark_loss();
        }
        for (slot, news) in all.iter().rev() {
            if self.publish(pipeline, slot, news).is_err() {
                self.hub.mark_loss();
            }
        }
        // A run that is forgotten is recalled from its fold's events when it is next touched.
        if runs.values().map(|progress| progress.rows() + 20).sum::<usize>() > MOST_REMEMBERED_ROWS {
            runs.retain(|key, _| all.iter().any(|(slot, _)| slot.key == *key));
        }
    }

    fn publish(&self, pipeline: &Pipeline, slot: &Slot, news: &News) -> Result<()> {
        for moments in news.moments.chunks(MOMENTS_PER_READ) {
            let spans: Vec<SpanId> = moments.iter().map(|moment| moment.row.id).collect();
            for (moment, evidence) in moments.iter().zip(Evidence::load_all(pipeline, slot, &spans)?) {
                FeedEvent::all_at(moment, &evidence, &slot.key)
                    .into_iter()
                    .for_each(|event| _ = self.hub.publish(event));
            }
        }
        if news.was_stopped {
            self.hub.publish(FeedEvent::run_aborted(&slot.key));
        }
        Ok(())
    }
}
