use crate::support::*;

const SECRET: &str = "wJalrFAKEfakeFAKE0K7MDENGbPxRfiCYfakeKEY";

#[test]
fn a_secret_in_any_field_reaches_neither_the_disk_nor_the_api() {
    let server = Server::start();
    let bearer = format!("Bearer {SECRET}");
    let nested = json!({"config": json!({"aws_secret_access_key": SECRET}).to_string()}).to_string();
    let secrets = json!({
        "nested": nested, "db.password": SECRET, &bearer: 1, "structured": {"api_key": SECRET, "list": [bearer]},
        "args": ["--api-key", SECRET], "header": {"name": "Authorization", "value": SECRET},
        "gen_ai.conversation.id": bearer, "gen_ai.agent.name": bearer,
    });
    let span = Span::tool(1, 0, &bearer, &nested)
        .with(secrets.clone())
        .failed(&format!("https://user:{SECRET}@db.example refused"))
        .set("traceState", bearer.clone().into())
        .set("events", json!([{"name": bearer, "attributes": pairs(secrets.clone())}]))
        .set(
            "links",
            json!([{"traceId": RUN, "spanId": span_id(2), "traceState": bearer, "attributes": pairs(secrets.clone())}]),
        );
    let mut request = request_of([span]);
    request["resourceSpans"][0]["resource"]["attributes"] = pairs(json!({"service.name": bearer}));
    request["resourceSpans"][0]["scopeSpans"][0]["scope"] =
        json!({"name": bearer, "attributes": pairs(secrets.clone())});
    server.export("traces", &request).expect(200);
    let log = json!({"traceId": RUN, "eventName": bearer, "severityText": bearer, "body": any_value(secrets)});
    server.export("logs", &logs_of(json!([log]))).expect(200);
    let ask = json!({"id": "a", "tool": bearer, "prompt": bearer, "action": {"password": SECRET}});
    server.control("POST", &format!("runs/{RUN}/approvals"), &ask).expect(200);
    let denial = json!({"decision": "deny", "idempotencyKey": bearer, "expectedApprovalVersion": 1, "reason": bearer});
    server.post(&format!("agent-runs/{RUN}/approvals/a/decision"), &denial).expect(202);

    let answers = server.everything_about(RUN, "default");
    assert!(answers.contains("[REDACTED:") && !answers.contains(SECRET));
    assert!(server.has_on_disk("db.example") && !server.has_on_disk(SECRET));
    assert_eq!(server.get(&format!("search?q={SECRET}"))["items"], json!([]));
}

#[test]
fn harmless_text_is_unchanged() {
    let server = Server::start();
    let harmless = r#"{"auth_types":["BASIC"],"max_tokens":5}"#;
    server.send([Span::tool(1, 0, "t", harmless)]);
    assert_eq!(server.get(&span_path(1, "/payload?kind=input"))["content"], harmless);
}

#[test]
fn hidden_reasoning_is_withheld_in_every_form() {
    let server = Server::start();
    let messages = json!([{"role": "assistant", "parts": [{"type": "reasoning", "content": "inner voice"}, {"type": "text", "content": "hi"}]}]);
    let flattened = json!({
        "openinference.span.kind": "LLM",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.contents.0.message_content.type": "reasoning",
        "llm.output_messages.0.message.contents.0.message_content.text": "inner voice",
    });
    let spans = [
        json!({"gen_ai.output.messages": messages.to_string()}),
        json!({"gen_ai.output.messages": messages}),
        flattened,
    ];
    server.send(spans.into_iter().zip(1..).map(|(attributes, id)| Span::model(id, 0, "m").with(attributes)));
    for id in 1..=3 {
        assert_eq!(
            server.get(&span_path(id, "/payload?kind=output"))["content"][0]["parts"][0],
            json!({"type": "reasoning"})
        );
    }
    assert!(!server.has_on_disk("inner voice"));
}

#[test]
fn rules_added_later_apply_when_older_data_is_read_or_searched() {
    let mut server = Server::start();
    let text = "ticket TCK-4821 from ana@shop.example";
    server.send([Span::agent(1, 0, text).with(json!({"gen_ai.input.messages": chat(&[("user", text)])}))]);
    let cursor = server.snapshot()["resumeCursor"].as_str().unwrap().to_owned();
    assert_ne!(server.get("search?q=TCK-4821")["items"], json!([]));

    server
        .restart_with("[redaction]\npersonal-data = true\n[[redaction.rules]]\nname = 'ticket'\npattern = 'TCK-\\d+'");
    assert_eq!(server.get("agent-runs?q=TCK-4821")["items"], json!([]));
    let answers = server.everything_about(RUN, "default");
    assert!(answers.contains("[REDACTED:ticket]") && !answers.contains("TCK-4821") && !answers.contains("ana@"));
    assert_eq!(server.get("search?q=TCK-4821")["items"], json!([]));
    server.try_get(&format!("agent-runs/{RUN}/events?after={cursor}")).expect(410);

    server.send([Span::new(2, 1, "TCK-7777")]);
    assert!(!server.has_on_disk("TCK-7777"));
}
