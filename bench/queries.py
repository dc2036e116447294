"""Steps that time Runtower's API. Each figure is a 95th percentile in milliseconds."""

from __future__ import annotations

import http.client
import json
import random
import secrets
import statistics
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from ingest import against_empty, check_totals, seal
from inputs import workload
from pages import list_pages
from servers import Result, Runtower

RUNS = "/api/v1/agent-runs"


def p95(milliseconds: list[float]) -> float:
    return round(statistics.quantiles(milliseconds, n=20, method="inclusive")[-1], 2)


def timed(server: Runtower, paths: Iterable[str], says: str = "") -> float:
    times = []
    for path in paths:
        began = time.perf_counter()
        answer = server.request(path)
        times.append((time.perf_counter() - began) * 1000)
        if says.encode() not in answer:
            raise RuntimeError(f"{path} does not say {says}: {answer[:200]!r}")
    return p95(times)


def search_to_the_end(server: Runtower, text: str) -> float:
    began, cursor = time.perf_counter(), ""
    while next_cursor := server.json(f"/api/v1/search?q={quote(text)}{cursor}")["nextCursor"]:
        cursor = f"&cursor={next_cursor}"
    return (time.perf_counter() - began) * 1000


def queries(server: Runtower, spans: int) -> Result:
    bodies, truth = workload("fleet", spans)
    server.start()
    server.post(bodies)
    check_totals(server, truth)
    seal(server, spans)

    rng = random.Random(7)
    runs = server.runs()
    filters = ["", "status=failed", "errors=true", "model=gpt-4o", "agent=coder", "sort=tokens", "sort=cost&order=asc"]
    filters += [f"sessionId={runs[-1]['sessionId']}", "q=nothing-has-this", f"to={runs[-9]['startedAt']}"]
    # Each is opened once, so it comes from the disk and is folded anew.
    large = [run["id"] for run in runs if run["counts"]["spans"] >= 90]
    large = rng.sample(large, min(200, len(large)))
    result = {
        "list_worst_filter_ms": max(timed(server, [f"{RUNS}?{query}"] * 30) for query in filters),
        "snapshot_ms": timed(server, (f"{RUNS}/{run}" for run in large)),
    }
    chosen = [(run, rng.choice(server.json(f"{RUNS}/{run}")["spans"])) for run in large]
    result["payload_ms"] = timed(
        server, (f"{RUNS}/{run}/spans/{span['id']}/payload?kind=input" for run, span in chosen)
    )
    # Words as the texts have them, so most are common and some are rare.
    words = [max(span.get("safeSummary", "timed").rstrip("…").split()[:3], key=len) for _, span in chosen[:40]]
    result["search_first_page_ms"] = timed(server, (f"/api/v1/search?q={quote(word)}" for word in words))
    result["search_no_hit_ms"] = p95([search_to_the_end(server, f"absent phrase {number}") for number in range(5)])
    paths = {
        "span_detail": (f"{RUNS}/{run}/spans/{span['id']}" for run, span in chosen),
        "findings": (f"{RUNS}/{run}/insights" for run in large),
        "critical_path": (f"{RUNS}/{run}/critical-path?spans={span['id']}" for run, span in chosen),
        "conversation": (f"{RUNS}/{run}/conversation" for run in large),
        "run_graph": (f"{RUNS}/{run}/graph" for run in large),
        "run_activity": ["/api/v1/run-activity"] * 20,
        "run_facets": ["/api/v1/run-facets"] * 20,
        "inbox": ["/api/v1/approvals"] * 20,
        "agent_directory": ["/api/v1/agents"] * 20,
        "agent_activity": ["/api/v1/agent-activity"] * 20,
    }
    result |= {f"{name}_ms": timed(server, each) for name, each in paths.items()}
    result |= sources(server, chosen) | agent_pages(server, runs) | list_pages(server)
    return result | {"ingest_rate_against_empty": against_empty(server, spans)}


def sources(server: Runtower, chosen: list[tuple[str, Result]]) -> Result:
    """What was sent, as it was sent."""
    spans = [f"{RUNS}/{run}/spans/{span['id']}" for run, span in chosen]
    return {
        "raw_span_ms": timed(server, (f"{span}/raw" for span in spans), says="spanId"),
        "record_ms": timed(server, (f"{RUNS}/{run}/records/50" for run, _ in chosen), says="spanId"),
        "payload_download_ms": timed(server, (f"{span}/payload/download?kind=input" for span in spans), says="{"),
    }


def agent_pages(server: Runtower, runs: list[Result]) -> Result:
    """What an agent's page asks for when it opens, for each of the fleet's agents and with no limit on time."""
    agents = [item["agent"]["id"] for item in server.json("/api/v1/agents")["items"]]

    def whole_page(agent: str, scope: str = "") -> float:
        steps = f"/api/v1/agent-steps?agent={agent}&{scope}"
        paths = [f"/api/v1/agents/{agent}?{scope}", f"{steps}&only=waiting", f"{steps}&only=decisions&order=newest"]
        began = time.perf_counter()
        for path in paths:
            server.request(path)
        return (time.perf_counter() - began) * 1000

    before = server.memory_mb()
    return {
        "agent_page_ms": p95([whole_page(agent) for agent in agents * 4]),
        "agent_page_of_one_run_ms": p95([whole_page(agents[0], f"runId={run['id']}") for run in runs[:20]]),
        "agent_page_added_mb": server.memory_mb() - before,
        "agent_sequence_ms": timed(server, (f"/api/v1/agent-steps?agent={agent}" for agent in agents * 4)),
    }


def decision(server: Runtower, rounds: int) -> Result:
    """From sending a decision until the waiting agent has its answer."""
    server.start()
    run, agent = secrets.token_hex(16), http.client.HTTPConnection("127.0.0.1", server.ports[0])

    def answered_at() -> float:
        status = json.load(agent.getresponse())["status"]
        if status != "approved":
            raise RuntimeError(f"the agent was told {status}")
        return time.perf_counter()

    times = []
    with ThreadPoolExecutor(1) as pool:
        for number in range(rounds):
            approvals = f"/api/v1/control/runs/{run}/approvals"
            server.json(approvals, {"id": f"a{number}", "prompt": "Go on?", "action": {"step": number}})
            agent.request("GET", f"{approvals}/a{number}?wait=30")
            answer = pool.submit(answered_at)
            time.sleep(0.01)
            command = {"decision": "approve", "idempotencyKey": f"k{number}", "expectedApprovalVersion": 1}
            began = time.perf_counter()
            server.json(f"{RUNS}/{run}/approvals/a{number}/decision", command)
            times.append((answer.result() - began) * 1000)
    return {"decision_to_agent_ms": p95(times)}
