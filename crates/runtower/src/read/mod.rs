//! The commands that read runs. Like `grep`, they exit with 1 for "no" and with 2 for trouble.

pub mod check;
pub mod export;
pub mod runs;
pub mod search;
pub mod show;
pub mod tail;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use runtower_model::{
    Project, RunId,
    api::{AgentRun, RunPage, RunSnapshot},
};
use serde::de::DeserializeOwned;

use crate::{
    client::{Client, Connection},
    decide, terminal,
};

#[derive(Args)]
pub struct Scope {
    /// Look only in this project
    #[arg(long, value_name = "NAME")]
    project: Option<Project>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct Target {
    /// The run's id, the start of it, or `latest`
    run: String,
    #[command(flatten)]
    scope: Scope,
}

/// One run, and the way to it.
pub struct Found {
    pub client: Client,
    pub run: AgentRun,
}

/// `Ok(false)` is the answer "no".
pub fn exit_code(outcome: Result<bool>) -> ExitCode {
    match outcome {
        Ok(is_yes) => ExitCode::from(u8::from(!is_yes)),
        Err(error) if terminal::is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::warn(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

impl Scope {
    fn project(&self) -> Option<&str> {
        self.project.as_ref().map(Project::as_str)
    }

    fn find(&self, run: &str) -> Result<Found> {
        Found::new(self.connection.reader()?, run, self.project())
    }
}

impl Target {
    fn is_latest(&self) -> bool {
        self.run.trim().eq_ignore_ascii_case("latest")
    }

    fn find(&self) -> Result<Found> {
        self.scope.find(&self.run)
    }
}

impl Found {
    pub fn new(client: Client, name: &str, project: Option<&str>) -> Result<Self> {
        let name = name.trim().to_lowercase();
        let list = |filter| client.get::<RunPage>("/api/v1/agent-runs", &given(&[("projectId", project), filter]));
        let run = if name == "latest" {
            list(("limit", Some("1")))?.items.pop().context("there are no runs yet")?
        } else if let Ok(id) = name.parse::<RunId>() {
            // The list does not know the old id of a run that was adopted.
            let query = given(&[("projectId", project), ("encoding", Some("none"))]);
            client.get::<RunSnapshot>(&format!("/api/v1/agent-runs/{id}"), &query)?.run
        } else {
            let query = given(&[("projectId", project), ("q", Some(&name)), ("limit", Some("1000"))]);
            let page: RunPage = client.get("/api/v1/agent-runs", &query)?;
            decide::only("run", &name, page.items, |run| run.id.to_string())?
        };
        Ok(Self { client, run })
    }

    /// `rest` is the path under the run.
    pub fn get<T: DeserializeOwned>(&self, rest: &str, query: &[(&str, &str)]) -> Result<T> {
        self.client.get(&self.path(rest), query)
    }

    pub fn path(&self, rest: &str) -> String {
        format!("/api/v1/agent-runs/{}{rest}?projectId={}", self.run.id, self.run.project_id)
    }
}

/// The parameters that have a value.
pub fn given<'a>(query: &[(&'a str, Option<&'a str>)]) -> Vec<(&'a str, &'a str)> {
    query.iter().filter_map(|(name, value)| Some((*name, (*value)?))).collect()
}

fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    let duration = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration.map_err(|_| "give a duration, such as 90s, 15m, 2h or 7d")
}

/// The start of a run's id, which every command takes.
fn short(id: RunId) -> String {
    id.to_string()[..12].to_owned()
}
