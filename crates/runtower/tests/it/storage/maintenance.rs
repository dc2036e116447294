//! Deleting, expiring, rewriting and rebuilding.

use crate::support::*;

const TICKET_RULE: &str = "[[redaction.rules]]\nname = 'ticket'\npattern = 'TCK-\\d+'";

pub fn as_admin(server: &Server, arguments: &[&str]) -> std::process::Output {
    server.command(arguments).env("RUNTOWER_TOKEN", TOKEN).output().unwrap()
}

/// Text that does not compress much.
pub fn noise(seed: u64, bytes: usize) -> String {
    let word = |number: u64| format!("{:x} ", xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), seed));
    (0..bytes as u64 / 17).map(word).collect()
}

fn listed(server: &Server) -> Vec<String> {
    let mut ids: Vec<_> =
        pluck(&server.get("agent-runs?limit=1000")["items"], "id").into_iter().map(String::from).collect();
    ids.sort();
    ids
}

#[test]
fn a_run_a_session_and_a_project_are_deleted_with_all_that_is_derived() {
    let server = Server::with(&["--seal-after-seconds", "0"], "");
    let run = |number, session: &str| {
        Span::agent(1, 0, &format!("agent {number}")).with(json!({"session.id": session})).in_run(number)
    };
    server.send([run(1, "keep"), run(2, "keep"), run(3, "a/b c"), run(4, "a/b c")]);
    let elsewhere = request_of([run(2, "a/b c"), run(5, "x")]).to_string();
    server.call("POST", "/v1/traces", &[JSON, ("x-runtower-project", "other")], elsewhere.as_bytes()).expect(200);
    server.wait_until_sealed();

    assert!(stderr(&server.command(&["delete", "--project", "other"]).output().unwrap()).contains("needs a person"));
    assert_eq!(stdout(&as_admin(&server, &["delete", "--run", &run_id(1)])), "Deleted 1 run.\n");
    assert_eq!(
        stdout(&as_admin(&server, &["delete", "--session", "a/b c", "--project", "default"])),
        "Deleted 2 runs.\n"
    );
    assert_eq!(listed(&server), [2, 2, 5].map(run_id));
    assert_eq!(stdout(&as_admin(&server, &["delete", "--project", "other"])), "Deleted 2 runs.\n");
    assert!(stderr(&as_admin(&server, &["delete", "--project", "other"])).contains("nothing was deleted"));

    server.try_get(&format!("agent-runs/{}", run_id(1))).expect(404);
    assert_eq!((listed(&server), server.get("agents")["total"].clone()), (vec![run_id(2)], json!(1)));
    for table in ["runs", "run_index", "run_summaries", "sheets", "anchors"] {
        assert_eq!(server.count_rows(table), 1, "{table}");
    }
    server.send([Span::model(9, 0, "m").in_run(1)]);
    assert_eq!(pluck(&server.get(&format!("agent-runs/{}", run_id(1)))["spans"], "id"), [span_id(9)]);
}

#[test]
fn retention_by_age_spares_live_runs_and_the_file_shrinks() {
    let mut server = Server::with(&["--seal-after-seconds", "0"], "");
    (1..=20).for_each(|run| server.send([Span::tool(1, 0, "t", &noise(run, 500_000)).in_run(run)]));
    server.send([Span::agent(1, 0, "live").running().in_run(21), Span::agent(1, 0, "waits")]);
    server
        .control("POST", &format!("runs/{RUN}/approvals"), &json!({"id": "a", "prompt": "?", "action": {}}))
        .expect(200);
    server.wait_until_sealed();
    let is_embedded = server.store.is_empty();
    let size = |server: &Server| {
        files_in(&server.data()).iter().map(|file| file.metadata().map_or(0, |file| file.len())).sum::<u64>()
    };
    assert!(!is_embedded || size(&server) > 4_000_000);

    server.restart_with("retention-days = 0.000001");
    eventually(|| (listed(&server) == [run_id(21), RUN.into()]).then_some(()));
    eventually(|| (size(&server) < 500_000).then_some(()));
    stdout(&as_admin(&server, &["redact"]));
    assert!(server.objects().len() <= 2);
}

#[test]
fn retention_by_size_deletes_the_oldest_and_no_more_than_it_must() {
    let server = Server::with(&["--seal-after-seconds", "0", "--retention-mib", "2"], "");
    for run in 1..=16 {
        server.send([Span::tool(1, 0, "t", &noise(run, 500_000)).in_run(run)]);
        server.wait_until_sealed();
    }
    let stored = || server.number("SELECT sum(length(data) + object_bytes) FROM sealed_blocks");
    eventually(|| (stored() <= 2 << 20).then_some(()));
    let kept = listed(&server);
    assert!(stored() > 1 << 20 && kept == (17 - kept.len() as u64..=16).map(run_id).collect::<Vec<_>>(), "{kept:?}");
}

#[test]
fn retention_by_size_also_fills_its_limit_with_runs_that_are_mostly_derived_rows() {
    let mut server = Server::with(&["--seal-after-seconds", "0"], "");
    (1..=200).for_each(|run| {
        server.send((1..=150).map(|id| Span::model(id, 0, &format!("m{id}")).tokens(id, 1).in_run(run)))
    });
    server.get("agents");
    server.wait_until_sealed();
    server.restart_with("retention-mib = 1");
    let stored = || {
        server.number("SELECT sum(length(data)) FROM (SELECT data FROM sheets UNION ALL SELECT data FROM sealed_blocks) AS blocks")
    };
    eventually(|| (stored() < 1 << 20).then_some(()));
    stdout(&as_admin(&server, &["rebuild"]));
    // The rest of the limit is their other rows, and pages that are not full.
    assert!(stored() > 300_000, "{}", stored());
}

#[test]
fn adopted_work_is_deleted_only_with_its_session_and_leaves_no_route() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "generic" };
    agent.send("session_start", json!({"session_id": "grandchild"}));
    let grandchild = agent.run();
    for (own, above) in [("grandchild", "child"), ("child", "s")] {
        agent.send("session_start", json!({"session_id": own, "parent_session_id": above}));
    }
    assert!(stderr(&as_admin(&server, &["delete", "--run", &grandchild])).contains(&agent.run()));
    stdout(&as_admin(&server, &["delete", "--run", &agent.run()[..12]]));
    assert_eq!(server.count_rows("routes"), 0);
}

#[test]
fn a_secret_stored_before_its_rule_leaves_the_disk_and_nothing_else_changes() {
    let mut server = Server::with(&[], "seal-after-seconds = 0");
    let text = |run| format!("ticket TCK-4821 {}", noise(run, 30_000));
    let spans = |run| [Span::agent(1, 0, "about TCK-4821").in_run(run), Span::tool(2, 1, "t", &text(run)).in_run(run)];
    server.send((1..=30).flat_map(spans));
    server.wait_until_sealed();
    stdout(&as_admin(&server, &["delete", "--run", &run_id(30)]));
    server.restart_with("");
    server.send(spans(31));
    Hooks { server: &server, route: "claude-code" }.bash("PreToolUse", "t", "echo TCK-4821");

    server.restart_with(TICKET_RULE);
    assert!(server.has_on_disk("TCK-4821"));
    let answers = |server: &Server| {
        [1, 31].map(|run| server.get(&format!("agent-runs/{}/spans/{}/raw", run_id(run), span_id(2))))
    };
    let before = answers(&server);
    assert!(stdout(&as_admin(&server, &["redact"])).starts_with("Rewrote 31 runs"));
    assert!(
        !server.has_on_disk("TCK-4821") && !server.has_on_disk("tck-4821") && server.has_on_disk("[REDACTED:ticket]")
    );

    server.send([Span::tool(3, 1, "t", &text(31)).in_run(31)]);
    server.restart_with("");
    assert_eq!(answers(&server), before);
    let late = server.get(&format!("agent-runs/{}/spans/{}/payload?kind=input", run_id(31), span_id(3)));
    assert_eq!(late["content"], text(31).replace("TCK-4821", "[REDACTED:ticket]"));
}

#[test]
fn rebuild_mends_derived_tables_and_shows_its_progress() {
    let server = Server::start();
    server.send((1..=250).map(|run| Span::model(1, 0, "m").tokens(3, 1).in_run(run)));
    let answers = || ["agent-runs?sort=tokens", "agents"].map(|path| server.get(path));
    let before = answers();
    server.execute("UPDATE run_index SET tokens = -run, observations = 99; DELETE FROM sheets; DELETE FROM anchors");
    assert_ne!(answers(), before);
    let lines = server.post("maintenance/rebuild", &Value::Null).expect(200).text();
    let lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().rev().skip(1).all(|line| line["type"] == "step" && line["total"] == 250), "{lines:?}");
    assert_eq!((lines.last(), answers()), (Some(&json!({"type": "done", "runs": 250})), before));
}

#[test]
fn sealed_payloads_go_to_the_object_store_if_there_is_one() {
    let server = Server::with(&["--seal-after-seconds", "0"], "");
    server.send([Span::tool(1, 0, "t", &noise(1, 5_000))]);
    server.wait_until_sealed();
    let has_objects = server.store_setting("RUNTOWER_OBJECT_STORE").is_some();
    let inline = server.number("SELECT length(data) FROM sealed_blocks WHERE stream = 1");
    assert_eq!((server.objects().len(), inline == 0), (usize::from(has_objects), has_objects));
    assert_eq!(server.get(&span_path(1, "/payload?kind=input"))["content"], noise(1, 5_000));
    let no_keys = runtower(server.home.path()).args(["--object-store", "s3://bucket"]).output().unwrap();
    assert!(stderr(&no_keys).contains("AWS_ACCESS_KEY_ID"));
}
