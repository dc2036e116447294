//! `runtower approvals`, `approve`, `deny`, `stop` and `retry`.

use anyhow::{Result, bail};
use clap::Args;
use runtower_model::{
    Timestamp,
    api::{ApprovalInbox, CommandAccepted, Decision, DecisionCommand, InboxItem, RetryCommand, StopCommand},
};
use runtower_server::random_hex;
use serde::Serialize;
use ureq::http::Method;

use crate::{
    client::{Client, Connection},
    read::Found,
    terminal::{self, line},
};

#[derive(Args)]
pub struct ListOptions {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct DecisionOptions {
    /// The approval's id, or the start of it
    approval: String,
    /// Why; the agent is told
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct RunOptions {
    /// The run's id, the start of it, or `latest`
    run: String,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct StopOptions {
    #[command(flatten)]
    target: RunOptions,
    /// Why; it is kept in the run's log
    #[arg(long)]
    reason: Option<String>,
}

pub fn list(options: &ListOptions) -> Result<()> {
    let items = pending(&options.connection.reader()?)?;
    if options.json {
        return terminal::print_json(&ApprovalInbox { total: items.len() as u64, items, next_cursor: None });
    }
    if items.is_empty() {
        return terminal::print("No approvals are waiting.");
    }
    terminal::print(&items.iter().map(card).collect::<Vec<_>>().join("\n\n"))
}

pub fn decide(options: DecisionOptions, decision: Decision) -> Result<()> {
    let client = options.connection.operator()?;
    let item = only("pending approval", &options.approval, pending(&client)?, |item| item.approval.id.to_string())?;
    let (question, outcome) =
        if decision == Decision::Approve { ("Approve?", "Approved.") } else { ("Deny?", "Denied.") };
    let approval = &item.approval;
    let path = format!("{}/approvals/{}/decision?projectId={}", approval.run_id, approval.id, item.project_id);
    let command = DecisionCommand {
        decision,
        idempotency_key: random_hex(16),
        expected_approval_version: approval.version,
        reason: options.reason,
    };
    submit(&client, &format!("{}\n\n{question}", card(&item)), &path, &command)?;
    terminal::print(outcome)
}

pub fn stop(options: StopOptions) -> Result<()> {
    let client = options.target.connection.operator()?;
    let run = Found::new(client.clone(), &options.target.run, None)?.run;
    let command =
        StopCommand { idempotency_key: random_hex(16), expected_run_version: run.version, reason: options.reason };
    let question = format!("Stop {} ({})?", line(&run.workflow_name), run.id);
    submit(&client, &question, &format!("{}/stop?projectId={}", run.id, run.project_id), &command)?;
    terminal::print("The agent is being told to stop.")
}

pub fn retry(options: &RunOptions) -> Result<()> {
    let client = options.connection.operator()?;
    let run = Found::new(client.clone(), &options.run, None)?.run;
    let command =
        RetryCommand { idempotency_key: random_hex(16), expected_run_version: run.version, failed_span_id: None };
    let question = format!("Retry {} ({})?", line(&run.workflow_name), run.id);
    let accepted = submit(&client, &question, &format!("{}/retry?projectId={}", run.id, run.project_id), &command)?;
    terminal::print(&format!("Retrying as {}.", accepted.run_id.unwrap_or(run.id)))
}

fn submit(client: &Client, question: &str, path: &str, command: &impl Serialize) -> Result<CommandAccepted> {
    if client.must_confirm {
        terminal::confirm(question)?;
    }
    client.send(Method::POST, &format!("/api/v1/agent-runs/{path}"), command)
}

fn pending(client: &Client) -> Result<Vec<InboxItem>> {
    let (mut items, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page: ApprovalInbox = client.get("/api/v1/approvals", &[("limit", "1000"), ("cursor", &after)])?;
        items.extend(page.items);
        cursor = page.next_cursor;
    }
    Ok(items)
}

/// The one candidate whose id is `start`, or else starts with it.
pub fn only<T>(what: &str, start: &str, mut candidates: Vec<T>, id: impl Fn(&T) -> String) -> Result<T> {
    let has_exact = candidates.iter().any(|candidate| id(candidate) == start);
    candidates.retain(|candidate| {
        if has_exact { id(candidate) == start } else { !start.is_empty() && id(candidate).starts_with(start) }
    });
    match candidates.len() {
        0 => bail!("there is no {what} {start}"),
        1 => Ok(candidates.remove(0)),
        count => bail!("{start} could mean any of {count}; give more of the id, or use the page"),
    }
}

/// The action is printed whole: a person must see all that they allow.
fn card(InboxItem { approval, run_name, .. }: &InboxItem) -> String {
    let seconds = approval.expires_at.since(Timestamp::now()).as_secs();
    let mut lines = vec![format!("{}  expires in {}:{:02}", approval.id, seconds / 60, seconds % 60)];
    lines.push(format!("  Run     {} ({})", line(run_name), approval.run_id));
    lines.extend(approval.tool.iter().map(|tool| format!("  Tool    {}", line(tool))));
    lines.push(format!("  Asks    {}", line(&approval.prompt)));
    lines.push(format!("  Action  {}", line(&approval.action)));
    lines.join("\n")
}
