//! `policy.toml` in the data folder. It is read for every tool call, so an edit takes effect at once.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use runtower_engine::policy::Policy;

pub struct PolicyFile {
    pub path: PathBuf,
    /// The text that was last parsed, and what it gave.
    parsed: Mutex<(String, Arc<Policy>)>,
}

impl PolicyFile {
    pub fn at(path: PathBuf) -> Self {
        Self { path, parsed: Mutex::default() }
    }

    pub fn in_folder(data_dir: &Path) -> Self {
        Self::at(data_dir.join("policy.toml"))
    }

    /// No file is a policy without rules. The error names the file and the cause.
    pub fn read(&self) -> Result<Arc<Policy>, String> {
        let explain = |cause: &dyn std::fmt::Display| format!("{}: {cause}", self.path.display());
        let text = match std::fs::read_to_string(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !self.path.is_symlink() => String::new(),
            text => text.map_err(|error| explain(&error))?,
        };
        let mut parsed = self.parsed.lock();
        if parsed.0 != text {
            let policy = Policy::parse(&text).map_err(|error| explain(&error))?;
            *parsed = (text, Arc::new(policy));
        }
        Ok(parsed.1.clone())
    }

    /// The policy to decide by. One that cannot be read blocks every call.
    pub fn in_force(&self) -> Arc<Policy> {
        self.read().unwrap_or_else(|cause| Arc::new(Policy::broken(&cause)))
    }
}
