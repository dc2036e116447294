use crate::{
    otlp::{field, gzip, protobuf_request, protobuf_span},
    support::*,
};

#[test]
fn an_oversized_body_and_a_gzip_bomb_are_refused_by_name() {
    let server = Server::with(&["--max-request-mib", "1"], "");
    let large = vec![b' '; 3 << 20];
    for (headers, body) in [(&[JSON][..], large.clone()), (&[JSON, ("content-encoding", "gzip")], gzip(&large))] {
        assert!(server.call("POST", "/v1/traces", headers, &body).expect(413).text().contains("max-request-mib"));
    }
    assert_eq!(server.open("POST", "/v1/traces", &[JSON], ureq::SendBody::from_reader(&mut &large[..])).status(), 413);
}

#[test]
fn a_full_run_still_takes_its_root_its_ends_and_control_records() {
    let server = Server::with(&["--max-spans-per-run", "3"], "");
    server.send([2, 3].map(|id| Span::new(id, 1, "child").running()));
    let answer = server.export("traces", &request_of([2, 3, 4, 5, 6].map(|id| Span::new(id, 1, "child")))).json();
    assert_eq!(answer["partialSuccess"]["rejectedSpans"], "2");
    assert!(answer["partialSuccess"]["errorMessage"].as_str().unwrap().contains("max-spans-per-run"));
    server
        .control("POST", &format!("runs/{RUN}/approvals"), &json!({"id": "a", "prompt": "?", "action": {}}))
        .expect(200);
    server.send([Span::new(1, 0, "root")]);
    let run = &server.snapshot()["run"];
    assert_eq!((&run["status"], &run["counts"]["spans"]), (&json!("completed"), &json!(4)));
}

#[test]
fn a_value_nested_too_deep_costs_its_span_and_deep_payload_text_stays_text() {
    let server = Server::start();
    let nested = |depth| (0..depth).fold(field(1, b"x"), |value, _| field(5, &field(1, &value)));
    let span = |id, depth| {
        [protobuf_span(id, b"deep"), field(9, &[field(1, b"k"), field(2, &nested(depth))].concat())].concat()
    };
    let answer = server.call("POST", "/v1/traces", &[PROTOBUF], &protobuf_request(&[span(1, 128), span(2, 5_000)]));
    assert!(answer.text().contains("1 refused") && answer.text().contains("max-json-depth"));

    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let body = request_of([Span::new(3, 1, "deep").set("x", "DEEP".into())]).to_string().replace("\"DEEP\"", &deep);
    assert!(server.call("POST", "/v1/traces", &[JSON], body.as_bytes()).expect(200).text().contains("max-json-depth"));

    server.send([Span::model(4, 1, "m").with(json!({"gen_ai.input.messages": deep}))]);
    let payload = server.get(&span_path(4, "/payload?kind=input"));
    assert_eq!((&payload["format"], &payload["content"]), (&json!("text"), &json!(deep)));
    assert_eq!(server.snapshot()["run"]["counts"]["spans"], 2);
}

#[test]
fn a_deep_chain_and_parent_cycles_are_ordinary_input() {
    let server = Server::start();
    server.send(shuffled((1..=20_000).map(|id| Span::new(id, id - 1, "link").at(id, 50_000 - id).tokens(1, 1)), 3));
    assert_eq!(server.snapshot()["run"]["usage"]["inputTokens"], 1);
    assert_eq!(server.get(&format!("agent-runs/{RUN}/insights"))["findings"][0]["kind"], "criticalPath");

    server.send([Span::new(1, 1, "own parent"), Span::new(3, 2, "b"), Span::new(2, 3, "a")].map(|span| span.in_run(2)));
    let spans = &server.get(&format!("agent-runs/{}", run_id(2)))["spans"];
    assert_eq!(pluck(spans, "parentSpanId"), ["", "", &span_id(2)]);
}

#[test]
fn a_stalled_writer_gives_503_with_retry_after_and_then_recovers() {
    let server = Server::embedded(&["--max-request-mib", "1", "--max-queue-mib", "1"]);
    let other_writer = server.database();
    other_writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let request = |id| request_of([Span::tool(id, 0, "t", &"x ".repeat(400_000))]);
    let messages = std::thread::scope(|scope| {
        let posts: Vec<_> = (1..=8)
            .map(|id| {
                scope.spawn({
                    let (server, request) = (&server, &request);
                    move || server.export("traces", &request(id))
                })
            })
            .collect();
        let answers = posts.into_iter().map(|post| post.join().unwrap().expect(503));
        answers
            .inspect(|answer| assert_eq!(answer.headers["retry-after"], "1"))
            .map(|answer| answer.text())
            .collect::<String>()
    });
    assert!(messages.contains("max-queue-mib"), "{messages}");

    drop(other_writer);
    eventually(|| (server.export("traces", &request(1)).status == 200).then_some(()));
    assert_eq!(server.get(&span_path(1, "/payload?kind=input"))["byteSize"], 800_000);
}
