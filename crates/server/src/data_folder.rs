//! The files beside the database, which the command line reads too.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

pub struct DataFolder(pub PathBuf);

#[derive(Debug, Clone, Copy)]
pub enum Secret {
    AdminToken,
    ReadToken,
    IngestKey,
}

impl DataFolder {
    /// Only its owner can enter a folder that this creates.
    pub fn create(path: &Path) -> io::Result<Self> {
        create_private_folder(path)?;
        let folder = Self(path.to_owned());
        // SQLite gives its other files the database's mode, so this also protects a folder that the user made.
        private_file().append(true).open(folder.0.join("runtower.db"))?;
        Ok(folder)
    }

    pub fn path_of(&self, secret: Secret) -> PathBuf {
        self.0.join(match secret {
            Secret::AdminToken => "admin-token",
            Secret::ReadToken => "read-token",
            Secret::IngestKey => "ingest-key",
        })
    }

    pub fn secret(&self, secret: Secret) -> io::Result<String> {
        read_line(&self.path_of(secret))
    }

    pub fn secret_or_new(&self, secret: Secret) -> io::Result<String> {
        match self.secret(secret) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let value = format!("rt_{}", random_hex(24));
                write_line(&self.path_of(secret), &value).map(|()| value)
            }
            found => found,
        }
    }

    /// Where the server that last used this folder listened.
    pub fn url(&self) -> io::Result<String> {
        read_line(&self.0.join("url"))
    }

    pub fn record_url(&self, url: &str) -> io::Result<()> {
        write_line(&self.0.join("url"), url)
    }
}

pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the operating system provides random bytes");
    hex::encode(random)
}

/// An empty file counts as absent, so that an empty token can never be valid.
fn read_line(path: &Path) -> io::Result<String> {
    let line = fs::read_to_string(path)?.trim().to_owned();
    if line.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(line) }
}

fn write_line(path: &Path, line: &str) -> io::Result<()> {
    private_file().write(true).truncate(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}
