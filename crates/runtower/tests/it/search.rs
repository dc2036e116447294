use crate::support::*;

fn hits(server: &Server, text: &str) -> Value {
    let query: String = text.bytes().map(|byte| format!("%{byte:02X}")).collect();
    server.get(&format!("search?q={query}"))["items"].clone()
}

#[test]
fn text_is_found_however_it_was_escaped_and_in_any_case() {
    let server = Server::start();
    let twice = json!({"inner": r#"{"q":"caf\u00C9 \ud83e\uded6 a\/b \"quoted\" x\u003cy"}"#}).to_string();
    server.send([Span::tool(1, 0, "t", r#"{"q":"\u4f60\u597d"}"#), Span::tool(2, 1, "t", &twice)]);
    for (text, span) in [("你好", 1), ("Café 🫖", 2), ("a/b \"quoted\"", 2), ("X<Y", 2)] {
        assert_eq!(pluck(&hits(&server, text), "spanId"), [span_id(span)], "{text}");
    }
    let hit = &hits(&server, "好")[0];
    assert_eq!(
        (&hit["before"], &hit["matched"], &hit["field"]),
        (&json!("{\"q\":\"你"), &json!("好"), &json!("input"))
    );
    assert_eq!(hits(&server, ".*"), json!([]));
}

#[test]
fn names_errors_and_attributes_are_searched() {
    let server = Server::start();
    server.send([
        Span::new(1, 0, "needle"),
        Span::new(2, 1, "b").failed("a needle broke"),
        Span::new(3, 1, "c").with(json!({"tag": "needles"})),
    ]);
    assert_eq!(pluck(&hits(&server, "needle"), "field"), ["name", "error", "attributes"]);
}

#[test]
fn a_resent_message_is_one_hit() {
    let server = Server::start();
    let history = [("user", "find the walrus"), ("assistant", "looking"), ("user", "go on")];
    server.send([1, 2, 3].map(|sent| {
        Span::model(sent + 1, 1, "m").with(json!({"gen_ai.input.messages": chat(&history[..sent as usize])}))
    }));
    assert_eq!(pluck(&hits(&server, "walrus"), "spanId"), [span_id(2)]);
}

#[test]
fn pages_go_newest_run_first_with_no_hit_lost_or_repeated() {
    let server = Server::with(&["--seal-after-seconds", "0"], "");
    server.send(
        (1..=40)
            .flat_map(|run| [1, 2].map(|id| Span::tool(id, 0, "t", "needle").at(run * 10, run * 10 + 1).in_run(run))),
    );
    let (mut runs, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = server.get(&format!("search?q=needle&limit=7{after}"));
        runs.extend(pluck(&page["items"], "runId").into_iter().map(String::from));
        cursor = page["nextCursor"].as_str().map(|next| format!("&cursor={next}"));
    }
    assert_eq!(runs, (1..=40).rev().flat_map(|run| [run_id(run), run_id(run)]).collect::<Vec<_>>());
    assert_eq!(
        pluck(&server.get(&format!("search?q=needle&runId={}", run_id(9)))["items"], "runId"),
        [run_id(9), run_id(9)]
    );
}

#[test]
fn text_is_found_under_pythons_escapes() {
    let server = Server::start();
    server.send([Span::tool(1, 0, "t", r"{'note': 'it\'s caf\xe9 \U0001fad6'}")]);
    for text in ["it's", "CAF%C3%89", "%F0%9F%AB%96"] {
        assert_eq!(items(&server.get(&format!("search?q={text}"))["items"]).len(), 1, "{text}");
    }
}
