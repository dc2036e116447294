//! What connecting or disconnecting would do to an agent's files. Nothing here writes until [`Plan::save_record`].

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    agents::{Agent, SettingsFile},
    change::{self, Change},
    export::OwnKeys,
    hooks::{self, HookCommand},
};
use crate::private_files;

const RECORD_NAME: &str = "runtower-connection.json";

pub struct Plan {
    pub changes: Vec<Change>,
    /// The user's setting because of which the agent's own export is left alone.
    pub kept_exporter: Option<String>,
    pub hook_obstacle: Option<String>,
    record_path: PathBuf,
    record: Option<Record>,
}

/// Kept beside the agent's settings. Hooks are known by their command, but a setting does not say who made it.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    export: OwnKeys,
    files: BTreeMap<String, Versions>,
}

/// A file that is still as it was left goes back to the very bytes it had.
#[derive(Serialize, Deserialize)]
struct Versions {
    without: Option<String>,
    with: Option<String>,
}

impl Plan {
    pub fn to_connect(agent: Agent, command: &HookCommand, url: &str) -> Result<Self> {
        let (record_path, earlier) = read_record(agent)?;
        let mut record = Record { export: earlier.export.clone(), files: BTreeMap::new() };
        let (mut changes, mut kept_exporter, mut hook_obstacle) = (Vec::new(), None, None);
        for file in files_of(agent) {
            let mut change = Change::none_yet(agent.folder()?.join(file.name))?;
            if file == agent.hooks_file() {
                change.edit(|text| hooks::install(agent, text, command))?;
                hook_obstacle = hooks::obstacle(agent, &change.text())?;
            }
            if let Some(export) = agent.export().filter(|export| export.file == file) {
                let choice = export.users_choice(&change.text(), &record.export).with_context(|| change.unusable())?;
                kept_exporter = choice.or_else(|| export.variable_with_other_destination(url));
                if kept_exporter.is_none() {
                    change.edit(|text| export.install(text, url, &mut record.export))?;
                }
            }
            let without = removal(agent, file, &earlier)?.after;
            record.files.insert(file.name.into(), Versions { without, with: change.after.clone() });
            changes.push(change);
        }
        changes.retain(|change| !change.is_empty());
        Ok(Self { changes, kept_exporter, hook_obstacle, record_path, record: Some(record) })
    }

    pub fn to_disconnect(agent: Agent) -> Result<Self> {
        let (record_path, record) = read_record(agent)?;
        let mut changes = files_of(agent).map(|file| removal(agent, file, &record)).collect::<Result<Vec<_>>>()?;
        changes.retain(|change| !change.is_empty());
        Ok(Self { changes, kept_exporter: None, hook_obstacle: None, record_path, record: None })
    }

    pub fn is_connecting(&self) -> bool {
        self.record.is_some()
    }

    pub fn save_record(&self) -> Result<()> {
        let saved = match &self.record {
            Some(record) => private_files::replace(&self.record_path, &serde_json::to_vec_pretty(record)?),
            None if self.record_path.exists() => fs::remove_file(&self.record_path),
            None => Ok(()),
        };
        saved.with_context(|| format!("cannot write {}", self.record_path.display()))
    }
}

fn removal(agent: Agent, file: SettingsFile, record: &Record) -> Result<Change> {
    let mut change = Change::none_yet(agent.folder()?.join(file.name))?;
    if let Some(versions) = record.files.get(file.name).filter(|versions| versions.with == change.before) {
        change.after.clone_from(&versions.without);
        return Ok(change);
    }
    if file == agent.hooks_file() {
        change.edit(|text| hooks::remove(agent, text))?;
    }
    if let Some(export) = agent.export().filter(|export| export.file == file) {
        change.edit(|text| export.remove(text, &record.export))?;
    }
    Ok(change)
}

fn files_of(agent: Agent) -> impl Iterator<Item = SettingsFile> {
    let export_file = agent.export().map(|export| export.file).filter(|file| *file != agent.hooks_file());
    [agent.hooks_file()].into_iter().chain(export_file)
}

fn read_record(agent: Agent) -> Result<(PathBuf, Record)> {
    let path = agent.folder()?.join(RECORD_NAME);
    let record = change::read(&path)?.map(|text| serde_json::from_str(&text)).transpose();
    let record = record.with_context(|| format!("cannot read {}; delete it and try again", path.display()))?;
    Ok((path, record.unwrap_or_default()))
}
