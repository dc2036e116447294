//! An agent's graph: who owns what, and which edges the evidence allows.

use crate::{agent_figures::assert_adds_up, support::*};

const HOUR_MS: u64 = 3_600_000;

/// A root and three generations beneath it, each with different work, as a gateway reports them.
fn four_levels() -> Vec<Value> {
    let levels = ["root", "direct", "nested", "leaf"];
    let model = json!({
        "gen_ai.provider.name": "openai", "gen_ai.response.model": "gpt-5",
        "gen_ai.usage.input_tokens": 21, "gen_ai.usage.output_tokens": 13,
    });
    let tool = |name: &str, id: &str, arguments: Value| json!({"gen_ai.tool.name": name, "gen_ai.tool.call.id": id, "gen_ai.tool.call.arguments": arguments});
    let message = |id, target: &str| tool("collaboration.send_message", id, json!({"target": target}));
    let (none, turn) = (json!({}), json!({"defenseclaw.turn.id": "turn-1"}));
    let shell = tool("shell", "sh", json!({"command": "curl https://ci.example.test/status"}));
    let story = [
        (0, "session_start", none.clone()),
        (0, "turn_start", turn.clone()),
        (0, "model.response", model.clone()),
        (0, "model.response", model.clone()),
        (0, "tool.invocation.requested", tool("apply_patch", "e1", json!({}))),
        (0, "tool.invocation.completed", tool("apply_patch", "e1", json!({}))),
        (0, "tool.invocation.requested", tool("Write", "e2", json!({}))),
        (0, "tool.invocation.failed", tool("Write", "e2", json!({}))),
        (1, "subagent_start", none.clone()),
        (1, "model.response", model),
        (2, "subagent_start", none.clone()),
        (2, "tool.invocation.completed", message("m1", "/root")),
        (2, "tool.invocation.completed", message("m2", "/root/review")),
        (2, "tool.invocation.completed", message("m3", "/audit")),
        (2, "tool.invocation.completed", tool("collaboration.wait", "w", json!({}))),
        (3, "subagent_start", none.clone()),
        (3, "tool.invocation.requested", shell.clone()),
        (3, "approval.requested", json!({"defenseclaw.approval.id": "a"})),
        (3, "approval.resolved", json!({"defenseclaw.approval.id": "a", "defenseclaw.approval.result": "approved"})),
        (3, "tool.invocation.completed", shell),
        (3, "subagent_stop", none.clone()),
        (2, "subagent_stop", none.clone()),
        (1, "subagent_stop", none.clone()),
        (0, "turn_end", turn),
        (0, "session_end", none),
    ];
    let record = |((depth, event, fields), number): ((usize, &str, Value), u64)| {
        let level = levels[depth];
        let mut body = json!({
            "gen_ai.agent.id": level, "gen_ai.agent.name": level, "defenseclaw.agent.root.id": "root",
            "gen_ai.conversation.id": format!("session-{level}"), "defenseclaw.session.root.id": "session-root",
            "defenseclaw.agent.lifecycle.id": format!("lifecycle-{level}"),
            "defenseclaw.agent.execution.id": format!("execution-{level}"),
        });
        if depth > 0 {
            body["defenseclaw.agent.parent.id"] = levels[depth - 1].into();
        }
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let id = format!("record-{number}");
        let whole = json!({"record_id": id, "event_name": event, "connector": "codex", "body": body});
        json!({
            "timeUnixNano": nanoseconds(number * 1000), "body": any_value(whole.to_string().into()),
            "attributes": pairs(json!({"defenseclaw.record.id": id})),
        })
    };
    story.into_iter().zip(1..).map(record).collect()
}

fn four_level_server() -> Server {
    let server = Server::start();
    server.export("logs", &logs_of(four_levels().into())).expect(200);
    server
}

fn nodes(graph: &Value) -> Vec<String> {
    let line = |node: &Value| format!("{} {} {}", node["id"].as_str().unwrap(), node["count"], node["outcomes"]);
    items(&graph["nodes"]).iter().map(line).collect()
}

fn edges(graph: &Value) -> Vec<String> {
    let line =
        |edge: &Value| format!("{} {} {}", edge["id"].as_str().unwrap(), edge["kind"].as_str().unwrap(), edge["count"]);
    let mut lines: Vec<_> = items(&graph["edges"]).iter().map(line).collect();
    lines.sort();
    lines
}

fn between_agents(graph: &Value) -> Vec<&Value> {
    items(&graph["edges"]).iter().filter(|edge| !edge["method"].is_null()).collect()
}

fn time(ms: u64) -> String {
    jiff::Timestamp::from_nanosecond(nanoseconds(ms).parse().unwrap()).unwrap().to_string()
}

#[test]
fn four_asymmetric_levels_give_every_node_edge_and_count_in_any_order() {
    for seed in 0..3 {
        let server = Server::start();
        for record in shuffled([four_levels(), four_levels()].concat(), seed) {
            server.export("logs", &logs_of(json!([record]))).expect(200);
        }
        let view = server.get("agents/root");
        let graph = &view["graph"];
        assert_eq!(
            nodes(graph),
            [
                r#"agent:root 1 {"completed":1}"#,
                r#"session:root 1 {"completed":1}"#,
                r#"prompts:root 1 {"completed":1}"#,
                r#"model:root:openai:gpt-5 2 {"completed":2}"#,
                r#"tool:root:File edits 2 {"completed":1,"failed":1}"#,
                r#"outcome:root:executions 1 {"completed":1}"#,
                r#"outcome:root:turns 1 {"completed":1}"#,
                r#"agent:direct 1 {"completed":1}"#,
                r#"model:direct:openai:gpt-5 1 {"completed":1}"#,
                r#"outcome:direct:executions 1 {"completed":1}"#,
                r#"agent:nested 1 {"completed":1}"#,
                r#"tool:nested:Collaboration 1 {"completed":1}"#,
                r#"message:nested:/audit 1 {"completed":1}"#,
                r#"message:nested:/root 2 {"completed":2}"#,
                r#"outcome:nested:executions 1 {"completed":1}"#,
                r#"agent:leaf 1 {"completed":1}"#,
                r#"tool:leaf:Bash 1 {"completed":1}"#,
                r#"approval:leaf 1 {"approved":1}"#,
                r#"outcome:leaf:executions 1 {"completed":1}"#,
            ]
        );
        assert_eq!(
            edges(graph),
            [
                "agent:direct > agent:nested delegates 1",
                "agent:direct > model:direct:openai:gpt-5 calls 1",
                "agent:direct > outcome:direct:executions ends 1",
                "agent:leaf > approval:leaf asks 1",
                "agent:leaf > outcome:leaf:executions ends 1",
                "agent:leaf > tool:leaf:Bash calls 1",
                "agent:nested > agent:leaf delegates 1",
                "agent:nested > message:nested:/audit sends 1",
                "agent:nested > message:nested:/root sends 2",
                "agent:nested > outcome:nested:executions ends 1",
                "agent:nested > tool:nested:Collaboration calls 1",
                "agent:root > agent:direct delegates 1",
                "agent:root > model:root:openai:gpt-5 calls 2",
                "agent:root > outcome:root:executions ends 1",
                "agent:root > outcome:root:turns ends 1",
                "agent:root > tool:root:File edits calls 2",
                "prompts:root > agent:root starts 1",
                "session:root > agent:root starts 1",
            ]
        );
        assert!(between_agents(graph).iter().all(|edge| edge["method"] == "reported"));
        let node = |id: &str| items(&graph["nodes"]).iter().find(|node| node["id"] == id).unwrap();
        assert_eq!(
            ["root", "direct", "nested", "leaf"].map(|id| node(&format!("agent:{id}"))["agent"]["depth"].clone()),
            [0, 1, 2, 3]
        );
        assert_eq!(node("message:nested:/root")["targetAgentId"], "root");
        assert_eq!(node("message:nested:/root")["members"], json!({"/root": 1, "/root/review": 1}));
        assert_eq!(node("message:nested:/audit")["targetAgentId"], Value::Null);

        let overview = &view["overview"];
        let figures =
            ["turns", "descendants", "successRate", "logicalEvents", "rawObservations"].map(|name| &overview[name]);
        assert_eq!(json!(figures), json!([1, 3, 1.0, 21, 25]));
        assert_eq!(
            (&overview["figures"]["usage"]["inputTokens"], &overview["figures"]["errors"]),
            (&json!(63), &json!(1))
        );
        assert_eq!(pluck(&view["destinations"], "name"), ["ci.example.test"]);
        assert_adds_up(&view);
        assert_eq!(server.get(&format!("agent-runs/{}/graph", view["agent"]["lastRunId"].as_str().unwrap())), *graph);
    }
}

#[test]
fn any_subtree_can_be_chosen_and_filters_narrow_all_but_the_graph() {
    let server = four_level_server();
    let calls = |query: &str| {
        let view = server.get(&format!("agents/{query}"));
        assert_adds_up(&view);
        let agents = items(&view["graph"]["nodes"]).iter().filter(|node| node["kind"] == "agent").count();
        json!([view["overview"]["figures"]["modelCalls"], view["overview"]["figures"]["toolCalls"], agents])
    };
    assert_eq!(calls("root"), json!([3, 7, 4]));
    assert_eq!(calls("root?descendants=false"), json!([2, 2, 1]));
    assert_eq!(calls("direct"), json!([1, 5, 3]));
    assert_eq!(calls("nested?descendants=false"), json!([0, 4, 1]));
    assert_eq!(calls("root?execution=execution-leaf"), json!([0, 1, 4]));
    assert_eq!(calls("root?lifecycle=lifecycle-nested"), json!([0, 5, 4]));
    assert_eq!(server.get("agents/root?descendants=false")["overview"]["descendants"], 3);
    assert_eq!(server.get("agents/leaf")["overview"]["figures"]["usage"]["inputTokens"], 0);
    let other = server.get("agents/root?connector=claude-code");
    assert_eq!((&other["hasData"], &other["agent"]["name"]), (&json!(false), &json!("codex")));
    server.try_get("agents/nobody").expect(404);
}

#[test]
fn each_node_leads_to_exactly_its_records_with_their_identities() {
    let server = four_level_server();
    for node in items(&server.get("agents/root")["graph"]["nodes"]).iter().filter(|node| node["kind"] != "agent") {
        let [owner, group] = ["agentId", "group"].map(|field| node[field].as_str().unwrap().replace(' ', "%20"));
        let steps = server.get(&format!("agent-steps?agent=root&owner={owner}&group={group}"))["items"].clone();
        assert_eq!(json!(items(&steps).len()), node["count"], "{node}");
    }
    let shell = server.get("agent-steps?agent=root&name=shell")["items"][0].clone();
    let ids = [
        "agentId",
        "parentAgentId",
        "rootAgentId",
        "sessionId",
        "parentSessionId",
        "rootSessionId",
        "lifecycleId",
        "executionId",
        "toolCallId",
    ];
    assert_eq!(
        json!(ids.map(|id| &shell["ids"][id])),
        json!([
            "leaf",
            "nested",
            "root",
            "session-leaf",
            "session-nested",
            "session-root",
            "lifecycle-leaf",
            "execution-leaf",
            "sh"
        ])
    );
    let record = format!("agent-runs/{}/records/{}", shell["runId"].as_str().unwrap(), shell["records"][1]);
    assert!(server.get(&record).to_string().contains("tool.invocation.completed"));

    let raw = server.get("agent-steps?agent=root&raw=true")["items"].clone();
    let names: Vec<_> =
        items(&raw).iter().map(|step| step["correlation"]["observation"]["record_id"].clone()).collect();
    assert_eq!(names, (1..=25).map(|number| json!(format!("record-{number}"))).collect::<Vec<_>>());
}

#[test]
fn ambiguous_concurrent_spawns_draw_no_edge_until_there_is_proof() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code" };
    for id in ["t1", "t2"] {
        agent.send("PreToolUse", json!({"tool_name": "Agent", "tool_use_id": id, "tool_input": {"prompt": id}}));
    }
    agent.send("SubagentStart", json!({"agent_id": "child"}));
    let root = server.get("agents/child")["agent"]["rootId"].as_str().unwrap().to_owned();
    let view = server.get(&format!("agents/{root}"));
    let child = items(&view["graph"]["nodes"]).iter().find(|node| node["id"] == "agent:child").unwrap();
    assert!(
        between_agents(&view["graph"]).is_empty()
            && child["agent"]["depth"].is_null()
            && child["limitation"].is_string()
    );
    assert_eq!(view["overview"]["relationshipWarnings"], 1);

    agent
        .send("PostToolUse", json!({"tool_name": "Agent", "tool_use_id": "t2", "tool_response": {"agentId": "child"}}));
    let view = server.get(&format!("agents/{root}"));
    assert_eq!(between_agents(&view["graph"])[0]["rules"], json!(["spawn-names-child"]));
    let changes = server.get(&format!("agent-steps?agent={root}&only=relationships"))["items"].clone();
    let statuses: Vec<_> =
        items(&changes).iter().map(|step| step["relationship"]["status"].as_str().unwrap()).collect();
    assert!(
        statuses[0] == "unresolved" && statuses.contains(&"superseded") && statuses.contains(&"active"),
        "{statuses:?}"
    );
}

#[test]
fn a_lineage_of_depth_64_is_drawn_whole() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "generic" };
    agent.send("session_start", json!({"session_id": "s0", "agent_id": "s0"}));
    for depth in 1..=64 {
        let (own, above) = (format!("s{depth}"), format!("s{}", depth - 1));
        agent.send("session_start", json!({"session_id": own, "parent_session_id": above, "parent_agent_id": above}));
    }
    assert_eq!(between_agents(&server.get("agents/s0")["graph"]).len(), 64);
    assert_eq!(server.get("agents/s64")["agent"]["depth"], 64);
    assert_eq!(server.get("agents/s60")["overview"]["descendants"], 4);
}

#[test]
fn anchors_are_recovered_from_the_day_before_the_range_for_children_that_work_in_it() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "generic" };
    let send = |hour: u64, event: &str, id: &str| {
        let mut fields =
            json!({"timestamp": time(hour * HOUR_MS), "agent_id": id, "root_agent_id": "boss", "tool_name": "Bash"});
        if id != "boss" {
            fields["parent_agent_id"] = "boss".into();
        }
        agent.send(event, fields);
    };
    send(0, "SessionStart", "boss");
    ["busy", "quiet"].into_iter().for_each(|id| send(2, "SubagentStart", id));
    [20, 40].into_iter().for_each(|hour| send(hour, "PostToolUse", "busy"));
    let graph = |hour: u64| {
        server.get(&format!("agents/boss?from={}&to={}", time(hour * HOUR_MS), time((hour + 2) * HOUR_MS)))["graph"]
            .clone()
    };

    let soon = graph(19);
    assert_eq!(pluck(&soon["nodes"], "id"), ["agent:boss", "session:boss", "agent:busy", "tool:busy:Bash"]);
    assert_eq!(
        items(&soon["nodes"]).iter().map(|node| node["isRecovered"].clone()).collect::<Value>(),
        json!([true, true, true, false])
    );
    assert_eq!(between_agents(&soon)[0]["isRecovered"], true);
    let late = graph(39);
    assert_eq!(pluck(&late["nodes"], "id"), ["agent:boss", "agent:busy", "tool:busy:Bash"]);
    assert!(between_agents(&late).is_empty());
}

#[test]
fn a_framework_agent_that_calls_itself_or_hands_off_counts_no_work_twice() {
    let server = Server::start();
    let id = |id: &str| json!({"gen_ai.agent.id": id});
    server.send([
        Span::new(1, 0, "workflow").at(0, 100),
        Span::agent(2, 1, "triage").with(id("t")).at(1, 40),
        Span::agent(3, 2, "triage").with(id("t")).at(2, 20),
        Span::model(4, 3, "m").tokens(10, 1),
        Span::tool(5, 2, "transfer_to_billing", "{}").at(30, 31),
        Span::agent(6, 1, "unrelated").at(41, 45),
        Span::agent(7, 1, "Billing").with(id("b")).at(50, 90),
        Span::model(8, 7, "m").tokens(5, 1).at(60, 70),
    ]);
    let view = server.get("agents/t");
    let links: Vec<_> = between_agents(&view["graph"]).iter().map(|edge| json!([edge["id"], edge["method"]])).collect();
    assert_eq!(links, [json!(["agent:t > agent:t", "derived"]), json!(["agent:t >> agent:b", "derived"])]);
    assert_eq!(
        (&view["overview"]["figures"]["usage"]["inputTokens"], &view["overview"]["descendants"]),
        (&json!(15), &json!(1))
    );
    assert_eq!(server.get("agents/t?descendants=false")["overview"]["figures"]["usage"]["inputTokens"], 10);
}
