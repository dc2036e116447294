//! `runtower delete`, `redact` and `rebuild`, which a server carries out, and `backup`, `restore` and `migrate`, which
//! go to the store itself.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args};
use indicatif::{ProgressBar, ProgressStyle};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use runtower_model::{Project, RunId, api::JobProgress};
use runtower_server::{DataFolder, copies};
use ureq::http::Method;

use crate::{
    client::{Client, Connection},
    read::Found,
    settings::StoreOptions,
    terminal::{self, count, line},
};

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).multiple(true)))]
pub struct DeleteOptions {
    /// This run, by its id or the start of it
    #[arg(long, value_name = "ID", group = "what", conflicts_with = "session")]
    run: Option<String>,
    /// Every run of this session
    #[arg(long, value_name = "ID", group = "what")]
    session: Option<String>,
    /// Alone, every run of this project; else where to look
    #[arg(long, value_name = "NAME", group = "what")]
    project: Option<Project>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct FileOptions {
    /// The backup
    file: PathBuf,
    #[command(flatten)]
    store: StoreOptions,
}

pub fn delete(options: &DeleteOptions) -> Result<()> {
    let client = options.connection.operator()?;
    let within = options.project.as_ref().map(|project| format!("?projectId={project}")).unwrap_or_default();
    // A whole id is not looked up, as a run that cannot be read must still be deletable.
    let find = |name| Found::new(client.clone(), name, options.project.as_ref().map(Project::as_str));
    let run = options.run.as_deref().map(|name| name.parse::<RunId>().or_else(|_| anyhow::Ok(find(name)?.run.id)));
    let run = run.transpose()?;
    let (what, path) = match (run, &options.session, &options.project) {
        (Some(run), ..) => (format!("run {run}"), format!("agent-runs/{run}{within}")),
        (None, Some(session), _) => (
            format!("every run of session {}", line(session)),
            format!("sessions/{}{within}", utf8_percent_encode(session, NON_ALPHANUMERIC)),
        ),
        (None, None, project) => {
            let project = project.as_ref().context("give --run, --session or --project")?;
            (format!("every run of project {project}"), format!("projects/{project}"))
        }
    };
    if client.must_confirm {
        terminal::confirm(&format!("Delete {what}? It cannot be undone."))?;
    }
    let runs = match run {
        Some(_) => client.act(Method::DELETE, &format!("/api/v1/{path}")).map(|_| 1)?,
        None => follow(&client, Method::DELETE, &path)?,
    };
    ensure!(runs > 0, "nothing was deleted: there is no such run");
    terminal::print(&format!("Deleted {}.", count(runs, "run")))
}

pub fn redact(connection: &Connection) -> Result<()> {
    let runs = follow(&connection.operator()?, Method::POST, "maintenance/redact")?;
    terminal::print(&format!(
        "Rewrote {} under the server's rules, and cleared what was left behind.",
        count(runs, "run")
    ))
}

pub fn rebuild(connection: &Connection) -> Result<()> {
    let runs = follow(&connection.operator()?, Method::POST, "maintenance/rebuild")?;
    terminal::print(&format!("Derived {} anew.", count(runs, "run")))
}

pub fn back_up(FileOptions { file, store }: FileOptions) -> Result<()> {
    ensure!(!file.exists(), "{} already exists", file.display());
    let location = store.resolve()?;
    let runs = with_bar(|progress| copies::back_up(&location, &file, progress))?;
    terminal::print(&format!("Wrote {} to {}.", count(runs, "run"), file.display()))
}

pub fn restore(FileOptions { file, store }: FileOptions) -> Result<()> {
    let location = store.resolve()?;
    DataFolder::create(&location.folder)?;
    let runs = with_bar(|progress| copies::restore(&file, &location, progress))?;
    terminal::print(&format!("Restored {}.", count(runs, "run")))
}

pub fn migrate(store: StoreOptions) -> Result<()> {
    let location = store.resolve()?;
    ensure!(location.database_url.is_some(), "give the database to move to with --database-url");
    let runs = with_bar(|progress| copies::migrate(&location, progress))?;
    let folder = location.folder.display();
    terminal::print(&format!(
        "Copied {} to the database. {folder} is unchanged; delete its runtower.db when you no longer need it.",
        count(runs, "run")
    ))
}

fn follow(client: &Client, method: Method, path: &str) -> Result<u64> {
    let bar = progress_bar();
    for text in BufReader::new(client.act(method, &format!("/api/v1/{path}"))?).lines() {
        let Ok(text) = text else { break };
        match serde_json::from_str(&text)? {
            JobProgress::Step { stage, done, total } => {
                bar.set_message(line(&stage));
                bar.set_length(total);
                bar.set_position(done);
            }
            JobProgress::Done { runs } => return Ok(runs),
            JobProgress::Failed { message } => bail!(message),
        }
    }
    bail!("the connection ended before the job did. It goes on if the server is up, and is safe to run again")
}

fn with_bar<E: std::error::Error + Send + Sync + 'static>(
    copy: impl FnOnce(&dyn Fn(u64, u64)) -> Result<u64, E>,
) -> Result<u64> {
    let bar = progress_bar().with_message("Copying rows");
    Ok(copy(&|done, total| {
        bar.set_length(total);
        bar.set_position(done);
    })?)
}

/// It is drawn only on a terminal, and cleared when it is dropped.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
    ProgressBar::new(0).with_style(style.expect("the template is valid"))
}
