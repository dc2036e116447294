//! `runtower connect` and `runtower disconnect`.

mod agents;
mod change;
mod export;
mod hooks;
mod plan;
mod syntax;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use runtower_redact::Redactor;
use runtower_server::RedactionSettings;

use self::{agents::Agent, change::Change, hooks::HookCommand, plan::Plan};
use crate::{
    client::{Client, Connection},
    hook::LONGEST_WAIT_SECONDS,
    import::{self, Importer},
    terminal::{self, line, print},
};

#[derive(Args)]
pub struct ConnectOptions {
    #[command(flatten)]
    target: Target,
    /// Also send permission prompts to the page
    #[arg(long)]
    approvals: bool,
    /// How long a prompt waits for a person before it is denied
    #[arg(long, value_name = "SECONDS", default_value_t = 600, requires = "approvals")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=LONGEST_WAIT_SECONDS))]
    wait: u32,
    /// Also bring in the agent's past sessions
    #[arg(long)]
    import: bool,
}

#[derive(Args)]
pub struct Target {
    agent: Agent,
    /// Make the change without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn connect(ConnectOptions { target, approvals, wait, import }: ConnectOptions) -> Result<()> {
    let (agent, client) = (target.agent, target.connection.sender()?);
    let mut flags = target.connection.location.as_flags()?;
    flags.extend(target.connection.url.as_ref().map(|_| ("--url", PathBuf::from(&client.url))));
    let plan = Plan::to_connect(agent, &HookCommand::new(agent, &flags, approvals.then_some(wait))?, &client.url)?;
    if let Some(setting) = &plan.kept_exporter {
        print(&format!("Your own telemetry settings stay ({setting}). Hooks and transcripts report without them."))?;
    }
    if plan.changes.is_empty() {
        print(&format!("{} is already connected.", agent.title()))?;
    } else {
        let summary = format!(
            "With this, {} sends its sessions to {}, prompts and tools' arguments and results included. \
             `runtower disconnect` undoes it.",
            agent.title(),
            line(&client.url)
        );
        carry_out(&plan, Some(&summary), target.yes)?;
        print(&format!("{} is connected from its next session on.", agent.title()))?;
    }
    if let Some(obstacle) = &plan.hook_obstacle {
        print(&format!(
            "But {obstacle} in {}, so calls can pass unseen and no rule holds for them.",
            agent.hooks_file().name
        ))?;
    }
    if agent == Agent::Codex {
        print("Codex skips hooks until you trust them: start `codex` and review them. Do so again after any change.")?;
    }
    if !approvals && matches!(agent, Agent::ClaudeCode | Agent::Codex) {
        print("Its permission prompts stay in its terminal. With --approvals, they go to the page.")?;
    }
    if approvals && matches!(agent, Agent::GeminiCli | Agent::Cursor) {
        print("Its own prompts stay where they are. Calls that match an `ask` rule in the policy go to the page.")?;
    }
    if import {
        let failure = || format!("{} is connected, but its history was not imported", agent.title());
        import_history(agent, client).with_context(failure)
    } else if !client.is_reachable() {
        print(&format!("Runtower is not running at {}. Start it with `runtower`.", line(&client.url)))
    } else {
        Ok(())
    }
}

pub fn disconnect(Target { agent, yes, .. }: Target) -> Result<()> {
    let plan = Plan::to_disconnect(agent)?;
    if plan.changes.is_empty() {
        plan.save_record()?;
        return print(&format!("{} is not connected.", agent.title()));
    }
    carry_out(&plan, None, yes)?;
    print(&format!("{} is disconnected from its next session on.", agent.title()))
}

fn carry_out(plan: &Plan, summary: Option<&str>, is_confirmed: bool) -> Result<()> {
    let redactor = Redactor::new(&RedactionSettings::default())?;
    let shown = plan.changes.iter().try_for_each(|change| print(&change.diff(&redactor)));
    let shown = shown.and_then(|()| summary.map_or(Ok(()), print));
    // With `--yes`, a reader that has gone, such as `head`, must not quietly call the change off.
    if !is_confirmed {
        shown?;
    }
    ensure!(is_confirmed || terminal::agrees("Make this change?")?, "nothing was changed (--yes skips the question)");
    plan.changes.iter().try_for_each(Change::check_is_current)?;
    // The record outlasts the settings at both ends, so that a write which fails halfway can still be undone.
    if plan.is_connecting() {
        plan.save_record()?;
    }
    let backups = plan.changes.iter().map(Change::write).collect::<Result<Vec<_>>>()?;
    if !plan.is_connecting() {
        plan.save_record()?;
    }
    backups.iter().flatten().try_for_each(|path| print(&format!("Backed up to {}", line(&path.to_string_lossy()))))
}

fn import_history(agent: Agent, client: Client) -> Result<()> {
    let folder = agent.folder()?;
    let folders = agent.history_folders().iter().map(|name| folder.join(name));
    let folders: Vec<_> = folders.filter(|folder| folder.is_dir()).collect();
    if folders.is_empty() {
        return print(&format!("{} has no history that Runtower can read.", agent.title()));
    }
    Importer::new(client, &folders)?.send_changes(&import::progress_bar())?.print()
}
