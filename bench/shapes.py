"""Awkward shapes of run, each at a tenth of its size and then whole, to show whether cost grows with the input."""

from __future__ import annotations

import json
import random
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

from inputs import SEED
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from servers import Bodies, Result, Runtower
from workload import MS, Attributes, Prose, as_text, key_values, message

RNG = random.Random(f"shapes/{SEED}")
PROSE = Prose(int(SEED), words=3_000)
START = time.time_ns() - 3_600_000 * MS
LARGEST_BODY = 8 << 20
AGENT: Attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "worker"}
CHAT: Attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 9}
TOOL: Attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read"}


def span(trace: bytes, number: int, parent: int, attributes: Attributes, *, is_running: bool = False) -> Span:
    start = START + number * MS
    return Span(
        trace_id=trace,
        span_id=number.to_bytes(8),
        parent_span_id=parent.to_bytes(8) if parent else b"",
        name="step",
        start_time_unix_nano=start,
        end_time_unix_nano=0 if is_running else start + RNG.randrange(1, 900) * MS,
        attributes=key_values(attributes),
    )


def open_runs(size: int) -> Iterator[Span]:
    """Every run gets one span before any gets its next."""
    traces = [RNG.randbytes(16) for _ in range(size)]
    yield from (span(trace, 1, 0, AGENT, is_running=True) for trace in traces)
    yield from (span(trace, number, 1, CHAT) for number in range(2, 11) for trace in traces)


def wide(size: int) -> Iterator[Span]:
    trace = RNG.randbytes(16)
    yield from (span(trace, number, 1, CHAT if number % 2 else TOOL) for number in range(2, size + 2))
    yield span(trace, 1, 0, AGENT)


def chain(size: int) -> Iterator[Span]:
    trace = RNG.randbytes(16)
    yield from (span(trace, number, number - 1, CHAT if number % 2 else AGENT) for number in range(size, 0, -1))


def conversation(size: int) -> Iterator[Span]:
    trace, history = RNG.randbytes(16), []
    for turn in range(size):
        history.append(message("user", PROSE.text(RNG, 300)))
        reply = message("assistant", PROSE.text(RNG, 600))
        bodies = {"gen_ai.input.messages": as_text(history), "gen_ai.output.messages": as_text([reply])}
        yield span(trace, turn + 2, 1, CHAT | bodies)
        history.append(reply)
    yield span(trace, 1, 0, AGENT)


def large_results(size: int) -> Iterator[Span]:
    trace, text = RNG.randbytes(16), PROSE.text(RNG, 1 << 20)
    for number in range(2, size + 2):
        yield span(trace, number, 1, TOOL | {"gen_ai.tool.call.result": f"{number} {text}"})
    yield span(trace, 1, 0, AGENT)


def write_bodies(server: Runtower, spans: Iterable[Span], batch: int = 512) -> Bodies:
    bodies: Bodies = []
    remaining = iter(spans)
    while True:
        request, size = ExportTraceServiceRequest(), 0
        taken = request.resource_spans.add().scope_spans.add().spans
        for one in islice(remaining, batch):
            taken.append(one)
            if (size := size + one.ByteSize()) > LARGEST_BODY:
                break
        if not taken:
            return bodies
        path = server.data.parent / f"{RNG.randbytes(8).hex()}.pb"
        path.write_bytes(request.SerializeToString())
        bodies.append((path, len(taken)))


def cpu_of(server: Runtower, work: Callable[[], object]) -> float:
    """The server's CPU seconds until the work can be queried. Sealing is left out: only a long feed overlaps it."""
    before = server.cpu() - server.thread_cpu("sealer")
    work()
    server.wait_for(0)
    return server.cpu() - server.thread_cpu("sealer") - before


def reads(server: Runtower) -> Result:
    """The first read of each kind, in ms, for the run that was heard from last."""
    run = max(server.json("/api/v1/agent-runs?limit=1000")["items"], key=lambda run: run["lastReceivedAt"])["id"]
    paths = {
        "snapshot": f"agent-runs/{run}?encoding=compact",
        "findings": f"agent-runs/{run}/insights",
        "conversation": f"agent-runs/{run}/conversation",
        "graph": f"agent-runs/{run}/graph",
        "activity": f"agent-activity?runId={run}",
        "sequence": f"agent-steps?runId={run}",
    }
    times = {}
    for name, path in paths.items():
        began = time.perf_counter()
        server.request(f"/api/v1/{path}")
        times[name] = (time.perf_counter() - began) * 1000
    slowest = max(times, key=lambda name: times[name])
    return {f"slowest_read_{slowest}_ms": round(times[slowest], 1)}


def growth(server: Runtower, size: int, feed: Callable[[int], tuple[float, int]]) -> Result:
    """`feed` returns the CPU seconds and the bytes of one size. A growth of 1 is linear in those bytes."""
    server.start()
    feed(size // 100)
    (small_cpu, small_bytes), (cpu, sent) = feed(size // 10), feed(size)
    return {
        "cpu_s": round(cpu, 2),
        "mb_per_cpu_s": round(sent / cpu / 1e6, 1),
        "growth": round(cpu / sent / (small_cpu / small_bytes), 2),
        "peak_mb": server.memory_mb("VmHWM"),
        **reads(server),
    }


def trace_shape(server: Runtower, size: int, shape: Callable[[int], Iterator[Span]]) -> Result:
    def feed(count: int) -> tuple[float, int]:
        bodies = write_bodies(server, shape(count))
        return cpu_of(server, lambda: server.post(bodies, 1)), sum(path.stat().st_size for path, _ in bodies)

    return growth(server, size, feed)


def hook_events(session: str, count: int) -> Iterator[Result]:
    """Turns of nine tool calls, and a subagent in every fifth."""
    for turn in range(count // 20):
        yield {"hook_event_name": "UserPromptSubmit", "prompt": PROSE.text(RNG, 200), "prompt_id": f"{session}{turn}"}
        for call in range(9):
            tool = {"tool_name": "Bash", "tool_use_id": f"{turn}.{call}", "tool_input": {"command": f"cat {call}"}}
            if turn % 5 == 0:
                tool |= {"agent_id": f"{session}{turn}"} if call else {"tool_name": "Agent"}
            yield {"hook_event_name": "PreToolUse", **tool}
            yield {"hook_event_name": "PostToolUse", "tool_response": PROSE.text(RNG, 500), **tool}
        yield {"hook_event_name": "Stop"}


def session(server: Runtower, size: int) -> Result:
    def feed(count: int) -> tuple[float, int]:
        name = RNG.randbytes(8).hex()
        events = [event | {"session_id": name} for event in hook_events(name, count)]
        cpu = cpu_of(server, lambda: [server.request("/api/v1/hooks/claude-code", event) for event in events])
        return cpu, len(json.dumps(events))

    return growth(server, size, feed)


def transcript_rows(name: str, count: int) -> Iterator[Result]:
    for number in range(count):
        at = datetime.fromtimestamp(START / 1e9, UTC) + timedelta(milliseconds=100 * number)
        row: Result = {"sessionId": name, "uuid": f"{name}{number}", "timestamp": at.isoformat(), "type": "user"}
        call = f"toolu_{number // 2}"
        if number % 20 == 0:
            yield row | {"promptId": str(number), "message": {"role": "user", "content": PROSE.text(RNG, 200)}}
        elif number % 2 == 0:
            use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": PROSE.text(RNG, 60)}}
            reply = {"id": call, "model": "claude-sonnet-4-5", "content": [use], "usage": {"input_tokens": 5}}
            yield row | {"type": "assistant", "requestId": call, "message": reply}
        else:
            result = {"type": "tool_result", "tool_use_id": call, "content": PROSE.text(RNG, 1_800)}
            yield row | {"message": {"role": "user", "content": [result]}}


def transcript(server: Runtower, size: int) -> Result:
    def feed(count: int) -> tuple[float, int]:
        name = RNG.randbytes(8).hex()
        path = server.data.parent / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in transcript_rows(name, count)))
        return cpu_of(server, lambda: server.run("import", str(path))), path.stat().st_size

    return growth(server, size, feed)
