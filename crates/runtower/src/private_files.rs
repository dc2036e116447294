//! Files and folders that only their owner can read.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
};

use runtower_server::{create_private_folder, private_file};
use tempfile::NamedTempFile;

/// Creates the file and its folders if they are missing.
pub fn append_to(path: &Path) -> io::Result<File> {
    create_private_folder(folder_of(path))?;
    private_file().read(true).append(true).open(path)
}

/// A reader sees all of the old content or all of the new. A file that exists keeps its mode.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    create_private_folder(folder_of(path))?;
    let mut file = NamedTempFile::new_in(folder_of(path))?;
    file.write_all(content)?;
    if let Ok(existing) = path.metadata() {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
