"""The step that times the terminal's commands on one run, from start to exit, in milliseconds."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

from inputs import workload
from servers import Result, Runtower

ENDINGS = {"html": "html", "markdown": "md", "otlp": "json", "otlp_lines": "jsonl", "bundle": "runtower"}


def surroundings(server: Runtower, command: str) -> dict[str, str]:
    """A command's environment. Its home is the step's scratch folder."""
    environment = {"RUNTOWER_DATA_DIR": str(server.data), "HOME": str(server.data.parent)}
    # `mcp` refuses a token that can approve, and finds the read token by itself.
    return environment | ({} if command == "mcp" else {"RUNTOWER_TOKEN": server.token})


@contextmanager
def lasting_command(server: Runtower, *arguments: str) -> Iterator[Iterator[bytes]]:
    """The lines of a command that runs until it is ended."""
    command, environment = [os.environ["RUNTOWER_BIN"], *arguments], surroundings(server, arguments[0])
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment) as process:
        try:
            yield iter(process.stdout or ())
        finally:
            process.kill()


def timed_command(server: Runtower, *arguments: str, given: bytes = b"", says: str = "", repeats: int = 3) -> float:
    """The median time of a command whose output holds `says`."""
    scratch, environment = server.data.parent, surroundings(server, arguments[0])
    command, times = [os.environ["RUNTOWER_BIN"], *arguments], []
    for _ in range(repeats):
        began = time.perf_counter()
        done = subprocess.run(command, input=given, capture_output=True, env=environment, cwd=scratch)
        times.append((time.perf_counter() - began) * 1000)
        # Exit code 1 with nothing on standard error is the answer "no".
        has_failed = done.returncode != 0 and (done.returncode != 1 or done.stderr)
        if has_failed or says.encode() not in done.stdout or (given and b'"isError":false' not in done.stdout):
            raise RuntimeError(f"{arguments}: {done.stderr.decode()}{done.stdout[-500:].decode()}")
    return round(statistics.median(times), 1)


def commands(server: Runtower, spans: int) -> Result:
    server.start()
    server.post(workload("giant", spans)[0])
    (run,) = server.runs()
    timed = partial(timed_command, server)

    def check_copy(project: str, count: str, expected: int) -> None:
        (copy,) = server.json(f"/api/v1/agent-runs?projectId={project}")["items"]
        if copy["counts"][count] != expected:
            raise RuntimeError(f"{project} has {copy['counts'][count]} {count}, not {expected}")

    result = {
        "runs_ms": timed("runs"),
        "show_ms": timed("show", run["id"]),
        "tail_ms": timed("tail", run["id"]),
        "search_no_hit_ms": timed("search", "absent phrase"),
        "check_ms": timed("check", run["id"], "--max-errors", "0"),
        "completions_ms": timed("completions", "bash"),
    }
    result |= mcp_tools(server, run["id"])
    for name, ending in ENDINGS.items():
        result[f"export_{name}_ms"] = timed("export", run["id"], "--output", f"run.{ending}", repeats=1)
        result[f"export_{name}_kb"] = (server.data.parent / f"run.{ending}").stat().st_size // 1000
    for name in ("otlp_lines", "bundle"):
        result[f"import_{name}_ms"] = timed("import", f"run.{ENDINGS[name]}", "--project", name, repeats=1)
        check_copy(name, "spans", run["counts"]["spans"])
    result["attach_ms"] = timed("attach", serve_feed(spans // 2), "--once", "--project", "attached", repeats=1)
    check_copy("attached", "modelCalls", spans // 2)
    return result


def mcp_tools(server: Runtower, run: str) -> Result:
    """Each tool, on the way to the run's one failed span, and what its answer must hold."""
    spans = server.json(f"/api/v1/agent-runs/{run}")["spans"]
    (failed,) = (span for span in spans if span["status"] == "failed")
    at_span, message = {"run": run, "span": failed["id"]}, failed["error"]["message"]
    tools: dict[str, tuple[Result, str]] = {
        "list_runs": ({}, run),
        "search": ({"text": message}, failed["id"]),
        "get_run": ({"run": run}, message),
        "get_findings": ({"run": run}, failed["id"]),
        "list_spans": ({"run": run, "status": "failed"}, failed["id"]),
        "get_span": (at_span, message),
        "get_payload": (at_span | {"kind": "input"}, "query"),
    }
    return {
        f"mcp_{name}_ms": timed_command(server, "mcp", given=mcp_call(name, arguments), says=says)
        for name, (arguments, says) in tools.items()
    }


def mcp_call(tool: str, arguments: Result) -> bytes:
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    messages: list[Result] = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}},
    ]
    return "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages).encode()


def serve_feed(steps: int) -> str:
    """Serve one AgentsKit run to one reader. Each step makes two spans."""
    usage = {"promptTokens": 100, "completionTokens": 10}
    call = [{"type": "llm:start", "messageCount": 1}, {"type": "llm:end", "content": "Next.", "usage": usage}]
    events = [event for step in range(steps) for event in [{"type": "agent:step", "step": step + 1}, *call]]
    envelopes: list[Result] = [{"type": "hello", "protocol": 1, "serverId": "bench"}]
    envelopes += [
        {"type": "agent-event", "seq": seq, "at": 1_800_000_000_000 + seq, "event": event}
        for seq, event in enumerate(events, 1)
    ]
    body = "".join(f"data: {json.dumps(envelope)}\n\n" for envelope in envelopes).encode()

    class Feed(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n" + body)

    feed = HTTPServer(("127.0.0.1", 0), Feed)
    threading.Thread(target=feed.handle_request, daemon=True).start()
    return f"http://127.0.0.1:{feed.server_port}/agentskit/devtools"
