//! Several servers on one PostgreSQL.

use std::{
    collections::BTreeMap,
    io::{Read, Write},
    process::{Command, Stdio},
};

use super::{faults::try_post, maintenance::as_admin};
use crate::{
    stream::{cursor, follow, follow_from_now},
    support::*,
};

fn replicas<const N: usize>(postgres: &Postgres, arguments: &[&str]) -> [Server; N] {
    std::thread::scope(|scope| {
        [(); N].map(|()| scope.spawn(|| Server::replica(&postgres.url, arguments))).map(|start| start.join().unwrap())
    })
}

/// As an exporter or an SDK does while the database is away.
fn insist(server: &Server, path: &str, body: &Value) -> (u16, Value) {
    eventually(|| try_post(&server.url, path, body).filter(|(status, _)| *status != 503))
}

#[test]
fn three_replicas_converge_through_a_kill_and_a_database_restart() {
    let postgres = Postgres::start();
    let [page, agent, mut doomed] = replicas(&postgres, &["--seal-after-seconds", "0"]);
    let history = |id: u64| {
        chat(
            &(2..=id).map(|_| ("user", "the same long message, which each replica may store once")).collect::<Vec<_>>(),
        )
    };
    let call =
        |id| request_of([Span::model(id, 1, "m").tokens(1, 1).with(json!({"gen_ai.input.messages": history(id)}))]);
    agent.send([Span::agent(1, 0, "a").running()]);
    let start = cursor(&page);
    let mut live = follow(&page, &format!("after={start}"), JSON);

    let mut winners = Vec::new();
    let mut round = |number: u64, deciders: [&Server; 2]| {
        let (id, approvals) = (format!("a{number}"), format!("/api/v1/control/runs/{RUN}/approvals"));
        assert_eq!(insist(&agent, &approvals, &json!({"id": id, "prompt": "?", "action": {}})).0, 200);
        let (told, statuses) = std::thread::scope(|scope| {
            let wait = scope.spawn(|| {
                agent.control("GET", &format!("runs/{RUN}/approvals/{id}?wait=60"), &Value::Null).expect(200).json()
            });
            let decisions = [(deciders[0], "approve", 0), (deciders[1], "deny", 1)].map(|(server, decision, nth)| {
                let command = json!({"decision": decision, "idempotencyKey": format!("{id} {decision}"), "expectedApprovalVersion": 1});
                let path = format!("/api/v1/agent-runs/{RUN}/approvals/{id}/decision");
                scope.spawn(move || assert_eq!(insist(server, "/v1/traces", &call(2 * number + nth)).0, 200));
                scope.spawn(move || insist(server, &path, &command).0)
            });
            (wait.join().unwrap(), decisions.map(|decision| decision.join().unwrap()))
        });
        let winner = if statuses == [202, 409] { "approved" } else { "denied" };
        assert!(told["status"] == winner && (statuses == [202, 409] || statuses == [409, 202]), "{statuses:?} {told}");
        winners.push(winner);
    };
    (1..=10).for_each(|number| round(number, [&page, &doomed]));
    assert!(live.any(|frame| frame["type"] == "approval.resolved" && frame["data"]["id"] == "a10"));

    // It dies before it has listed what it acknowledged.
    doomed.send([Span::agent(1, 0, "orphan").in_run(2)]);
    doomed.kill();
    postgres.crash();
    assert_eq!(agent.export("traces", &call(99)).expect(503).headers["retry-after"], "1");
    agent.call("GET", "/readyz", &[], b"").expect(503);
    agent.call("GET", "/healthz", &[], b"").expect(200);
    postgres.restart();
    (11..=20).for_each(|number| round(number, [&page, &agent]));
    agent.call("GET", "/readyz", &[], b"").expect(200);
    agent.send([Span::agent(1, 0, "a")]);

    // The page's cursor from before all this still leads to the same rows, on any replica.
    doomed.crash_and_restart();
    let ended = |server: &Server| {
        let mut rows = BTreeMap::new();
        for event in
            follow(server, &format!("after={start}"), JSON).take_while(|frame| frame["type"] != "run.completed")
        {
            if event["type"].as_str().unwrap().starts_with("span.") {
                rows.insert(event["data"]["id"].to_string(), event["data"].clone());
            }
        }
        rows
    };
    for server in [&page, &agent, &doomed] {
        let snapshot = server.snapshot();
        assert_eq!(
            (pluck(&snapshot["approvals"], "status"), &snapshot["run"]["usage"]["inputTokens"]),
            (winners.clone(), &json!(40))
        );
        assert_eq!(ended(server), ended(&page));
        assert_eq!(items(&server.get(&span_path(41, "/payload?kind=input"))["content"]).len(), 40);
    }
    assert_eq!(ended(&page).len(), 61);
    eventually(|| (pluck(&page.get("agent-runs")["items"], "status") == ["completed"; 2]).then_some(()));
}

#[test]
fn stop_streamed_text_and_expiry_cross_replicas() {
    let postgres = Postgres::start();
    let [page, mut agent] = replicas(&postgres, &[]);
    agent.send([Span::agent(1, 0, "a").running(), Span::model(2, 1, "m").running()]);
    let mut frames = follow_from_now(&page);
    std::thread::scope(|scope| {
        let lease =
            scope.spawn(|| agent.control("PUT", "leases/p", &json!({"stoppable": [RUN], "waitSeconds": 30})).json());
        assert!(frames.any(|frame| frame["capabilities"]["canStop"] == true));
        let text = json!({"chunks": [{"spanId": span_id(2), "index": 0, "text": "Hello there, all of you. "}]});
        agent.control("POST", &format!("runs/{RUN}/text"), &text).expect(204);
        assert!(frames.any(|frame| frame["text"].as_str().is_some_and(|text| text.starts_with("Hello"))));
        page.post(&format!("agent-runs/{RUN}/stop"), &json!({"idempotencyKey": "k", "expectedRunVersion": 1}))
            .expect(202);
        assert_eq!(lease.join().unwrap()["commands"][0]["type"], "stop");
    });

    let ask = json!({"id": "a", "prompt": "?", "action": {}, "expiresInSeconds": 1});
    agent.control("POST", &format!("runs/{}/approvals", run_id(2)), &ask).expect(200);
    agent.kill();
    eventually(|| {
        (page.get(&format!("agent-runs/{}", run_id(2)))["approvals"][0]["status"] == "expired").then_some(())
    });
}

#[test]
fn a_session_sent_through_two_replicas_at_once_is_one_run() {
    let postgres = Postgres::start();
    let servers: [Server; 2] = replicas(&postgres, &["--seal-after-seconds", "0"]);
    std::thread::scope(|scope| {
        for (server, half) in servers.iter().zip(0..) {
            scope.spawn(move || {
                let agent = Hooks { server, route: "generic" };
                for child in 0..20 {
                    let own = format!("child-{child}");
                    // One replica hears of the child's work, and the other of whose child it is.
                    let fields = json!({"session_id": own, "tool_name": "Bash", "tool_use_id": own});
                    let link = json!({"session_id": own, "parent_session_id": "s", "parent_agent_id": "s"});
                    if (child + half) % 2 == 0 {
                        agent.send("PostToolUse", fields)
                    } else {
                        agent.send("session_start", link)
                    };
                }
            });
        }
    });
    for server in &servers {
        let counts = || {
            Some(server.get("agent-runs")["items"].clone())
                .filter(|runs| items(runs).len() == 1)
                .map(|runs| runs[0]["counts"].clone())
        };
        eventually(|| counts().filter(|counts| counts["toolCalls"] == 20));
        assert_eq!(Hooks { server, route: "generic" }.snapshot()["run"]["counts"]["toolCalls"], 20);
    }
}

#[test]
fn redact_does_not_claim_success_while_an_old_transaction_keeps_the_rows() {
    let postgres = Postgres::start();
    let [mut server] = replicas(&postgres, &[]);
    server.send([Span::new(1, 0, "TCK-4821")]);
    let mut reader = Command::new("psql")
        .args(["-XAtq", &postgres.url])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    reader.stdin.as_ref().unwrap().write_all(b"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1;\n").unwrap();
    reader.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    server.restart_with("[[redaction.rules]]\nname = 'ticket'\npattern = 'TCK-\\d+'");
    assert!(stderr(&as_admin(&server, &["redact"])).contains("a long transaction"));
    reader.wait().unwrap();
    stdout(&as_admin(&server, &["redact"]));
    assert!(!server.has_on_disk("TCK-4821"));
}

#[test]
fn a_rule_still_blocks_for_a_named_token_while_the_database_is_away() {
    let postgres = Postgres::start();
    let [server] = replicas(&postgres, &[]);
    std::fs::write(server.data().join("policy.toml"), "mode = 'enforce'\n[[rule]]\narguments = 'rm'\naction = 'block'")
        .unwrap();
    let secret =
        server.post("tokens", &json!({"name": "laptop", "role": "ingest"})).expect(201).json()["secret"].clone();
    let own = runtower(server.home.path()).env("RUNTOWER_TOKEN", secret.as_str().unwrap()).output().unwrap();
    assert!(stderr(&own).contains("holds a named token"));
    let bearer = format!("Bearer {}", secret.as_str().unwrap());
    let hook = json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": {"command": "rm x"}});
    let ask = || {
        server.call(
            "POST",
            "/api/v1/hooks/claude-code",
            &[JSON, ("authorization", &bearer)],
            hook.to_string().as_bytes(),
        )
    };
    let answer = ask().expect(200).text();
    postgres.crash();
    // Long enough for the token to be looked up again.
    std::thread::sleep(std::time::Duration::from_millis(1_100));
    assert!(answer.contains("deny") && ask().expect(200).text() == answer);
}

#[test]
fn what_one_replica_deletes_or_rewrites_the_others_see() {
    let postgres = Postgres::start();
    let [mut admin, other] = replicas(&postgres, &[]);
    let text = |word: &str| format!("{word} {}", "padding ".repeat(20));
    other.send([Span::tool(1, 0, "t", &text("first")), Span::tool(2, 0, "t", &text("second"))]);
    stdout(&as_admin(&admin, &["delete", "--run", RUN]));
    other.try_get(&format!("agent-runs/{RUN}")).expect(404);
    other.send([
        Span::tool(3, 0, "t", &text("TCK-1")),
        Span::tool(4, 0, "t", &text("TCK-2")),
        Span::tool(5, 0, "t", &text("second")),
    ]);
    assert_eq!(pluck(&other.snapshot()["spans"], "id"), [3, 4, 5].map(span_id));

    // The rule makes two pieces one, so those after them get other numbers.
    admin.restart_with("[[redaction.rules]]\nname = 'ticket'\npattern = 'TCK-\\d+'");
    stdout(&as_admin(&admin, &["redact"]));
    other.send([Span::tool(6, 0, "t", &text("second"))]);
    assert_eq!(other.get(&span_path(6, "/payload?kind=input"))["content"], text("second"));
}
