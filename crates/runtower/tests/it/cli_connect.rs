//! `runtower connect` and `disconnect`, in a scratch home folder.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use crate::{
    cli_hook::{shell_call, start},
    cli_import::{copy_transcripts, figures, files_under, served, write},
    support::*,
};

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";
const CLAUDE_SETTINGS: &str = r#"{
    "theme": "dark",
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "my-linter"}]}
        ]
    },
    "env": {
        "ANTHROPIC_API_KEY": "planted-secret-0123456789abcdef"
    },
    "cleanupPeriodDays": 9007199254740993
}
"#;
const USERS_FILES: [(&str, &str, &str); 6] = [
    ("codex", CODEX, "theme = \"dark\"\n\n# For later\n[otel]\n"),
    ("claude-code", CLAUDE, CLAUDE_SETTINGS),
    ("claude-code", CLAUDE, "{\n  \"env\": {},\n  \"theme\": \"dark\"\n}"),
    ("codex", CODEX, "# Mine\nmodel = 'o3' # fast\n\n[otel]\nenvironment = \"dev\"\n\n[tui]\ntheme = \"dark\"\n"),
    ("gemini-cli", GEMINI, "{\n\t// Mine\n\t\"ui\": { \"theme\": \"dark\" } /* too */\n}\n"),
    ("cursor", ".cursor/hooks.json", "{\n  \"version\": 1,\n  \"theme\": \"dark\"\n}\n"),
];

struct Home(Server);

impl Home {
    fn with(file: &str, content: &str) -> Self {
        let home = Self(Server::start());
        write(&home.path(file), content);
        home
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.home.path().join(file)
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_str(&self.text(file)).unwrap()
    }

    fn change(&self, file: &str, old: &str, new: &str) {
        assert!(self.text(file).contains(old), "{}", self.text(file));
        write(&self.path(file), self.text(file).replacen(old, new, 1));
    }

    fn try_run(&self, arguments: &[&str]) -> Output {
        self.0.command(arguments).arg("--yes").output().unwrap()
    }

    fn run(&self, arguments: &[&str]) -> String {
        stdout(&self.try_run(arguments))
    }

    fn backups_beside(&self, file: &str) -> Vec<String> {
        let paths = files_in(self.path(file).parent().unwrap());
        let backups = paths.iter().filter(|path| path.to_string_lossy().ends_with(".bak"));
        backups.map(|path| fs::read_to_string(path).unwrap()).collect()
    }
}

#[test]
fn connecting_twice_changes_nothing_more_and_disconnecting_gives_the_same_bytes_back() {
    for (agent, file, plain) in USERS_FILES {
        for original in [plain.to_owned(), format!("\u{feff}{}", plain.replace('\n', "\r\n"))] {
            let home = Home::with(file, &original);
            let said = home.run(&["connect", agent]);
            assert!(said.contains(&format!("hook {agent}")) && !said.contains("planted-secret"), "{said}");
            assert_eq!(said.contains("trust"), agent == "codex");
            let connected = home.text(file);
            let mut kept = connected.chars();
            assert!(connected != original && original.chars().all(|old| kept.any(|new| new == old)), "{connected}");
            assert!(!original.contains('\r') || !connected.replace("\r\n", "").contains('\n'));

            assert!(home.run(&["connect", agent]).contains("already connected"));
            assert_eq!((home.text(file), home.backups_beside(file)), (connected, vec![original.clone()]));

            home.run(&["connect", agent, "--approvals"]);
            home.run(&["disconnect", agent]);
            assert_eq!(home.text(file), original);
            let left = files_in(home.path(file).parent().unwrap());
            assert!(left.iter().all(|path| path.ends_with(file) || path.to_string_lossy().ends_with(".bak")));
            assert!(home.run(&["disconnect", agent]).contains("not connected"));
        }
    }
}

#[test]
fn disconnecting_keeps_what_the_user_changed_meanwhile() {
    for (agent, file, original) in USERS_FILES.into_iter().filter(|(.., original)| !original.contains("{}")) {
        let home = Home::with(file, original);
        home.run(&["connect", agent]);
        home.change(file, "dark", "light");
        assert!(home.run(&["connect", agent]).contains("already connected"));
        home.run(&["disconnect", agent]);
        assert_eq!(home.text(file), original.replace("dark", "light"));
    }

    let home = Home::with(CLAUDE, "");
    home.run(&["connect", "claude-code"]);
    home.change(CLAUDE, &home.0.url, "https://collector.example");
    home.change(CLAUDE, "\"hooks\": [", "\"hooks\": [{\"type\": \"command\", \"command\": \"mine\"},");
    let mut exporter = home.json(CLAUDE)["env"].clone();
    exporter.as_object_mut().unwrap().retain(|key, _| !key.starts_with("OTEL_LOG_"));
    home.run(&["disconnect", "claude-code"]);
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "mine"}]}]});
    assert_eq!(home.json(CLAUDE), json!({"hooks": hooks, "env": exporter}));
}

#[test]
fn nothing_is_written_until_the_user_agrees() {
    let home = Home::with(CLAUDE, CLAUDE_SETTINGS);
    let reply = |words| start(&mut home.0.command(&["connect", "claude-code"]), words).wait_with_output().unwrap();
    for words in ["", "n\n"] {
        let output = reply(words);
        assert!(String::from_utf8_lossy(&output.stdout).contains("OTEL_LOGS_EXPORTER"));
        assert!(!output.status.success() && stderr(&output).contains("--yes"));
        assert_eq!((files_under(&home.path(".claude")).len(), home.text(CLAUDE)), (1, CLAUDE_SETTINGS.into()));
    }
    stdout(&reply("y\n"));
    assert_eq!(home.json(CLAUDE)["env"]["OTEL_EXPORTER_OTLP_ENDPOINT"], home.0.url);
}

#[test]
fn the_users_own_exporter_and_privacy_choices_stay() {
    let exporters = [
        ("claude-code", CLAUDE, r#"{"env": {"OTEL_EXPORTER_OTLP_ENDPOINT": "https://collector.example"}}"#),
        ("codex", CODEX, "[otel.exporter.otlp-grpc]\nendpoint = \"https://collector.example\"\n"),
        ("gemini-cli", GEMINI, r#"{"telemetry": {"enabled": true, "otlpEndpoint": "https://collector.example"}}"#),
    ];
    for (agent, file, original) in exporters {
        let home = Home::with(file, original);
        assert!(home.run(&["connect", agent]).contains("Your own telemetry settings stay"));
        assert!(home.text(file).contains("collector.example") && !home.text(file).contains(&home.0.url));
    }

    let home = Home::with(GEMINI, r#"{"telemetry": {"logPrompts": false}}"#);
    home.run(&["connect", "gemini-cli"]);
    let telemetry = &home.json(GEMINI)["telemetry"];
    assert_eq!((&telemetry["logPrompts"], &telemetry["otlpEndpoint"]), (&json!(false), &json!(home.0.url)));

    let mut connect = home.0.command(&["connect", "claude-code", "--yes"]);
    stdout(&connect.env("OTEL_EXPORTER_OTLP_ENDPOINT", "https://collector.example").output().unwrap());
    assert!(home.json(CLAUDE)["env"].is_null() && home.json(CLAUDE)["hooks"].is_object());
}

#[test]
fn the_agent_waits_for_a_hook_longer_than_the_hook_waits_for_a_person() {
    let home = Home(Server::start());
    let gates = [
        ("claude-code", CLAUDE, "/hooks/PermissionRequest/0/hooks/0", 1),
        ("codex", ".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0", 1),
        ("gemini-cli", GEMINI, "/hooks/BeforeTool/0/hooks/0", 1000),
        ("cursor", ".cursor/hooks.json", "/hooks/preToolUse/0", 1),
    ];
    for (agent, file, gate, units_per_second) in gates {
        home.run(&["connect", agent]);
        assert!(!home.text(file).contains("--approvals"));
        home.run(&["connect", "--approvals", agent, "--wait", "900"]);
        let hook = home.json(file).pointer(gate).unwrap().clone();
        assert!(hook["command"].as_str().unwrap().ends_with(" --approvals 900"));
        assert_eq!(hook["timeout"], 930 * units_per_second);
    }
}

#[test]
fn a_broken_file_is_named_and_nothing_is_touched() {
    let broken = [
        ("claude-code", CLAUDE, "{\n\"theme\": \"dark\"\n\"env\": {}}", "line "),
        ("claude-code", CLAUDE, "// Claude Code allows no comments\n{}", "line 1"),
        ("claude-code", CLAUDE, "[]", "not a JSON object"),
        ("claude-code", CLAUDE, r#"{"env": 3}"#, "`env`"),
        ("gemini-cli", GEMINI, r#"{"hooks": {"AfterTool": "x"}}"#, "`hooks.AfterTool` is not a list"),
        ("codex", CODEX, "model = 'o3'\n[otel", "line 2"),
    ];
    for (agent, file, content, cause) in broken {
        let home = Home::with(file, content);
        let output = home.try_run(&["connect", agent]);
        let said = stderr(&output);
        assert!(!output.status.success() && said.contains(file) && said.contains(cause), "{said}");
        assert_eq!((files_in(home.path(file).parent().unwrap()).len(), home.text(file)), (1, content.into()));
    }
}

#[test]
fn an_agents_own_folder_variable_is_followed_and_its_history_imported() {
    let home = Home(Server::start());
    copy_transcripts("codex", &home.path("CODEX_HOME/sessions"));
    let folders = [
        ("codex", "CODEX_HOME", "hooks.json"),
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("gemini-cli", "GEMINI_CLI_HOME", GEMINI),
    ];
    for (agent, variable, file) in folders {
        let mut connect = home.0.command(&["connect", agent, "--yes", "--import"]);
        stdout(&connect.env(variable, home.path(variable)).output().unwrap());
        assert!(home.json(&format!("{variable}/{file}"))["hooks"].is_object());
    }
    assert_eq!(figures(&home.0, "default"), served("codex"));
}

#[cfg(unix)]
#[test]
fn a_linked_file_stays_a_link_and_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let home = Home::with("dotfiles/claude.json", "{}\n");
    fs::set_permissions(home.path("dotfiles/claude.json"), fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(home.path(".claude")).unwrap();
    symlink("../dotfiles/claude.json", home.path(CLAUDE)).unwrap();
    home.run(&["connect", "claude-code"]);
    assert!(home.path(CLAUDE).is_symlink() && home.json("dotfiles/claude.json")["hooks"].is_object());
    assert_eq!(home.path(CLAUDE).metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn the_installed_command_runs_in_a_shell_whatever_its_paths_hold() {
    let folder = "it's \"$HOME\" `id` $(id); ü";
    let mut home = Home::with(&format!("{folder}/policy.toml"), "mode = \"enforce\"\n[[rule]]\naction = \"block\"\n");
    home.0.kill();
    write(&home.path(folder).join("url"), &home.0.url);
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_runtower"), home.path(folder).join("runtower")).unwrap();
    let mut connect = home.0.command(&["connect", "gemini-cli", "--yes", "--data-dir", folder]);
    stdout(&connect.env("PATH", home.path(folder)).output().unwrap());
    let line = home.json(GEMINI)["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap().to_owned();
    assert!(line.matches("ü").count() == 2 && !line.contains("$HOME"), "{line}");

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &line]).env_clear().env("HOME", home.path("")).current_dir(home.path(".gemini"));
    let hook = start(&mut shell, &shell_call("BeforeTool", "ls").to_string());
    assert!(stdout(&hook.wait_with_output().unwrap()).contains("deny"));

    // Another copy of the binary knows these hooks for Runtower's.
    home.run(&["connect", "gemini-cli"]);
    assert_eq!(items(&home.json(GEMINI)["hooks"]["BeforeTool"]).len(), 1);
}

#[test]
fn an_export_that_the_user_turned_off_is_neither_turned_on_nor_left_behind() {
    let home = Home::with(CLAUDE, "{}");
    let mut connect = home.0.command(&["connect", "claude-code", "--yes"]);
    stdout(&connect.env("CLAUDE_CODE_ENABLE_TELEMETRY", "0").output().unwrap());
    assert!(home.json(CLAUDE)["env"].is_null());
    home.run(&["connect", "claude-code"]);
    home.change(CLAUDE, "ENABLE_TELEMETRY\": \"1", "ENABLE_TELEMETRY\": \"0");
    home.run(&["disconnect", "claude-code"]);
    assert_eq!(home.json(CLAUDE), json!({"env": {"CLAUDE_CODE_ENABLE_TELEMETRY": "0"}}));
}

#[test]
fn a_setting_that_keeps_calls_from_the_hook_is_named() {
    let home = Home::with(CLAUDE, r#"{"disableAllHooks": true}"#);
    assert!(home.run(&["connect", "claude-code"]).contains("`disableAllHooks` is on"));
    home.change(CLAUDE, "true", "false");
    assert!(!home.run(&["connect", "claude-code"]).contains("no rule holds"));
    home.change(CLAUDE, "\"hooks\": [", "\"matcher\": \"Read\", \"hooks\": [");
    assert!(home.run(&["connect", "claude-code"]).contains("PreToolUse hook has a `matcher`"));
}
