//! A change to one of the user's files: worked out, shown, and only then written.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use runtower_redact::Redactor;
use similar::TextDiff;

use crate::{private_files, terminal};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// `None` stands for no file.
pub struct Change {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    pub fn none_yet(path: PathBuf) -> Result<Self> {
        let before = read(&path)?;
        Ok(Self { after: before.clone(), before, path })
    }

    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// The text so far, without a byte order mark and with plain line ends.
    pub fn text(&self) -> String {
        plain(&self.after)
    }

    /// `edit` works on [`Self::text`]. The file keeps its byte order mark and its kind of line end.
    pub fn edit(&mut self, edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let (saved, text) = (self.after.as_deref().unwrap_or_default(), self.text());
        let edited = edit(&text).with_context(|| self.unusable())?;
        if edited != text {
            let mark = if saved.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
            let edited = if saved.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited };
            self.after = Some(format!("{mark}{edited}"));
        }
        Ok(())
    }

    pub fn unusable(&self) -> String {
        format!("nothing was changed, because {} cannot be read", self.path.display())
    }

    /// The lines around a change can hold the user's keys, so they are masked.
    pub fn diff(&self, redactor: &Redactor) -> String {
        let (before, after, path) = (plain(&self.before), plain(&self.after), self.path.to_string_lossy());
        let diff = TextDiff::from_lines(&before, &after).unified_diff().header(&path, &path).to_string();
        terminal::lines(&redactor.redact(&diff).replace('\t', "    "))
    }

    pub fn check_is_current(&self) -> Result<()> {
        ensure!(read(&self.path)? == self.before, "{} changed meanwhile; run this again", self.path.display());
        Ok(())
    }

    /// Returns where the old content was copied to.
    pub fn write(&self) -> Result<Option<PathBuf>> {
        let write = || {
            let backup = self.before.as_deref().map(|content| back_up(&self.path, content)).transpose()?;
            // A link into a folder of dotfiles stays a link.
            let target = if self.path.is_symlink() { self.path.canonicalize()? } else { self.path.clone() };
            match &self.after {
                Some(content) => private_files::replace(&target, content.as_bytes())?,
                None if self.path.is_symlink() => private_files::replace(&target, b"")?,
                None => fs::remove_file(&target)?,
            }
            io::Result::Ok(backup)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        text => text.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn plain(content: &Option<String>) -> String {
    content.as_deref().unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n")
}

fn back_up(path: &Path, content: &str) -> io::Result<PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!("{name}.runtower-{}-", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    let mut file =
        tempfile::Builder::new().prefix(&prefix).suffix(".bak").tempfile_in(private_files::folder_of(path))?;
    file.write_all(content.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file.keep()?.1)
}
