//! Events that wait for the server, one to a line. Hooks append to one file, which the courier takes away whole.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use super::event::Event;
use crate::private_files;

const LIMIT_MIB: u64 = 64;

pub struct Spool {
    incoming: PathBuf,
    outgoing: PathBuf,
    lock: PathBuf,
}

impl Spool {
    pub fn in_folder(data_dir: &Path) -> Self {
        let file = |name| data_dir.join("hooks").join(name);
        Self { incoming: file("spool.jsonl"), outgoing: file("spool-outgoing.jsonl"), lock: file("spool.lock") }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes() == 0
    }

    pub fn append(&self, event: &Event) -> Result<()> {
        // The line break comes first, so that a line which a killed hook left unfinished spoils no other.
        let line = format!("\n{}", serde_json::to_string(event)?);
        let _lock = self.lock()?;
        ensure!(self.bytes() + line.len() as u64 <= LIMIT_MIB << 20, "the spool is full ({LIMIT_MIB} MiB)");
        Ok(private_files::append_to(&self.incoming)?.write_all(line.as_bytes())?)
    }

    /// After a failure, the next call starts the same batch again. The server knows a repeat by its id.
    pub fn drain(&self, mut deliver: impl FnMut(&Event) -> Result<()>) -> Result<()> {
        while !self.is_empty() {
            if !self.outgoing.exists() {
                let _lock = self.lock()?;
                fs::rename(&self.incoming, &self.outgoing)?;
            }
            for line in BufReader::new(File::open(&self.outgoing)?).split(b'\n') {
                if let Ok(event) = serde_json::from_slice(&line?) {
                    deliver(&event)?;
                }
            }
            fs::remove_file(&self.outgoing)?;
        }
        Ok(())
    }

    fn bytes(&self) -> u64 {
        [&self.incoming, &self.outgoing].iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
    }

    fn lock(&self) -> io::Result<File> {
        let file = private_files::append_to(&self.lock)?;
        file.lock().map(|()| file)
    }
}
