"""The TypeScript SDK's observer and gate for AgentsKit."""

from harness.agent import Agent


def test_runs_at_once_stay_apart_and_only_an_approved_tool_runs(server):
    with Agent("sdk/typescript/test/agentskit.mjs", RUNTOWER_URL=server.url) as agent:
        (tea,), (cake,), (jam,) = (server.pending(order) for order in ("tea", "cake", "jam"))
        server.decide(tea, "approve")
        server.decide(cake, "deny")
        server.command(jam["runId"], "stop")
        agent.finish()
    assert [line for line in agent.lines if "paid" in line] == ["paid tea"]

    snapshots = [server.ended(approval["runId"]) for approval in (tea, cake, jam)]
    figures = [
        (run["workflowName"], run["status"], run["counts"]["modelCalls"], run["counts"]["toolCalls"])
        for run in (snapshot["run"] for snapshot in snapshots)
    ]
    assert figures == [("tea", "completed", 5, 3), ("cake", "completed", 5, 2), ("jam", "stopped", 4, 2)]

    spans = {span["id"]: span for span in snapshots[0]["spans"]}
    failed = {span["label"]: span for span in spans.values() if span["status"] == "failed"}
    assert failed.pop("index")["error"]["message"] == "disk full"
    (span,) = failed.values()
    assert (span["error"]["code"], span["error"]["message"]) == ("RangeError", "no such shelf")
    path = []
    while span:
        path.append(span["label"])
        span = spans.get(span.get("parentSpanId"))
    assert path == ["look", "Step 1", "finder", "delegate_finder", "Step 1", "tea"]
