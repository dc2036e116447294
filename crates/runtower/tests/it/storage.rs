//! What the store promises. `scripts/test` runs these, like all the others, on SQLite and on PostgreSQL.

mod copies;
mod faults;
mod maintenance;
mod replicas;

use crate::support::*;

fn conversation(turns: u64) -> Vec<Span> {
    let texts: Vec<String> = (0..turns).map(|turn| format!("turn {turn}: {}", "words ".repeat(200))).collect();
    let call = |turn: u64| {
        let history: Vec<_> = texts[..=turn as usize].iter().map(|text| ("user", text.as_str())).collect();
        Span::model(turn + 2, 1, "gpt-4o").tokens(10, 1).with(json!({"gen_ai.input.messages": chat(&history)}))
    };
    (0..turns).map(call).collect()
}

#[test]
fn everything_acknowledged_survives_kill_9() {
    let mut server = Server::start();
    for round in 1..=5 {
        std::thread::scope(|scope| {
            for sender in 0..4 {
                let server = &server;
                scope.spawn(move || {
                    server.send((1..=20).map(|run| Span::model(round * 10 + sender, 1, "m").tokens(7, 1).in_run(run)))
                });
            }
        });
        server.crash_and_restart();
        let runs = server.get("agent-runs")["items"].clone();
        let inputs: Vec<_> = items(&runs).iter().map(|run| run["usage"]["inputTokens"].clone()).collect();
        assert_eq!(inputs, vec![json!(7 * 4 * round); 20]);
    }
}

#[test]
fn a_resent_history_is_stored_once() {
    let server = Server::start();
    conversation(40).into_iter().for_each(|span| server.send([span]));
    let stored = server.number("SELECT sum(length(pieces)) FROM fresh_blocks");
    assert!((40 * 1200..40 * 1400).contains(&stored), "{stored}");
}

#[test]
fn sealing_changes_no_answer_and_late_work_still_appends() {
    let mut server = Server::start();
    let answers = |server: &Server| {
        let snapshot = server.snapshot();
        let payloads = [2, 17, 31].map(|span| server.get(&span_path(span, "/raw")));
        json!([snapshot["run"], snapshot["spans"], snapshot["resumeCursor"], payloads])
    };
    conversation(30).chunks(7).for_each(|spans| server.send(spans.to_vec()));
    let fresh = answers(&server);

    server.restart_with("seal-after-seconds = 0");

    server.wait_until_sealed();
    assert_eq!(answers(&server), fresh);

    server
        .send([Span::agent(1, 0, "late root")
            .with(json!({"gen_ai.input.messages": chat(&[("user", &"late ".repeat(50))])}))]);
    server.wait_until_sealed();
    server.crash_and_restart();
    assert_eq!(server.count_rows("sealed_blocks"), 2);
    assert_eq!(answers(&server)[3], fresh[3]);
    assert_eq!(server.get("agent-runs")["items"][0]["workflowName"], "late root");
    assert!(server.try_get(&span_path(1, "/payload?kind=input")).text().contains("late late"));
}

#[test]
fn large_payloads_are_read_back_across_sealed_blocks() {
    let server = Server::with(&["--seal-after-seconds", "0"], "");
    let text = |id: u64| format!("{id} {}", "lorem ".repeat(40_000));
    server.send((1..=9).map(|id| Span::tool(id, 0, "t", &text(id))));
    server.wait_until_sealed();
    assert!(server.count_rows("sealed_blocks") > 3);
    for id in 1..=9 {
        assert_eq!(server.get(&span_path(id, "/payload?kind=input"))["content"], text(id));
    }
}

#[test]
fn runs_that_left_memory_take_appends_and_are_listed_whole() {
    let server = Server::with(&["--run-cache-mib", "0"], "");
    for round in 2..8 {
        server.send((1..=30).map(|run| Span::model(round, 1, "m").tokens(5, 1).in_run(run)));
        assert!(
            items(&server.get("agent-runs")["items"]).iter().all(|run| run["usage"]["inputTokens"] == 5 * (round - 1))
        );
        // Runs that have ended leave sooner, and by another way.
        server.send([Span::agent(1, 0, "a").in_run(round)]);
        std::thread::sleep(std::time::Duration::from_millis(120));
        let runs = server.get("agent-runs?limit=50")["items"].clone();
        assert_eq!(items(&runs).iter().filter(|run| run["usage"]["inputTokens"] == 5 * (round - 1)).count(), 30);
        assert_eq!(pluck(&runs, "status").iter().filter(|status| **status == "completed").count() as u64, round - 1);
    }
}

#[test]
fn the_run_list_is_rebuilt_from_the_logs() {
    let mut server = Server::start();
    server.send((1..=3).map(|run| Span::agent(1, 0, "a").in_run(run)));
    let before = server.get("agent-runs");
    server.kill();
    server.execute("DELETE FROM run_index; DELETE FROM run_summaries");
    server.crash_and_restart();
    assert_eq!(server.get("agent-runs"), before);
}

#[test]
fn a_second_server_and_a_newer_format_are_refused() {
    let mut server = Server::embedded(&[]);
    let start =
        |server: &Server| stderr(&server.command(&["--port", "0", "--grpc-port", "0", "--no-open"]).output().unwrap());
    assert!(start(&server).contains("another Runtower server is using"));
    server.kill();
    server.database().pragma_update(None, "user_version", 99).unwrap();
    assert!(start(&server).contains("format 99, written by a newer Runtower"));
}
