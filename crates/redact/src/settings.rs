//! The `[redaction]` table of `runtower.toml`.

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub personal_data: bool,
    pub rules: Vec<UserRule>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserRule {
    pub name: String,
    /// A regular expression. If it has a group named `secret`, only that is masked.
    pub pattern: String,
}

#[derive(Debug, thiserror::Error)]
#[error("redaction rule {rule:?}: {cause}")]
pub struct SettingsError {
    pub rule: String,
    pub cause: String,
}
