//! `runtower export`. The server writes every format; this only saves it.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use runtower_server::ExportFormat as Format;

use super::{Target, given};
use crate::terminal;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    /// The file to write, or - for standard output [default: run-ID with the format's ending]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: by the file's ending (.html, .md, .json, .jsonl, .runtower); html if there is no file]
    #[arg(long, value_parser = PossibleValuesParser::new(Format::ALL.map(Format::name)).try_map(named))]
    format: Option<Format>,
    /// Leave out all text but names (html and markdown)
    #[arg(long)]
    no_payloads: bool,
    /// The most bytes of markdown [default: 16000]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(2_000..))]
    budget: Option<u32>,
}

pub fn export(options: &Options) -> Result<bool> {
    let is_stdout = options.output.as_deref() == Some(Path::new("-"));
    let format = match (options.format, &options.output) {
        (Some(format), _) => format,
        (None, Some(path)) => by_ending(path)?,
        (None, None) => Format::Html,
    };
    if options.budget.is_some() && format != Format::Markdown {
        bail!("--budget is only for markdown");
    }
    // Only the digest has its control characters spelled out.
    if is_stdout && io::stdout().is_terminal() && format != Format::Markdown {
        bail!("{} is not for a terminal; give a file, or redirect the output", format.name());
    }
    let (found, budget) = (options.target.find()?, options.budget.map(|bytes| bytes.to_string()));
    let payloads = options.no_payloads.then_some("false");
    let query = given(&[("format", Some(format.name())), ("payloads", payloads), ("budget", budget.as_deref())]);
    let mut content = found.client.open(&found.path("/export"), &query)?;
    if is_stdout {
        io::copy(&mut content, &mut io::stdout().lock())?;
        return Ok(true);
    }
    let path = options.output.clone().unwrap_or_else(|| format.file_name(found.run.id).into());
    let bytes = save(&mut content, &path).with_context(|| format!("cannot write {}", path.display()))?;
    terminal::print(&format!(
        "Wrote {} ({})",
        terminal::line(&path.to_string_lossy()),
        indicatif::DecimalBytes(bytes)
    ))?;
    Ok(true)
}

/// An export that breaks off leaves an earlier file as it was.
fn save(content: &mut impl io::Read, path: &Path) -> io::Result<u64> {
    // A pipe, a device or a link must be written through, not replaced.
    if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        return io::copy(content, &mut std::fs::File::create(path)?);
    }
    let path = std::path::absolute(path)?;
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    let bytes = io::copy(content, &mut file)?;
    file.persist(path)?;
    Ok(bytes)
}

fn named(name: String) -> Result<Format, &'static str> {
    Format::ALL.into_iter().find(|format| format.name() == name).ok_or("there is no such format")
}

fn by_ending(path: &Path) -> Result<Format> {
    let has_ending =
        |format: &Format| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(format.ending()));
    Format::ALL.into_iter().find(has_ending).with_context(|| {
        format!("give --format, or a file that ends in .{}", Format::ALL.map(Format::ending).join(", ."))
    })
}
