//! AgentsKit's feed and files coming in, from a stand-in that follows its source, and our own feed going out.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
};

use crate::support::*;

fn step(number: u64) -> Value {
    json!({"type": "agent:step", "step": number, "action": "initial"})
}

fn model_call(content: &str) -> [Value; 2] {
    let usage = json!({"promptTokens": 10, "completionTokens": 2});
    [
        json!({"type": "llm:start", "messageCount": 2}),
        json!({"type": "llm:end", "content": content, "usage": usage, "durationMs": 1}),
    ]
}

fn edge(kind: &str, name: &str, result: &str) -> Value {
    json!({"type": kind, "name": name, "args": {"id": 7}, "task": "Find it", "result": result, "depth": 1, "durationMs": 1})
}

/// One connection's stream, with the events whose numbers are `wanted`.
fn stream(events: &[Value], first_at: u64, wanted: impl Fn(u64) -> bool) -> String {
    let events = events.iter().zip(1..).filter(|(_, seq)| wanted(*seq));
    let envelopes =
        events.map(|(event, seq)| json!({"type": "agent-event", "seq": seq, "at": first_at + seq, "event": event}));
    let hello = json!({"type": "hello", "protocol": 1, "serverId": "fixed", "since": "2027-01-01T00:00:00.000Z"});
    [hello].into_iter().chain(envelopes).map(|envelope| format!("data: {envelope}\n\n")).collect()
}

/// Answers one connection with each stream.
fn feed(streams: Vec<String>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/agentskit/devtools", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (stream, socket) in streams.iter().zip(listener.incoming()) {
            let mut socket = socket.unwrap();
            BufReader::new(&socket).lines().map(Result::unwrap).find(String::is_empty);
            _ = write!(
                socket,
                "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n{stream}"
            );
        }
    });
    url
}

/// Every run's tree, oldest first, as `label:status` with the error.
fn trees(server: &Server) -> Vec<String> {
    let tree = |run: &str| {
        let spans =
            serde_json::from_value::<Vec<_>>(server.get(&format!("agent-runs/{run}"))["spans"].clone()).unwrap();
        let line = |row: &runtower_server::text::Row| {
            let error = row.span.error.as_ref().map(|error| format!(" {}", error.message)).unwrap_or_default();
            format!("{}{}:{:?}{error}\n", row.indent(), row.span.label, row.span.status)
        };
        runtower_server::text::tree(&spans).iter().map(line).collect()
    };
    pluck(&server.get("agent-runs?order=asc")["items"], "id").into_iter().map(tree).collect()
}

#[test]
fn attach_reads_all_thirteen_events_into_nested_runs() {
    let error = |code: &str| json!({"type": "error", "error": {"name": "ToolError", "code": code}});
    let [ask, answer] = model_call("Done");
    let events = [
        vec![json!({"type": "memory:load", "messageCount": 1}), step(1), ask.clone()],
        vec![json!({"type": "llm:first-token", "latencyMs": 1}), answer.clone()],
        vec![edge("tool:start", "delegate_finder", ""), edge("agent:delegate:start", "finder", ""), step(1)],
        vec![edge("tool:start", "look", ""), error("AK_TOOL_EXEC_FAILED"), edge("tool:end", "look", "Error: no shelf")],
        vec![edge("agent:delegate:end", "finder", "None"), edge("tool:end", "delegate_finder", "None")],
        vec![step(2), error("AK_TOOL_NOT_FOUND"), json!({"type": "progress", "label": "index", "status": "start"})],
        vec![
            json!({"type": "progress", "label": "index", "status": "ok"}),
            json!({"type": "memory:save", "messageCount": 5}),
        ],
        vec![step(1), edge("tool:start", "delegate_finder", ""), edge("agent:delegate:start", "finder", ""), step(1)],
        vec![ask.clone(), json!({"type": "error", "error": {}}), answer.clone(), error("AK_TOOL_EXEC_FAILED")],
        vec![edge("tool:end", "delegate_finder", "Error: model down"), json!({"type": "run-aborted"})],
        vec![step(1), ask, answer],
    ];
    let (server, events) = (Server::start(), events.concat());
    let url = feed(vec![stream(&events, 1_800_000_000_000, |_| true); 2]);
    for _ in 0..2 {
        assert_eq!(
            stdout(&server.command(&["attach", &url, "--once", "--name", "shop"]).output().unwrap()).lines().count(),
            3
        );
    }
    let first = "shop:Completed
  memory:load:Completed
  Step 1:Completed
    chat:Completed
    delegate_finder:Completed
      finder:Completed
        Step 1:Completed
          look:Failed no shelf
  Step 2:Completed
    error:Failed AK_TOOL_NOT_FOUND
    index:Completed
  memory:save:Completed
";
    let second = "shop:Cancelled
  Step 1:Cancelled
    delegate_finder:Failed model down
      finder:Failed 
        Step 1:Completed
          chat:Failed 
";
    assert_eq!(trees(&server), [first, second, "shop:Completed\n  Step 1:Completed\n    chat:Completed\n"]);
    assert_eq!(server.get("agent-runs?order=asc")["items"][0]["usage"]["inputTokens"], 10);
}

#[test]
fn attach_drops_replays_marks_a_gap_and_notices_a_restart() {
    let save = json!({"type": "memory:save", "messageCount": 1});
    let events: Vec<_> =
        (1..=3).flat_map(|number| [step(number)].into_iter().chain(model_call("Hi"))).chain([save]).collect();
    let (at, server) = (1_800_000_000_000, Server::start());
    let url = feed(vec![
        stream(&events, at, |seq| seq <= 2) + "data: {\"type\":\"agent-ev",
        stream(&events, at, |seq| seq <= 3 || seq >= 7),
        stream(&events, at + 60_000, |_| true),
    ]);
    let mut attached = server.command(&["attach", &url]).stdout(std::process::Stdio::null()).spawn().unwrap();
    let runs = eventually(|| {
        let runs = server.get("agent-runs?order=asc")["items"].clone();
        (runs[2]["status"] == "completed").then_some(runs)
    });
    attached.kill().and_then(|()| attached.wait()).unwrap();
    // Nothing shows that the two sides of the gap are one run, nor how the first ended.
    let figures = |run: &Value| json!([run["status"], run["counts"]["modelCalls"], run["counts"]["missingParents"]]);
    let expected = json!([["running", 1, 1], ["completed", 1, 1], ["completed", 3, 0]]);
    assert_eq!(items(&runs).iter().map(figures).collect::<Value>(), expected);
    assert!(trees(&server)[..2].iter().all(|tree| tree.contains("Gap: events 4 to 6 were lost")));
}

#[test]
fn attach_tells_of_whole_runs_that_were_lost_and_gives_late_progress_to_the_last_run() {
    let (save, progress) =
        (json!({"type": "memory:save"}), json!({"type": "progress", "label": "mail", "status": "ok"}));
    let (server, events) = (Server::start(), vec![[step(1), save, progress]; 3].concat());
    let url = feed(vec![stream(&events, 1_800_000_000_000, |seq| !(4..=6).contains(&seq))]);
    let output = server.command(&["attach", &url, "--once"]).output().unwrap();
    assert!(stderr(&output).contains("events 4 to 6 were lost"));
    let tree = "agentskit:Completed\n  Step 1:Completed\n  memory:save:Completed\n  mail:Completed\n";
    assert_eq!(trees(&server), [tree; 2]);
}

#[test]
fn check_does_not_trust_an_end_that_no_event_reported() {
    let (server, events) = (Server::start(), [&[step(1)][..], &model_call("Shall I pay?")].concat());
    let url = feed(vec![stream(&events, 1_800_000_000_000, |_| true)]);
    stdout(&server.command(&["attach", &url, "--once"]).output().unwrap());
    let check = || server.command(&["check", "latest", "--wait", "0s"]);
    assert_eq!(check().output().unwrap().status.code(), Some(1));
    assert!(stdout(&check().arg("--allow-unknown").output().unwrap()).contains("no event says so"));
}

#[test]
fn a_trace_file_becomes_one_run() {
    let span = |id: &str, parent: Value, name: &str, start: u64, status: &str, attributes: Value| {
        let start = 1_800_000_000_000 + start;
        json!({"id": id, "parentId": parent, "name": name, "startTime": start, "endTime": start + 1, "status": status, "attributes": attributes})
    };
    let spans = [
        span("a", Value::Null, "agentskit.agent.step", 0, "error", json!({"agentskit.incomplete": true})),
        span(
            "b",
            json!("a"),
            "gen_ai.chat",
            1,
            "ok",
            json!({"gen_ai.request.model": "unknown", "gen_ai.usage.input_tokens": 9}),
        ),
        span(
            "c",
            json!("a"),
            "agentskit.tool.look",
            2,
            "error",
            json!({"agentskit.tool.args": "{\"id\":7}", "error.message": "no shelf"}),
        ),
    ];
    let (server, file) = (Server::start(), json!({"traceId": "trace-1", "spanCount": 3, "spans": spans}));
    let receipt = server.call("POST", "/api/v1/import", &[], format!("{file:#}").as_bytes()).expect(200).json();
    let tree =
        "trace-1:Completed\n  agentskit.agent.step:Completed\n    gen_ai.chat:Completed\n    look:Failed no shelf\n";
    assert_eq!(trees(&server), [tree]);
    let run = &server.get(&format!("agent-runs/{}", receipt["runIds"][0].as_str().unwrap()))["run"];
    assert_eq!(json!([run["counts"]["modelCalls"], run["usage"]["inputTokens"], run["models"]]), json!([1, 9, []]));

    let in_seconds = json!({"traceId": "trace-2", "spans": [{"id": "a", "name": "n", "startTime": 1_800_000_000.5}]});
    let refusal = server.call("POST", "/api/v1/import", &[], in_seconds.to_string().as_bytes()).expect(400).json();
    assert!(refusal["message"].as_str().unwrap().contains("span 1 has a startTime in seconds"), "{refusal}");
}

/// The lines of our feed.
fn listen(server: &Server, query: &str, last_id: &str) -> impl Iterator<Item = String> + use<> {
    let response =
        server.open("GET", &format!("/agentskit/devtools?{query}"), &[ADMIN, ("last-event-id", last_id)], ());
    BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap)
}

fn replay(lines: impl Iterator<Item = String>) -> Vec<Value> {
    let envelopes = lines.filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    envelopes.skip(1).take_while(|envelope| envelope["type"] != "replay-end").collect()
}

#[test]
fn our_feed_replays_the_newest_resumes_filters_and_beats() {
    let server = Server::start();
    server.send((1..=400).map(|id| Span::tool(id, 0, &format!("t{id}"), "plain")));
    let all = replay(listen(&server, "", ""));
    assert_eq!(
        (all.len(), &all[499]["event"]["name"], &all[498]["event"]["args"]),
        (500, &json!("t400"), &json!({"value": "plain"}))
    );

    let last_id = listen(&server, "", "").filter(|line| line.starts_with("id: ")).nth(499).unwrap();
    files_in(&fixture("coding-agents/claude-code/otlp")).iter().for_each(|path| server.replay(path, "coding"));
    let missed = replay(listen(&server, "", &last_id[4..]));
    assert_eq!(missed[0]["seq"], all[499]["seq"].as_u64().unwrap() + 1);
    assert_eq!(missed, replay(listen(&server, "projectId=coding", "")));
    let counts = server.get("agent-runs?projectId=coding")["items"][0]["counts"].clone();
    let count = |kind: &str| missed.iter().filter(|envelope| envelope["event"]["type"] == kind).count();
    assert_eq!(
        json!([count("llm:end"), count("tool:end"), count("agent:delegate:start") + 1]),
        json!([counts["modelCalls"], counts["toolCalls"], counts["agents"]])
    );

    assert!(listen(&server, "projectId=none", "").any(|line| line == ": heartbeat"));
    server.call("GET", &format!("/agentskit/devtools?token={TOKEN}"), &[], b"").expect(401);
}
