//! `runtower hook` and `runtower policy check`, with the server up, down, hung and failing.

use std::{
    fs,
    io::{Read, Write},
    net::TcpListener,
    path::Path,
    process::{Child, Command, Output, Stdio},
};

use runtower_model::Timestamp;

use crate::{
    cli_import::{RECORDINGS, append, await_figures, copy_transcripts, files_under, reply_row, served, write},
    support::*,
};

const BLOCK_RULE: &str = r#"
mode = "enforce"
[[rule]]
id = "no-wipe"
tool = "Bash"
arguments = 'rm -rf'
action = "block"
reason = "Nicht löschen 🛑"
"#;

pub fn start(command: &mut Command, payload: &str) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
    child
}

fn run(home: &Path, arguments: &[&str], payload: &str) -> Output {
    start(runtower(home).arg("hook").args(arguments), payload).wait_with_output().unwrap()
}

fn answer(home: &Path, arguments: &[&str], payload: &Value) -> Value {
    serde_json::from_str(&stdout(&run(home, arguments, &payload.to_string()))).unwrap()
}

pub fn shell_call(event: &str, command: &str) -> Value {
    json!({
        "hook_event_name": event, "session_id": "s1", "tool_use_id": format!("call-{}", command.len()),
        "tool_name": "Bash", "tool_input": {"command": command},
    })
}

fn claude_decision(home: &Path, flags: &[&str], command: &str) -> Value {
    let answer = answer(home, &[&["claude-code"], flags].concat(), &shell_call("PreToolUse", command));
    answer["hookSpecificOutput"]["permissionDecision"].clone()
}

fn stopped_server(policy: &str) -> Server {
    let mut server = Server::start();
    server.kill();
    write(&server.data().join("policy.toml"), policy);
    server
}

#[test]
fn an_enforced_rule_gives_each_agent_its_own_refusal_with_the_server_down_or_up() {
    let mut server = stopped_server(BLOCK_RULE);
    let reason = "Nicht löschen 🛑";
    let nested = json!({"hookSpecificOutput":
        {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}});
    let flat = json!({"decision": "deny", "reason": reason});
    let cursor = json!({"permission": "deny", "user_message": reason, "agent_message": reason});
    let cases = [
        ("claude-code", "PreToolUse", &nested, json!({})),
        ("codex", "PreToolUse", &nested, json!({})),
        ("gemini-cli", "BeforeTool", &flat, json!({})),
        ("generic", "PreToolUse", &flat, json!({})),
        ("cursor", "preToolUse", &cursor, json!({"permission": "allow"})),
    ];
    for _ in ["down", "up"] {
        for (agent, event, refusal, no_opinion) in &cases {
            assert_eq!(answer(server.home.path(), &[agent], &shell_call(event, "rm -rf build")), **refusal);
            assert_eq!(answer(server.home.path(), &[agent], &shell_call(event, "ls")), *no_opinion);
        }
        server.crash_and_restart();
    }
}

#[test]
fn with_the_server_down_no_doubt_lets_a_tool_run() {
    let server = stopped_server("mode = \"enforce\"\n[[rule]]\naction = \"ask\"\n");
    let home = server.home.path();
    assert_eq!(claude_decision(home, &["--approvals", "60"], "ls"), "ask");
    assert_eq!(answer(home, &["gemini-cli", "--approvals", "60"], &shell_call("BeforeTool", "ls"))["decision"], "deny");
    assert_eq!(run(home, &["codex"], "{\"hook_event_name\": \"PreTo").status.code(), Some(2));

    write(&server.data().join("policy.toml"), "mode = \"enforce");
    assert_eq!(claude_decision(home, &[], "ls"), "deny");

    write(&server.data().join("policy.toml"), BLOCK_RULE);
    write(&server.data().join("runtower.toml"), "port = ");
    assert_eq!(claude_decision(home, &[], "rm -rf build"), "deny");
    assert_eq!(claude_decision(home, &[], "ls"), Value::Null);

    write(&server.data().join("policy.toml"), BLOCK_RULE.replace("enforce", "observe"));
    assert_eq!(claude_decision(home, &[], "rm -rf build"), Value::Null);
    assert_eq!(stdout(&run(home, &["codex"], "")), "{}\n");
}

#[test]
fn a_rule_holds_when_the_server_hangs_or_fails_and_it_never_sees_the_operators_token() {
    let server = stopped_server(BLOCK_RULE);
    let hung = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", hung.local_addr().unwrap());
    assert_eq!(claude_decision(server.home.path(), &["--url", &url], "rm -rf build"), "deny");
    assert_eq!(claude_decision(server.home.path(), &["--url", &url, "--approvals", "86400"], "rm -rf build"), "deny");

    for status in ["500 Internal Server Error", "400 Bad Request", "200 OK"] {
        let failing = TcpListener::bind("127.0.0.1:0").unwrap();
        write(&server.data().join("url"), format!("http://{}", failing.local_addr().unwrap()));
        let payload = shell_call("PreToolUse", "rm -rf build").to_string();
        let hook = start(server.command(&["hook", "generic"]).env("RUNTOWER_TOKEN", TOKEN), &payload);
        let (mut connection, mut request) = (failing.accept().unwrap().0, String::new());
        write!(connection, "HTTP/1.1 {status}\r\ncontent-length: 6\r\n\r\n<html>").unwrap();
        assert!(stdout(&hook.wait_with_output().unwrap()).contains("deny"), "{status}");
        _ = connection.read_to_string(&mut request);
        assert!(request.contains("rm -rf build") && !request.contains(TOKEN), "{request}");
    }
}

#[test]
fn a_projects_own_settings_file_cannot_choose_the_policy() {
    let server = stopped_server(BLOCK_RULE);
    let home = server.home.path();
    write(&home.join("runtower.toml"), "data-dir = \"elsewhere\"");
    write(&home.join("Library/Application Support/runtower/policy.toml"), BLOCK_RULE);
    write(&home.join(".local/share/runtower/policy.toml"), BLOCK_RULE);
    let mut command = server.command(&["hook", "generic", "--url", &server.url]);
    let hook = start(command.env_remove("RUNTOWER_DATA_DIR"), &shell_call("PreToolUse", "rm -rf build").to_string());
    assert!(stdout(&hook.wait_with_output().unwrap()).contains("deny"));
}

#[test]
fn spooled_events_hold_no_secret_and_arrive_later_with_their_own_times() {
    let mut server = stopped_server(BLOCK_RULE);
    write(&server.data().join("runtower.toml"), "[[redaction.rules]]\nname = \"customer\"\npattern = 'C-\\d{8}'");
    let started = Timestamp::now();
    let command = "rm -rf C-12345678; curl -H 'Authorization: Bearer planted-secret-0123456789abcdef'";
    assert_eq!(claude_decision(server.home.path(), &[], command), "deny");
    let answered = Timestamp::now();

    let spool = server.data().join("hooks/spool.jsonl");
    let spooled = fs::read_to_string(&spool).unwrap();
    assert!(spooled.contains("[REDACTED:bearer-token]") && spooled.contains("[REDACTED:customer]"), "{spooled}");
    assert!(!spooled.contains("planted-secret") && !spooled.contains("12345678"));
    #[cfg(unix)]
    for path in [&spool, &server.data().join("hooks")] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
    }
    // A hook that was killed while writing, and a policy that no longer says what the agent was told.
    append(&spool, "\n{\"connector\":\"claude-co");
    claude_decision(server.home.path(), &[], "ls");
    write(&server.data().join("policy.toml"), "");

    server.crash_and_restart();
    answer(server.home.path(), &["claude-code"], &json!({"hook_event_name": "Stop", "session_id": "s1"}));
    let run = eventually(|| {
        items(&server.get("agent-runs")["items"]).iter().find(|run| run["counts"]["toolCalls"] == 2).cloned()
    });
    let snapshot = server.get(&format!("agent-runs/{}", run["id"].as_str().unwrap()));
    let blocked = items(&snapshot["spans"]).iter().find(|span| span["kind"] == "tool" && span["status"] == "cancelled");
    let time: Timestamp = blocked.unwrap()["startedAt"].as_str().unwrap().parse().unwrap();
    assert!((started.unix_ms()..=answered.unix_ms()).contains(&time.unix_ms()), "{time}");
    eventually(|| files_under(&server.data().join("hooks")).iter().all(|path| is_lock(path)).then_some(()));
}

fn is_lock(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "lock")
}

#[test]
fn a_full_spool_takes_no_more_and_the_rule_still_holds() {
    let server = stopped_server(BLOCK_RULE);
    let (spool, nearly_full) = (server.data().join("hooks/spool.jsonl"), (64 << 20) - 10);
    write(&spool, "");
    fs::File::options().write(true).open(&spool).unwrap().set_len(nearly_full).unwrap();
    let output = run(server.home.path(), &["generic"], &shell_call("PreToolUse", "rm -rf build").to_string());
    assert!(stdout(&output).contains("deny") && stderr(&output).contains("the spool is full"));
    assert_eq!(spool.metadata().unwrap().len(), nearly_full);
}

#[test]
fn hooks_alone_bring_each_recordings_tokens_with_those_of_its_subagents() {
    let server = Server::start();
    let home = server.home.path();
    for recording in RECORDINGS {
        let (agent, folder) = match recording {
            "codex" => (recording, ".codex/sessions"),
            "gemini-cli" => (recording, ".gemini/tmp"),
            _ => ("claude-code", ".claude/projects"),
        };
        copy_transcripts(recording, &home.join(folder));
        let hooks = fs::read_to_string(fixture(&format!("coding-agents/{recording}/hooks.jsonl"))).unwrap();
        for line in hooks.replace("/home/dev", home.to_str().unwrap()).lines() {
            let payload = &serde_json::from_str::<Value>(line).unwrap()["payload"];
            // `connect` does not install Gemini CLI's model hooks, which would bring tokens by themselves.
            if !payload["hook_event_name"].as_str().unwrap().ends_with("Model") {
                assert_eq!(answer(home, &[agent, "--project", recording], payload), json!({}));
            }
        }
        await_figures(&server, recording, served(recording));
    }
}

#[test]
fn only_the_agents_own_transcripts_are_sent_and_later_rows_follow() {
    let server = Server::start();
    let home = server.home.path();
    let stop = |agent, file: &str| {
        let payload = json!({"hook_event_name": "Stop", "session_id": "s1", "transcript_path": home.join(file)});
        answer(home, &[agent], &payload);
    };
    write(&home.join("other.jsonl"), reply_row(8, "not Codex's"));
    write(&home.join("notes.txt"), reply_row(9, "not a transcript"));
    write(&home.join("s1.jsonl"), reply_row(1, "a"));
    stop("claude-code", "notes.txt");
    stop("codex", "other.jsonl");
    stop("claude-code", "s1.jsonl");
    append(&home.join("s1.jsonl"), &reply_row(2, "b"));
    stop("claude-code", "s1.jsonl");
    eventually(|| files_under(&server.data().join("hooks/following")).is_empty().then_some(()));
    let runs = server.get("agent-runs")["items"].clone();
    assert_eq!(items(&runs).iter().filter_map(|run| run["usage"]["inputTokens"].as_u64()).sum::<u64>(), 200);
}

#[test]
fn a_waiting_hook_gets_the_persons_answer_or_the_policys_if_the_server_dies() {
    let mut server = Server::start();
    let wait = |server: &Server, agent, event| {
        let payload = shell_call(event, "make deploy").to_string();
        let hook = start(&mut server.command(&["hook", agent, "--approvals", "600"]), &payload);
        (hook, eventually(|| items(&server.get("approvals")["items"]).first().map(|item| item["approval"].clone())))
    };
    let (hook, approval) = wait(&server, "claude-code", "PermissionRequest");
    let mut approve = server.command(&["approve", approval["id"].as_str().unwrap()]);
    stdout(&approve.env("RUNTOWER_TOKEN", TOKEN).output().unwrap());
    assert!(stdout(&hook.wait_with_output().unwrap()).contains(r#""behavior":"allow""#));

    write(&server.data().join("policy.toml"), "mode = \"enforce\"\n[[rule]]\naction = \"ask\"\n");
    let (hook, _) = wait(&server, "codex", "PreToolUse");
    server.kill();
    assert!(stdout(&hook.wait_with_output().unwrap()).contains(r#""permissionDecision":"deny""#));
}

#[test]
fn policy_check_says_what_a_file_will_do_or_what_is_wrong_with_it() {
    let home = tempfile::TempDir::new().unwrap();
    let check = |file: &[&str]| runtower(home.path()).args(["policy", "check"]).args(file).output().unwrap();
    assert!(stdout(&check(&[])).contains("There is no policy"));
    assert!(stderr(&check(&["missing.toml"])).contains("there is no file missing.toml"));
    write(&home.path().join("data/policy.toml"), format!("\u{feff}{}", BLOCK_RULE.replace('\n', "\r\n")));
    assert!(stdout(&check(&[])).contains("1 rule in enforce mode"));
    for (right, wrong, cause) in [("rm -rf", "rm (", "arguments of no-wipe"), ("\"block\"", "\"blok\"", "line 7")] {
        write(&home.path().join("draft.toml"), BLOCK_RULE.replace(right, wrong));
        let output = check(&["draft.toml"]);
        assert!(!output.status.success() && stderr(&output).contains(cause), "{}", stderr(&output));
    }
}
