//! Talking to a person. Telemetry can hold escape sequences, so none of it is printed as it is.

use std::{
    io::{self, IsTerminal, Write},
    sync::LazyLock,
};

use anyhow::{Result, bail};
use runtower_model::Timestamp;
pub use runtower_server::text::{count, line, lines};

use crate::settings::variable;

#[derive(Clone, Copy, PartialEq)]
pub enum Colour {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

static HAS_COLOUR: LazyLock<bool> = LazyLock::new(|| {
    io::stdout().is_terminal() && variable("NO_COLOR").is_none() && variable("TERM").as_deref() != Some("dumb")
});

impl Colour {
    /// Only on a terminal.
    pub fn paint(self, text: &str) -> String {
        let is_painted = *HAS_COLOUR && self != Self::Plain && !text.is_empty();
        if is_painted { format!("\x1b[{}m{text}\x1b[0m", self as u8) } else { text.into() }
    }
}

/// `format` is as for `strftime`.
pub fn local_time(time: Timestamp, format: &str) -> String {
    jiff::ZonedDateTime::new(time.into(), jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// Unlike `println!`, it does not panic when the reader has gone.
pub fn print(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&safe_json(&serde_json::to_string(value)?))
}

/// JSON allows some control characters to stand unescaped. These are escaped too.
pub fn safe_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                safe += &format!("\\u{:04x}", u32::from(character))
            }
            _ => safe.push(character),
        }
    }
    safe
}

pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn warn(text: &str) {
    _ = writeln!(io::stderr(), "runtower: {}", lines(text));
}

pub fn confirm(question: &str) -> Result<()> {
    if !agrees(question)? {
        bail!("nothing was sent");
    }
    Ok(())
}

pub fn agrees(question: &str) -> Result<bool> {
    write!(io::stdout(), "{question} [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
