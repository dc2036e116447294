use crate::support::*;

const LIST_PRICES: &str = "
[[price]]
model = 'flat'
input = 3
output = 15
cache-read = 0.3
cache-write = 3.75
cache-write-1h = 6
[[price]]
model = 'mine-*'
input = 1
output = 2
[[price]]
model = 'mine-*'
above-input-tokens = 1000
input = 10
output = 20
[[price]]
model = 'gpt-4o'
input = 100
output = 0
";

/// The run that one span makes.
fn run_of(server: &Server, number: u64, span: Span) -> Value {
    server.send([span.in_run(number)]);
    server.get(&format!("agent-runs/{}", run_id(number)))["run"].clone()
}

fn usage(input: u64, output: u64, read: Option<u64>, write: Option<u64>, reasoning: Option<u64>) -> Value {
    json!({"inputTokens": input, "outputTokens": output, "cacheReadTokens": read, "cacheWriteTokens": write, "reasoningTokens": reasoning})
}

#[test]
fn a_parent_that_repeats_its_children_counts_once_across_requests() {
    let server = Server::start();
    for span in [
        Span::agent(1, 0, "a").tokens(30, 0),
        Span::model(2, 1, "m").tokens(10, 0),
        Span::model(3, 1, "m").tokens(20, 0),
    ] {
        server.send([span]);
    }
    let snapshot = server.snapshot();
    let by_row: Vec<_> = items(&snapshot["spans"]).iter().map(|row| row["usage"]["inputTokens"].as_u64()).collect();
    assert_eq!(by_row, [None, Some(10), Some(20)]);
    assert_eq!(snapshot["run"]["usage"]["inputTokens"], 30);
    assert_eq!(server.get("agent-runs")["items"][0]["usage"]["inputTokens"], 30);
    assert_eq!(
        server.get(&format!("agent-runs/{RUN}/insights"))["agents"][0]["withDescendants"]["usage"]["inputTokens"],
        30
    );
}

#[test]
fn a_model_span_in_a_model_span_is_one_call_unless_a_tool_is_between() {
    let server = Server::start();
    server.send([Span::model(1, 0, "m").tokens(9, 12), Span::model(2, 1, "m").tokens(9, 12)]);
    let run = &server.snapshot()["run"];
    assert_eq!((&run["usage"], &run["counts"]["modelCalls"]), (&usage(9, 12, None, None, None), &json!(1)));
    server.send([Span::tool(3, 2, "t", "{}"), Span::model(4, 3, "m").tokens(1, 1)]);
    assert_eq!(server.snapshot()["run"]["usage"], usage(10, 13, None, None, None));
}

#[test]
fn input_includes_cache_exactly_once() {
    let server = Server::start();
    let cached = |input: u64| {
        let cache = json!({"gen_ai.usage.cache_read.input_tokens": 128_955, "gen_ai.usage.cache_read_tokens": 128_955, "gen_ai.usage.cache_creation.input_tokens": 1_253});
        Span::model(1, 0, "claude-sonnet-4-5").tokens(input, 0).with(cache)
    };
    for (number, input) in [(1, 130_213), (2, 5)] {
        assert_eq!(
            run_of(&server, number, cached(input))["usage"],
            usage(130_213, 0, Some(128_955), Some(1_253), None)
        );
    }
    let breakdown = &server.get(&format!("agent-runs/{}/spans/{}", run_id(1), span_id(1)))["costBreakdown"];
    for (class, usd) in
        [("uncachedInputUsd", 5.0 * 3e-6), ("cacheReadUsd", 128_955.0 * 0.3e-6), ("cacheWriteUsd", 1_253.0 * 3.75e-6)]
    {
        assert!((breakdown[class].as_f64().unwrap() - usd).abs() < 1e-12, "{class}: {breakdown}");
    }
    let by_total = json!({"gen_ai.usage.cache_read_input_tokens": 40, "gen_ai.usage.total_tokens": 150});
    assert_eq!(run_of(&server, 3, Span::model(1, 0, "m").tokens(100, 10).with(by_total))["usage"]["inputTokens"], 140);
}

#[test]
fn cost_follows_cache_class_and_tier() {
    let server = Server::with(&[], LIST_PRICES);
    let writes = |model, key: &str, count: u64| {
        Span::model(1, 0, model).with(json!({"gen_ai.usage.input_tokens": 0, key: count}))
    };
    let hour = "gen_ai.usage.cache_creation.ephemeral_1h_input_tokens";
    let cases = [
        (writes("flat", hour, 1_000_000), 6.0),
        (writes("claude-sonnet-4-5", hour, 100_000), 0.6),
        (writes("claude-sonnet-4-5", "gen_ai.usage.cache_creation.input_tokens", 250_000), 1.875),
        (Span::model(1, 0, "mine-7b").tokens(1_000, 500), 0.002),
        (Span::model(1, 0, "mine-7b").tokens(2_000, 500), 0.03),
        (Span::model(1, 0, "gpt-4o").tokens(1_000, 500), 0.1),
        (
            Span::model(1, 0, "anthropic/claude-sonnet-4-5")
                .tokens(1_000, 0)
                .with(json!({"gen_ai.provider.name": "openai"})),
            0.003,
        ),
    ];
    for ((span, usd), number) in cases.into_iter().zip(1..) {
        assert_eq!(
            run_of(&server, number, span)["cost"],
            json!({"reportedUsd": null, "estimatedUsd": usd, "unpricedCalls": 0}),
            "case {number}"
        );
    }
}

#[test]
fn a_reported_cost_wins_an_unknown_model_is_unpriced_and_silence_is_null() {
    let server = Server::start();
    let reported = Span::model(1, 0, "gpt-4o").tokens(10, 1).with(json!({"gen_ai.usage.cost": 0.5}));
    assert_eq!(
        run_of(&server, 1, reported)["cost"],
        json!({"reportedUsd": 0.5, "estimatedUsd": null, "unpricedCalls": 0})
    );
    let unknown = run_of(&server, 2, Span::model(1, 0, "home-made").tokens(10, 1));
    assert_eq!(unknown["cost"], json!({"reportedUsd": null, "estimatedUsd": null, "unpricedCalls": 1}));
    let silent = run_of(
        &server,
        3,
        Span::model(1, 0, "gpt-4o").with(json!({"gen_ai.input.messages": chat(&[("user", "hello")])})),
    );
    assert!(silent["usage"].as_object().unwrap().values().all(Value::is_null));
}

#[test]
fn agents_have_own_figures_and_figures_with_descendants() {
    let server = Server::start();
    let calls = [Span::model(2, 1, "m").tokens(100, 0), Span::model(4, 3, "m").tokens(40, 0)];
    server.send([Span::agent(1, 0, "parent"), Span::agent(3, 1, "sub")].into_iter().chain(calls));
    let inputs = || {
        let agents = server.get(&format!("agent-runs/{RUN}/insights"))["agents"].clone();
        items(&agents)
            .iter()
            .map(|agent| ["own", "withDescendants"].map(|scope| agent[scope]["usage"]["inputTokens"].as_u64().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(inputs(), [[100, 140], [40, 40]]);
    server.send([Span::agent(5, 3, "parent"), Span::model(6, 5, "m").tokens(7, 0)]);
    assert_eq!(inputs(), [[107, 147], [40, 47]]);
}

#[test]
fn each_convention_gives_the_same_call() {
    let server = Server::start();
    let (input, output) = (r#"[{"role":"user","content":"hi"}]"#, r#"{"role":"assistant","content":"hello"}"#);
    let event = |name: &str, attributes: Value| json!({"name": name, "attributes": pairs(attributes)});
    let old_usage = json!({"gen_ai.request.model": "m", "gen_ai.usage.prompt_tokens": 100, "gen_ai.usage.completion_tokens": 20, "gen_ai.usage.input_cached_tokens": 60});
    let span = |attributes: Value| Span::new(1, 0, "call").with(attributes);
    let spans = [
        span(json!({
            "langfuse.observation.type": "generation", "langfuse.observation.model.name": "m",
            "langfuse.observation.usage_details": r#"{"input":40,"input_cached_tokens":60,"output":20,"total":120}"#,
            "langfuse.observation.input": input, "langfuse.observation.output": output,
        })),
        span(json!({
            "langfuse.observation.type": "generation", "langfuse.observation.model.name": "m",
            "langfuse.observation.usage_details": r#"{"prompt_tokens":100,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":60}}"#,
            "langfuse.observation.input": input, "langfuse.observation.output": output,
        })),
        span(json!({
            "mlflow.spanType": "\"CHAT_MODEL\"", "mlflow.llm.model": "\"m\"",
            "mlflow.chat.tokenUsage": r#"{"input_tokens":100,"output_tokens":20,"cache_read_input_tokens":60}"#,
            "mlflow.spanInputs": format!(r#"{{"messages":{input}}}"#), "mlflow.spanOutputs": format!(r#"{{"choices":[{{"message":{output}}}]}}"#),
        })),
        span(json!({
            "langsmith.span.kind": "llm", "langsmith.metadata.ls_model_name": "m", "gen_ai.prompt": format!(r#"{{"messages":{input}}}"#),
            "gen_ai.completion": format!(r#"{{"message":{output},"usage_metadata":{{"input_tokens":100,"output_tokens":20,"input_token_details":{{"cache_read":60}}}}}}"#),
        })),
        span(old_usage.clone()).with(json!({
            "llm.request.type": "chat", "gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "hi",
            "gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "hello",
        })),
        span(old_usage.clone()).set(
            "events",
            json!([
                event("gen_ai.content.prompt", json!({"gen_ai.prompt": input})),
                event("gen_ai.content.completion", json!({"gen_ai.completion": format!("[{output}]")}))
            ]),
        ),
        span(old_usage.clone()).set(
            "events",
            json!([
                event("gen_ai.user.message", json!({"content": "hi"})),
                event("gen_ai.choice", json!({"message": output}))
            ]),
        ),
        span(json!({
            "operation.name": "ai.generateText.doGenerate shop", "ai.model.id": "m", "ai.usage.promptTokens": 100, "ai.usage.completionTokens": 20,
            "ai.usage.cachedInputTokens": 60, "ai.prompt.messages": input, "ai.result.text": "hello",
        })),
        span(old_usage),
    ];
    let details = json!({
        "traceId": run_id(spans.len() as u64), "spanId": span_id(1), "eventName": "gen_ai.client.inference.operation.details",
        "attributes": pairs(json!({
            "gen_ai.usage.input_tokens": 100, "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": "hi"}]}],
            "gen_ai.output.messages": chat(&[("assistant", "hello")]),
        })),
    });
    server.export("logs", &logs_of(json!([details]))).expect(200);
    for (span, number) in spans.into_iter().zip(1..) {
        let run = run_of(&server, number, span);
        assert_eq!(
            (&run["usage"], &run["models"]),
            (&usage(100, 20, Some(60), None, None), &json!(["m"])),
            "case {number}"
        );
        for (kind, role, text) in [("input", "user", "hi"), ("output", "assistant", "hello")] {
            let payload =
                server.get(&format!("agent-runs/{}/spans/{}/payload?kind={kind}", run_id(number), span_id(1)));
            assert_eq!(
                payload["content"],
                json!([{"role": role, "parts": [{"type": "text", "text": text}]}]),
                "case {number}"
            );
        }
    }
}

#[test]
fn every_kind_is_read_and_an_unknown_span_keeps_all_it_had() {
    let server = Server::start();
    let kinds = [
        json!({"openinference.span.kind": "RETRIEVER", "retrieval.documents.10.document.content": "b", "retrieval.documents.2.document.content": "a"}),
        json!({"langfuse.observation.type": "guardrail"}),
        json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "transfer_to_billing"}),
        json!({"http.request.method": "GET"}),
    ];
    server.send(kinds.into_iter().zip(1..).map(|(attributes, id)| Span::new(id, 0, "s").with(attributes)));
    assert_eq!(pluck(&server.snapshot()["spans"], "kind"), ["retrieval", "guardrail", "handoff", "custom"]);
    assert_eq!(pluck(&server.get(&span_path(1, "/payload?kind=output"))["content"], "text"), ["a", "b"]);
    assert_eq!(pluck(&server.get(&span_path(4, ""))["attributes"], "value"), ["GET"]);
}

#[test]
fn a_pause_for_a_person_is_not_a_failure() {
    let server = Server::start();
    let exception = json!([{"name": "exception", "attributes": pairs(json!({"exception.type": "langgraph.errors.GraphInterrupt"}))}]);
    server.send([
        Span::agent(1, 0, "a").failed("GraphInterrupt((Interrupt(value='ok?'),))"),
        Span::tool(2, 1, "t", "{}").failed("").set("events", exception),
    ]);
    let run = &server.snapshot()["run"];
    assert_eq!((&run["status"], &run["counts"]["errors"]), (&json!("completed"), &json!(0)));
}

#[test]
fn the_session_comes_from_the_outermost_span() {
    let server = Server::start();
    server.send([Span::agent(2, 1, "sub").with(json!({"gen_ai.conversation.id": "inner"}))]);
    server.send([Span::agent(1, 0, "root").with(json!({"session.id": "outer"}))]);
    assert_eq!(server.snapshot()["run"]["sessionId"], "outer");
}

/// The run that these spans make when each comes in a request of its own, children first.
fn run_of_all(server: &Server, number: u64, spans: Vec<Span>) -> Value {
    spans.into_iter().rev().fold(Value::Null, |_, span| run_of(server, number, span))
}

#[test]
fn a_reported_cost_and_tokens_on_different_spans_both_count() {
    let server = Server::start();
    let paid = |span: Span| span.with(json!({"gen_ai.usage.cost": 0.5}));
    let cases = [
        vec![paid(Span::model(1, 0, "gpt-4o")), Span::model(2, 1, "gpt-4o").tokens(10, 1)],
        vec![Span::model(1, 0, "gpt-4o").tokens(10, 1), paid(Span::model(2, 1, "gpt-4o"))],
        vec![paid(Span::agent(1, 0, "a")), Span::tool(2, 1, "t", "{}"), Span::model(3, 2, "home-made").tokens(10, 1)],
    ];
    for (spans, number) in cases.into_iter().zip(1..) {
        let run = run_of_all(&server, number, spans);
        assert_eq!(run["cost"], json!({"reportedUsd": 0.5, "estimatedUsd": null, "unpricedCalls": 0}), "{number}");
        assert_eq!((&run["usage"]["inputTokens"], &run["counts"]["callsWithoutUsage"]), (&json!(10), &json!(0)));
    }
}

#[test]
fn calls_whose_tokens_nothing_reports_are_counted() {
    let server = Server::start();
    let calls = || vec![Span::model(2, 1, "m"), Span::model(3, 1, "m"), Span::model(4, 1, "m").failed("no")];
    let count = |number, more: Vec<Span>| {
        run_of_all(&server, number, more.into_iter().chain(calls()).collect())["counts"]["callsWithoutUsage"].clone()
    };
    assert_eq!(count(1, vec![Span::agent(1, 0, "a"), Span::model(5, 1, "m").tokens(1, 1)]), 2);
    assert_eq!(count(2, vec![Span::agent(1, 0, "a").tokens(9, 9)]), 0);
}

#[test]
fn an_embedding_inside_a_chat_is_another_call() {
    let embedding =
        |id, parent| Span::new(id, parent, "e").tokens(8, 0).with(json!({"gen_ai.operation.name": "embeddings"}));
    let run =
        run_of_all(&Server::start(), 1, vec![Span::model(1, 0, "m").tokens(1000, 0), embedding(2, 1), embedding(3, 2)]);
    assert_eq!((&run["usage"]["inputTokens"], &run["counts"]["modelCalls"]), (&json!(1008), &json!(2)));
}

#[test]
fn a_prefixed_name_is_priced_and_a_self_hosted_model_is_not() {
    let server = Server::start();
    let cases = [
        ("gcp.gemini", "models/gemini-2.5-flash", 0),
        ("gateway", "openai:gpt-4o", 0),
        ("vllm", "deepseek/deepseek-chat", 1),
    ];
    for ((provider, model, unpriced), number) in cases.into_iter().zip(1..) {
        let span = Span::model(1, 0, model).tokens(10, 1).with(json!({"gen_ai.provider.name": provider}));
        assert_eq!(run_of(&server, number, span)["cost"]["unpricedCalls"], unpriced, "{model}");
    }
}

#[test]
fn parts_that_a_sender_left_out_are_added_once() {
    let server = Server::start();
    let both = json!({
        "gen_ai.usage.cache_read.input_tokens": 200, "gen_ai.usage.reasoning.output_tokens": 100,
        "gen_ai.usage.total_tokens": 1800,
    });
    let run = run_of(&server, 1, Span::model(1, 0, "m").tokens(1000, 500).with(both));
    assert_eq!(run["usage"], usage(1200, 600, Some(200), None, Some(100)));
    let buckets = json!({"input": 10, "input_cache_creation": 1000, "input_ephemeral_1h_input_tokens": 1000});
    let langfuse =
        json!({"langfuse.observation.type": "generation", "langfuse.observation.usage_details": buckets.to_string()});
    assert_eq!(run_of(&server, 2, Span::new(1, 0, "call").with(langfuse))["usage"]["inputTokens"], 1010);
}

#[test]
fn two_spans_of_one_tool_call_are_one_call_everywhere_and_a_reused_id_is_not() {
    let server = Server::start();
    let call = |id, arguments| Span::tool(id, 1, "t", arguments).with(json!({"gen_ai.tool.call.id": "call_0"}));
    let failed = call(5, r#"{"q":"c"}"#).with(json!({"error.type": "Timeout"}));
    server.send([
        Span::agent(1, 0, "a"),
        call(2, r#"{"q":"a"}"#),
        call(3, r#"{"q": "a"}"#),
        call(4, r#"{"q":"b"}"#),
        failed,
    ]);
    let (counts, insights) = (&server.snapshot()["run"]["counts"], server.get(&format!("agent-runs/{RUN}/insights")));
    let figures = [&counts["toolCalls"], &insights["tools"][0]["calls"], &insights["agents"][0]["own"]["toolCalls"]];
    assert_eq!((figures, &counts["failedTools"]), ([&json!(3); 3], &json!(1)));
}

#[test]
fn a_span_with_only_a_cost_takes_its_tokens_from_its_log_record() {
    let server = Server::start();
    server.send([Span::model(1, 0, "gpt-4o").with(json!({"gen_ai.usage.cost": 0.5}))]);
    let attributes = pairs(json!({"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 1}));
    let record = json!({"traceId": RUN, "spanId": span_id(1), "eventName": "gen_ai.client.inference.operation.details", "attributes": attributes});
    server.export("logs", &logs_of(json!([record]))).expect(200);
    let run = &server.snapshot()["run"];
    assert_eq!((&run["usage"]["inputTokens"], &run["cost"]["reportedUsd"]), (&json!(10), &json!(0.5)));
}
