//! Sends trace files to the server, which reads every format.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use flate2::{Compression, bufread::GzEncoder};
use runtower_server::ImportReceipt;
use runtower_sources::files::GZIP_MAGIC;
use walkdir::WalkDir;

use crate::client::{Client, Refusal};

const ENDINGS: [&str; 8] = ["json", "jsonl", "ndjson", "pb", "binpb", "protobuf", "gz", "runtower"];
/// A larger file is compressed on the way, so that more fits within the server's limit.
const PLAIN_BYTES: u64 = 512 << 10;
const MOST_SENT_BYTES: u64 = 1 << 30;
const TIMEOUT: Duration = Duration::from_secs(3_600);
const BUSY_RETRIES: usize = 30;

/// The files under `root` that are named as trace files are. The walk for transcripts reports what cannot be read.
pub fn candidates(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let has_ending = |path: &PathBuf| {
        ENDINGS.iter().any(|known| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(known)))
    };
    WalkDir::new(root)
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter(move |path| has_ending(path) && path.is_file())
}

pub fn send(client: &Client, path: &Path) -> Result<ImportReceipt> {
    let (mut file, mut body) = (BufReader::new(File::open(path)?), Vec::new());
    if file.get_ref().metadata()?.len() <= PLAIN_BYTES || file.fill_buf()?.starts_with(&GZIP_MAGIC) {
        file.take(MOST_SENT_BYTES).read_to_end(&mut body)?;
    } else {
        GzEncoder::new(file, Compression::fast()).take(MOST_SENT_BYTES).read_to_end(&mut body)?;
    }
    let (name, mut retries) = (path.to_string_lossy(), 0..BUSY_RETRIES);
    loop {
        let sent = client.post("/api/v1/import", &[("file", &name)], &[], &body, TIMEOUT);
        if !sent.as_ref().err().and_then(Refusal::of).is_some_and(Refusal::is_busy) || retries.next().is_none() {
            return sent;
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
