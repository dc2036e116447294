//! `runtower hook`. The agent waits for this process, so it makes one request and leaves all else to the courier.

mod courier;
mod event;
mod following;
mod spool;

use std::{
    io::{self, Read},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use runtower_engine::policy;
use runtower_model::{
    Timestamp,
    api::{Connector, PolicyMode},
};
use runtower_redact::Redactor;
use runtower_server::{PolicyFile, RedactionSettings};
use runtower_sources::connectors::Hook;
use serde_json::Value;

use self::{event::Event, following::Following, spool::Spool};
use crate::{
    client::{Client, Connection, Refusal},
    terminal,
};

/// How long a server that is not asking a person may take.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);
/// The server ends a wait for a person itself. This is for one that hangs instead.
const WAIT_MARGIN: Duration = Duration::from_secs(10);
/// Every agent takes this exit code for a refusal.
const REFUSED: u8 = 2;
pub const LONGEST_WAIT_SECONDS: i64 = 86_400;

#[derive(Args)]
pub struct Options {
    #[arg(value_parser = PossibleValuesParser::new(["claude-code", "codex", "gemini-cli", "cursor", "generic"])
        .map(|name| Connector::named(&name).expect("each is a connector's name")))]
    agent: Connector,
    /// Send permission prompts to the page, and wait this long for a person
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=LONGEST_WAIT_SECONDS))]
    approvals: Option<u32>,
    /// The project to put the session in
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Deliver spooled events and new transcript rows, in place of answering a hook
    #[arg(long, hide = true)]
    courier: bool,
    #[command(flatten)]
    connection: Connection,
}

struct Setup {
    data_dir: PathBuf,
    client: Client,
    /// An error if the settings cannot be read, as what must be masked is then unknown.
    redaction: Result<RedactionSettings>,
}

pub fn run(options: Options) -> Result<ExitCode> {
    let observed_at = Timestamp::now();
    let setup = Setup::find(&options)?;
    if options.courier {
        return courier::deliver(&setup.data_dir, &setup.client).map(|()| ExitCode::SUCCESS);
    }
    let mut payload = Vec::new();
    io::stdin().read_to_end(&mut payload)?;
    let payload = String::from_utf8_lossy(&payload);
    let hook = match Hook::parse(options.agent, &payload) {
        Ok(hook) => hook,
        Err(cause) => return setup.answer_unreadable(cause),
    };
    let event = Event::new(&hook, &payload, options.project.clone(), observed_at);
    let wait = options.approvals.filter(|_| hook.gate().is_some());
    // Noted first, since the agent may end this process while it waits for a person.
    report(Following::in_folder(&setup.data_dir).note(&hook, options.project).context("cannot note the transcript"));
    match ask_server(&setup.client, &event, wait) {
        Ok(answer) => {
            terminal::print_json(&answer)?;
            report(courier::start_if_needed(&setup.data_dir, &setup.client).context("cannot start the courier"));
        }
        Err(error) => setup.answer_alone(&hook, event, &error)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn ask_server(client: &Client, event: &Event, wait_seconds: Option<u32>) -> Result<Value> {
    let Some(seconds) = wait_seconds else { return event.post(client, None, ANSWER_TIMEOUT) };
    // A hung server and a person who is thinking look alike, so the server must first show that it is awake.
    anyhow::ensure!(client.answers_within(ANSWER_TIMEOUT), "{} does not answer", client.url);
    event.post(client, Some(seconds), Duration::from_secs(seconds.into()) + WAIT_MARGIN)
}

impl Setup {
    fn find(options: &Options) -> Result<Self> {
        let location = &options.connection.location;
        let (data_dir, port, redaction) = match location.find_away_from_here() {
            Ok((data_dir, file)) => (data_dir, file.port, Ok(file.redaction)),
            Err(error) => (location.folder_without_settings()?, None, Err(error)),
        };
        Ok(Self { client: options.connection.sender_for(&data_dir, port), data_dir, redaction })
    }

    fn answer_alone(self, hook: &Hook, event: Event, failure: &anyhow::Error) -> Result<()> {
        let decision = PolicyFile::in_folder(&self.data_dir).in_force().decide(hook, false);
        terminal::print_json(&hook.answer(&policy::verdict(&decision)))?;
        if Refusal::of(failure).is_some_and(Refusal::is_final_for_event) {
            terminal::warn(&format!("the server refused this event: {failure}"));
            return Ok(());
        }
        if Refusal::of(failure).is_some_and(Refusal::is_unauthenticated) {
            terminal::warn(&format!("the server's rules and approvals are not in force: {failure}"));
        }
        let spooled = self.redaction.and_then(|settings| {
            Spool::in_folder(&self.data_dir).append(&event.answered(decision, &Redactor::new(&settings)?))
        });
        report(spooled.context("this event was not kept"));
        Ok(())
    }

    /// It may be a tool call that a rule would block.
    fn answer_unreadable(&self, cause: &str) -> Result<ExitCode> {
        terminal::warn(cause);
        let policy = PolicyFile::in_folder(&self.data_dir).in_force();
        if policy.mode == PolicyMode::Enforce && policy.rule_count() > 0 {
            return Ok(ExitCode::from(REFUSED));
        }
        terminal::print("{}").map(|()| ExitCode::SUCCESS)
    }
}

/// A failing exit code would void the answer, so trouble on the side is only mentioned.
fn report(outcome: Result<()>) {
    if let Err(error) = outcome {
        terminal::warn(&format!("{error:#}"));
    }
}
