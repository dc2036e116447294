//! Reads a devtools feed's envelopes: drops what a reconnection replays, notices what was lost, and hands each event
//! to its run.

use std::sync::Arc;

use foldhash::HashMap;
use runtower_model::{Observation, Origin, RunId, SpanId, Timestamp};

use super::{
    origin,
    run::{Event, Run},
    time,
};
use crate::json::{Fields, Json};

/// Beyond this, a run that has ended is let go, or else the one that has been quiet longest.
const MOST_OPEN_RUNS: usize = 1_000;

pub struct Feed {
    origin: Arc<Origin>,
    server_id: String,
    /// The newest event's sequence number and time.
    newest: (u64, Timestamp),
    /// By the `runId` that some programs add to their events. Without it there is one at a time.
    runs: HashMap<String, Run>,
    records: Vec<(RunId, Observation)>,
}

impl Feed {
    pub fn new(service: &str) -> Self {
        let (server_id, newest, runs, records) = Default::default();
        Self { origin: origin(service), server_id, newest, runs, records }
    }

    pub fn server_id(&self) -> &str {
        &self.server_id
    }

    /// Takes the `data` of one server-sent event. Gives the first and last numbers of the events lost before it.
    pub fn read(&mut self, data: &str) -> Result<Option<(u64, u64)>, String> {
        let envelope = Fields::parse(data).ok_or("a message is not a JSON object")?;
        match envelope.string("type").as_deref() {
            Some("hello") if envelope.get("protocol").and_then(Json::number) != Some(1.0) => {
                return Err("the feed does not speak protocol 1".into());
            }
            Some("hello") => {
                let server_id = envelope.string("serverId").unwrap_or_default();
                if server_id != self.server_id {
                    self.restart();
                    self.server_id = server_id.into_owned();
                }
            }
            Some("agent-event") => {
                let seq = envelope.get("seq").and_then(Json::number).filter(|seq| *seq >= 1.0);
                let (seq, at) = seq.zip(time(envelope.get("at"))).ok_or("an event has no seq or no time")?;
                return Ok(self.event(seq as u64, at, &envelope.object("event").unwrap_or_default()));
            }
            _ => {}
        }
        Ok(None)
    }

    /// For when the feed is over. See [`Run::settle`].
    pub fn settle(&mut self) {
        self.runs.values_mut().for_each(|run| run.settle(&mut self.records));
    }

    /// The reports of spans since the last call. Ids come from the feed, so reading it again repeats them.
    pub fn take(&mut self) -> Vec<(RunId, Observation)> {
        std::mem::take(&mut self.records)
    }

    fn restart(&mut self) {
        self.settle();
        (self.runs, self.newest) = Default::default();
    }

    fn event(&mut self, seq: u64, at: Timestamp, fields: &Fields) -> Option<(u64, u64)> {
        if seq <= self.newest.0 {
            // A replayed event cannot be later than the newest. This one is from a restart under a fixed server id.
            if at <= self.newest.1 {
                return None;
            }
            self.restart();
        }
        let (previous, _) = std::mem::replace(&mut self.newest, (seq, at));
        let identity = ["agentskit", &self.server_id, &seq.to_string(), &at.0.to_string()];
        let event = Event { id: SpanId::derive(&identity), at, fields };
        let lost = (seq - 1 > previous).then(|| (previous + 1, seq - 1));
        if let Some(lost) = lost {
            let open = self.runs.values().filter(|run| !run.has_ended());
            open.for_each(|run| run.mark_gap(lost, at, &mut self.records));
            // Only a `runId` could show that what follows a gap is the same run.
            self.runs.remove("");
        }

        let key = fields.first_of(&["runId", "id"]).map(Json::to_text).unwrap_or_default();
        let mut current = self.runs.remove(&key);
        if let Some(mut over) = current.take_if(|run| run.is_followed_by(&event)) {
            over.settle(&mut self.records);
        }
        let lost_start = lost.filter(|_| current.is_none() && !event.starts_a_run());
        let mut run = match current {
            Some(run) => run,
            None if event.kind() == "run-aborted" => return lost,
            None => Run::new(RunId::derive(&identity), &self.origin, at, &mut self.records),
        };
        lost_start.into_iter().for_each(|lost| run.mark_gap(lost, at, &mut self.records));
        run.read(&event, &mut self.records);
        self.runs.insert(key, run);
        if self.runs.len() > MOST_OPEN_RUNS
            && let Some(oldest) =
                self.runs.iter().min_by_key(|(_, run)| (!run.has_ended(), run.last_at)).map(|(key, _)| key.clone())
        {
            self.runs.remove(&oldest);
        }
        lost
    }
}
