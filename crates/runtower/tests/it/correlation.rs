//! Whose child a subagent is, and the API that shows the evidence.

use std::collections::BTreeSet;

use crate::support::*;

fn spawn(agent: &Hooks, event: &str, id: &str, extra: Value) {
    let mut fields = json!({"tool_name": "Agent", "tool_use_id": id, "tool_input": {"prompt": id}});
    fields.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    agent.send(event, fields);
}

/// Each `caused_by` edge as "spawn method status".
fn causes(server: &Server, list: &str) -> Vec<String> {
    let graph = server.get("correlation/graph?session_id=s");
    let edges = items(&graph[list]).iter().filter(|edge| edge["type"] == "caused_by");
    let words = |edge: &Value| ["to_id", "method", "status"].map(|field| edge[field].as_str().unwrap()).join(" ");
    let mut edges: Vec<_> = edges.map(words).collect();
    if list != "history" {
        edges.sort();
    }
    edges
}

#[test]
fn a_unique_candidate_is_inferred_and_later_proof_supersedes_it() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code" };
    spawn(&agent, "PreToolUse", "t1", json!({}));
    agent.send("SubagentStart", json!({"agent_id": "child"}));
    assert_eq!(causes(&server, "relationships"), ["t1 inferred active"]);
    spawn(&agent, "PostToolUse", "t1", json!({"tool_response": {"agentId": "child"}}));
    assert_eq!(causes(&server, "relationships"), ["t1 inferred superseded", "t1 reported active"]);
    let history = causes(&server, "history");
    assert!(history.len() == 3 && history[0] == "t1 inferred active", "{history:?}");
}

#[test]
fn a_tie_stays_unresolved_and_a_contradiction_is_conflicted() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code" };
    ["t1", "t2"].iter().for_each(|id| spawn(&agent, "PreToolUse", id, json!({})));
    agent.send("SubagentStart", json!({"agent_id": "child"}));
    assert_eq!(causes(&server, "relationships"), ["t1 inferred unresolved", "t2 inferred unresolved"]);
    assert!(pluck(&agent.snapshot()["spans"], "originalKind").contains(&"subagent, parent unresolved"));
    assert_eq!(server.get("correlation/conflicts?session_id=s")["relationships"], json!([]));

    spawn(&agent, "PostToolUse", "t1", json!({"tool_response": {"agentId": "child"}}));
    spawn(&agent, "PostToolUse", "t3", json!({"agent_id": "other", "tool_response": {"agentId": "child"}}));
    let conflicts = server.get("correlation/conflicts?agent_id=child")["relationships"].clone();
    assert_eq!(pluck(&conflicts, "status"), ["conflicted"; 4]);
    assert_eq!(server.get("correlation/explain?session_id=s")["conflict_count"], 4);
}

#[test]
fn a_spawn_is_a_candidate_from_its_start_until_two_minutes_after_its_end() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code" };
    let at = |time: &str| format!("2025-01-01T10:{time}Z");
    let calls = [("childless", "00:00", "00:10"), ("own", "03:00", "03:10"), ("shared", "06:00", "06:10")];
    for (id, start, end) in calls.into_iter().chain([("later", "20:00", "20:10")]) {
        spawn(&agent, "PreToolUse", id, json!({"timestamp": at(start)}));
        spawn(&agent, "PostToolUse", id, json!({"timestamp": at(end)}));
    }
    for (id, start) in [("only", "05:10"), ("first", "06:05"), ("second", "08:10"), ("orphan", "08:11")] {
        agent.send("SubagentStart", json!({"agent_id": id, "timestamp": at(start)}));
    }
    let mut standing = causes(&server, "relationships");
    standing.retain(|edge| !edge.ends_with("superseded"));
    assert_eq!(standing, ["own inferred active", "shared inferred unresolved", "shared inferred unresolved"]);
}

#[test]
fn any_agent_can_report_a_lineage_to_depth_64_from_the_bottom_up() {
    let mut server = Server::start();
    let agent = Hooks { server: &server, route: "generic" };
    let start = |depth: u32| {
        let (own, above) = (format!("s{depth}"), format!("s{}", depth - 1));
        agent.send("session_start", json!({"session_id": own, "parent_session_id": above, "parent_agent_id": above}));
    };
    (1..=64).rev().for_each(start);
    agent.send("session_start", json!({"session_id": "s0"}));
    let figures = |server: &Server| {
        let run = Hooks { server, route: "generic" }.snapshot()["run"].clone();
        (run["counts"]["agents"].clone(), run["session"]["maxDepth"].clone())
    };
    assert_eq!(figures(&server), (json!(65), json!(64)));
    server.crash_and_restart();
    assert_eq!(figures(&server), (json!(65), json!(64)));
}

#[test]
fn a_run_that_turns_out_to_be_a_child_is_found_under_its_old_id() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "generic" };
    agent.send("pre_tool_call", json!({"session_id": "child", "tool_name": "Bash", "tool_call_id": "t"}));
    let old = agent.run();
    agent.send("subagent_start", json!({"child_session_id": "child"}));
    assert_ne!(agent.run(), old);
    let run = server.get(&format!("agent-runs/{old}"))["run"].clone();
    assert_eq!((&run["id"], &run["counts"]["toolCalls"]), (&json!(agent.run()), &json!(1)));
}

#[test]
fn records_are_paged_from_exactly_one_anchor_and_mirrors_share_a_logical_id() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code" };
    agent.send("SessionStart", json!({"source": "startup"}));
    for id in ["t1", "t2", "t3"] {
        agent.bash("PreToolUse", id, "curl https://example.com/a");
        agent.bash("PostToolUse", id, "curl https://example.com/a");
    }
    let (mut seen, mut after) = (Vec::new(), String::new());
    loop {
        let page = server.get(&format!("correlation/graph?session_id=s&limit=3{after}"));
        seen.extend(items(&page["events"]).iter().map(|event| event["sequence"].as_u64().unwrap()));
        let Some((time, id)) = page["next_after_time"].as_str().zip(page["next_after_id"].as_str()) else { break };
        after = format!("&after_time={time}&after_id={id}");
    }
    assert_eq!(seen, [1, 2, 3, 4, 5, 6, 7]);

    let explained = server.get("correlation/explain?tool_invocation_id=t2");
    assert_eq!((&explained["raw_observation_count"], &explained["logical_event_count"]), (&json!(2), &json!(1)));
    let first = explained["graph"]["observations"][0].clone();
    for anchor in ["record_id", "semantic_event_id", "agent_id", "lifecycle_id", "execution_id"] {
        let entries =
            server.get(&format!("correlation/timeline?{anchor}={}", first[anchor].as_str().unwrap()))["entries"]
                .clone();
        assert!(items(&entries).iter().any(|entry| entry["observation"] == first), "{anchor}");
    }
    assert_eq!(server.get("correlation/graph?session_id=nobody")["events"], json!([]));
    for query in
        ["", "session_id=s&agent_id=a", "session_id=s&limit=501", "session_id=s&after_id=x", "span_id=1", "x=1"]
    {
        server.try_get(&format!("correlation/graph?{query}")).expect(400);
    }
    let rows = agent.snapshot()["spans"].clone();
    let tools = items(&rows).iter().filter(|row| row["kind"] == "tool");
    let facts: BTreeSet<_> =
        tools.map(|row| format!("{} {}", row["attributes"]["family"], row["attributes"]["destination"])).collect();
    assert_eq!(facts, [r#""Bash" "example.com""#.to_owned()].into());
}
