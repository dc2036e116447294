//! Where each agent keeps its settings, and what Runtower puts there.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use runtower_model::api::Connector;
use serde_json::{Value, json};

use super::{export::Export, syntax::Syntax};
use crate::settings::variable;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(alias = "gemini")]
    GeminiCli,
    Cursor,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SettingsFile {
    pub name: &'static str,
    pub syntax: Syntax,
}

impl Agent {
    pub fn name(self) -> &'static str {
        let connector = match self {
            Self::ClaudeCode => Connector::ClaudeCode,
            Self::Codex => Connector::Codex,
            Self::GeminiCli => Connector::GeminiCli,
            Self::Cursor => Connector::Cursor,
        };
        connector.name()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::GeminiCli => "Gemini CLI",
            Self::Cursor => "Cursor",
        }
    }

    pub fn folder(self) -> Result<PathBuf> {
        let given = |name| variable(name).map(PathBuf::from);
        let in_home = |name| dirs::home_dir().map(|home| home.join(name));
        let folder = match self {
            Self::ClaudeCode => given("CLAUDE_CONFIG_DIR").or_else(|| in_home(".claude")),
            Self::Codex => given("CODEX_HOME").or_else(|| in_home(".codex")),
            Self::GeminiCli => given("GEMINI_CLI_HOME").map(|home| home.join(".gemini")).or_else(|| in_home(".gemini")),
            Self::Cursor => in_home(".cursor"),
        };
        Ok(std::path::absolute(folder.context("there is no home folder")?)?)
    }

    /// Inside [`Self::folder`].
    pub fn history_folders(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &["projects"],
            Self::Codex => &["sessions", "archived_sessions"],
            Self::GeminiCli => &["tmp"],
            Self::Cursor => &[],
        }
    }

    pub fn hooks_file(self) -> SettingsFile {
        let (name, syntax) = match self {
            Self::ClaudeCode => ("settings.json", Syntax::Json),
            Self::Codex => ("hooks.json", Syntax::Json),
            Self::GeminiCli => ("settings.json", Syntax::JsonWithComments),
            Self::Cursor => ("hooks.json", Syntax::JsonWithComments),
        };
        SettingsFile { name, syntax }
    }

    /// The events that hold a tool call up, and so can wait for a person.
    pub fn gates(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode | Self::Codex => &["PreToolUse", "PermissionRequest"],
            Self::GeminiCli => &["BeforeTool"],
            Self::Cursor => &["preToolUse"],
        }
    }

    /// Gemini CLI's model events are left out: each carries the whole chat, and its transcript has the same counts.
    pub fn other_events(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::ClaudeCode => {
                "SessionStart SessionEnd UserPromptSubmit PostToolUse PostToolUseFailure PermissionDenied \
                 SubagentStart SubagentStop Stop StopFailure Notification PreCompact"
            }
            Self::Codex => {
                "SessionStart SessionEnd UserPromptSubmit PostToolUse SubagentStart SubagentStop Stop Interrupt \
                 PreCompact"
            }
            Self::GeminiCli => "SessionStart SessionEnd BeforeAgent AfterAgent AfterTool Notification",
            Self::Cursor => {
                "sessionStart sessionEnd beforeSubmitPrompt postToolUse postToolUseFailure subagentStart \
                 subagentStop afterAgentResponse stop preCompact"
            }
        };
        names.split_whitespace()
    }

    /// A hook's `timeout`, in the agent's unit and within its limit.
    pub fn timeout(self, event: &str, seconds: u32) -> u32 {
        match (self, event) {
            (Self::GeminiCli, _) => seconds * 1000,
            (Self::Codex, "SessionEnd" | "Interrupt") => seconds.min(3),
            _ => seconds,
        }
    }

    pub fn export(self) -> Option<Export> {
        match self {
            Self::ClaudeCode => Some(Export {
                file: self.hooks_file(),
                section: "env",
                chooses_exporter: |key| {
                    key == "CLAUDE_CODE_ENABLE_TELEMETRY" || key.starts_with("OTEL_") && key.contains("EXPORTER")
                },
                variables: &[
                    "OTEL_EXPORTER_OTLP_ENDPOINT",
                    "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
                    "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
                    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
                ],
                switches: &[
                    ("CLAUDE_CODE_ENABLE_TELEMETRY", &["1", "true"]),
                    ("OTEL_LOGS_EXPORTER", &["otlp"]),
                    ("OTEL_TRACES_EXPORTER", &["otlp"]),
                ],
                settings: claude_code_export,
            }),
            Self::Codex => Some(Export {
                file: SettingsFile { name: "config.toml", syntax: Syntax::Toml },
                section: "otel",
                chooses_exporter: |key| key == "exporter" || key == "trace_exporter",
                variables: &[],
                switches: &[],
                settings: codex_export,
            }),
            Self::GeminiCli => Some(Export {
                file: self.hooks_file(),
                section: "telemetry",
                chooses_exporter: |key| matches!(key, "enabled" | "target" | "outfile") || key.starts_with("otlp"),
                variables: &[
                    "GEMINI_TELEMETRY_OTLP_ENDPOINT",
                    "GEMINI_TELEMETRY_OUTFILE",
                    "OTEL_EXPORTER_OTLP_ENDPOINT",
                ],
                switches: &[("GEMINI_TELEMETRY_ENABLED", &["1", "true"])],
                settings: gemini_cli_export,
            }),
            Self::Cursor => None,
        }
    }
}

fn claude_code_export(url: &str) -> Value {
    json!({
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_LOGS_EXPORT_INTERVAL": "1000",
        "OTEL_LOG_TOOL_DETAILS": "1",
        "OTEL_LOG_USER_PROMPTS": "1",
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_TRACES_EXPORT_INTERVAL": "1000",
    })
}

fn codex_export(url: &str) -> Value {
    let exporter = |signal| json!({"otlp-http": {"endpoint": format!("{url}/v1/{signal}"), "protocol": "binary"}});
    json!({"exporter": exporter("logs"), "trace_exporter": exporter("traces"), "log_user_prompt": true})
}

fn gemini_cli_export(url: &str) -> Value {
    json!({
        "enabled": true,
        "target": "local",
        "otlpProtocol": "http",
        "otlpEndpoint": url,
        "logPrompts": true,
        "traces": true,
    })
}
