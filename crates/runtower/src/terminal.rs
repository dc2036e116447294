//! Talking to a person. Telemetry can hold escape sequences, so none of it is printed as it is.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

/// One line, with each control, invisible or direction-changing character spelled out.
pub fn line(text: &str) -> String {
    let shown = |character: char| match character {
        '"' | '\'' | '\\' => character.to_string(),
        // Blank letters that Unicode counts as printable, and selectors that can carry hidden data.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{e0100}'..='\u{e01ef}' => {
            character.escape_unicode().collect()
        }
        // After a letter, `escape_debug` leaves combining marks alone and escapes only what does not print.
        _ => format!("a{character}").escape_debug().skip(1).collect(),
    };
    text.chars().map(shown).collect()
}

pub fn lines(text: &str) -> String {
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// Unlike `println!`, it does not panic when the reader has gone.
pub fn print(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// JSON allows some control characters to stand unescaped. These are escaped too.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let safe = |character: char| match character {
        '\u{7f}'..='\u{9f}' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    print(&serde_json::to_string(value)?.chars().map(safe).collect::<String>())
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

/// Such as "1 row" or "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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
