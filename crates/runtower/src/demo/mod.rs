//! `runtower demo`: scripted agents that use the same public endpoints as any other, in real time.

mod agent;
mod story;

use std::{
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::Args;
use runtower_model::{
    RunId,
    api::{AgentCommand, Lease, LeaseAnswer, ReceivedCommand},
};
use runtower_server::random_hex;
use ureq::http::Method;

use self::agent::Agent;
use crate::{
    client::{Client, Connection},
    serve,
    settings::ServeOptions,
    terminal,
};

const LONGEST_EXIT: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Options {
    /// The server [default: the one that uses the data folder, which is started if need be]
    #[arg(long, env = "RUNTOWER_URL")]
    url: Option<String>,
    /// How long the agent waits for your decision
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    approval_seconds: u32,
    #[command(flatten, next_help_heading = "If it starts the server")]
    serve: ServeOptions,
}

/// What the process can stop and retry.
#[derive(Default)]
struct Attached {
    running: Vec<Arc<Agent>>,
    failed: Vec<RunId>,
}

#[derive(Clone)]
struct Stage {
    client: Client,
    session: String,
    attached: Arc<Mutex<Attached>>,
}

pub fn play(options: Options) -> Result<()> {
    let mut connection = Connection { url: options.url, location: options.serve.location.clone() };
    let is_named = connection.url.is_some();
    // With a port given, a server on the default port is not the one that was meant.
    let has_server = |connection: &Connection| -> Result<bool> {
        let client = connection.sender()?;
        Ok(options.serve.port.is_none_or(|port| client.url.ends_with(&format!(":{port}"))) && client.is_reachable())
    };
    let own_server = (!is_named && !has_server(&connection)?).then(|| serve::start(options.serve)).transpose()?;
    connection.url = connection.url.or(own_server.as_ref().map(|running| running.server.local_url.clone()));

    let stage =
        Stage { client: connection.sender()?, session: format!("demo-{}", random_hex(3)), attached: Arc::default() };
    let (listener, leaver, approval_seconds) = (stage.clone(), stage.clone(), options.approval_seconds);
    thread::spawn(move || listener.take_commands());
    let show = thread::spawn(move || -> Result<()> {
        let (sync, refund) = (new_run_id(), new_run_id());
        terminal::print(&format!(
            "Playing two scripted agents. No model is called. Watch at {}/runs",
            stage.client.url
        ))?;
        let other = stage.clone();
        let failing = thread::spawn(move || other.perform(sync, |agent| story::sync_catalogue(agent, false)));
        terminal::print(&format!("  {sync}  fails, and can be retried while the demo runs"))?;
        terminal::print(&format!("  {refund}  asks for your approval, and can be stopped"))?;
        stage.perform(refund, |agent| story::refund(agent, approval_seconds))?;
        failing.join().expect("the script does not panic")?;
        terminal::print("The demo has ended.")
    });
    match own_server {
        Some(server) => server.until_signal(|| leaver.stop_all()),
        None => {
            serve::exit_on_signal(move || leaver.stop_all())?;
            show.join().expect("the script does not panic")?;
            if terminal::is_interactive() {
                terminal::print("The failed run can still be retried. Press Enter to leave.")?;
                std::io::stdin().read_line(&mut String::new())?;
            }
            Ok(())
        }
    }
}

impl Stage {
    fn perform(&self, run: RunId, story: impl FnOnce(&Agent) -> agent::Step) -> Result<()> {
        let agent = Arc::new(Agent::new(self.client.clone(), run, self.session.clone()));
        self.attached().running.push(agent.clone());
        let outcome = story(&agent);
        let mut attached = self.attached();
        attached.running.retain(|other| other.run != run);
        match outcome {
            Err(agent::Halt::Unreachable(error)) => return Err(error),
            Err(agent::Halt::Failed(..)) => attached.failed.push(run),
            Ok(_) | Err(agent::Halt::Stopped) => {}
        }
        Ok(())
    }

    /// Ends the runs that are going, which would otherwise look live for good.
    fn stop_all(&self) {
        let deadline = Instant::now() + LONGEST_EXIT;
        while !self.attached().running.is_empty() && Instant::now() < deadline {
            self.attached().running.iter().for_each(|agent| agent.stop());
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn take_commands(&self) {
        let (path, mut received) = (format!("/api/v1/control/leases/{}", random_hex(16)), Vec::new());
        loop {
            let attached = self.attached();
            let stoppable = attached.running.iter().map(|agent| agent.run).collect();
            // A short wait, so that the lease follows runs as they start and end.
            let lease =
                Lease { stoppable, retryable: attached.failed.clone(), received: received.clone(), wait_seconds: 0.25 };
            drop(attached);
            match self.client.send::<LeaseAnswer>(Method::PUT, &path, &lease) {
                Ok(answer) => received = answer.commands.into_iter().map(|command| self.obey(command)).collect(),
                Err(_) => thread::sleep(Duration::from_secs(1)),
            }
        }
    }

    fn obey(&self, command: AgentCommand) -> ReceivedCommand {
        match command {
            AgentCommand::Stop { command_id, run_id, .. } => {
                self.attached().running.iter().filter(|agent| agent.run == run_id).for_each(|agent| agent.stop());
                ReceivedCommand { run_id, command_id }
            }
            AgentCommand::Retry { command_id, run_id, new_run_id, .. } => {
                self.attached().failed.retain(|run| *run != run_id);
                let stage = self.clone();
                thread::spawn(move || stage.perform(new_run_id, |agent| story::sync_catalogue(agent, true)));
                ReceivedCommand { run_id, command_id }
            }
        }
    }

    fn attached(&self) -> std::sync::MutexGuard<'_, Attached> {
        self.attached.lock().expect("the script does not panic")
    }
}

fn new_run_id() -> RunId {
    random_hex(16).parse().expect("16 random bytes are a run id")
}
