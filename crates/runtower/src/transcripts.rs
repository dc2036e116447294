//! Finds transcript files, and sends the rows that the server does not have yet.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use runtower_model::api::{Connector, TranscriptReceipt};
use runtower_sources::{connectors, json::Fields};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::client::{Client, Refusal};

/// Half of the lowest limit that a server can have, which leaves room for the first line.
const CHUNK_BYTES: usize = 512 << 10;
const LONGEST_ROW_BYTES: u64 = 64 << 20;
const FINGERPRINT_BYTES: u64 = 256;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const MOST_ROWS_BEFORE_HEADING: usize = 20;
const BUSY_RETRIES: usize = 30;

pub struct Transcript {
    pub connector: Connector,
    /// The end of the path, which can name the session and the subagent.
    name: String,
    /// The first row that shows whose file it is. Every request starts with it.
    heading: String,
    starts_with_heading: bool,
    reader: BufReader<File>,
}

/// How much of a file has been sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    /// Of the bytes just before `offset`. It shows whether the file has been rewritten since.
    fingerprint: u64,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub rows: u64,
    pub skipped: u64,
    /// Last rows that their agent has not finished writing.
    pub unfinished: u64,
}

/// The files at or under `root` that are named as transcripts are.
pub fn candidates(root: &Path) -> impl Iterator<Item = walkdir::Result<PathBuf>> + use<> {
    let is_candidate = |path: &PathBuf| {
        let name = path.to_string_lossy();
        (name.ends_with(".jsonl") || name.ends_with(".meta.json")) && path.is_file()
    };
    let paths = WalkDir::new(root).sort_by_file_name().into_iter().map(|entry| Ok(entry?.into_path()));
    paths.filter(move |path| path.as_ref().map_or(true, is_candidate))
}

impl Transcript {
    /// `None` if the file does not begin as any agent's transcript does.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let mut reader = BufReader::new(File::open(path)?);
        let path = std::path::absolute(path)?;
        let steps: Vec<_> = path.iter().map(|step| step.to_string_lossy()).collect();
        let name = steps[steps.len().saturating_sub(3)..].join("/");
        let mut rows_before = 0;
        while let Some(Line { text, .. }) = Line::read(&mut reader)?.filter(|_| rows_before < MOST_ROWS_BEFORE_HEADING)
        {
            // The others have a header, and without it nothing says whose their rows are.
            let is_usable = |connector: &Connector| rows_before == 0 || *connector == Connector::ClaudeCode;
            if let Some(connector) = connectors::transcript_connector(&name, &text).filter(is_usable) {
                return Ok(Some(Self {
                    connector,
                    name,
                    heading: text,
                    starts_with_heading: rows_before == 0,
                    reader,
                }));
            }
            rows_before += usize::from(!text.is_empty());
        }
        Ok(None)
    }

    /// Sends the rows after `position`, and moves it as the server confirms them.
    pub fn send(
        &mut self,
        client: &Client,
        position: &mut Position,
        tally: &mut Tally,
        mut on_progress: impl FnMut(u64),
    ) -> Result<()> {
        if self.position_at(position.offset)? != *position {
            *position = self.position_at(0)?;
        }
        let mut is_first_chunk = position.offset == 0 && self.starts_with_heading;
        loop {
            let (rows, end) = self.next_chunk(position.offset, tally)?;
            if end == position.offset {
                return Ok(());
            }
            if !rows.is_empty() {
                let receipt = self.post(client, &rows, is_first_chunk)?;
                tally.rows += receipt.rows;
                tally.skipped += receipt.skipped;
                is_first_chunk = false;
            }
            *position = self.position_at(end)?;
            on_progress(end);
        }
    }

    /// Leaves the reader at `offset`.
    fn position_at(&mut self, offset: u64) -> io::Result<Position> {
        let start = offset.saturating_sub(FINGERPRINT_BYTES);
        let mut bytes = Vec::new();
        self.reader.seek(SeekFrom::Start(start))?;
        self.reader.by_ref().take(offset - start).read_to_end(&mut bytes)?;
        Ok(Position { offset, fingerprint: xxh3_64(&bytes) })
    }

    /// Whole rows, and the offset after them. A row that is longer than a chunk is a chunk by itself.
    fn next_chunk(&mut self, start: u64, tally: &mut Tally) -> io::Result<(String, u64)> {
        let (mut rows, mut end) = (String::new(), start);
        while let Some(line) = Line::read(&mut self.reader)? {
            if !rows.is_empty() && rows.len() + line.text.len() > CHUNK_BYTES {
                break;
            }
            if !line.is_ended && !line.is_too_long && Fields::parse(&line.text).is_none() {
                // The next chunk starts here too, so only an empty one counts it.
                tally.unfinished += u64::from(end == start && !line.text.is_empty());
                break;
            }
            end += line.bytes;
            tally.skipped += u64::from(line.is_too_long);
            if !line.text.is_empty() {
                rows.extend([&line.text, "\n"]);
            }
        }
        Ok((rows, end))
    }

    fn post(&self, client: &Client, rows: &str, has_first_line: bool) -> Result<TranscriptReceipt> {
        let heading = if has_first_line { String::new() } else { format!("{}\n", self.heading) };
        let (path, body) = (format!("/api/v1/transcripts/{}", self.connector.name()), format!("{heading}{rows}"));
        let mut retries = 0..BUSY_RETRIES;
        let receipt: TranscriptReceipt = loop {
            let sent = client.post(&path, &[("file", &self.name)], &[], &body, REQUEST_TIMEOUT);
            match sent.as_ref().err().and_then(Refusal::of) {
                Some(refusal) if refusal.is_busy() && retries.next().is_some() => {
                    std::thread::sleep(Duration::from_secs(1))
                }
                Some(refusal) if refusal.is_final() => {
                    return Ok(TranscriptReceipt { rows: 0, skipped: rows.lines().count() as u64 });
                }
                _ => break sent?,
            }
        };
        // The server counts the repeated first line each time.
        let (repeated, repeated_skipped) =
            connectors::transcript_records(self.connector, &self.name, &heading).unwrap_or_default();
        Ok(TranscriptReceipt {
            rows: receipt.rows.saturating_sub(repeated.len() as u64),
            skipped: receipt.skipped.saturating_sub(repeated_skipped),
        })
    }
}

struct Line {
    /// Trimmed, and empty if the line is too long to hold.
    text: String,
    bytes: u64,
    is_ended: bool,
    is_too_long: bool,
}

impl Line {
    fn read(reader: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut line = Vec::new();
        let mut bytes = reader.by_ref().take(LONGEST_ROW_BYTES).read_until(b'\n', &mut line)? as u64;
        let is_ended = line.ends_with(b"\n");
        let is_too_long = !is_ended && bytes == LONGEST_ROW_BYTES;
        if is_too_long {
            line.clear();
            bytes += reader.skip_until(b'\n')? as u64;
        }
        let text = String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned();
        Ok((bytes > 0).then_some(Self { text, bytes, is_ended, is_too_long }))
    }
}
