//! Agents' sums, directory and sequence, and what they say when something is missing.

use crate::support::*;

/// Every breakdown of a view gives its headline figures.
#[track_caller]
pub fn assert_adds_up(view: &Value) {
    let whole = &view["overview"]["figures"];
    let sum = |rows: &Value, pointer: &str| {
        items(rows).iter().filter_map(|row| row.pointer(pointer)?.as_f64()).reduce(|a, b| a + b)
    };
    let spend = [
        "/usage/inputTokens",
        "/usage/outputTokens",
        "/usage/cacheReadTokens",
        "/cost/reportedUsd",
        "/cost/estimatedUsd",
    ];
    let all = [&spend[..], &["/modelCalls", "/toolCalls", "/errors"]].concat();
    let breakdowns = [
        ("/series/buckets", &all[..]),
        ("/spendByDay", &all),
        ("/spendByFolder", &all),
        ("/runs", &all),
        ("/models", &[&spend[..], &["/modelCalls"]].concat()),
        ("/tools", &["/toolCalls"]),
    ];
    for (rows, figures) in breakdowns {
        for figure in figures {
            let (found, wanted) = (
                sum(view.pointer(rows).unwrap(), &format!("/figures{figure}")),
                whole.pointer(figure).unwrap().as_f64(),
            );
            assert!(
                (found.unwrap_or(0.0) - wanted.unwrap_or(0.0)).abs() < 1e-9,
                "{figure} in {rows}: {found:?}, not {wanted:?}"
            );
        }
    }
}

/// The activity of a project, its directory and its graphs give the totals of its runs.
#[track_caller]
pub fn assert_matches_runs(server: &Server, project: &str) {
    let get = |path: &str| server.get(&format!("{path}?projectId={project}&limit=500"));
    let (view, runs, agents) =
        (get("agent-activity"), get("agent-runs")["items"].clone(), get("agents")["items"].clone());
    assert_adds_up(&view);
    let sum = |rows: &Value, pointer: &str| {
        items(rows).iter().filter_map(|row| row.pointer(pointer)?.as_u64()).reduce(|a, b| a + b)
    };
    let pairs = [
        ("/counts/modelCalls", "/modelCalls"),
        ("/counts/toolCalls", "/toolCalls"),
        ("/usage/inputTokens", "/usage/inputTokens"),
    ];
    for (of_run, figure) in pairs {
        assert_eq!(view["overview"]["figures"].pointer(figure).unwrap().as_u64(), sum(&runs, of_run), "{figure}");
        assert_eq!(sum(&agents, &format!("/figures{figure}")), sum(&runs, of_run), "{figure}");
    }
    let graphs: Vec<_> = pluck(&runs, "id").iter().map(|run| get(&format!("agent-runs/{run}/graph"))).collect();
    let nodes = || graphs.iter().flat_map(|graph| items(&graph["nodes"]));
    let count = |kinds: &[&str]| {
        nodes()
            .filter(|node| kinds.iter().any(|kind| node["kind"] == *kind))
            .filter_map(|node| node["count"].as_u64())
            .sum()
    };
    assert_eq!(
        [Some(count(&["model"])), Some(count(&["tool", "message"]))],
        ["/counts/modelCalls", "/counts/toolCalls"].map(|name| sum(&runs, name))
    );
    let raw = server.get(&format!("agent-steps?projectId={project}&raw=true&limit=500"));
    assert_eq!(json!(items(&raw["items"]).len()), view["overview"]["rawObservations"]);
}

fn worker(run: u64, start_ms: u64, tool_ms: u64) -> [Span; 3] {
    [
        Span::agent(1, 0, "worker").with(json!({"gen_ai.agent.id": "w"})).at(start_ms, start_ms + 10_000),
        Span::model(2, 1, "gpt-4o").tokens(100, 10).at(start_ms + 1, start_ms + 500),
        Span::tool(3, 1, "lookup", "{}").at(start_ms + 600, start_ms + 600 + tool_ms),
    ]
    .map(|span| span.in_run(run))
}

#[test]
fn the_sequence_pages_through_interleaved_runs_in_each_order() {
    let server = Server::start();
    server.send((1..=40).flat_map(|run| worker(run, run / 2 * 300, 10 * run)));
    let all = |query: &str, limit: usize| {
        let (mut steps, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = server.get(&format!("agent-steps?agent=w&{query}&limit={limit}&cursor={cursor}"));
            steps.extend(items(&page["items"]).clone());
            match page["nextCursor"].as_str() {
                Some(next) => cursor = next.into(),
                None => return steps,
            }
        }
    };
    let keys = |steps: &[Value]| {
        steps.iter().map(|step| json!([step["runId"], step["rowId"], step["class"]])).collect::<Vec<_>>()
    };
    let oldest = all("order=oldest", 7);
    assert!(oldest.len() == 160 && oldest.is_sorted_by_key(|step| step["at"].as_str()));
    assert_eq!(keys(&oldest), keys(&all("order=oldest", 500)));
    assert!(all("order=newest", 9).iter().rev().is_sorted_by_key(|step| step["at"].as_str()));
    assert_eq!(all("raw=true", 11).len(), 120);
    let slowest: Vec<_> =
        all("order=slowest&name=lookup", 6).iter().map(|step| step["durationMs"].as_f64().unwrap()).collect();
    assert_eq!(slowest, (1..=40).rev().map(|run| f64::from(10 * run)).collect::<Vec<_>>());

    let view = server.get("agents/w");
    assert!((view["tools"][0]["p95Ms"].as_f64().unwrap() / 380.0 - 1.0).abs() < 0.01, "{}", view["tools"]);
    assert_matches_runs(&server, "default");
}

#[test]
fn an_execution_shows_its_phases_and_what_it_is_doing_now() {
    let server = Server::start();
    server.send([
        Span::agent(1, 0, "a").with(json!({"gen_ai.agent.id": "a"})).at(0, 0).running(),
        Span::model(2, 1, "m").at(10, 30),
        Span::tool(3, 1, "t", "{}").at(30, 50).failed("no"),
        Span::tool(4, 1, "t", "{}").at(60, 0).running(),
        Span::model(5, 4, "m").at(70, 80),
    ]);
    let view = server.get("agents/a");
    let phases: Value = items(&view["executions"][0]["phases"])
        .iter()
        .map(|at| json!([at["phase"], at["startMs"], at["endMs"]]))
        .collect();
    let wanted = json!([
        ["model", 10.0, 30.0],
        ["failed", 30.0, 50.0],
        ["tool", 60.0, 70.0],
        ["model", 70.0, 80.0],
        ["tool", 80.0, null]
    ]);
    assert_eq!(
        (phases, &view["agent"]["phase"], &view["overview"]["successRate"]),
        (wanted, &json!("tool"), &Value::Null)
    );

    let ask = json!({"id": "x", "spanId": span_id(4), "tool": "t", "prompt": "May I?", "action": {}});
    server.control("POST", &format!("runs/{RUN}/approvals"), &ask).expect(200);
    assert_eq!(server.get("agents")["items"][0]["agent"]["phase"], "approval");
    assert_eq!(server.get("agent-steps?agent=a&only=waiting")["items"][0]["approval"]["id"], "x");
}

#[test]
fn a_block_is_followed_only_by_what_was_seen() {
    let server = Server::start();
    let policy = |mode: &str| {
        let rules = format!("mode = '{mode}'\n[[rule]]\narguments = 'rm -rf'\naction = 'block'");
        std::fs::write(server.data().join("policy.toml"), rules).unwrap();
    };
    let agent = Hooks { server: &server, route: "claude-code" };
    policy("observe");
    agent.bash("PreToolUse", "t0", "rm -rf old");
    policy("enforce");
    agent.bash("PreToolUse", "t1", "rm -rf build");
    let paths = || {
        let decisions = server.get("agent-steps?only=decisions")["items"].clone();
        items(&decisions)
            .iter()
            .map(|step| json!([step["outcome"], pluck(&step["followedBy"], "summary")]))
            .collect::<Value>()
    };
    assert_eq!(paths()[1], json!(["blocked", []]));
    agent.bash("PreToolUse", "t2", "make clean");
    assert_eq!((&paths()[0][0], &paths()[1]), (&json!("wouldBlock"), &json!(["blocked", ["make clean"]])));
    assert_eq!(server.get("agent-activity")["overview"]["hooks"], json!({"allowed": 1, "blocked": 1, "wouldBlock": 1}));
}

#[test]
fn zero_no_data_and_not_reported_differ_and_the_doctor_names_the_fix() {
    let server = Server::start();
    let doctor = || stdout(&server.command(&["doctor"]).output().unwrap());
    assert!(doctor().contains("Nothing has been sent"));
    Hooks { server: &server, route: "claude-code" }.bash("PreToolUse", "t", "ls");
    server.send(worker(1, 0, 5));

    let hooks_only = server.get("agent-activity?connector=claude-code")["overview"].clone();
    assert_eq!(
        json!([hooks_only["reportsModelCalls"], hooks_only["turns"], hooks_only["figures"]["usage"]["inputTokens"]]),
        json!([false, 0, null])
    );
    let framework = server.get("agents/w")["overview"].clone();
    assert_eq!(json!([framework["turns"], framework["hooks"], framework["figures"]["errors"]]), json!([null, null, 0]));
    assert_eq!(server.get("agents/w?from=2100-01-01T00:00:00Z")["hasData"], false);

    let report = doctor();
    let line = |start: &str| {
        report.lines().skip_while(|line| !line.starts_with("claude-code")).find(|line| line.contains(start)).unwrap()
    };
    assert!(line("Hooks").contains("1 of 1") && line("Transcripts").contains("never"), "{report}");
    assert!(report.contains("runtower connect claude-code") && report.contains("shop"), "{report}");
}

#[test]
fn the_directory_searches_sorts_and_groups_and_days_follow_the_time_zone() {
    let server = Server::start();
    for (run, id) in [(1, "one"), (2, "two")] {
        server.send(
            [Span::agent(1, 0, "Twin").with(json!({"gen_ai.agent.id": id})), Span::model(2, 1, "m").tokens(run, 0)]
                .map(|span| span.in_run(run)),
        );
    }
    server.send(worker(3, 0, 5));
    server.send([Span::new(1, 0, "GET /health").in_run(4)]);
    let listed = |query: &str| {
        let found = server.get(&format!("agents?{query}"))["items"].clone();
        items(&found)
            .iter()
            .map(|item| json!([item["agent"]["name"], item["agents"], item["figures"]["usage"]["inputTokens"]]))
            .collect::<Value>()
    };
    assert_eq!(listed("sort=tokens"), json!([["worker", 1, 100], ["Twin", 1, 2], ["Twin", 1, 1]]));
    assert_eq!(listed("sort=name&groupByName=true"), json!([["Twin", 2, 3], ["worker", 1, 100]]));
    assert_eq!(listed("q=TWI&sort=tokens&order=asc&limit=1&cursor=1"), json!([["Twin", 1, 2]]));
    let day = |zone: &str| server.get(&format!("agent-activity?timeZone={zone}"))["spendByDay"][0]["name"].clone();
    assert_eq!([day("UTC"), day("America/Los_Angeles")], ["2026-11-01", "2026-10-31"]);
    assert!(server.try_get("agent-activity?timeZone=Nowhere").expect(400).text().contains("IANA"));
}

#[test]
fn a_sheet_that_a_crash_left_behind_is_derived_again() {
    let mut server = Server::start();
    server.send([Span::agent(1, 0, "a").running()]);
    server.get("agents");
    server.send([Span::model(2, 1, "m").tokens(7, 1)]);
    server.get("agent-runs");
    server.crash_and_restart();
    assert_eq!(server.get("agents")["items"][0]["figures"]["usage"]["inputTokens"], 7);
}
