use std::process::{Command, Stdio};

use crate::{stream::follow_from_now, support::*};

fn lease(server: &Server, body: Value) -> Value {
    server.control("PUT", "leases/p1", &body).expect(200).json()["commands"].clone()
}

fn command(server: &Server, name: &str, key: &str, version: u64) -> Answer {
    server.post(
        &format!("agent-runs/{RUN}/{name}"),
        &json!({"idempotencyKey": key, "expectedRunVersion": version, "reason": "enough"}),
    )
}

#[test]
fn stop_needs_an_attached_agent_and_does_not_conflict_on_a_busy_run() {
    let mut server = Server::start();
    server.send([Span::agent(1, 0, "a").running()]);
    assert_eq!(server.snapshot()["run"]["capabilities"]["canStop"], false);
    assert_eq!(command(&server, "stop", "k", 1).expect(409).json()["code"], "NOT_ATTACHED");

    let mut frames = follow_from_now(&server);
    lease(&server, json!({"stoppable": [RUN], "waitSeconds": 0}));
    assert!(frames.any(|frame| frame["capabilities"]["canStop"] == true));
    (2..20).for_each(|id| server.send([Span::new(id, 1, "busy")]));
    lease(&server, json!({"stoppable": [RUN]}));
    let accepted = command(&server, "stop", "k", 1).expect(202).json();
    assert_eq!(command(&server, "stop", "other", 1).expect(409).json()["code"], "VERSION_MISMATCH");
    assert_eq!(command(&server, "retry", "k", 2).expect(409).json()["code"], "IDEMPOTENCY_KEY_REUSED");

    server.crash_and_restart();
    let stop = json!([{"type": "stop", "commandId": accepted["commandId"], "runId": RUN, "reason": "enough"}]);
    assert_eq!(lease(&server, json!({"stoppable": [RUN], "waitSeconds": 30})), stop);
    assert_eq!(lease(&server, json!({"stoppable": [RUN], "received": stop})), json!([]));
    assert_eq!(server.snapshot()["run"]["status"], "running");
    server.send([Span::agent(1, 0, "a").failed("CancelledError")]);
    assert_eq!(server.snapshot()["run"]["status"], "stopped");
}

#[test]
fn a_run_that_completes_first_stays_completed() {
    let server = Server::start();
    server.send([Span::agent(1, 0, "a").running()]);
    lease(&server, json!({"stoppable": [RUN]}));
    command(&server, "stop", "early", 1).expect(202);
    server.send([Span::agent(1, 0, "a")]);
    let conflict = command(&server, "stop", "late", 2).expect(409).json();
    assert_eq!((&conflict["code"], &conflict["currentRun"]["status"]), (&json!("RUN_TERMINAL"), &json!("completed")));
    assert_eq!(command(&server, "retry", "r", 3).expect(409).json()["code"], "RUN_NOT_FAILED");
}

#[test]
fn a_capability_ends_with_its_lease() {
    let server = Server::start();
    server.send([Span::agent(1, 0, "a").failed("no")]);
    lease(&server, json!({"retryable": [RUN]}));
    assert_eq!(server.snapshot()["run"]["capabilities"]["canRetry"], true);
    assert!(follow_from_now(&server).any(|frame| frame["capabilities"]["canRetry"] == false));
}

#[test]
fn the_demo_can_be_retried_approved_and_stopped_from_the_command_line() {
    let server = Server::start();
    let operator =
        |arguments: &[&str]| stdout(&server.command(arguments).env("RUNTOWER_TOKEN", TOKEN).output().unwrap());
    let snapshot = |run: &str| server.get(&format!("agent-runs/{run}"))["run"].clone();
    let first = |query: &str| {
        eventually(|| server.get(&format!("agent-runs?{query}"))["items"][0]["id"].as_str().map(String::from))
    };
    let play = || server.command(&["demo"]).stdout(Stdio::null()).spawn().unwrap();

    let mut demo = play();
    let failed = first("status=failed");
    eventually(|| (snapshot(&failed)["capabilities"]["canRetry"] == true).then_some(()));
    operator(&["retry", &failed[..10]]);
    let again = snapshot(&first("status=completed&agent=demo-catalogue"));
    assert_eq!(
        (&again["retryOf"], &snapshot(&failed)["retry"]["runId"], &again["source"]),
        (&json!(failed), &again["id"], &json!("demo"))
    );

    let refund = first("status=waiting");
    operator(&["approve", server.get("approvals")["items"][0]["approval"]["id"].as_str().unwrap()]);
    assert!(demo.wait().unwrap().success());
    assert!(server.everything_about(&refund, "default").contains("R-5521"));
    let findings = server.get(&format!("agent-runs/{refund}/insights"))["findings"].clone();
    assert!(pluck(&findings, "kind").contains(&"waitingForPeople"));

    let mut demo = play();
    let refund = first("status=running&agent=demo-support");
    eventually(|| (snapshot(&refund)["capabilities"]["canStop"] == true).then_some(()));
    operator(&["stop", &refund]);
    assert!(demo.wait().unwrap().success());
    assert_eq!(snapshot(&refund)["status"], "stopped");
}

#[test]
fn a_demo_that_is_interrupted_leaves_no_run_waiting() {
    let server = Server::start();
    let mut demo = server.command(&["demo"]).stdout(Stdio::null()).spawn().unwrap();
    let run = eventually(|| server.get("agent-runs?status=waiting")["items"][0]["id"].as_str().map(String::from));

    stdout(&Command::new("sh").args(["-c", &format!("kill -INT {}", demo.id())]).output().unwrap());
    assert!(demo.wait().unwrap().success());
    assert_eq!(server.get(&format!("agent-runs/{run}"))["run"]["status"], "stopped");
    eventually(|| (server.get("approvals")["items"] == json!([])).then_some(()));
}
