//! `runtower import`, on recorded transcripts.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

use crate::support::*;

pub const RECORDINGS: [&str; 4] = ["claude-code", "claude-code-nested", "codex", "gemini-cli"];

pub fn transcripts_of(recording: &str) -> PathBuf {
    fixture(&format!("coding-agents/{recording}/transcripts"))
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(|entry| entry.into_path());
    paths.filter(|path| path.is_file()).collect()
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn append(path: &Path, text: &str) {
    fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

pub fn copy_transcripts(recording: &str, target: &Path) {
    let source = transcripts_of(recording);
    for path in files_under(&source) {
        write(&target.join(path.strip_prefix(&source).unwrap()), fs::read(&path).unwrap());
    }
}

/// Model calls, input tokens and output tokens, as the scripted model served them.
pub fn served(recording: &str) -> Value {
    let path = fixture(&format!("coding-agents/{recording}/expected.json"));
    let expected: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    json!([[expected["modelCalls"], expected["inputTokens"], expected["outputTokens"]]])
}

/// The same figures, for each run.
pub fn figures(server: &Server, project: &str) -> Value {
    let of =
        |run: &Value| json!([run["counts"]["modelCalls"], run["usage"]["inputTokens"], run["usage"]["outputTokens"]]);
    items(&server.get(&format!("agent-runs?projectId={project}"))["items"]).iter().map(of).collect()
}

#[track_caller]
pub fn await_figures(server: &Server, project: &str, wanted: Value) {
    eventually(|| (figures(server, project) == wanted).then_some(()));
}

/// A Claude Code row for a reply that used 100 tokens in and 10 out.
pub fn reply_row(number: u32, text: &str) -> String {
    let message = json!({
        "id": format!("msg_{number}"), "model": "claude-sonnet-4-5", "role": "assistant",
        "content": [{"type": "text", "text": text}], "usage": {"input_tokens": 100, "output_tokens": 10},
    });
    let row = json!({
        "type": "assistant", "sessionId": "s1", "uuid": format!("row-{number}"), "requestId": format!("req_{number}"),
        "timestamp": format!("2027-01-02T09:{:02}:{:02}Z", number / 60, number % 60), "message": message,
    });
    format!("{row}\n")
}

fn import(server: &Server, path: &Path, project: &str) -> String {
    stdout(&server.command(&["import", "--project", project]).arg(path).output().unwrap())
}

#[test]
fn each_recording_gives_its_tokens_and_importing_again_changes_nothing() {
    let server = Server::start();
    for recording in RECORDINGS {
        let runs = || server.get(&format!("agent-runs?projectId={recording}"))["items"].clone();
        let report = import(&server, &transcripts_of(recording), recording);
        assert_eq!(figures(&server, recording), served(recording), "{recording}");
        let first = runs();
        assert_eq!(import(&server, &transcripts_of(recording), recording), report);
        assert_eq!(runs(), first);
    }
    assert!(!server.has_on_disk("planted-secret"));
}

#[test]
fn transcripts_saved_on_windows_give_the_same_tokens() {
    let server = Server::start();
    for recording in RECORDINGS {
        let folder = server.home.path().join(recording);
        copy_transcripts(recording, &folder);
        for path in files_under(&folder) {
            write(&path, format!("\u{feff}\r\n{}", fs::read_to_string(&path).unwrap().replace('\n', "\r\n")));
        }
        import(&server, &folder, recording);
        assert_eq!(figures(&server, recording), served(recording), "{recording}");
    }
}

#[test]
fn half_written_and_unknown_rows_are_skipped_and_counted() {
    let server = Server::start();
    let folder = server.home.path().join("history");
    let unknown = "{\"type\":\"from-the-future\"}\nnot JSON\n";
    write(
        &folder.join("s1.jsonl"),
        [&reply_row(1, "a"), unknown, &reply_row(2, "b"), &reply_row(3, "c")[..50]].concat(),
    );
    write(&folder.join("shopping.jsonl"), "{\"eggs\":12}\n");
    let report = import(&server, &folder, "default");
    assert!(
        report.contains("Imported 2 rows from 1 file. Skipped 3 rows") && report.contains("Left out 1"),
        "{report}"
    );
    assert_eq!(figures(&server, "default"), json!([[2, 200, 20]]));
}

#[test]
fn a_file_over_the_request_limit_goes_in_chunks_and_only_an_oversized_row_is_lost() {
    let server = Server::with(&["--max-request-mib", "1"], "");
    let path = server.home.path().join("s1.jsonl");
    let row = |number| reply_row(number, &"word ".repeat(if number == 7 { 2_000_000 } else { 20_000 }));
    write(&path, (1..=21).map(row).collect::<String>());
    let report = import(&server, &path, "default");
    assert!(report.contains("Imported 20 rows from 1 file. Skipped 1 row "), "{report}");
    assert_eq!(figures(&server, "default"), json!([[20, 2000, 200]]));
}

#[test]
fn failures_name_their_cause() {
    let mut server = Server::start();
    let home = server.home.path().to_owned();
    let failure = |path: &str| {
        let output = runtower(&home).args(["import", path]).output().unwrap();
        assert!(!output.status.success());
        stderr(&output)
    };
    write(&home.join("notes.txt"), "Dear diary\n");
    write(&home.join("s1.jsonl"), reply_row(1, "a"));
    assert!(failure("nowhere").contains("cannot read nowhere"));
    assert!(failure("notes.txt").contains("notes.txt, line 1: this is not OTLP"));
    write(&home.join("diary/notes.txt"), "Dear diary\n");
    assert!(failure("diary").contains("found no transcript"));
    server.kill();
    assert!(failure("s1.jsonl").contains("cannot reach Runtower"));
}

struct Watcher(Child);

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn watch_follows_new_rows_new_files_and_rewritten_files() {
    let server = Server::start();
    let (folder, second) = (server.home.path().join("history"), reply_row(2, "b"));
    let path = folder.join("s1.jsonl");
    write(&path, reply_row(1, "a") + &second[..50]);
    let _watcher = Watcher(server.command(&["import", "--watch", "history"]).stdout(Stdio::null()).spawn().unwrap());
    await_figures(&server, "default", json!([[1, 100, 10]]));
    append(&path, &second[50..]);
    await_figures(&server, "default", json!([[2, 200, 20]]));
    write(&folder.join("s1/subagents/agent-a.jsonl"), reply_row(3, "c"));
    await_figures(&server, "default", json!([[3, 300, 30]]));
    write(&path, (4..=6).map(|number| reply_row(number, "d")).collect::<String>());
    await_figures(&server, "default", json!([[6, 600, 60]]));
}

#[test]
fn an_unknown_first_row_costs_only_itself() {
    let server = Server::start();
    let prompt =
        json!({"type": "user", "sessionId": "s", "timestamp": "2027-01-01T00:00:00Z", "message": {"content": "Hi"}});
    write(&server.home.path().join("s.jsonl"), format!("{}\n{prompt}\n", json!({"type": "news"})));
    let said = stdout(&server.command(&["import", "s.jsonl"]).output().unwrap());
    assert!(said.contains("1 row from 1 file") && said.to_lowercase().contains("skipped 1"), "{said}");
    assert_eq!(server.get("agent-runs")["items"][0]["firstPrompt"], "Hi");
}

#[test]
fn an_old_transcript_that_ends_within_a_turn_is_silent_at_once() {
    let server = Server::start();
    let (file, message) = (server.data().join("old.jsonl"), json!({"role": "user", "content": "Go on"}));
    let row =
        json!({"type": "user", "sessionId": "s", "uuid": "u", "timestamp": "2025-01-01T00:00:00Z", "message": message});
    write(&file, format!("{row}\n"));
    import(&server, &file, "old");
    let listing = stdout(&server.command(&["runs"]).output().unwrap());
    assert!(listing.contains("Silent"), "{listing}");
}
