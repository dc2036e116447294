//! Which transcripts hooks have named lately, and how much of each has been sent.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use runtower_model::api::Connector;
use runtower_sources::connectors::Hook;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_128;

use crate::{
    client::Client,
    private_files,
    transcripts::{self, Position, Tally, Transcript},
};

/// Agents write a turn's last rows after its last hook.
const LINGER: Duration = Duration::from_secs(3);
/// Forgetting a position only means that its file is sent again if the session resumes.
const POSITION_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Following {
    notes: PathBuf,
    positions: PathBuf,
}

/// Its file's time is that of the last hook to name these paths.
#[derive(Serialize, Deserialize)]
struct Note {
    connector: Connector,
    project: Option<String>,
    paths: Vec<PathBuf>,
}

impl Following {
    pub fn in_folder(data_dir: &Path) -> Self {
        Self { notes: data_dir.join("hooks/following"), positions: data_dir.join("hooks/positions") }
    }

    pub fn is_empty(&self) -> bool {
        files_in(&self.notes).next().is_none()
    }

    pub fn note(&self, hook: &Hook, project: Option<String>) -> Result<()> {
        let paths = transcript_paths(hook);
        if paths.is_empty() {
            return Ok(());
        }
        let note = serde_json::to_vec(&Note { connector: hook.connector, project, paths })?;
        let path = self.notes.join(file_name(&note));
        let touched = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Ok(touched.or_else(|_| private_files::replace(&path, &note))?)
    }

    pub fn send_new_rows(&self, client: &Client) -> Result<()> {
        for path in files_in(&self.notes) {
            let is_last_look = is_older(&path, LINGER);
            if let Some(note) = read::<Note>(&path) {
                self.send_noted(client, &note)?;
            }
            // A hook may have come meanwhile.
            if is_last_look && is_older(&path, LINGER) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    pub fn forget_old_positions(&self) {
        files_in(&self.positions)
            .filter(|path| is_older(path, POSITION_LIFETIME))
            .for_each(|path| _ = fs::remove_file(path));
    }

    fn send_noted(&self, client: &Client, note: &Note) -> Result<()> {
        let Ok(client) = client.clone().in_project(note.project.clone()) else { return Ok(()) };
        for path in note.paths.iter().flat_map(|root| transcripts::candidates(root)).flatten() {
            let Ok(Some(mut transcript)) = Transcript::open(&path) else { continue };
            if transcript.connector != note.connector {
                continue;
            }
            let record = self.positions.join(file_name(format!("{:?} {path:?}", note.project).as_bytes()));
            let before: Position = read(&record).unwrap_or_default();
            let mut position = before;
            let sent = transcript.send(&client, &mut position, &mut Tally::default(), |_| {});
            if position != before {
                private_files::replace(&record, &serde_json::to_vec(&position)?)?;
            }
            // One unreadable file must not hold up the others for ever.
            sent.or_else(|error| if error.is::<io::Error>() { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }
}

/// The files that the hook names, and the folder in which its agent keeps that session's subagents.
fn transcript_paths(hook: &Hook) -> Vec<PathBuf> {
    let named = |key| hook.text(&[key]).map(PathBuf::from).filter(|path| path.is_absolute());
    let Some(main) = named("transcript_path") else { return Vec::new() };
    let subagents = match hook.connector {
        Connector::ClaudeCode => Some(main.with_extension("").join("subagents")),
        Connector::GeminiCli => {
            hook.text(&["session_id"]).and_then(|session| Some(main.with_file_name(Path::new(&session).file_name()?)))
        }
        Connector::Codex => named("agent_transcript_path"),
        _ => return Vec::new(),
    };
    [main].into_iter().chain(subagents).collect()
}

fn file_name(key: &[u8]) -> String {
    format!("{:032x}.json", xxh3_128(key))
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "json"))
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// A time in the future counts by its distance too, so that a clock set back keeps nothing alive.
fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.metadata().and_then(|file| file.modified());
    modified.is_ok_and(|time| time.elapsed().unwrap_or_else(|ahead| ahead.duration()) > age)
}
