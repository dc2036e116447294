"""Steps that time what programs listen to: a run's events, the hint that lists changed, and the devtools feed."""

from __future__ import annotations

import http.client
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from commands import lasting_command
from inputs import workload
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from queries import RUNS, p95, timed
from servers import Result, Runtower, check
from shapes import CHAT, RNG, cpu_of, span
from transports import PROTOBUF

FEED = "/agentskit/devtools"
ROUNDS = 40
PATIENCE_SECONDS = 120


@contextmanager
def listen(server: Runtower, path: str) -> Iterator[Iterator[bytes]]:
    """The data of each server-sent event."""

    def frames(response: http.client.HTTPResponse) -> Iterator[bytes]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        # Heartbeats keep the socket's own timeout from ever passing.
        while (line := response.readline()) and time.monotonic() < deadline:
            if line.startswith(b"data:"):
                yield line[5:]
        raise RuntimeError(f"{path} ended, or never sent what was awaited")

    with closing(http.client.HTTPConnection("127.0.0.1", server.ports[0], timeout=PATIENCE_SECONDS)) as connection:
        headers = {"Authorization": f"Bearer {server.token}", "Accept": "text/event-stream"}
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        check(path, response.status, 200)
        yield frames(response)


def heard_at(frames: Iterator[bytes], text: str) -> float:
    wanted = text.encode()
    next(frame for frame in frames if wanted in frame)
    return time.perf_counter()


def latency(frames: Iterator[bytes], cause: Callable[[], str], rounds: int = ROUNDS) -> float:
    """From the start of `cause` to the frame that holds the text which it returns."""
    times = []
    for _ in range(rounds):
        # A pause of any length, so that no round falls in step with a timer of the server's.
        time.sleep(RNG.uniform(0.01, 0.06))
        began = time.perf_counter()
        times.append((heard_at(frames, cause()) - began) * 1000)
    return p95(times)


def post_span(server: Runtower, one: Span) -> str:
    request = ExportTraceServiceRequest()
    request.resource_spans.add().scope_spans.add().spans.append(one)
    server.send("/v1/traces", request.SerializeToString(), PROTOBUF)
    return one.span_id.hex()


def streams(server: Runtower, spans: int) -> Result:
    """News of a run that already has so many spans. Times are 95th percentiles in milliseconds."""
    server.start()
    bodies, truth = workload("giant", spans)
    server.post(bodies)
    server.wait_until_idle()
    run, root = truth["first_trace_id"], int(truth["first_root_span_id"], 16)
    numbers = iter(range(1, 1 << 20))

    def model_call(*, is_running: bool = False) -> str:
        return post_span(server, span(bytes.fromhex(run), next(numbers), root, CHAT, is_running=is_running))

    def text() -> str:
        # Redaction holds a word back until a space ends it.
        chunk = {"spanId": speaking, "index": (index := next(indexes)), "text": f"piece{index} "}
        server.request(f"/api/v1/control/runs/{run}/text", {"chunks": [chunk]})
        return f"piece{index}"

    def new_run() -> str:
        post_span(server, span(RNG.randbytes(16), 1, 0, CHAT))
        return "runsVersion"

    events = f"{RUNS}/{run}/events?after={server.json(f'{RUNS}/{run}?encoding=compact')['resumeCursor']}"
    with listen(server, events) as frames:
        result = {"span_to_run_event_ms": latency(frames, model_call)}
        speaking, indexes = model_call(is_running=True), iter(range(ROUNDS))
        result["text_to_run_event_ms"] = latency(frames, text)
    result["page_of_events_ms"] = timed(server, [events] * 20, says=speaking)

    began = time.perf_counter()
    with listen(server, FEED) as frames:
        result["first_feed_replay_ms"] = round((heard_at(frames, '"replay-end"') - began) * 1000, 1)
        result["span_to_feed_event_ms"] = latency(frames, model_call)
    with lasting_command(server, "tail", "--json") as lines:
        heard_at(lines, model_call())
        result["span_to_tail_line_ms"] = latency(lines, model_call)

    server.wait_until_idle()
    with listen(server, "/api/v1/changes") as frames:
        result["run_to_list_hint_ms"] = latency(newer_lists(frames), new_run, rounds=10)
    return result


def newer_lists(frames: Iterator[bytes]) -> Iterator[bytes]:
    """Only the frames in which the run list's version differs from the one before."""
    versions = [json.loads(next(frames))["runsVersion"]]

    def is_newer(frame: bytes) -> bool:
        versions.append(json.loads(frame)["runsVersion"])
        return bool(versions[-1] != versions[-2])

    return filter(is_newer, frames)


def listener(server: Runtower, spans: int) -> Result:
    """What a client of the devtools feed costs ingest at full speed, and how much of it the client gets."""
    bodies, _ = workload("fleet", spans)
    server.start()
    alone = cpu_of(server, lambda: server.post(bodies))
    check("spans", server.stored(), spans)
    server.kill()
    server.data = server.data.with_name("listened")
    server.start()

    def read_until(frames: Iterator[bytes], last: bytes) -> tuple[int, int]:
        count, frame = next((count, frame) for count, frame in enumerate(frames, 1) if last in frame)
        return count, json.loads(frame)["seq"]

    def ingest() -> None:
        server.post(bodies)
        server.wait_for(0)
        # The feed may skip ahead under load, so the span that ends the reading is sent until it is heard.
        while not reading.done():
            post_span(server, span(last_run, RNG.randrange(1, 1 << 20), 0, CHAT))
            time.sleep(0.05)

    last_run = RNG.randbytes(16)
    with listen(server, FEED) as frames, ThreadPoolExecutor(1) as pool:
        heard_at(frames, '"replay-end"')
        reading = pool.submit(read_until, frames, last_run.hex().encode())
        listened = cpu_of(server, ingest)
        heard, numbered = reading.result()
    check("spans", sum(run["counts"]["spans"] for run in server.runs() if run["id"] != last_run.hex()), spans)
    return {
        "alone_spans_per_cpu_s": round(spans / alone),
        "listened_spans_per_cpu_s": round(spans / listened),
        "events_heard": heard,
        # The feed passes over one number each time that it skips ahead.
        "skips": numbered - heard,
    }
