//! What a coding session shows, from sources other than the recordings.

use crate::support::*;

fn import(server: &Server, rows: &[Value]) -> Value {
    let text = rows.iter().map(|row| format!("{row}\n")).collect::<String>() + r#"{"type": "assist"#;
    server.call("POST", "/api/v1/transcripts/claude-code?file=shop/s.jsonl", &[], text.as_bytes()).expect(200).json()
}

fn claude_code_log(server: &Server, mut attributes: Value) {
    attributes["session.id"] = "s".into();
    let mut request = logs_of(json!([{"timeUnixNano": nanoseconds(1), "attributes": pairs(attributes)}]));
    request["resourceLogs"][0]["resource"]["attributes"] = pairs(json!({"service.name": "claude-code"}));
    server.export("logs", &request).expect(200);
}

fn reply(second: u32, id: &str, text: &str, output: u64) -> Value {
    let usage = json!({"input_tokens": 100, "output_tokens": output});
    json!({
        "type": "assistant", "sessionId": "s", "requestId": id, "cwd": "/shop", "gitBranch": "fix",
        "timestamp": format!("2027-01-01T00:00:{second:02}Z"),
        "message": {"id": id, "model": "m", "usage": usage, "content": [{"type": "text", "text": text}]},
    })
}

#[test]
fn rows_of_one_reply_count_once_at_their_largest_and_keep_every_block() {
    let server = Server::start();
    let rows = [reply(1, "r", "one", 9), reply(2, "r", "two", 9), reply(3, "r", "three", 159)];
    assert_eq!(import(&server, &rows), json!({"rows": 3, "skipped": 1}));
    let session = Hooks { server: &server, route: "" };
    let before = session.snapshot();
    let usage = &before["run"]["usage"];
    assert_eq!((&usage["inputTokens"], &usage["outputTokens"]), (&json!(100), &json!(159)));
    let conversation = server.get(&format!("agent-runs/{}/conversation", session.run())).to_string();
    assert!(["one", "two", "three"].iter().all(|block| conversation.contains(block)), "{conversation}");
    import(&server, &rows);
    assert_eq!((&session.snapshot()["run"], server.count_rows("fresh_blocks")), (&before["run"], 1));

    for (query, count) in [("folder=/shop", 1), ("branch=fix", 1), ("branch=main", 0)] {
        assert_eq!(items(&server.get(&format!("agent-runs?{query}"))["items"]).len(), count, "{query}");
    }
    assert_eq!(server.get("run-facets")["branches"], json!(["fix"]));
}

#[test]
fn a_subagent_on_the_same_model_has_its_own_tokens() {
    let server = Server::start();
    let mut child = reply(2, "r2", "child", 0);
    (child["agentId"], child["message"]["usage"]["input_tokens"]) = ("child".into(), 40.into());
    import(&server, &[reply(1, "r1", "parent", 0), child]);
    let run = Hooks { server: &server, route: "" }.run();
    let agents = server.get(&format!("agent-runs/{run}/insights"))["agents"].clone();
    let tokens = |agent: &Value| {
        json!([agent["name"], agent["own"]["usage"]["inputTokens"], agent["withDescendants"]["usage"]["inputTokens"]])
    };
    assert_eq!(
        items(&agents).iter().map(tokens).collect::<Value>(),
        json!([["claude-code", 100, 140], ["subagent child", 40, 40]])
    );
}

#[test]
fn a_session_is_idle_between_turns_and_a_resume_is_a_new_execution() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "cursor" };
    let state = |event: &str, fields: Value| {
        agent.send(event, fields);
        let run = agent.snapshot()["run"].clone();
        json!([run["status"], run["session"]["idle"], run["session"]["executions"]])
    };
    agent.send("sessionStart", json!({}));
    assert_eq!(state("beforeSubmitPrompt", json!({"prompt": "Fix the tests"})), json!(["running", false, 1]));
    assert_eq!(state("stop", json!({"status": "completed"})), json!(["running", true, 1]));
    assert!(agent.snapshot()["run"]["durationMs"].as_f64() > Some(0.0));
    assert_eq!(state("sessionEnd", json!({})), json!(["completed", false, 1]));
    assert_eq!(state("sessionStart", json!({"source": "resume"}))[2], 2);
    assert_eq!(agent.snapshot()["run"]["workflowName"], "Fix the tests");
    let refused = server.call("POST", "/api/v1/hooks/cursor", &[JSON], br#"{"hook_event_name": "stop"}"#);
    assert!(refused.expect(400).text().contains("session_id"));
}

#[test]
fn a_defenseclaw_gateway_keeps_its_identities_decisions_approvals_and_lineage() {
    let server = Server::start();
    let record = |number: u64, event: &str, agent: &str, fields: Value| {
        let mut body = json!({
            "gen_ai.conversation.id": "s", "gen_ai.agent.id": agent, "defenseclaw.agent.root.id": "root",
            "defenseclaw.agent.execution.id": "e1",
        });
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let id = format!("record-{number}");
        let whole = json!({"record_id": id, "event_name": event, "connector": "windsurf", "body": body});
        json!({
            "timeUnixNano": nanoseconds(number), "body": any_value(whole.to_string().into()),
            "attributes": pairs(json!({"defenseclaw.record.id": id})),
        })
    };
    let under_root = json!({"defenseclaw.agent.parent.id": "root"});
    let tool = json!({"gen_ai.tool.name": "Bash", "gen_ai.tool.call.id": "t"});
    let blocked = json!({
        "defenseclaw.guardrail.mode": "observe", "defenseclaw.guardrail.raw_action": "block",
        "defenseclaw.guardrail.effective_action": "allow", "defenseclaw.guardrail.would_block": true,
    });
    let records = json!([
        record(1, "session_start", "root", json!({})),
        record(2, "subagent_start", "child", under_root),
        record(3, "hook_decision", "child", blocked),
        record(4, "tool.invocation.requested", "child", tool.clone()),
        record(5, "approval.requested", "child", json!({"defenseclaw.approval.id": "a"})),
        record(
            6,
            "approval.resolved",
            "child",
            json!({"defenseclaw.approval.id": "a", "defenseclaw.approval.result": "approved"})
        ),
        record(7, "tool.invocation.completed", "child", tool),
        record(8, "model.response", "child", json!({"gen_ai.usage.input_tokens": 7, "gen_ai.usage.output_tokens": 2})),
    ]);
    (0..2).for_each(|_| _ = server.export("logs", &logs_of(records.clone())).expect(200));

    let snapshot = Hooks { server: &server, route: "" }.snapshot();
    let run = &snapshot["run"];
    assert_eq!(
        json!([
            run["session"]["agentId"],
            run["counts"]["agents"],
            run["counts"]["toolCalls"],
            run["usage"]["inputTokens"]
        ]),
        json!(["root", 2, 1, 7])
    );
    assert!(pluck(&snapshot["spans"], "kind").contains(&"approval"), "{snapshot}");
    let decision = server.get("correlation/graph?record_id=record-3")["events"][0]["hook_decision"].clone();
    assert_eq!((&decision["raw_action"], &decision["would_block"]), (&json!("block"), &json!(true)));
    let graph = server.get("correlation/graph?execution_id=e1");
    let is_lineage =
        |edge: &Value| edge["type"] == "parent_of" && edge["from_id"] == "root" && edge["to_id"] == "child";
    assert!(items(&graph["events"]).len() == 8 && items(&graph["relationships"]).iter().any(is_lineage), "{graph}");
}

#[test]
fn start_up_logs_alone_are_not_listed_as_a_session() {
    let server = Server::start();
    let listed_after = |event: &str| {
        claude_code_log(&server, json!({"event.name": event, "prompt": "Go"}));
        items(&server.get("agent-runs")["items"]).len()
    };
    assert_eq!((listed_after("hook_registered"), listed_after("user_prompt")), (0, 1));
}

#[test]
fn a_call_counts_once_when_only_one_source_has_its_request_id() {
    let mut rows = [reply(1, "r1", "one", 9), reply(2, "r2", "two", 9)];
    rows.iter_mut().for_each(|row| row["requestId"] = Value::Null);
    for transcript_place in 0..3 {
        let server = Server::start();
        for place in 0..3 {
            if place == transcript_place {
                import(&server, &rows);
                assert_eq!(Hooks { server: &server, route: "" }.snapshot()["run"]["usage"]["inputTokens"], 200);
            }
            if place < 2 {
                claude_code_log(
                    &server,
                    json!({"event.name": "api_request", "request_id": place, "input_tokens": 100}),
                );
            }
        }
        assert_eq!(Hooks { server: &server, route: "" }.snapshot()["run"]["usage"]["inputTokens"], 200);
    }
}

#[test]
fn a_sessions_end_ends_the_work_of_an_earlier_turns_subagent() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code" };
    agent.send("SessionStart", json!({}));
    agent.send("PreToolUse", json!({"agent_id": "child", "tool_name": "Bash", "tool_use_id": "t"}));
    agent.send("UserPromptSubmit", json!({"prompt": "Go on"}));
    agent.send("SessionEnd", json!({}));
    assert!(!pluck(&agent.snapshot()["spans"], "status").contains(&"running"));
}
