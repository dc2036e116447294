//! `runs`, `show`, `tail`, `search`, `check`, `export` and `completions`.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::support::*;

const HOSTILE: &str = "\u{1b}]0;owned\u{7}\u{9b}2J\u{202e}";

fn shop() -> Server {
    let server = Server::start();
    server.send([
        Span::agent(1, 0, &format!("shop{HOSTILE}")).at(0, 2_000),
        Span::model(2, 1, "gpt-4o").tokens(1_000, 200),
        Span::tool(3, 1, "refund", &format!("order 急ぐ {HOSTILE}")).failed(&format!("declined{HOSTILE}")),
    ]);
    server
}

fn run(server: &Server, arguments: &str) -> (i32, String) {
    let output = server.command(&arguments.split(' ').collect::<Vec<_>>()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned() + &stderr(&output);
    assert!(
        !text.contains(|character: char| character.is_control() && character != '\n' || character == '\u{202e}'),
        "{text:?}"
    );
    (output.status.code().unwrap(), text)
}

#[test]
fn each_command_prints_text_or_json_and_no_control_character() {
    let server = shop();
    let cases = [
        ("runs --errors --status completed", 0, "Completed  2.0s      3       1    1.2k  ~$0.0045  shop\\u{1b}"),
        ("runs --status failed", 0, "No runs match"),
        ("show latest", 0, "\n  tool refund  FAILED, 1ms  declined"),
        ("show latest -n 2", 0, "1 more row"),
        ("show latest", 0, "First failure: refund"),
        ("search 急ぐ", 0, "refund input: order 急ぐ"),
        ("search absent", 1, ""),
        ("tail latest", 0, "Completed after 2.0s, with 1 error"),
        ("runs --since 36500d", 0, "shop"),
        ("export latest -o run.json --budget 3000", 2, "only for markdown"),
        ("show ffff", 2, "there is no run ffff"),
        ("show latest --project other", 2, "there are no runs yet"),
        ("export latest -o run.txt", 2, "give --format"),
        ("export latest -o nowhere/run.md", 2, "cannot write nowhere/run.md"),
        ("export latest -o - --format markdown", 0, "## Tree"),
        ("export latest -o Run.JSON", 0, "Wrote Run.JSON"),
        ("import Run.JSON --project copy", 0, "Imported 3 records from 1 trace file"),
        ("completions bash", 0, "--max-cost"),
        ("import Run.JSON absent.json --project copy", 1, "Imported 3 records"),
        ("import Run.JSON absent.json --project copy", 1, "absent.json: it does not exist"),
    ];
    for (arguments, code, part) in cases {
        let (found, text) = run(&server, arguments);
        assert!(found == code && text.contains(part), "{arguments} gave {found}:\n{text}");
    }
    let parsed =
        |arguments: &str| serde_json::from_str::<Value>(run(&server, arguments).1.lines().last().unwrap()).unwrap();
    assert_eq!(parsed("runs --json")["items"][0]["workflowName"], format!("shop{HOSTILE}"));
    assert_eq!(parsed(&format!("show {RUN} --json"))["insights"]["findings"][0]["kind"], "firstFailure");
    assert_eq!(parsed("search declined --json")["items"][0]["spanId"], span_id(3));
    assert_eq!(parsed("tail latest --json")["type"], "run.completed");
}

#[test]
fn check_fails_on_a_broken_limit_and_on_what_it_cannot_know() {
    let server = shop();
    let unpriced = [Span::agent(1, 0, "a"), Span::model(2, 1, "home-made").tokens(1, 1)].map(|span| span.in_run(2));
    server.send(unpriced.into_iter().chain([
        Span::new(1, 0, "b").failed("x").in_run(3),
        Span::new(1, 0, "c").running().in_run(4),
        Span::new(1, 0, "d").in_run(6),
    ]));
    let cases = [
        (RUN.into(), "--max-errors 1 --max-tokens 1200 --max-cost 0.0045 --max-duration 2s", 0, "1200 is within 1200"),
        (RUN.into(), "--max-errors 0", 1, "1 is over 0"),
        (RUN.into(), "--max-tokens 1199 --json", 1, r#""passed":false"#),
        (RUN.into(), "--max-cost 0.004", 1, "0.0045 is over 0.004"),
        (RUN.into(), "--max-duration 1999ms", 1, "2000 is over 1999"),
        (run_id(2), "--max-cost 9", 1, "unpriced"),
        (run_id(2), "--max-cost 9 --allow-unknown", 0, "unpriced"),
        (run_id(3), "--max-errors 9", 1, "failed"),
        (run_id(6), "--max-tokens 9", 1, "not reported"),
        (run_id(4), "--wait 0s", 1, "running"),
        (run_id(5), "--wait 0s", 2, "no such run"),
    ];
    for (id, limits, code, part) in cases {
        let (found, text) = run(&server, &format!("check {id} {limits}"));
        assert!(found == code && text.contains(part), "{limits} gave {found}:\n{text}");
    }
}

#[test]
fn check_waits_for_a_run_that_has_not_arrived_and_gives_latest_the_whole_wait() {
    let server = shop();
    let mut waiting = server.command(&["check", &run_id(2), "--wait", "1h"]).stdout(Stdio::null()).spawn().unwrap();
    let began = std::time::Instant::now();
    assert_eq!(run(&server, "check latest --wait 1s").0, 0);
    assert!(began.elapsed().as_secs() >= 1);
    server.send([Span::new(1, 0, "late").failed("x").in_run(2)]);
    assert_eq!(waiting.wait().unwrap().code(), Some(1));
}

#[test]
fn a_closed_pipe_does_not_make_tail_pass_a_failed_run() {
    let (server, (reader, writer)) = (Server::start(), std::io::pipe().unwrap());
    server.send([Span::new(1, 0, "shop").failed("x")]);
    drop(reader);
    assert_eq!(server.command(&["tail", RUN]).stdout(writer).status().unwrap().code(), Some(1));
}

#[test]
fn tail_follows_one_run_to_its_end_and_every_run_until_the_server_goes() {
    let mut server = Server::start();
    server.send([Span::agent(1, 0, "shop").running(), Span::tool(2, 1, "look", "{}").running()]);
    let start = |arguments: &[&str]| {
        let mut child = server.command(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("look")));
        (child, lines)
    };
    let ((mut one, rest), (mut all, mut feed)) = (start(&["tail", RUN]), start(&["tail"]));
    server.send([Span::tool(2, 1, "look", "{}"), Span::agent(1, 0, "shop").failed("out of tea")]);
    let rest: Vec<_> = rest.collect();
    assert!(rest.len() == 3 && rest[2].starts_with("Failed after"), "{rest:?}");
    assert_eq!(one.wait().unwrap().code(), Some(1));
    assert!(feed.any(|line| line.contains("error  out of tea")));
    server.kill();
    feed.for_each(drop);
    assert_eq!(all.wait().unwrap().code(), Some(2));
}
