use std::io::Write;

use prost::encoding::{WireType, encode_key, encode_varint};

use crate::support::*;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut bytes);
    encode_varint(content.len() as u64, &mut bytes);
    [&bytes, content].concat()
}

pub fn protobuf_span(id: u8, name: &[u8]) -> Vec<u8> {
    let run = u128::from_str_radix(RUN, 16).unwrap().to_be_bytes();
    let time = |tag: u8, ms| [&[tag << 3 | 1], &nanoseconds(ms).parse::<u64>().unwrap().to_le_bytes()[..]].concat();
    [
        field(1, &run),
        field(2, &u64::from(id).to_be_bytes()),
        field(5, name),
        time(7, id.into()),
        time(8, u64::from(id) + 1),
    ]
    .concat()
}

pub fn protobuf_request(spans: &[Vec<u8>]) -> Vec<u8> {
    field(1, &field(2, &spans.iter().flat_map(|span| field(2, span)).collect::<Vec<_>>()))
}

#[test]
fn json_with_upper_case_ids_a_charset_and_an_unknown_key_equals_protobuf() {
    let (by_json, by_protobuf) = (Server::start(), Server::start());
    let span = Span::new(0xab, 0, "step")
        .set("traceId", RUN.to_uppercase().into())
        .set("spanId", span_id(0xab).to_uppercase().into());
    let body = request_of([span.set("notInOtlp", json!([1]))]).to_string();
    let answer =
        by_json.call("POST", "/v1/traces", &[("content-type", "application/json; charset=utf-8")], body.as_bytes());
    assert_eq!((answer.headers["content-type"].to_str().unwrap(), answer.text().as_str()), ("application/json", "{}"));

    let answer = by_protobuf
        .call("POST", "/v1/traces", &[PROTOBUF], &protobuf_request(&[protobuf_span(0xab, b"step")]))
        .expect(200);
    assert_eq!((answer.headers["content-type"].to_str().unwrap(), answer.body.len()), ("application/x-protobuf", 0));
    assert_eq!(by_json.snapshot()["spans"], by_protobuf.snapshot()["spans"]);
    assert_eq!(pluck(&by_json.snapshot()["spans"], "id"), [span_id(0xab)]);
}

#[test]
fn json_takes_base64_ids_enum_names_snake_case_nulls_and_a_byte_order_mark() {
    let server = Server::start();
    let span = json!({
        "trace_id": "CvdlGRbNQ92ESOshHIAxnA==", "span_id": "AAAAAAAAAAE=", "parent_span_id": null, "name": "step",
        "kind": "SPAN_KIND_CLIENT", "start_time_unix_nano": 1_793_491_200_000_000_001_u64, "events": null,
        "end_time_unix_nano": "1793491200000000003", "status": {"code": "STATUS_CODE_ERROR"},
        "attributes": [{"key": "n", "value": {"int_value": 9_007_199_254_740_993_u64}}, {"key": "empty", "value": {}}],
    });
    let body = format!("\u{feff}{:#}\r\n", json!({"resource_spans": [{"scope_spans": [{"spans": [span]}]}]}));
    server.call("POST", "/v1/traces", &[JSON], body.as_bytes()).expect(200);
    let row = &server.snapshot()["spans"][0];
    assert_eq!((&row["status"], &row["startedAt"]), (&json!("failed"), &json!("2026-11-01T00:00:00.000000001Z")));
    assert_eq!(server.get(&span_path(1, ""))["attributes"][0]["value"], "9007199254740993");
}

#[test]
fn gzip_and_chunked_bodies_are_stored() {
    let server = Server::start();
    let zipped = gzip(request_of([Span::new(1, 0, "zipped")]).to_string().as_bytes());
    server.call("POST", "/v1/traces", &[JSON, ("content-encoding", "gzip")], &zipped).expect(200);
    let body = request_of([Span::new(2, 1, "chunked")]).to_string();
    assert_eq!(
        server.open("POST", "/v1/traces", &[JSON], ureq::SendBody::from_reader(&mut body.as_bytes())).status(),
        200
    );
    assert_eq!(pluck(&server.snapshot()["spans"], "name"), ["zipped", "chunked"]);
}

#[test]
fn a_bad_span_costs_only_itself() {
    let server = Server::start();
    let spans = [
        Span::new(1, 0, "no kind"),
        Span::new(0, 1, "zero id"),
        Span::new(3, 1, "bad").set("attributes", json!("sk-hidden")),
    ];
    let partial = &server.export("traces", &request_of(spans)).expect(200).json()["partialSuccess"];
    assert_eq!(partial["rejectedSpans"], "2");
    assert!(
        partial["errorMessage"].as_str().unwrap().contains("record 2: the span id must be 8 bytes and not all zero")
    );

    let request = protobuf_request(&[vec![0xff; 9], protobuf_span(4, b"cut \xe4\xbd")]);
    let answer = server.call("POST", "/v1/traces", &[PROTOBUF], &request).expect(200);
    assert!(answer.text().contains("1 refused"));
    assert_eq!(pluck(&server.snapshot()["spans"], "name"), ["no kind", "cut \u{fffd}"]);
}

#[test]
fn half_a_surrogate_pair_costs_one_character() {
    let server = Server::start();
    let body = request_of([Span::new(1, 0, "HALF")]).to_string().replace("HALF", r"cut \ud83d");
    assert_eq!(server.call("POST", "/v1/traces", &[JSON], body.as_bytes()).text(), "{}");
    assert!(pluck(&server.snapshot()["spans"], "name")[0].starts_with("cut \u{fffd}"));
}

#[test]
fn a_redelivered_batch_changes_nothing_even_after_a_restart() {
    let mut server = Server::start();
    let batch = [Span::agent(1, 0, "a"), Span::model(2, 1, "gpt-4o").tokens(100, 10)];
    server.send(batch.clone());
    let first = server.snapshot();
    for _ in 0..2 {
        server.send(batch.clone());
        for field in ["run", "spans", "resumeCursor"] {
            assert_eq!(server.snapshot()[field], first[field]);
        }
        server.crash_and_restart();
    }
}

#[test]
fn refusals_are_status_messages_in_the_encoding_of_the_request() {
    let server = Server::start();
    let refusal = |headers: &[(&str, &str)], body: &[u8]| server.call("POST", "/v1/traces", headers, body);
    assert!(
        refusal(&[JSON], b"{\"resourceSpans\": [").expect(400).json()["message"].as_str().unwrap().contains("line 1")
    );
    assert!(refusal(&[JSON], logs_of(json!([{}])).to_string().as_bytes()).expect(400).text().contains("/v1/logs"));
    assert!(refusal(&[JSON, ("content-encoding", "gzip")], b"{}").expect(400).text().contains("gzip"));
    assert!(refusal(&[JSON, ("content-encoding", "br")], b"{}").expect(415).text().contains("gzip"));
    assert!(refusal(&[("content-type", "text/plain")], b"{}").expect(415).text().contains("Content-Type"));
    let answer = refusal(&[PROTOBUF], &[0xff; 4]).expect(400);
    assert_eq!(
        (answer.headers["content-type"].to_str().unwrap(), &answer.body[..2]),
        ("application/x-protobuf", &[8, 3][..])
    );
    assert_eq!(server.get("agent-runs")["items"], json!([]));
}

#[test]
fn empty_requests_and_metrics_are_accepted_and_make_no_run() {
    let server = Server::start();
    assert_eq!(server.export("traces", &json!({})).expect(200).text(), "{}");
    assert_eq!(server.call("POST", "/v1/traces", &[PROTOBUF], b"").expect(200).text(), "");
    server.replay(&fixture("frameworks/traceloop/004.metrics.pb"), "default");
    assert_eq!(server.get("agent-runs")["items"], json!([]));
    assert!(server.call("GET", "/metrics", &[ADMIN], b"").text().contains("runtower_otlp_metric_requests_total 1"));
}

#[test]
fn protobuf_logs_on_the_traces_path_are_refused_one_by_one() {
    let server = Server::start();
    let logs = std::fs::read(fixture("frameworks/otel-openai-v2/002.logs.pb")).unwrap();
    assert!(server.call("POST", "/v1/traces", &[PROTOBUF], &logs).text().contains("refused"));
    assert_eq!(server.get("agent-runs")["items"], json!([]));
}

#[test]
fn a_log_record_is_a_row_until_its_span_arrives() {
    let server = Server::start();
    let log = json!({"traceId": RUN, "spanId": span_id(1), "timeUnixNano": nanoseconds(1), "severityNumber": 13, "body": {"stringValue": "low stock"}});
    server.export("logs", &logs_of(json!([log, log]))).expect(200);
    let before = server.snapshot();
    assert_eq!(pluck(&before["spans"], "safeSummary"), ["low stock"; 2]);

    server.send([Span::new(1, 0, "step")]);
    assert_eq!(pluck(&server.snapshot()["spans"], "name"), ["step"]);
    assert_eq!(pluck(&server.get(&span_path(1, ""))["events"], "severity"), ["WARN"; 2]);
    let events = server.get(&format!("agent-runs/{RUN}/events?after={}", before["resumeCursor"].as_str().unwrap()));
    assert_eq!(pluck(&events["items"], "type"), ["span.removed", "span.removed", "span.completed", "run.completed"]);
}

#[test]
fn logs_without_a_trace_go_to_their_service() {
    let server = Server::start();
    let request = logs_of(json!([{"timeUnixNano": nanoseconds(1), "body": {"stringValue": "booted"}}]));
    (0..2).for_each(|_| _ = server.export("logs", &request).expect(200));
    let run = &server.get("agent-runs")["items"][0];
    assert_eq!(
        (&run["workflowName"], &run["source"], &run["counts"]["logs"]),
        (&json!("shop"), &json!("logs"), &json!(1))
    );
    assert_eq!(server.get("search?q=booted")["items"][0]["runId"], run["id"]);
}

#[test]
fn a_logfire_pending_span_is_its_span_running() {
    let server = Server::start();
    let pending = Span::tool(99, 2, "fetch", "{}")
        .with(json!({"logfire.span_type": "pending_span", "logfire.pending_parent_id": span_id(1)}));
    server.send([pending.clone()]);
    let row = &server.snapshot()["spans"][0];
    assert_eq!(
        (&row["id"], &row["parentSpanId"], &row["status"]),
        (&json!(span_id(2)), &json!(span_id(1)), &json!("running"))
    );
    server.send([Span::tool(2, 1, "fetch", "{}"), pending]);
    assert_eq!(pluck(&server.snapshot()["spans"], "status"), ["completed"]);
}

#[test]
fn a_run_takes_the_status_of_its_root() {
    let server = Server::start();
    let state = || {
        let run = server.snapshot()["run"].clone();
        (
            run["status"].as_str().unwrap().to_owned(),
            run["counts"]["errors"].clone(),
            run["counts"]["missingParents"].clone(),
        )
    };
    server.send([Span::new(3, 2, "c").failed("boom")]);
    assert_eq!(state(), ("running".into(), json!(1), json!(1)));
    server.send([Span::new(1, 9, "a").set("flags", json!(0x300))]);
    assert_eq!(state(), ("completed".into(), json!(1), json!(1)));
    server.send([Span::new(2, 1, "b")]);
    assert_eq!(state(), ("completed".into(), json!(1), json!(0)));
}

#[test]
fn logfires_token_check_passes() {
    let info = Server::start().call("GET", "/v1/info", &[], b"").expect(200).json();
    assert!(info["project_name"].is_string() && info["project_url"].is_string(), "{info}");
}
