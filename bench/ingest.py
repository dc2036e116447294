"""Steps that measure starting, ingesting and surviving a crash."""

from __future__ import annotations

import statistics
import time
from contextlib import closing

from inputs import TOTALS, other_runs, workload
from servers import Bodies, Result, Runtower, Server


def start(server: Server, _: int) -> Result:
    seconds = server.start()
    server.wait_until_idle()
    return {"start_s": round(seconds, 3), "idle_mb": server.memory_mb()}


def ingest(server: Server, spans: int, shape: str) -> Result:
    bodies, truth = workload(shape, spans)
    bodies = server.prepare(bodies)
    server.start()
    server.wait_until_idle()
    cpu, began = server.cpu(), time.monotonic()
    sent = server.post(bodies)
    stored, at = server.wait_for(sent["accepted_spans"])
    cpu = server.cpu() - cpu
    result = {
        "stored_spans": stored,
        "cpu_s": round(cpu, 2),
        "spans_per_cpu_s": round(stored / cpu),
        "spans_per_s": round(stored / (at - began)),
        "peak_mb": server.memory_mb("VmHWM"),
    }
    if isinstance(server, Runtower):
        check_totals(server, truth)
        result |= seal(server, stored)
        check_totals(server, truth)
    return result


def against_empty(full: Runtower, spans: int) -> float:
    """The median of five turns, in each of which this store and an empty one get the same requests."""
    ratios = []
    for turn in range(5):
        bodies = other_runs(spans, turn)
        full.kill()
        with closing(type(full)(full.data.with_name(f"empty-{turn}"))) as empty:
            rate_when_empty = rate(empty, bodies)
        ratios.append(rate(full, bodies) / rate_when_empty)
    return round(statistics.median(ratios), 2)


def rate(server: Runtower, bodies: Bodies) -> float:
    # What earlier turns sent is not sealed meanwhile: `seal` gives that cost.
    server.start(RUNTOWER_SEAL_AFTER_SECONDS="3600")
    server.wait_until_idle()
    # The sender reads its files on the clock, so they have to be in memory for both.
    for path, _ in bodies:
        path.read_bytes()
    began = time.monotonic()
    stored, at = server.wait_for(server.post(bodies)["accepted_spans"])
    return stored / (at - began)


def seal(server: Runtower, spans: int) -> Result:
    """Restart with no quiet period, so that everything is sealed now."""
    server.kill()
    server.start(RUNTOWER_SEAL_AFTER_SECONDS="0")
    server.wait_until_idle()
    return {"sealed_spans_per_cpu_s": round(spans / server.cpu()), "disk_bytes_per_span": server.disk_bytes() // spans}


def check_totals(server: Runtower, truth: Result) -> None:
    runs = server.runs()
    found = {
        "runs": len(runs),
        "failed_runs": sum(run["status"] == "failed" for run in runs),
        "spans": sum(run["counts"]["spans"] for run in runs),
        "errors": sum(run["counts"]["errors"] for run in runs),
        "input_tokens": sum(run["usage"]["inputTokens"] or 0 for run in runs),
        "output_tokens": sum(run["usage"]["outputTokens"] or 0 for run in runs),
        "cached_tokens": sum(run["usage"]["cacheReadTokens"] or 0 for run in runs),
    }
    if found != {name: truth[name] for name in TOTALS}:
        raise RuntimeError(f"the totals differ from truth.json: {found}")
    view = server.json("/api/v1/agent-activity")
    calls = sum(run["counts"]["modelCalls"] for run in runs)
    breakdowns = [view["overview"]], view["models"], view["series"]["buckets"], view["spendByDay"]
    for rows in (*breakdowns, server.json("/api/v1/agents")["items"]):
        tokens = sum(row["figures"]["usage"]["inputTokens"] or 0 for row in rows)
        if (tokens, sum(row["figures"]["modelCalls"] for row in rows)) != (truth["input_tokens"], calls):
            raise RuntimeError(f"a breakdown of the agents' figures does not add up: {rows[0]}")


def crash(server: Server, spans: int) -> Result:
    bodies = server.prepare(workload("fleet", spans)[0])
    server.start()
    acknowledged = server.post(bodies)["accepted_spans"]
    server.kill()
    server.start()
    return {"acknowledged_spans": acknowledged, "lost_spans": acknowledged - server.stored()}
