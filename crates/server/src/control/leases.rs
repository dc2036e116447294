//! Which agent processes are attached to which runs, and the commands waiting for them. Leases are not in the log.

use std::{sync::Arc, time::Duration};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use runtower_engine::Run;
use runtower_model::{
    ControlRecord, Project, RunId, RunKey, Timestamp,
    api::{AgentCommand, Lease, LeaseAnswer, ReceivedCommand},
};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep_until},
};

use super::at_head;
use crate::{
    App,
    failure::{Failure, Result},
};

const LONGEST_WAIT_SECONDS: f64 = 30.0;
/// Long enough for the process to send its next request.
const GRACE: Duration = Duration::from_secs(5);
/// As long as a tool or a model call may reasonably take between two hooks.
const HOOK_LEASE: Duration = Duration::from_secs(600);
const MOST_RUNS: usize = 10_000;

pub(super) type Process = (Project, String);

#[derive(Default)]
pub struct Leases {
    held: Mutex<HashMap<Process, Held>>,
    /// As the store has them, by their key there.
    elsewhere: Mutex<HashMap<String, Held>>,
    /// Those that other replicas have yet to be told of.
    changed: Mutex<HashSet<Process>>,
    has_changed: Notify,
    /// Accepted commands that no process has confirmed.
    outbox: watch::Sender<HashMap<RunKey, Vec<AgentCommand>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Held {
    project: Project,
    stoppable: HashSet<RunId>,
    retryable: HashSet<RunId>,
    pub until: Timestamp,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Attached {
    pub can_stop: bool,
    pub can_retry: bool,
}

impl Leases {
    pub fn attached(&self, run: &Run) -> Attached {
        // Between turns no hook will come to carry a stop.
        if run.summary().session.as_ref().is_some_and(|session| session.idle) {
            return Attached::default();
        }
        let key = run.key();
        let (held, elsewhere, now) = (self.held.lock(), self.elsewhere.lock(), Timestamp::now());
        let live =
            held.values().chain(elsewhere.values()).filter(|held| held.project == key.project && held.until > now);
        live.fold(Attached::default(), |attached, held| Attached {
            can_stop: attached.can_stop || held.stoppable.contains(&key.id),
            can_retry: attached.can_retry || held.retryable.contains(&key.id),
        })
    }

    /// A coding agent is attached for as long as its hooks keep coming.
    pub(super) fn hold_for_hooks(&self, key: &RunKey) {
        let (process, until) = ((key.project.clone(), format!("hooks/{}", key.id)), Timestamp::now().plus(HOOK_LEASE));
        if self.held.lock().get(&process).is_none_or(|held| until.since(held.until) > HOOK_LEASE / 20) {
            let lease =
                Lease { stoppable: vec![key.id], retryable: Vec::new(), received: Vec::new(), wait_seconds: 0.0 };
            self.hold(&process, &lease, until);
        }
    }

    /// Whether a process attached here may be waiting for one of the run's commands.
    pub(super) fn concerns(&self, key: &RunKey) -> bool {
        let names_run = |held: &Held| {
            held.project == key.project && (held.stoppable.contains(&key.id) || held.retryable.contains(&key.id))
        };
        self.held.lock().values().any(names_run) || self.outbox.borrow().contains_key(key)
    }

    pub(super) async fn next_changes(&self) -> Vec<(Process, Held)> {
        self.has_changed.notified().await;
        let changed = std::mem::take(&mut *self.changed.lock());
        let held = self.held.lock();
        changed.into_iter().filter_map(|process| held.get(&process).cloned().map(|held| (process, held))).collect()
    }

    pub(super) fn learn(&self, leases: impl Iterator<Item = (String, Held)>) {
        let (mut elsewhere, now) = (self.elsewhere.lock(), Timestamp::now());
        elsewhere.retain(|_, held| held.until > now);
        elsewhere.extend(leases);
    }

    fn note_change(&self, process: &Process) {
        self.changed.lock().insert(process.clone());
        self.has_changed.notify_one();
    }

    /// Makes the outbox match the run's log.
    pub(super) fn post(&self, run: &Run) {
        let commands: Vec<_> = run.undelivered_commands().collect();
        self.outbox.send_if_modified(|outbox| {
            outbox.remove(run.key());
            !commands.is_empty() && outbox.insert(run.key().clone(), commands).is_none()
        });
    }

    fn commands_for(&self, process: &Process) -> Vec<AgentCommand> {
        let (held, outbox) = (self.held.lock(), self.outbox.borrow());
        let Some(held) = held.get(process) else { return Vec::new() };
        let commands = outbox.iter().filter(|(key, _)| key.project == process.0).flat_map(|(_, commands)| commands);
        let can_honour = |command: &&AgentCommand| match command {
            AgentCommand::Stop { run_id, .. } => held.stoppable.contains(run_id),
            AgentCommand::Retry { run_id, .. } => held.retryable.contains(run_id),
        };
        commands.filter(can_honour).cloned().collect()
    }

    /// Replaces the process's lease, and returns the runs that are new in it.
    fn hold(&self, process: &Process, lease: &Lease, until: Timestamp) -> Vec<RunId> {
        let (mut held, now) = (self.held.lock(), Timestamp::now());
        held.retain(|_, held| held.until > now);
        self.changed.lock().retain(|process| held.contains_key(process));
        let new = Held {
            project: process.0.clone(),
            stoppable: lease.stoppable.iter().copied().collect(),
            retryable: lease.retryable.iter().copied().collect(),
            until,
        };
        let old = held.get(process);
        let added = new.stoppable.iter().filter(|id| old.is_none_or(|old| !old.stoppable.contains(id)));
        let added = added.chain(new.retryable.iter().filter(|id| old.is_none_or(|old| !old.retryable.contains(id))));
        let added = added.copied().collect();
        held.insert(process.clone(), new);
        self.note_change(process);
        added
    }
}

/// Shortens a lease when its request ends early, as it does when the process dies.
struct Request<'a> {
    leases: &'a Leases,
    process: &'a Process,
    until: Timestamp,
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        if let Some(held) = self.leases.held.lock().get_mut(self.process).filter(|held| held.until == self.until) {
            held.until = Timestamp::now().plus(GRACE);
            self.leases.note_change(self.process);
        }
    }
}

/// Renews a process's lease, records what it has received, and waits for its next command.
pub async fn renew(app: &Arc<App>, process: Process, lease: Lease) -> Result<LeaseAnswer> {
    if lease.stoppable.len() + lease.retryable.len() + lease.received.len() > MOST_RUNS {
        return Err(Failure::TooLarge(format!("a lease can name {MOST_RUNS} runs at most")));
    }
    let wait = Duration::from_secs_f64(lease.wait_seconds.clamp(0.0, LONGEST_WAIT_SECONDS));
    let deadline = Instant::now() + wait;
    let request = Request { leases: &app.leases, process: &process, until: Timestamp::now().plus(wait + GRACE) };
    let slot = |id| app.pipeline.slot(&RunKey { project: process.0.clone(), id });
    let added: Vec<_> = app.leases.hold(&process, &lease, request.until).into_iter().map(slot).collect();

    // After a restart, this is how a command that was accepted and not delivered is found again.
    let shared = app.clone();
    let look_for_commands = app.pipeline.blocking(move |pipeline| {
        for slot in added {
            shared.leases.post(&*pipeline.folded(&slot)?);
            slot.changed.send_replace(());
        }
        Ok(())
    });
    look_for_commands.await?;
    for received in &lease.received {
        confirm(app, &slot(received.run_id), received.clone()).await?;
    }

    let mut outbox = app.leases.outbox.subscribe();
    loop {
        let commands = app.leases.commands_for(&process);
        let has_news = commands.is_empty()
            && tokio::select! {
                _ = outbox.changed() => true,
                () = sleep_until(deadline) => false,
                () = app.closed() => false,
            };
        if !has_news {
            return Ok(LeaseAnswer { commands });
        }
    }
}

pub(super) async fn confirm(
    app: &Arc<App>,
    slot: &Arc<crate::pipeline::Slot>,
    ReceivedCommand { command_id, .. }: ReceivedCommand,
) -> Result<()> {
    let shared = app.clone();
    at_head(app, slot, move |run| {
        // Another replica may have recorded the delivery.
        shared.leases.post(run);
        let record = run
            .awaits_delivery(&command_id)
            .then(|| ControlRecord::CommandDelivered { command_id: command_id.clone() });
        Ok((record.into_iter().collect(), ()))
    })
    .await
}
