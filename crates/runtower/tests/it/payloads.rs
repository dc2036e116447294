use crate::support::*;

fn input(server: &Server, span: u64) -> Value {
    server.get(&span_path(span, "/payload?kind=input"))
}

#[test]
fn text_arrives_exactly() {
    let server = Server::start();
    server.send([Span::tool(1, 0, "a\0b", r#"{"q":"\u4f60\u597d","id":9007199254740993,"nul":"a\u0000b"}"#)
        .with(json!({"value": "a\0b"}))]);
    let readable = r#"{"q":"你好","id":9007199254740993,"nul":"a\u0000b"}"#;
    assert_eq!(input(&server, 1)["content"], readable);
    assert_eq!(server.try_get(&span_path(1, "/payload/download?kind=input")).text(), readable);
    let run = &server.get("agent-runs")["items"][0];
    assert_eq!((&run["workflowName"], &run["firstPrompt"]), (&json!("a\0b"), &json!("你好")));
    assert!(pluck(&server.get(&span_path(1, ""))["attributes"], "value").contains(&"a\0b"));
}

#[test]
fn siblings_are_ordered_to_the_nanosecond() {
    let server = Server::start();
    let at = |id, ns: u64| {
        Span::new(id, 9, "s").set("startTimeUnixNano", (1_793_491_200_000_000_000 + ns).to_string().into())
    };
    server.send([at(1, 3), at(2, 1), at(3, 2)]);
    assert_eq!(pluck(&server.snapshot()["spans"], "id"), [2, 3, 1].map(span_id));
}

#[test]
fn an_unknown_message_shape_falls_back_to_json() {
    let server = Server::start();
    server.send([Span::model(1, 0, "m").with(json!({"gen_ai.input.messages": r#"[{"speaker":"me"}]"#}))]);
    assert_eq!(
        (&input(&server, 1)["format"], &input(&server, 1)["content"]),
        (&json!("json"), &json!(r#"[{"speaker":"me"}]"#))
    );
    assert_eq!(server.try_get(&span_path(1, "/payload?kind=output")).expect(404).json()["code"], "NO_PAYLOAD");
}

#[test]
fn providers_own_message_shapes_read_as_one() {
    let server = Server::start();
    let anthropic = json!([
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "f", "input": {"a": 1}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "ok"}]}]},
    ]);
    let gemini = json!({"contents": [
        {"role": "model", "parts": [{"functionCall": {"id": "c", "name": "f", "args": {"a": 1}}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c", "response": "ok"}}]},
    ]});
    let responses = json!([
        {"type": "function_call", "id": "fc", "call_id": "c", "name": "f", "arguments": "{\"a\":1}"},
        {"type": "function_call_output", "call_id": "c", "output": "ok"},
    ]);
    let langchain = json!({"messages": [[
        {"lc": 1, "type": "constructor", "id": ["AIMessage"], "kwargs": {"content": "", "tool_calls": [{"id": "c", "name": "f", "args": {"a": 1}}]}},
        {"type": "tool", "data": {"content": "ok", "tool_call_id": "c"}},
    ]]});
    for (shape, id) in [anthropic, gemini, responses, langchain].into_iter().zip(1..) {
        server.send([Span::model(id, 0, "m").with(json!({"input.value": shape.to_string()}))]);
        let expected = json!([
            {"role": "assistant", "parts": [{"type": "toolCall", "id": "c", "name": "f", "arguments": "{\"a\":1}"}]},
            {"role": "tool", "parts": [{"type": "toolResult", "id": "c", "name": "f", "result": "ok", "failed": false}]},
        ]);
        assert_eq!(input(&server, id)["content"], expected, "shape {id}");
    }
}

#[test]
fn rows_carry_no_payload_and_a_large_one_comes_in_pages() {
    let server = Server::start();
    let text = "ページ ".repeat(70_000);
    server.send([Span::tool(1, 0, "read", &text)]);
    assert!(server.try_get(&format!("agent-runs/{RUN}")).body.len() < 4_000);
    let (mut joined, mut pages, mut cursor) = (String::new(), 0, Some("0".to_owned()));
    while let Some(from) = cursor {
        let page = server.get(&span_path(1, &format!("/payload?kind=input&cursor={from}")));
        joined += page["content"].as_str().unwrap();
        cursor = page["nextCursor"].as_str().map(String::from);
        assert_eq!(page["truncated"], cursor.is_some());
        pages += 1;
    }
    assert!(joined == text && pages == 3);
}

#[test]
fn a_large_image_is_stored_and_kept_out_of_previews_and_search() {
    let server = Server::start();
    let image = format!("data:image/png;base64,{}", "iVBORw0KGgoAAAAN".repeat(400_000));
    let message = json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": image}}]}]);
    server.send([
        Span::tool(1, 0, "look", &json!({"shot": image}).to_string()),
        Span::model(2, 1, "m").with(json!({"gen_ai.input.messages": message.to_string()})),
    ]);
    assert!(
        input(&server, 1)["images"] == json!([image])
            && input(&server, 2)["content"][0]["parts"][0]["dataUrl"] == image
    );
    assert_eq!(server.snapshot()["spans"][0]["safeSummary"], "[image, 4801 KB]");
    assert_eq!(server.get("search?q=iVBORw0KGgo")["items"], json!([]));
}

#[test]
fn the_conversation_has_each_message_once() {
    let server = Server::start();
    let history = [("user", "one"), ("assistant", "two"), ("user", "three"), ("assistant", "four")];
    let call = |id, sent: usize| {
        Span::model(id, 1, "m").with(json!({"gen_ai.input.messages": chat(&history[..sent]), "gen_ai.output.messages": chat(&history[sent..=sent])}))
    };
    server.send([call(2, 1), call(3, 3)]);
    assert_eq!(input(&server, 3)["unchangedMessages"], 2);
    let first = server.get(&format!("agent-runs/{RUN}/conversation?limit=1"));
    let second = server.get(&format!("agent-runs/{RUN}/conversation?cursor={}", first["nextCursor"].as_str().unwrap()));
    let steps = items(&first["items"]).iter().chain(items(&second["items"]));
    let texts: Vec<_> = steps
        .flat_map(|step| items(&step["input"]).iter().chain(items(&step["output"])))
        .map(|message| &message["parts"][0]["text"])
        .collect();
    assert_eq!(texts, ["one", "two", "three", "four"]);
    assert!(second["nextCursor"].is_null());
}

#[test]
fn no_cap_hides_the_last_of_a_thousand_and_one_children() {
    let server = Server::start();
    server.send(
        (2..=1_001)
            .map(|id| Span::new(id, 1, "child"))
            .chain([Span::new(1, 0, "root"), Span::new(1_002, 1, "last").failed("no")]),
    );
    let snapshot = server.snapshot();
    assert_eq!(
        (&snapshot["run"]["counts"]["spans"], &snapshot["spans"][1_001]["status"]),
        (&json!(1_002), &json!("failed"))
    );
}
