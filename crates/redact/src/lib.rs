//! Finds secrets, hidden reasoning and personal data in text, and replaces each with a marker that names its rule.

mod escapes;
mod json;
mod json_values;
mod keys;
mod patterns;
mod prefilter;
mod reasoning;
mod redactor;
mod scan;
mod settings;
mod stream;
mod syntax;
mod tokens;
mod values;

pub use redactor::Redactor;
pub use settings::{Settings, SettingsError, UserRule};
pub use stream::StreamRedactor;

/// Markers are `[REDACTED:rule-name]`.
pub const MARKER_PREFIX: &str = "[REDACTED:";
/// Stands in for a model's hidden reasoning.
pub const REASONING_MARKER: &str = "[REDACTED:reasoning]";
