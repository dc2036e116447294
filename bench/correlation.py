"""The step that times the correlation API on one coding session. Times are 95th percentiles in milliseconds."""

from __future__ import annotations

import time
from urllib.parse import urlencode

from queries import timed
from servers import Result, Runtower, check
from shapes import hook_events

API = "/api/v1/correlation"


def correlation(server: Runtower, hooks: int) -> Result:
    server.start()
    # Two parents claim one child, so that there is a conflict to find.
    claim = {"hook_event_name": "PostToolUse", "tool_name": "Agent", "tool_response": {"agentId": "disputed"}}
    claims = [claim | {"tool_use_id": "first"}, claim | {"tool_use_id": "second", "agent_id": "other"}]
    events = [*hook_events("bench", hooks), {"hook_event_name": "SubagentStart", "agent_id": "disputed"}, *claims]
    for event in events:
        server.request("/api/v1/hooks/claude-code", event | {"session_id": "bench"})
    server.wait_for(0)

    began, after, records = time.perf_counter(), "", []
    while True:
        page = server.json(f"{API}/graph?session_id=bench&limit=500&{after}")
        records += page["observations"]
        if not page["truncated"]:
            break
        after = urlencode({"after_time": page["next_after_time"], "after_id": page["next_after_id"]})
    result = {"every_page_of_graph_ms": round((time.perf_counter() - began) * 1000, 1)}
    check("records", len({record["record_id"] for record in records}), len(events))

    answers = {"graph": "record_id", "explain": "record_id", "timeline": "semantic_event_id", "conflicts": "disputed"}
    for name, says in answers.items():
        result[f"{name}_ms"] = timed(server, [f"{API}/{name}?session_id=bench"] * 20, says)
    call = next(record for record in reversed(records) if record.get("tool_invocation_id"))
    for anchor in ("record_id", "tool_invocation_id"):
        path = f"{API}/explain?{urlencode({anchor: call[anchor]})}"
        result[f"explain_by_{anchor}_ms"] = timed(server, [path] * 20, call["record_id"])
    return result
