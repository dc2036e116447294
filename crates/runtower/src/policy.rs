//! `runtower policy check`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::Subcommand;
use runtower_model::api::PolicyMode;
use runtower_server::PolicyFile;

use crate::{
    settings::Location,
    terminal::{self, count},
};

#[derive(Subcommand)]
pub enum Command {
    /// Say whether a policy file can be read, and what it will do
    Check {
        /// [default: policy.toml in the data folder]
        file: Option<PathBuf>,
        #[command(flatten)]
        location: Location,
    },
}

pub fn run(Command::Check { file, location }: Command) -> Result<()> {
    let file = match file {
        Some(path) if !path.exists() => bail!("there is no file {}", path.display()),
        Some(path) => PolicyFile::at(path),
        None => PolicyFile::in_folder(&location.find()?.0),
    };
    let policy =
        file.read().map_err(|cause| anyhow!("{cause}\nA policy that cannot be read blocks every tool call."))?;
    let path = terminal::line(&file.path.to_string_lossy());
    if !file.path.exists() {
        return terminal::print(&format!("There is no policy at {path}, so each agent's own rules apply."));
    }
    let mode = match policy.mode {
        PolicyMode::Enforce => "enforce mode",
        PolicyMode::Observe => "observe mode: matches are recorded, and nothing is blocked",
    };
    terminal::print(&format!("{path} is valid: {} in {mode}.", count(policy.rule_count() as u64, "rule")))
}
