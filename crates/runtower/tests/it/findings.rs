use crate::support::*;

fn findings(spans: impl IntoIterator<Item = Span>) -> Vec<Value> {
    let server = Server::start();
    server.send(spans);
    items(&server.get(&format!("agent-runs/{RUN}/insights"))["findings"]).clone()
}

#[track_caller]
fn assert_first(spans: impl IntoIterator<Item = Span>, kind: &str, detail: &str, linked: &[u64]) {
    let findings = findings(spans);
    let finding = findings.iter().find(|finding| finding["kind"] == kind).unwrap_or_else(|| panic!("{findings:?}"));
    assert_eq!(
        (&finding["detail"], &finding["spanIds"]),
        (&json!(detail), &linked.iter().map(|id| span_id(*id)).collect())
    );
}

fn call(id: u64, input: u64, cached: u64, messages: &[(&str, &str)]) -> Span {
    let attributes = json!({"gen_ai.usage.cache_read.input_tokens": cached, "gen_ai.input.messages": chat(messages)});
    Span::model(id, 1, "m").tokens(input, 5).with(attributes)
}

#[test]
fn a_healthy_run_shows_no_warning() {
    let tools = [Span::tool(3, 1, "test", "{}"), Span::tool(5, 1, "test", "{}")];
    let calls = [call(2, 2_000, 0, &[]), call(4, 9_000, 1_900, &[]), call(6, 12_000, 8_900, &[])];
    let findings = findings([Span::agent(1, 0, "a").at(0, 10)].into_iter().chain(tools).chain(calls));
    assert!(!findings.is_empty() && findings.iter().all(|finding| finding["severity"] == "info"), "{findings:?}");
}

#[test]
fn the_first_failure_is_the_deepest_cause_with_its_chain() {
    let spans = [
        Span::agent(1, 0, "a").at(0, 900).failed("gave up"),
        Span::new(2, 1, "step").at(10, 300).failed("passed on"),
        Span::tool(3, 2, "bash", "{}")
            .at(20, 300)
            .failed("Traceback (most recent call last):\n  File x\nOSError: disk"),
        Span::tool(4, 1, "later", "{}").at(400, 500).failed("later"),
    ];
    assert_first(spans, "firstFailure", "bash at 300ms: OSError: disk", &[3, 2, 1]);
}

#[test]
fn the_critical_path_leaves_out_work_that_ran_beside_it() {
    let spans = [
        Span::agent(1, 0, "a").at(0, 1_000),
        Span::tool(2, 1, "slow", "1").at(0, 700),
        Span::tool(3, 1, "beside", "2").at(5, 600),
        Span::model(4, 1, "m").at(700, 900),
    ];
    assert_first(spans.clone(), "criticalPath", "slow, 700ms (70%)", &[2]);
    let server = Server::start();
    server.send(spans);
    let rows = &server.get(&format!("agent-runs/{RUN}/critical-path?spans={},{}", span_id(1), span_id(3)))["rows"];
    assert_eq!(*rows, json!([{"spanId": span_id(1), "own": [[900.0, 1000.0]], "whole": [0.0, 1000.0]}]));
}

#[test]
fn an_identical_call_repeated() {
    let calls = [2, 3, 4].map(|id| Span::tool(id, 1, "grep", r#"{"q":"x"}"#)).into_iter().chain([Span::tool(
        5,
        1,
        "grep",
        r#"{"q":"y"}"#,
    )]);
    assert_first(calls, "repeatedCall", "grep, same arguments and result", &[2, 3, 4]);
}

#[test]
fn a_retry_storm() {
    let failures = [2, 4, 5, 6].map(|id| Span::model(id, 1, "m").failed("429"));
    assert_first(
        failures.into_iter().chain([Span::model(3, 1, "m")]),
        "retryStorm",
        "m failed 3 times in a row",
        &[4, 5, 6],
    );
}

#[test]
fn context_growth() {
    assert_first(
        [call(2, 3_000, 0, &[]), call(3, 80_000, 0, &[])],
        "contextGrowth",
        "input grew from 3.0k to 80.0k tokens",
        &[3, 2],
    );
}

#[test]
fn a_cache_miss_names_the_first_message_that_changed() {
    let calls = [
        call(2, 20_000, 19_000, &[("system", "rules"), ("user", "at 10:00")]),
        call(3, 21_000, 0, &[("system", "rules"), ("user", "at 10:01"), ("assistant", "ok")]),
    ];
    assert_first(calls, "cacheMiss", "21.0k tokens sent uncached; message 2 (user) changed", &[3, 2]);
}

#[test]
fn a_small_call_to_another_model_is_not_where_the_context_started() {
    let calls =
        [Span::model(2, 1, "embedder").tokens(8, 0).at(0, 1), Span::model(3, 1, "chat").tokens(60_000, 1).at(1, 2)];
    let found = findings([Span::agent(1, 0, "a")].into_iter().chain(calls));
    assert!(found.iter().all(|finding| finding["severity"] == "info"), "{found:?}");
}
