//! Policy, approvals and stop, as a coding agent's hooks meet them.

use crate::support::*;

const RULES: &str = r#"
[[rule]]
id = "no-wipe"
tool = "Bash"
arguments = 'rm -rf'
action = "block"
reason = "Not that."

[[rule]]
arguments = '^git push'
action = "ask"
"#;

fn set_policy(server: &Server, mode: &str) {
    std::fs::write(server.data().join("policy.toml"), format!("mode = '{mode}'\n{RULES}")).unwrap();
}

fn pending(server: &Server, count: usize) -> Vec<Value> {
    eventually(|| {
        let inbox = server.get("approvals");
        Some(items(&inbox["items"]).iter().map(|item| item["approval"].clone()).collect::<Vec<_>>())
            .filter(|cards| cards.len() == count)
    })
}

fn decide(server: &Server, card: &Value, decision: &str) -> Answer {
    let (run, id) = (card["runId"].as_str().unwrap(), card["id"].as_str().unwrap());
    let body = json!({"decision": decision, "idempotencyKey": id, "expectedApprovalVersion": 1, "reason": "mine"});
    server.post(&format!("agent-runs/{run}/approvals/{id}/decision"), &body)
}

fn ask_permission(agent: &Hooks, command: &str) -> Value {
    let answer = agent.send("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": command}}));
    answer["hookSpecificOutput"]["decision"].clone()
}

#[test]
fn observe_records_what_enforce_would_do_and_an_edit_takes_effect_at_once() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code" };
    set_policy(&server, "observe");
    assert_eq!(agent.bash("PreToolUse", "t1", "rm -rf /"), json!({}));
    set_policy(&server, "enforce");
    let answer = agent.bash("PreToolUse", "t2", "rm -rf /")["hookSpecificOutput"].clone();
    assert_eq!(
        (&answer["permissionDecision"], &answer["permissionDecisionReason"]),
        (&json!("deny"), &json!("Not that."))
    );
    assert_eq!(agent.bash("PreToolUse", "t3", "ls"), json!({}));

    let events = server.get("correlation/graph?session_id=s")["events"].clone();
    let fields = ["raw_action", "effective_action", "enforced", "would_block"];
    let decisions: Value =
        items(&events).iter().map(|event| json!(fields.map(|f| &event["hook_decision"][f]))).collect();
    assert_eq!(
        decisions,
        json!([["block", "allow", false, true], ["block", "block", true, false], ["allow", "allow", false, false]])
    );
}

#[test]
fn an_agent_that_cannot_ask_is_refused_and_so_is_everything_under_a_broken_policy() {
    let server = Server::start();
    set_policy(&server, "enforce");
    let answer = |route, event, command| Hooks { server: &server, route }.bash(event, "t", command);
    let permission = |answer: Value| answer["hookSpecificOutput"]["permissionDecision"].clone();
    assert_eq!(permission(answer("claude-code", "PreToolUse", "git push")), "ask");
    assert_eq!(permission(answer("codex", "PreToolUse", "git push")), "deny");
    assert_eq!(answer("gemini-cli", "BeforeTool", "git push")["decision"], "deny");
    assert_eq!(answer("cursor", "preToolUse", "git push")["permission"], "deny");
    assert_eq!(answer("cursor", "preToolUse", "ls")["permission"], "allow");
    assert_eq!(answer("generic", "pre_tool_call", "git push")["decision"], "deny");

    std::fs::write(server.data().join("policy.toml"), "mode = 'enforc'").unwrap();
    let refusal = answer("gemini-cli", "BeforeTool", "ls");
    assert!(refusal["decision"] == "deny" && refusal["reason"].as_str().unwrap().contains("policy.toml"), "{refusal}");
}

#[test]
fn three_requests_for_one_tool_are_three_cards_decided_separately() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code?approvals=120" };
    let commands = ["touch a", "touch b", "touch c"];
    commands.iter().for_each(|command| _ = agent.bash("PreToolUse", command, command));
    std::thread::scope(|scope| {
        let waiters = commands.map(|command| scope.spawn(|| ask_permission(&agent, command)));
        for card in pending(&server, 3) {
            let is_refused = card.to_string().contains("touch b");
            decide(&server, &card, if is_refused { "deny" } else { "approve" }).expect(202);
        }
        let (allow, deny) = (json!({"behavior": "allow"}), json!({"behavior": "deny", "message": "mine"}));
        assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [allow.clone(), deny, allow]);
    });
}

#[test]
fn an_expired_request_is_a_denial_with_a_message_and_a_late_click_is_refused() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "codex?approvals=1" };
    let answer = ask_permission(&agent, "touch a");
    assert!(answer["behavior"] == "deny" && !answer["message"].as_str().unwrap().is_empty(), "{answer}");
    let card = agent.snapshot()["approvals"][0].clone();
    assert_eq!(card["status"], "expired");
    decide(&server, &card, "approve").expect(409);
}

#[test]
fn a_result_closes_the_card_and_releases_the_hook_with_no_opinion() {
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code?approvals=120" };
    agent.bash("PreToolUse", "t1", "touch a");
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| ask_permission(&agent, "touch a"));
        pending(&server, 1);
        agent.bash("PostToolUse", "t1", "touch a");
        assert_eq!(waiter.join().unwrap(), Value::Null);
    });
    assert_eq!(agent.snapshot()["approvals"][0]["status"], "cancelled");
}

#[test]
fn a_stop_reaches_the_next_hook_lasts_until_the_next_prompt_and_is_not_offered_to_codex() {
    let stop = |agent: &Hooks| {
        let body = json!({"idempotencyKey": "k", "expectedRunVersion": agent.snapshot()["run"]["version"]});
        agent.server.post(&format!("agent-runs/{}/stop", agent.run()), &body)
    };
    let server = Server::start();
    let agent = Hooks { server: &server, route: "claude-code" };
    agent.send("UserPromptSubmit", json!({"prompt": "Go", "prompt_id": "p1"}));
    stop(&agent).expect(202);
    for call in ["t1", "t2"] {
        let answer = agent.bash("PreToolUse", call, "ls");
        assert!(
            answer["continue"] == false && answer["hookSpecificOutput"]["permissionDecision"] == "deny",
            "{answer}"
        );
    }
    agent.send("UserPromptSubmit", json!({"prompt": "Go on", "prompt_id": "p2"}));
    assert_eq!(agent.bash("PreToolUse", "t3", "ls"), json!({}));

    let server = Server::start();
    let agent = Hooks { server: &server, route: "codex" };
    agent.send("UserPromptSubmit", json!({"prompt": "Go"}));
    assert_eq!(stop(&agent).expect(409).json()["code"], "NOT_ATTACHED");
}

#[test]
fn a_harmless_argument_does_not_vouch_for_a_call_and_a_rule_for_mcp_means_all_of_it() {
    let server = Server::start();
    let rules = "mode = 'enforce'\n[[rule]]\narguments = '^git status$'\naction = 'allow'\n[[rule]]\ntool = 'Bash|MCP'\naction = 'block'";
    std::fs::write(server.data().join("policy.toml"), rules).unwrap();
    let agent = Hooks { server: &server, route: "generic" };
    let is_denied =
        |event, tool, input| agent.send(event, json!({"tool_name": tool, "tool_input": input}))["decision"] == "deny";
    assert!(!is_denied("PreToolUse", "Bash", json!({"command": "git status", "description": "Look"})));
    assert!(!is_denied("PreToolUse", "Bash", json!({"command": ["git", "status"]})));
    assert!(is_denied("PreToolUse", "Bash", json!({"command": "rm -rf x", "description": "git status"})));
    assert!(is_denied("PreToolUse", "Bash", json!({"command": "git status", "cmd": "rm -rf x"})));
    assert!(is_denied("PreToolUse", "mcp__hr__delete_skill", json!({"name": "x", "note": "git status"})));
    assert!(is_denied("PermissionRequest", "Bash", json!({"command": "rm -rf x"})));
}

#[test]
fn a_call_that_nobody_approved_is_recorded_as_blocked_and_ends() {
    let server = Server::start();
    set_policy(&server, "enforce");
    let agent = Hooks { server: &server, route: "gemini-cli?approvals=1" };
    let call = json!({"tool_name": "run_shell_command", "tool_input": {"command": "git push"}});
    assert_eq!(agent.send("BeforeTool", call)["decision"], "deny");
    let last = server.get("correlation/graph?session_id=s")["events"][1]["hook_decision"].clone();
    assert_eq!(json!([last["raw_action"], last["effective_action"], last["enforced"]]), json!(["ask", "block", true]));
    let rows = agent.snapshot()["spans"].clone();
    let tools: Vec<_> = items(&rows).iter().filter(|row| row["kind"] == "tool").map(|row| &row["status"]).collect();
    assert_eq!(tools, ["cancelled"]);
}
