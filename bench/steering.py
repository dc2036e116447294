"""The step that times stop, retry and approvals beside one run, by the API and from the terminal, in milliseconds."""

from __future__ import annotations

import http.client
import json
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import product
from statistics import median

from commands import timed_command
from opentelemetry.proto.trace.v1.trace_pb2 import Status
from queries import RUNS
from servers import Result, Runtower, check
from shapes import AGENT, CHAT, RNG, span, write_bodies

LEASE = "/api/v1/control/leases/bench-agent"
OFFERS = {"stop": "stoppable", "retry": "retryable"}


def steering(server: Runtower, spans: int) -> Result:
    """Medians. A run can be stopped only once, so each round has a run of its own, of so many spans."""
    server.start()
    rounds = 20 if spans <= 1_000 else 1
    result: Result = {}
    for name, (way, order) in product(OFFERS, {"api": by_api, "command": by_command}.items()):
        runs = (new_run(server, spans, has_failed=name == "retry") for _ in range(rounds))
        result[f"{name}_{way}_to_agent_ms"] = round(median(to_agent(server, run, name, order) for run in runs), 1)
    return result | approvals(server, new_run(server, spans, has_failed=False))


def new_run(server: Runtower, spans: int, *, has_failed: bool) -> str:
    trace = RNG.randbytes(16)
    root = span(trace, 1, 0, AGENT, is_running=not has_failed)
    root.status.code = Status.STATUS_CODE_ERROR if has_failed else Status.STATUS_CODE_UNSET
    server.post(write_bodies(server, [root, *(span(trace, number, 1, CHAT) for number in range(2, spans + 1))]))
    server.wait_for(0)
    return trace.hex()


def by_api(server: Runtower, run: Result, name: str) -> None:
    command = {"idempotencyKey": secrets.token_hex(8), "expectedRunVersion": run["version"]}
    server.request(f"{RUNS}/{run['id']}/{name}", command)


def by_command(server: Runtower, run: Result, name: str) -> None:
    timed_command(server, name, run["id"], repeats=1)


def to_agent(server: Runtower, run_id: str, name: str, order: Callable[[Runtower, Result, str], None]) -> float:
    """From an operator's order until the agent, which holds a lease open, has it."""
    offer = {OFFERS[name]: [run_id]}
    server.request(LEASE, offer, "PUT")
    run = server.json(f"{RUNS}/{run_id}?encoding=compact")["run"]
    with closing(http.client.HTTPConnection("127.0.0.1", server.ports[0])) as agent, ThreadPoolExecutor(1) as pool:
        agent.request("PUT", LEASE, json.dumps(offer | {"waitSeconds": 20}), {"Content-Type": "application/json"})
        answer = pool.submit(lambda: (json.load(agent.getresponse())["commands"], time.perf_counter()))
        time.sleep(0.01)
        began = time.perf_counter()
        order(server, run, name)
        commands, at = answer.result()
    check("the agent's commands", [(command["type"], command["runId"]) for command in commands], [(name, run_id)])
    server.request(LEASE, {"received": [{"runId": run_id, "commandId": commands[0]["commandId"]}]}, "PUT")
    return (at - began) * 1000


def approvals(server: Runtower, run: str) -> Result:
    """Asking, and each way for a request to end."""
    path = f"/api/v1/control/runs/{run}/approvals"
    command = partial(timed_command, server, repeats=1)

    def timed(path: str, body: object, method: str) -> float:
        began = time.perf_counter()
        server.request(path, body, method)
        return (time.perf_counter() - began) * 1000

    endings: dict[str, tuple[Callable[[str], float], str]] = {
        "approve_command": (lambda approval: command("approve", approval), "approved"),
        "deny_command": (lambda approval: command("deny", approval), "denied"),
        "withdraw": (lambda approval: timed(f"{path}/{approval}", None, "DELETE"), "cancelled"),
    }
    times: dict[str, list[float]] = {name: [] for name in ("ask", "approvals_command", *endings)}
    for name, (end, status) in list(endings.items()) * 5:
        approval = secrets.token_hex(4)
        times["ask"].append(timed(path, {"id": approval, "prompt": "Go on?", "action": {}}, "POST"))
        times["approvals_command"].append(command("approvals", says=approval))
        times[name].append(end(approval))
        check(name, server.json(f"{path}/{approval}")["status"], status)
    return {f"{name}_ms": round(median(each), 1) for name, each in times.items()}
