//! `runtower attach`: an AgentsKit devtools feed, as runs.

use std::{
    collections::HashSet,
    io::Read,
    sync::mpsc::{self, SyncSender},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use runtower_model::{Observation, RunId};
use runtower_server::SERVER_ID_PREFIX;
use runtower_sources::{agentskit::Feed, otlp::export};
use ureq::http::Uri;

use crate::{
    client::{self, Client, Connection, Refusal},
    event_stream, terminal,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
const QUEUED_MESSAGES: usize = 10_000;
const MESSAGES_PER_REQUEST: usize = 500;

#[derive(Args)]
pub struct Options {
    /// The feed, such as http://localhost:4999/agentskit/devtools
    #[arg(value_name = "URL")]
    feed: Uri,
    /// The name to show for the agent
    #[arg(long, default_value = "agentskit")]
    name: String,
    /// The project to put the runs in
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Exit when the feed ends, instead of connecting again
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn attach(options: Options) -> Result<()> {
    ensure!(options.feed.scheme().is_some(), "give the feed's whole address, starting with http:// or https://");
    let client = options.connection.sender()?.in_project(options.project)?;
    // An empty request shows now, not at the first event, whether the server is there and takes the key.
    client.post::<serde_json::Value>("/v1/traces", &[], &[("content-type", "application/json")], "{}", SEND_TIMEOUT)?;
    let first = if options.once { Some(connect(&options.feed)?) } else { None };
    let (sender, messages) = mpsc::sync_channel(QUEUED_MESSAGES);
    std::thread::spawn(move || match first {
        Some(stream) => forward(stream, &sender),
        None => stay_connected(&options.feed, &sender),
    });

    let (mut feed, mut announced) = (Feed::new(&options.name), HashSet::new());
    loop {
        let next = messages.recv();
        let has_ended = next.is_err();
        if has_ended {
            feed.settle();
        }
        for data in next.into_iter().chain(messages.try_iter().take(MESSAGES_PER_REQUEST)) {
            match feed.read(&data) {
                Err(cause) if feed.server_id().is_empty() => bail!("this is not an AgentsKit devtools feed: {cause}"),
                Err(cause) => terminal::warn(&format!("skipped a message: {cause}")),
                Ok(Some((first, last))) => terminal::warn(&format!("events {first} to {last} were lost")),
                Ok(None) => {}
            }
            // Its own feed would come back to it for ever.
            ensure!(!feed.server_id().starts_with(SERVER_ID_PREFIX), "this is Runtower's feed; use export and import");
        }
        let records = feed.take();
        send(&client, &records)?;
        for (run, _) in records.iter().filter(|(run, _)| announced.insert(*run)) {
            terminal::print(&format!("{}/runs/{run}", client.url))?;
        }
        if has_ended {
            return Ok(());
        }
    }
}

fn connect(feed: &Uri) -> Result<impl Read + Send + use<>> {
    let response = client::agent_for(&feed.to_string()).get(feed).header("accept", "text/event-stream").call();
    let (head, body) = response.context("cannot reach the feed")?.into_parts();
    ensure!(head.status.is_success(), "the feed answered {}", head.status);
    ensure!(body.mime_type() == Some("text/event-stream"), "the feed did not answer with text/event-stream");
    Ok(body.into_reader())
}

/// A broken connection is no different from one that ended: the next replays what it can.
fn forward(stream: impl Read, sender: &SyncSender<String>) {
    _ = event_stream::messages(stream).map_while(Result::ok).try_for_each(|data| sender.send(data));
}

fn stay_connected(feed: &Uri, sender: &SyncSender<String>) {
    let mut is_failing = false;
    loop {
        let forwarded = connect(feed).map(|stream| forward(stream, sender));
        if let Some(error) = forwarded.as_ref().err().filter(|_| !is_failing) {
            terminal::warn(&format!("{error:#}. Still trying."));
        }
        is_failing = forwarded.is_err();
        std::thread::sleep(RETRY_AFTER);
    }
}

/// Waits for a server that is away or busy, and halves a batch that is too large for it.
fn send(client: &Client, records: &[(RunId, Observation)]) -> Result<()> {
    let mut batches = Vec::from_iter((!records.is_empty()).then_some(records));
    let mut is_failing = false;
    while let Some(batch) = batches.pop() {
        let mut body = Vec::new();
        export::write_json(batch, &mut body)?;
        let json = [("content-type", "application/json")];
        let Err(error) = client.post::<serde_json::Value>("/v1/traces", &[], &json, &body, SEND_TIMEOUT) else {
            continue;
        };
        match Refusal::of(&error) {
            Some(refusal) if refusal.is_final() && batch.len() > 1 => {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([second, first]);
            }
            Some(refusal) if refusal.is_final() => terminal::warn(&format!("skipped a span: {refusal}")),
            Some(refusal) if !refusal.is_busy() => return Err(error),
            _ => {
                if !std::mem::replace(&mut is_failing, true) {
                    terminal::warn(&format!("{error:#}. Still trying."));
                }
                std::thread::sleep(RETRY_AFTER);
                batches.push(batch);
            }
        }
    }
    Ok(())
}
