//! `runtower serve` and `runtower open`.

use std::{pin::Pin, process::Stdio};

use anyhow::Result;
use clap::Args;
use runtower_model::api::SignInLink;
use runtower_server::{DataFolder, STACK_BYTES, Secret, Server};
use tokio::runtime::Runtime;

use crate::{
    client::Connection,
    logs::{self, LogFormat},
    settings::{Resolved, ServeOptions},
    terminal,
};

/// Reads wait for locks and the disk on these threads.
const BLOCKING_THREADS: usize = 32;

const MOST_OPEN_FILES: u64 = 65_536;

type Stop = Pin<Box<dyn Future<Output = ()> + Send>>;

pub struct Running {
    runtime: Runtime,
    pub server: Server,
    stop: Stop,
}

#[derive(Args)]
pub struct OpenOptions {
    #[command(flatten)]
    connection: Connection,
    /// Only print the sign-in link
    #[arg(long)]
    no_open: bool,
}

pub fn start(options: ServeOptions) -> Result<Running> {
    let Resolved { settings, opens_browser, log_format } = options.resolve()?;
    logs::start(log_format);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(BLOCKING_THREADS)
        .thread_stack_size(STACK_BYTES)
        .build()?;
    // A thousand streams need more than the usual 1,024 files.
    _ = rlimit::increase_nofile_limit(MOST_OPEN_FILES);
    let server = runtime.block_on(Server::start(settings.clone()))?;
    let stop = runtime.block_on(async { stop_signal() })?;

    tracing::info!(url = server.local_url, version = env!("CARGO_PKG_VERSION"), "the server is listening");
    // Such logs are collected, and a sign-in link must not be.
    if log_format == LogFormat::Json {
        return Ok(Running { runtime, server, stop });
    }
    let mut lines = vec![
        format!("Runtower is listening on {}\n", server.local_url),
        format!("  Sign in      {}", server.sign_in_link()),
        format!("  Send traces  OTEL_EXPORTER_OTLP_ENDPOINT={}", server.local_url),
    ];
    lines.extend(server.grpc_address.map(|address| format!("  gRPC         {address}")));
    if settings.needs_ingest_key() {
        let path = DataFolder(settings.store.folder.clone()).path_of(Secret::IngestKey);
        let place = if settings.ingest_key.is_some() { "RUNTOWER_KEY".into() } else { path.display().to_string() };
        lines.push(format!("  Ingest key   needed by senders; it is in {place}"));
    }
    if settings.store.database_url.is_some() {
        lines.push("  Database     PostgreSQL".into());
    }
    lines.extend(settings.store.object_store.iter().map(|objects| format!("  Payloads     {}", objects.url)));
    lines.push(format!("  Data         {}\n", settings.store.folder.display()));
    // A server whose output nobody reads still serves.
    _ = terminal::print(&lines.join("\n"));
    if opens_browser && let Some(link) = runtime.block_on(server.single_use_link()) {
        open_browser(&link);
    }
    Ok(Running { runtime, server, stop })
}

impl Running {
    /// The server still answers during `last_words`.
    pub fn until_signal(self, last_words: impl FnOnce()) -> Result<()> {
        self.runtime.block_on(self.stop);
        last_words();
        self.runtime.block_on(self.server.stop());
        self.runtime.shutdown_background();
        Ok(())
    }
}

/// For a process that runs no server: after Ctrl+C it says its `last_words`, and exits.
pub fn exit_on_signal(last_words: impl FnOnce() + Send + 'static) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let stop = runtime.block_on(async { stop_signal() })?;
    std::thread::spawn(move || {
        runtime.block_on(stop);
        last_words();
        std::process::exit(0);
    });
    Ok(())
}

pub fn open(options: &OpenOptions) -> Result<()> {
    let link: SignInLink = options.connection.operator()?.get("/api/v1/sign-in-link", &[])?;
    terminal::print(&terminal::line(&link.url))?;
    if !options.no_open {
        open_browser(&link.single_use_url);
    }
    Ok(())
}

/// On a machine with no browser, the printed link is the way in.
fn open_browser(url: &str) {
    let opened = open::commands(url).into_iter().find_map(|mut opener| {
        opener
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .env_remove("RUNTOWER_TOKEN")
            .spawn()
            .ok()
    });
    // Some openers stay for as long as the browser does.
    std::thread::spawn(|| opened.map(|mut opener| opener.wait()));
}

/// It listens from now on, so that a signal which comes early also drains.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<Stop> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Past a limit on file size, a write then fails as on a full disk, instead of ending the process.
    drop(signal(SignalKind::from_raw(SIGXFSZ))?);
    Ok(Box::pin(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }))
}

#[cfg(unix)]
const SIGXFSZ: i32 = 25;

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<Stop> {
    Ok(Box::pin(async { _ = tokio::signal::ctrl_c().await }))
}
