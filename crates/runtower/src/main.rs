//! The `runtower` command.

mod attach;
mod client;
mod connect;
mod decide;
mod demo;
mod doctor;
mod event_stream;
mod hook;
mod import;
mod logs;
mod maintain;
mod mcp;
mod policy;
mod private_files;
mod read;
mod serve;
mod settings;
mod terminal;
mod token;
mod trace_files;
mod transcripts;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use runtower_model::api::Decision;

use crate::settings::ServeOptions;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A control tower for AI agents. Without a command, it starts the server.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: ServeOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Start the server and open the page
    Serve(ServeOptions),
    /// Open the page, signed in
    Open(serve::OpenOptions),
    /// Play a scripted agent, starting the server if none runs
    Demo(demo::Options),
    /// Watch and steer a coding agent: install its hooks and its telemetry export
    Connect(connect::ConnectOptions),
    /// Undo `connect`
    Disconnect(connect::Target),
    /// Bring in trace files, bundles and coding agents' transcripts
    Import(import::Options),
    /// Turn an AgentsKit devtools feed into runs
    Attach(attach::Options),
    /// List runs
    Runs(read::runs::Options),
    /// Print a run's tree, totals and findings
    Show(read::show::Options),
    /// Follow one run, or all of them
    Tail(read::tail::Options),
    /// Find text in names, errors and payloads
    Search(read::search::Options),
    /// Fail unless a run completed within limits on errors, tokens, cost and duration
    Check(read::check::Options),
    /// Save a run as an HTML page, a Markdown digest, OTLP JSON or a bundle
    Export(read::export::Options),
    /// Let a coding agent read runs: an MCP server on standard input and output
    Mcp(client::Connection),
    /// Answer one of a coding agent's hooks, given on standard input
    Hook(hook::Options),
    /// Work with the rules for coding agents' tool calls
    #[command(subcommand)]
    Policy(policy::Command),
    /// List the approvals that are waiting for a person
    Approvals(decide::ListOptions),
    /// Let a waiting tool call run
    Approve(decide::DecisionOptions),
    /// Refuse a waiting tool call
    Deny(decide::DecisionOptions),
    /// Tell a running agent to stop
    Stop(decide::StopOptions),
    /// Run a failed run again
    Retry(decide::RunOptions),
    /// Say which signals each connector has sent, and how to get the others
    Doctor(doctor::Options),
    /// Create, list, expire and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Delete a run, a session or a project
    Delete(maintain::DeleteOptions),
    /// Apply the server's redaction rules to what was stored before them
    Redact(client::Connection),
    /// Derive the run list and the agents' figures anew
    Rebuild(client::Connection),
    /// Copy the store to one file, while the server runs
    Backup(maintain::FileOptions),
    /// Fill an empty store from a backup
    Restore(maintain::FileOptions),
    /// Copy the data folder's store to PostgreSQL
    Migrate(settings::StoreOptions),
    /// Print the HTTP API's OpenAPI document
    Openapi,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    #[expect(deprecated, reason = "the other provider adds minutes of C to every build, for a few outgoing calls")]
    let provider = rustls::crypto::ring::default_provider();
    provider.install_default().expect("nothing else installs one");
    let command = arguments.command.unwrap_or(Command::Serve(arguments.serve));
    if !matches!(command, Command::Serve(_)) {
        logs::start(logs::LogFormat::Text);
    }
    match run(command) {
        Ok(code) => code,
        Err(error) if terminal::is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::warn(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    let outcome = match command {
        Command::Serve(options) => serve::start(options)?.until_signal(|| ()),
        Command::Open(options) => serve::open(&options),
        Command::Demo(options) => demo::play(options),
        Command::Connect(options) => connect::connect(options),
        Command::Disconnect(target) => connect::disconnect(target),
        Command::Import(options) => import::import(options),
        Command::Attach(options) => attach::attach(options),
        Command::Runs(options) => return Ok(read::exit_code(read::runs::list(&options))),
        Command::Show(options) => return Ok(read::exit_code(read::show::show(&options))),
        Command::Tail(options) => return Ok(read::exit_code(read::tail::tail(&options))),
        Command::Search(options) => return Ok(read::exit_code(read::search::search(&options))),
        Command::Check(options) => return Ok(read::exit_code(read::check::check(&options))),
        Command::Export(options) => return Ok(read::exit_code(read::export::export(&options))),
        Command::Mcp(connection) => mcp::serve(connection),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "runtower", &mut script);
            terminal::print(String::from_utf8(script)?.trim_end())
        }
        Command::Hook(options) => return hook::run(options),
        Command::Policy(command) => policy::run(command),
        Command::Approvals(options) => decide::list(&options),
        Command::Approve(options) => decide::decide(options, Decision::Approve),
        Command::Deny(options) => decide::decide(options, Decision::Deny),
        Command::Stop(options) => decide::stop(options),
        Command::Retry(options) => decide::retry(&options),
        Command::Doctor(options) => doctor::examine(&options),
        Command::Token(command) => token::run(command),
        Command::Delete(options) => maintain::delete(&options),
        Command::Redact(connection) => maintain::redact(&connection),
        Command::Rebuild(connection) => maintain::rebuild(&connection),
        Command::Backup(options) => maintain::back_up(options),
        Command::Restore(options) => maintain::restore(options),
        Command::Migrate(options) => maintain::migrate(options),
        Command::Openapi => terminal::print(runtower_server::openapi().trim_end()),
    };
    outcome.map(|()| ExitCode::SUCCESS)
}
