use crate::support::*;

fn listed(server: &Server, query: &str) -> Vec<u64> {
    pluck(&server.get(&format!("agent-runs?{query}"))["items"], "id")
        .iter()
        .map(|id| u64::from_str_radix(id, 16).unwrap())
        .collect()
}

#[test]
fn runs_filter_and_sort() {
    let server = Server::start();
    server.send([
        Span::agent(1, 0, "triage")
            .at(10, 500)
            .with(json!({"session.id": "s1", "gen_ai.input.messages": chat(&[("user", "ÉCLAIR 100%")])}))
            .in_run(1),
        Span::model(2, 1, "gpt-4o").at(11, 12).tokens(900, 1).failed("429").in_run(1),
        Span::agent(1, 0, "refund").at(20, 30).failed("no").in_run(2),
        Span::model(2, 1, "gpt-4o-mini").at(30, 31).tokens(5, 1).in_run(3),
    ]);
    let cases: [(&str, &[u64]); 13] = [
        ("", &[3, 2, 1]),
        ("status=running,failed", &[3, 2]),
        ("errors=true", &[2, 1]),
        ("model=gpt-4o", &[1]),
        ("agent=refund", &[2]),
        ("sessionId=s1", &[1]),
        ("service=shop&projectId=other", &[]),
        ("q=%C3%A9clair", &[1]),
        ("q=%25", &[1]),
        ("q=%27%20OR%201=1--", &[]),
        ("from=2026-11-01T00:00:00.020Z&to=2026-11-01T00:00:00.030Z", &[2]),
        ("sort=tokens", &[1, 3, 2]),
        ("sort=duration&order=asc", &[3, 2, 1]),
    ];
    for (query, expected) in cases {
        assert_eq!(listed(&server, query), expected, "{query}");
    }
    assert_eq!(
        server.get("run-facets"),
        json!({"services": ["shop"], "agents": ["refund", "triage"], "models": ["gpt-4o", "gpt-4o-mini"], "folders": [], "branches": []})
    );
    let activity = server.get("run-activity");
    assert_eq!(
        (&activity["total"], &activity["buckets"][0]),
        (&json!(3), &json!({"failed": 1, "waiting": 0, "others": 2}))
    );
    for query in ["status=done", "cursor=x", "limit=many"] {
        assert_eq!(server.try_get(&format!("agent-runs?{query}")).expect(400).json()["code"], "INVALID");
    }
}

#[test]
fn paging_is_stable_while_runs_arrive() {
    let server = Server::start();
    let run = |number| Span::new(1, 0, "r").at(number / 2, 99).in_run(number);
    server.send((1..=6).map(run));
    let first = server.get("agent-runs?limit=3");
    server.send((7..=9).map(run));
    assert_eq!(listed(&server, &format!("limit=3&cursor={}", first["nextCursor"].as_str().unwrap())), [3, 2, 1]);
}

#[test]
fn projects_keep_the_same_trace_id_apart() {
    let server = Server::start();
    for project in ["blue", "green"] {
        let body = request_of([Span::new(1, 0, project)]).to_string();
        server.call("POST", "/v1/traces", &[JSON, ("x-runtower-project", project)], body.as_bytes()).expect(200);
    }
    assert_eq!(server.snapshot()["run"]["workflowName"], "blue");
    assert_eq!(server.get(&format!("agent-runs/{RUN}?projectId=green"))["run"]["workflowName"], "green");
    server.try_get(&format!("agent-runs/{RUN}?projectId=red")).expect(404);
}
