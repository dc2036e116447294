//! An agent's own OTLP export. It has one destination, so one that the user chose is never replaced.

use anyhow::Result;
use serde_json::{Map, Value};

use super::{agents::SettingsFile, syntax::Edit};
use crate::settings::variable;

pub struct Export {
    pub file: SettingsFile,
    pub section: &'static str,
    /// Whether a key of the section says where telemetry goes, or that it goes nowhere.
    pub chooses_exporter: fn(&str) -> bool,
    /// Environment variables that name a destination.
    pub variables: &'static [&'static str],
    /// Environment variables that turn the export on, each with the values that do.
    pub switches: &'static [(&'static str, &'static [&'static str])],
    /// The section's keys for a server's URL.
    pub settings: fn(&str) -> Value,
}

/// The keys that Runtower set, with the values it gave them.
pub type OwnKeys = Map<String, Value>;

impl Export {
    /// The setting with which the user has chosen an exporter, if there is one.
    pub fn users_choice(&self, text: &str, own: &OwnKeys) -> Result<Option<String>> {
        let section = self.file.syntax.section(text, self.section)?;
        let chosen = section.iter().find(|(key, value)| (self.chooses_exporter)(key) && own.get(*key) != Some(value));
        Ok(chosen.map(|(key, _)| format!("{}.{key} in {}", self.section, self.file.name)))
    }

    pub fn variable_with_other_destination(&self, url: &str) -> Option<String> {
        let is_ours = |value: String| {
            let value = value.replace("//localhost:", "//127.0.0.1:");
            value.strip_prefix(url).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let is_not_on =
            |(name, on): &&(&str, &[&str])| variable(name).is_some_and(|value| !on.contains(&value.as_str()));
        let elsewhere = self.variables.iter().find(|name| variable(name).is_some_and(|value| !is_ours(value)));
        let name = elsewhere.or(self.switches.iter().find(is_not_on).map(|(name, _)| name))?;
        Some(format!("the variable {name}"))
    }

    /// Sets each key that is absent or still Runtower's, and notes it in `own`.
    pub fn install(&self, text: &str, url: &str, own: &mut OwnKeys) -> Result<String> {
        let section = self.file.syntax.section(text, self.section)?;
        let mut edits: Vec<Edit> = Vec::new();
        for (key, wanted) in (self.settings)(url).as_object().into_iter().flatten() {
            let present = section.get(key);
            let is_declined = reveals_content(key) && variable(key).is_some_and(|value| is_off(&value.into()));
            if !is_declined && present != Some(wanted) && (present.is_none() || present == own.get(key)) {
                own.insert(key.clone(), wanted.clone());
                edits.push((key.clone(), Some(wanted.clone())));
            }
        }
        self.file.syntax.edit_section(text, self.section, &edits)
    }

    /// If the user has since pointed the export elsewhere, theirs needs the other keys too, so they stay. Those that
    /// add prompts and arguments to it never do.
    pub fn remove(&self, text: &str, own: &OwnKeys) -> Result<String> {
        let section = self.file.syntax.section(text, self.section)?;
        let is_redirected = |(key, value): (&String, &Value)| {
            (self.chooses_exporter)(key) && !is_off(value) && own.get(key).is_some_and(|own_value| own_value != value)
        };
        let is_redirected = section.iter().any(is_redirected);
        let unchanged = own
            .iter()
            .filter(|(key, value)| section.get(*key) == Some(value) && (!is_redirected || reveals_content(key)));
        let edits: Vec<Edit> = unchanged.map(|(key, _)| (key.clone(), None)).collect();
        self.file.syntax.edit_section(text, self.section, &edits)
    }
}

fn is_off(value: &Value) -> bool {
    *value == false || value.as_str().is_some_and(|word| ["", "0", "false", "none"].contains(&word))
}

fn reveals_content(key: &str) -> bool {
    matches!(key, "OTEL_LOG_USER_PROMPTS" | "OTEL_LOG_TOOL_DETAILS" | "log_user_prompt" | "logPrompts")
}
