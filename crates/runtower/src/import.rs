//! `runtower import`.

use std::{
    collections::{BTreeSet, HashMap},
    fs::File,
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use runtower_model::RunId;
use runtower_sources::files;

use crate::{
    client::{Client, Connection, Refusal},
    terminal::{self, count},
    trace_files,
    transcripts::{self, Position, Tally, Transcript},
};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Options {
    /// OTLP files, bundles, AgentsKit traces, transcripts of Claude Code, Codex or Gemini CLI, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Keep running, and send new rows and new files
    #[arg(long)]
    watch: bool,
    /// The project to put the runs in
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub struct Importer {
    client: Client,
    roots: Vec<PathBuf>,
    seen: HashMap<PathBuf, SeenFile>,
    /// Off for `connect`, which was asked only for an agent's transcripts.
    takes_trace_files: bool,
}

#[derive(Default)]
struct SeenFile {
    /// Its length and time when it was last read to the end.
    version: Option<(u64, SystemTime)>,
    position: Position,
}

#[derive(Default)]
pub struct Report {
    tally: Tally,
    transcripts: u64,
    trace_files: u64,
    records: u64,
    runs: BTreeSet<RunId>,
    other_files: u64,
    unreadable: Vec<String>,
}

pub fn import(options: Options) -> Result<()> {
    // Few people have every agent's folder. If none of the paths is there, that is the error.
    let is_any_there = options.paths.iter().any(|path| path.exists());
    let (paths, missing): (Vec<_>, Vec<_>) = options.paths.into_iter().partition(|path| path.exists() || !is_any_there);
    let mut importer = Importer::new(options.connection.sender()?.in_project(options.project)?, &paths)?;
    importer.takes_trace_files = true;
    let mut report = importer.send_changes(&progress_bar())?;
    if !options.watch && report.transcripts + report.trace_files == 0 && report.unreadable.is_empty() {
        bail!("found no transcript of Claude Code, Codex or Gemini CLI there, and no trace file");
    }
    report.unreadable.extend(missing.iter().map(|path| format!("{}: it does not exist", path.display())));
    let last_problem = report.unreadable.pop_if(|_| !options.watch);
    report.print()?;
    if let [run] = Vec::from_iter(&report.runs)[..] {
        terminal::print(&format!("{}/runs/{run}", importer.client.url))?;
    } else if report.tally.rows + report.records > 0 {
        terminal::print(&format!("{}/runs", importer.client.url))?;
    }
    if options.watch {
        return importer.watch();
    }
    if let Some(cause) = last_problem {
        bail!("cannot read {cause}");
    }
    Ok(())
}

/// It draws only on a terminal.
pub fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left");
    ProgressBar::new(0).with_style(style.expect("the template is valid"))
}

impl Importer {
    pub fn new(client: Client, paths: &[PathBuf]) -> Result<Self> {
        let root = |path: &PathBuf| path.canonicalize().with_context(|| format!("cannot read {}", path.display()));
        Ok(Self {
            client,
            roots: paths.iter().map(root).collect::<Result<_>>()?,
            seen: HashMap::new(),
            takes_trace_files: false,
        })
    }

    pub fn send_changes(&mut self, progress: &ProgressBar) -> Result<Report> {
        let mut report = Report::default();
        let changed = self.changed_files(&mut report);
        progress.set_length(changed.iter().map(|(_, (length, _))| length).sum());
        let sent = changed.into_iter().try_for_each(|(path, version)| {
            let done = progress.position();
            match self.send_file(&path, &mut report, |offset| progress.set_position(done + offset)) {
                Err(error) if error.is::<io::Error>() => report.unreadable.push(format!("{}: {error}", path.display())),
                sent => sent?,
            }
            self.seen.entry(path).or_default().version = Some(version);
            progress.set_position(done + version.0);
            anyhow::Ok(())
        });
        progress.finish_and_clear();
        sent.map(|()| report)
    }

    fn watch(&mut self) -> Result<()> {
        terminal::print("Watching for new rows. Press Ctrl+C to stop.")?;
        let mut is_failing = false;
        loop {
            std::thread::sleep(WATCH_INTERVAL);
            let report = self.send_changes(&ProgressBar::hidden());
            match &report {
                Ok(report) if report.tally.rows + report.records > 0 => report.print()?,
                Err(error) if !is_failing => terminal::warn(&format!("{error:#}. Still trying.")),
                _ => {}
            }
            is_failing = report.is_err();
        }
    }

    fn changed_files(&self, report: &mut Report) -> Vec<(PathBuf, (u64, SystemTime))> {
        // A file that was named is read whatever its ending.
        let mut paths: BTreeSet<_> = self.roots.iter().filter(|root| root.is_file()).cloned().collect();
        for found in self.roots.iter().flat_map(|root| transcripts::candidates(root)) {
            match found {
                Ok(path) => _ = paths.insert(path),
                Err(error) => report.unreadable.push(error.to_string()),
            }
        }
        paths.extend(
            self.roots.iter().filter(|_| self.takes_trace_files).flat_map(|root| trace_files::candidates(root)),
        );
        let if_changed = |path: PathBuf| {
            let metadata = path.metadata().ok()?;
            let version = (metadata.len(), metadata.modified().ok()?);
            (self.seen.get(&path).and_then(|seen| seen.version) != Some(version)).then_some((path, version))
        };
        paths.into_iter().filter_map(if_changed).collect()
    }

    fn send_file(&mut self, path: &Path, report: &mut Report, on_progress: impl FnMut(u64)) -> Result<()> {
        let Some(mut transcript) = Transcript::open(path)? else { return self.send_trace_file(path, report) };
        report.transcripts += 1;
        let position = &mut self.seen.entry(path.to_owned()).or_default().position;
        transcript.send(&self.client, position, &mut report.tally, on_progress)
    }

    /// A file that was named must be read. One that was only found in a folder may be anything, and stays here.
    fn send_trace_file(&self, path: &Path, report: &mut Report) -> Result<()> {
        let is_named = self.roots.iter().any(|root| root == path);
        if !self.takes_trace_files || !is_named && !files::is_trace_file(File::open(path)?)? {
            report.other_files += 1;
            return Ok(());
        }
        match trace_files::send(&self.client, path) {
            Ok(receipt) => {
                report.trace_files += 1;
                report.records += receipt.records;
                report.runs.extend(receipt.run_ids);
                report.unreadable.extend(receipt.problems);
            }
            Err(error) => match Refusal::of(&error) {
                // A pattern such as *.pb names an exporter's metrics beside its traces.
                Some(refusal) if refusal.is_of_no_use() && (!is_named || self.roots.len() > 1) => {
                    report.other_files += 1
                }
                Some(refusal) if refusal.is_final() || refusal.is_of_no_use() => {
                    let (cause, name) = (refusal.to_string(), path.to_string_lossy());
                    report.unreadable.push(if cause.starts_with(&*name) { cause } else { format!("{name}: {cause}") });
                }
                _ => return Err(error),
            },
        }
        Ok(())
    }
}

impl Report {
    pub fn print(&self) -> Result<()> {
        self.unreadable.iter().for_each(|cause| terminal::warn(&format!("cannot read {cause}")));
        let rows = format!("{} from {}", count(self.tally.rows, "row"), count(self.transcripts, "file"));
        let records = format!("{} from {}", count(self.records, "record"), count(self.trace_files, "trace file"));
        let mut text = match (self.transcripts, self.trace_files) {
            (0, 0) => "Imported nothing.".to_owned(),
            (_, 0) => format!("Imported {rows}."),
            (0, _) => format!("Imported {records}."),
            _ => format!("Imported {rows}, and {records}."),
        };
        let skipped = self.tally.skipped + self.tally.unfinished;
        if skipped > 0 {
            text += &format!(" Skipped {} (the agent's own bookkeeping, or unreadable).", count(skipped, "row"));
        }
        if self.other_files > 0 {
            text += &format!(" Left out {} (no transcript, span or log record).", count(self.other_files, "file"));
        }
        terminal::print(&text)
    }
}
