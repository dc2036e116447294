//! Every route, crossed with every kind of caller. All that is stored is in the project `shop`.

use std::collections::BTreeSet;

use crate::support::*;

/// In every text of the stored runs that a viewer without payloads must not get.
const CONTENT: &str = "hush-hush";

const CALLERS: [&str; 14] = [
    "nobody",
    "ingest key",
    "read token",
    "ingest",
    "viewer without payloads",
    "viewer",
    "operator",
    "admin",
    "other's ingest",
    "other's viewer",
    "other's operator",
    "other's admin",
    "admin of all",
    "admin token",
];

/// A status for each of `CALLERS`. 0 is "let in": the answer is the route's own, as the admin token gets it.
type Rule = [u16; 14];
const ANYONE: Rule = [0; 14];
const SEND: Rule = [401, 0, 403, 0, 403, 403, 403, 0, 403, 403, 403, 403, 0, 0];
const LIST: Rule = [401, 401, 0, 401, 0, 0, 0, 0, 401, 0, 0, 0, 0, 0];
const LIST_PAYLOADS: Rule = [401, 401, 0, 401, 403, 0, 0, 0, 401, 0, 0, 0, 0, 0];
const READ: Rule = [401, 401, 0, 401, 0, 0, 0, 0, 401, 404, 404, 404, 0, 0];
const READ_PAYLOADS: Rule = [401, 401, 0, 401, 403, 0, 0, 0, 401, 404, 404, 404, 0, 0];
const OPERATE: Rule = [401, 401, 403, 401, 403, 403, 0, 0, 401, 403, 404, 404, 0, 0];
const MANAGE_OWN: Rule = [401, 401, 403, 401, 403, 403, 403, 0, 401, 403, 403, 0, 0, 0];
const MANAGE: Rule = [401, 401, 403, 401, 403, 403, 403, 0, 401, 403, 403, 404, 0, 0];
const MINT: Rule = [401, 401, 403, 401, 403, 403, 403, 0, 401, 403, 403, 403, 0, 0];
const READ_SERVER: Rule = [401, 401, 0, 401, 403, 403, 403, 403, 401, 403, 403, 403, 0, 0];
const MANAGE_SERVER: Rule = [401, 401, 403, 401, 403, 403, 403, 403, 401, 403, 403, 403, 0, 0];
const OWN_ADMIN_TOKEN: Rule = [401, 401, 403, 401, 403, 403, 403, 403, 401, 403, 403, 403, 403, 0];

/// Each route with its rule, and its status once let in. A body is `{}`, which many refuse after letting it in.
const TABLE: &[(&str, Rule, u16)] = &[
    ("GET /healthz", ANYONE, 200),
    ("GET /readyz", ANYONE, 200),
    ("GET /api/v1/openapi.json", ANYONE, 200),
    ("GET /api/v1/sign-in", ANYONE, 200),
    ("POST /api/v1/sign-in", ANYONE, 400),
    ("POST /api/v1/oidc/start", ANYONE, 404),
    ("POST /api/v1/oidc/finish", ANYONE, 400),
    ("POST /v1/traces", SEND, 200),
    ("POST /v1/logs", SEND, 200),
    ("POST /v1/metrics", SEND, 200),
    ("POST /opentelemetry.proto.collector.trace.v1.TraceService/Export", SEND, 200),
    ("POST /opentelemetry.proto.collector.logs.v1.LogsService/Export", SEND, 200),
    ("POST /opentelemetry.proto.collector.metrics.v1.MetricsService/Export", SEND, 200),
    ("POST /api/public/otel/v1/traces", SEND, 200),
    ("POST /otel/v1/traces", SEND, 200),
    ("POST /otel", SEND, 200),
    ("GET /v1/info", SEND, 200),
    ("POST /api/v1/import", SEND, 415),
    ("POST /api/v1/hooks/{connector}", SEND, 400),
    ("POST /api/v1/transcripts/{connector}", SEND, 400),
    ("POST /api/v1/control/runs/{run}/approvals", SEND, 400),
    ("GET /api/v1/control/runs/{run}/approvals/{approval}", SEND, 200),
    ("PUT /api/v1/control/leases/{process}", SEND, 200),
    ("POST /api/v1/control/runs/{run}/text", SEND, 400),
    ("GET /api/v1/session", LIST, 200),
    ("DELETE /api/v1/session", LIST, 204),
    ("POST /api/v1/client-metrics", LIST, 400),
    ("GET /api/v1/changes", LIST, 200),
    ("GET /api/v1/agent-runs", LIST, 200),
    ("GET /api/v1/run-activity", LIST, 200),
    ("GET /api/v1/run-facets", LIST, 200),
    ("GET /api/v1/approvals", LIST, 200),
    ("GET /api/v1/agents", LIST, 200),
    ("GET /api/v1/agent-activity", LIST, 200),
    ("GET /api/v1/agent-steps?limit=500", LIST, 200),
    ("GET /api/v1/agent-steps?limit=500&raw=true", LIST, 200),
    ("GET /api/v1/agent-steps?only=decisions", LIST, 200),
    ("GET /api/v1/correlation/graph?session_id=s", LIST, 200),
    ("GET /api/v1/correlation/explain?session_id=s", LIST, 200),
    ("GET /api/v1/correlation/timeline?session_id=s", LIST, 200),
    ("GET /api/v1/correlation/conflicts?session_id=s", LIST, 200),
    ("GET /api/v1/agent-runs?folder=x", LIST_PAYLOADS, 200),
    ("GET /api/v1/run-activity?q=hush", LIST_PAYLOADS, 200),
    ("GET /api/v1/search?q=hush", LIST_PAYLOADS, 200),
    ("GET /agentskit/devtools", LIST_PAYLOADS, 200),
    ("GET /api/v1/agents/{agent}", READ, 200),
    ("GET /api/v1/agent-runs/{run}", READ, 200),
    ("GET /api/v1/agent-runs/{run}?encoding=compact&projectId=shop", READ, 200),
    ("GET /api/v1/agent-runs/{run}/insights", READ, 200),
    ("GET /api/v1/agent-runs/{run}/critical-path?spans={span}", READ, 200),
    ("GET /api/v1/agent-runs/{run}/graph", READ, 200),
    ("GET /api/v1/agent-runs/{run}/events?after={start}", READ, 200),
    ("GET /api/v1/agent-runs/{run}/spans/{span}", READ, 200),
    ("GET /api/v1/agent-runs/{run}/export?format=markdown&payloads=true", READ, 200),
    ("GET /api/v1/agent-runs/{run}/export?format=otlp", READ_PAYLOADS, 200),
    ("GET /api/v1/agent-runs/{run}/conversation", READ_PAYLOADS, 200),
    ("GET /api/v1/agent-runs/{run}/records/{number}", READ_PAYLOADS, 200),
    ("GET /api/v1/agent-runs/{run}/spans/{span}/raw", READ_PAYLOADS, 200),
    ("GET /api/v1/agent-runs/{run}/spans/{span}/payload?kind=input", READ_PAYLOADS, 200),
    ("GET /api/v1/agent-runs/{run}/spans/{span}/payload/download?kind=input", READ_PAYLOADS, 200),
    ("POST /api/v1/agent-runs/{run}/stop", OPERATE, 400),
    ("POST /api/v1/agent-runs/{run}/retry", OPERATE, 400),
    ("POST /api/v1/agent-runs/{run}/approvals/{approval}/decision", OPERATE, 400),
    ("GET /api/v1/tokens", MANAGE_OWN, 200),
    ("POST /api/v1/tokens", MINT, 201),
    ("PUT /api/v1/tokens/{token}/expiry", MANAGE, 200),
    ("DELETE /api/v1/tokens/{token}", MANAGE, 204),
    ("GET /metrics", READ_SERVER, 200),
    ("POST /api/v1/maintenance/redact", MANAGE_SERVER, 200),
    ("POST /api/v1/maintenance/rebuild", MANAGE_SERVER, 200),
    ("GET /api/v1/sign-in-link", OWN_ADMIN_TOKEN, 200),
    ("DELETE /api/v1/control/runs/{run}/approvals/{approval}", SEND, 200),
    ("DELETE /api/v1/sessions/{session}", MANAGE_OWN, 200),
    ("DELETE /api/v1/agent-runs/{run}", MANAGE, 204),
    ("DELETE /api/v1/projects/{project}", MANAGE, 200),
];

fn send(server: &Server, path: &str, body: Value) {
    server.call("POST", path, &[ADMIN, JSON, ("x-runtower-project", "shop")], body.to_string().as_bytes()).expect(200);
}

fn send_trace(server: &Server) {
    let messages = chat(&[("user", CONTENT)]);
    let texts = json!({"gen_ai.input.messages": messages, "gen_ai.output.messages": messages});
    let arguments = json!({"url": format!("https://{CONTENT}.test/")}).to_string();
    let spans = [
        Span::agent(1, 0, "shopper").with(texts.clone()).running(),
        Span::model(2, 1, "m").with(texts),
        Span::tool(9, 1, "send_message", &json!({"to": CONTENT}).to_string()),
        Span::tool(3, 1, "fetch", &arguments).with(json!({"note": CONTENT})).failed(CONTENT),
    ];
    send(server, "/v1/traces", request_of(spans));
}

/// A trace that waits for approval, and a coding session.
fn filled_server() -> Server {
    let server = Server::with(&["--allowed-host", "tower.test"], "");
    send_trace(&server);
    let approval = json!({"id": "a", "prompt": CONTENT, "action": CONTENT, "expiresInSeconds": 3600});
    send(&server, &format!("/api/v1/control/runs/{RUN}/approvals"), approval);
    for event in ["UserPromptSubmit", "PreToolUse", "PostToolUse"] {
        let hook = json!({
            "hook_event_name": event, "session_id": "s", "cwd": format!("/{CONTENT}"), "prompt": CONTENT,
            "tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": CONTENT}, "tool_response": CONTENT,
        });
        send(&server, "/api/v1/hooks/claude-code", hook);
    }
    server
}

fn bearers(server: &Server) -> [String; 14] {
    let file = |name| format!("Bearer {}", std::fs::read_to_string(server.data().join(name)).unwrap().trim());
    CALLERS.map(|caller| match (caller, caller.strip_prefix("other's ")) {
        ("nobody", _) => String::new(),
        ("ingest key", _) => file("ingest-key"),
        ("read token", _) => file("read-token"),
        ("admin token", _) => ADMIN.1.into(),
        ("admin of all", _) => server.mint(json!({"role": "admin"})).1,
        ("viewer without payloads", _) => {
            server.mint(json!({"role": "viewer", "payloads": false, "projects": ["shop"]})).1
        }
        (_, Some(role)) => server.mint(json!({"role": role, "projects": ["other"]})).1,
        (role, None) => server.mint(json!({"role": role, "projects": ["shop"]})).1,
    })
}

#[test]
fn every_route_has_a_rule() {
    let document: Value = serde_json::from_str(&runtower_server::openapi()).unwrap();
    let documented = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let routes = documented.chain(runtower_server::otlp_paths().map(|(method, path)| format!("{method} {path}")));
    let ruled = TABLE.iter().map(|(route, ..)| route.split('?').next().unwrap().to_owned());
    assert_eq!(routes.collect::<BTreeSet<_>>(), ruled.collect());
}

#[test]
fn every_caller_gets_what_the_table_says_and_nothing_that_is_not_theirs() {
    let server = filled_server();
    let bearers = bearers(&server);
    let start = server.snapshot()["resumeCursor"].as_str().unwrap().split('-').next().unwrap().to_owned() + "-0";
    let agent = pluck(
        &server.get("agent-steps")["items"].as_array().unwrap().iter().map(|step| step["ids"].clone()).collect(),
        "agentId",
    )[0]
    .to_owned();
    let (mut faults, mut answers_with_content) = (Vec::new(), 0);
    for (route, rule, when_let_in) in TABLE {
        for ((caller, bearer), ruled) in CALLERS.iter().zip(&bearers).zip(rule) {
            let (method, path) = route.split_once(' ').unwrap();
            let own_token = || server.mint(json!({"role": "ingest", "projects": ["shop"]})).0;
            let token = if path.contains("{token}") { own_token() } else { String::new() };
            let names =
                [("run", RUN), ("span", &span_id(3)), ("approval", "a"), ("connector", "codex"), ("process", "p")];
            let more = [("agent", &*agent), ("start", &start), ("number", "0"), ("session", "s"), ("project", "shop")];
            let names = names.into_iter().chain(more).chain([("token", &*token)]);
            let path = names.fold(path.to_owned(), |path, (name, value)| path.replace(&format!("{{{name}}}"), value));
            let body = match *route {
                "POST /api/v1/tokens" => r#"{"name": "n", "role": "viewer", "projects": ["shop"]}"#,
                "PUT /api/v1/tokens/{token}/expiry" => r#"{"expiresAt": "2200-01-01T00:00:00Z"}"#,
                _ => "{}",
            };
            let headers = [JSON, ("x-runtower-project", "shop"), ("authorization", bearer)];
            let (status, text) = if ["/api/v1/changes", "/agentskit/devtools"].contains(&&*path) {
                (server.open(method, &path, &headers, ()).status().as_u16(), String::new())
            } else {
                let answer = server.call(method, &path, &headers, body.as_bytes());
                (answer.status, answer.text())
            };
            let is_leak = match *caller {
                "viewer without payloads" => text.contains(CONTENT),
                _ if caller.starts_with("other") && status < 300 && *rule != ANYONE => {
                    [CONTENT, "shop", RUN, "claude-code", r#""total":2"#, r#""runs":1"#]
                        .iter()
                        .any(|own| text.contains(own))
                }
                _ => false,
            };
            answers_with_content += usize::from(*caller == "viewer" && text.contains(CONTENT));
            if is_leak || status != if *ruled == 0 { *when_let_in } else { *ruled } {
                faults.push(format!("{route} as {caller}: {status} {text:.300}"));
            }
            // Each caller must find something there to delete.
            match (method, *route) {
                (_, "DELETE /api/v1/sessions/{session}") => {
                    let hook = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "again"});
                    send(&server, "/api/v1/hooks/claude-code", hook);
                }
                ("DELETE", _) if status < 300 => send_trace(&server),
                _ => {}
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(answers_with_content >= 15, "{answers_with_content}");
}

#[test]
fn without_payloads_no_filter_session_or_stream_gives_content_away() {
    let server = filled_server();
    let (_, bearer) = server.mint(json!({"role": "viewer", "payloads": false}));
    let get = |path: &str| server.call_as(&bearer, "GET", path, &json!({})).expect(200).json();
    for (list, found) in [("agent-runs?q=hush", 2), ("approvals?q=hush", 1)] {
        assert_eq!([server.get(list), get(list)].map(|page| items(&page["items"]).len()), [found, 0]);
    }
    assert_eq!(pluck(&get("agent-runs?q=SHOPPER&limit=1")["items"], "id"), [RUN]);
    let session = get(&format!("agent-runs/{}", pluck(&get("agent-runs?sessionId=s")["items"], "id")[0]));
    assert!(!session.to_string().contains(CONTENT) && session["run"]["capabilities"]["canReadPayloads"] == false);

    let chunks = json!({"chunks": [{"spanId": span_id(1), "index": 0, "text": format!("{CONTENT} and more. ")}]});
    let headers = [ADMIN, JSON, ("x-runtower-project", "shop")];
    server
        .call("POST", &format!("/api/v1/control/runs/{RUN}/text"), &headers, chunks.to_string().as_bytes())
        .expect(204);
    let path = format!("/api/v1/agent-runs/{RUN}/events?after={}", server.snapshot()["resumeCursor"].as_str().unwrap());
    let has_text = |bearer: &str| {
        let stream = server.open("GET", &path, &[("authorization", bearer), ("accept", "text/event-stream")], ());
        lines_of(stream).take_while(|line| !line.contains("stream.heartbeat")).any(|line| line.contains("text.chunk"))
    };
    assert_eq!([has_text(ADMIN.1), has_text(&bearer)], [true, false]);
}

#[test]
fn the_devtools_feed_tells_only_of_the_readers_projects() {
    let server = filled_server();
    let (_, bearer) = server.mint(json!({"role": "viewer", "projects": ["default"]}));
    let feed = server.open("GET", "/agentskit/devtools", &[("authorization", &bearer)], ());
    server.call("POST", "/v1/traces", &[ADMIN, JSON], request_of([Span::model(1, 0, "m")]).to_string().as_bytes());
    assert!(lines_of(feed).find(|line| line.contains("projectId")).unwrap().contains(r#""projectId":"default""#));
}
