//! The server's own log, on standard error. No message holds a payload or a secret.

use clap::ValueEnum;
use serde::Deserialize;
use tracing::Level;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// Warnings and errors, for a person
    #[default]
    Text,
    /// One object a line, with starts, stops and jobs too
    Json,
}

/// The first call decides.
pub fn start(format: LogFormat) {
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr);
    _ = match format {
        LogFormat::Text => log.with_max_level(Level::WARN).try_init(),
        LogFormat::Json => log.json().flatten_event(true).with_max_level(Level::INFO).try_init(),
    };
}
