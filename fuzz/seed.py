"""Fills corpus/ with small inputs for each target, cut from the recordings in fixtures/."""

import gzip
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures"
LARGEST_BYTES = 16_000
AT = "2027-01-01T00:00:00Z"


def recordings(pattern: str) -> list[Path]:
    return sorted(FIXTURES.rglob(pattern))


def as_lines(values: Iterable[object]) -> bytes:
    return "".join(json.dumps(value) + "\n" for value in values).encode()


def windows(lines: list[bytes], size: int) -> Iterator[bytes]:
    return (b"".join(lines[start : start + size]) for start in range(0, len(lines), size))


def otlp_json() -> Iterator[dict]:
    """Each recorded request, cut to the first two records of its first scope."""
    for path in recordings("*.traces.json") + recordings("*.logs.json"):
        request = json.loads(path.read_bytes())
        for resource, scopes, records in (
            ("resourceSpans", "scopeSpans", "spans"),
            ("resourceLogs", "scopeLogs", "logRecords"),
        ):
            for group in request.get(resource, []):
                del group[scopes][1:], group[scopes][0][records][2:]
        yield request


def payloads() -> Iterator[bytes]:
    """The JSON inside recorded attributes."""
    for path in recordings("*.pb"):
        yield from re.findall(rb'[\[{][\[{]?"[^\x00-\x1f]{20,1500}[\]}]', path.read_bytes())[:12]


def hooks() -> Iterator[bytes]:
    for path in recordings("hooks.jsonl"):
        lines = [as_lines([json.loads(line)["payload"]]) for line in path.read_bytes().splitlines()]
        for connector in (path.parent.name.removesuffix("-nested"), "cursor", "generic"):
            yield from (f"{connector}\n".encode() + window for window in windows(lines, 6))


def transcripts() -> Iterator[bytes]:
    for path in recordings("transcripts/**/*.jsonl"):
        first, *rest = path.read_bytes().splitlines(keepends=True)
        yield from (f"{path.relative_to(FIXTURES)}\n".encode() + first + window for window in windows(rest, 4))


def trace_files() -> Iterator[bytes]:
    command = {"id": "c", "idempotencyKey": "k", "by": "admin"}
    control = [
        {"type": "approvalRequested", "id": "a", "span": "1" * 16, "prompt": "Pay?", "action": "{}", "expiresAt": AT},
        {"type": "approvalResolved", "id": "a", "status": "approved", "command": command},
        {"type": "approvalDelivered", "id": "a"},
        {"type": "stopRequested", "command": command},
        {"type": "retryRequested", "newRun": "2" * 32, "command": command},
        {"type": "commandDelivered", "commandId": "c"},
    ]
    heading = {"runtowerBundle": 1, "runId": "1" * 32, "observations": len(control) + 1}
    for request in list(otlp_json())[::4]:
        records = [{"otlp": request}, *({"control": record} for record in control)]
        bundle = as_lines([heading, *({"receivedAt": AT, **record} for record in records)])
        yield from (bundle, gzip.compress(bundle, mtime=0), json.dumps(request, indent=1).encode("utf-16"))
    for path in recordings("001.*.pb"):
        yield path.stat().st_size.to_bytes(4) + path.read_bytes()
    span = {"id": "a", "parentId": "b", "startTime": 5, "endTime": 6, "status": "error", "attributes": {"a": 1}}
    names = ["gen_ai.chat", "agentskit.tool.look", "agentskit.agent.delegate.finder"]
    yield as_lines([{"traceId": "t", "spans": [{**span, "id": name, "name": name} for name in names]}])


def agentskit() -> Iterator[bytes]:
    kinds = "memory:load agent:step llm:start llm:first-token llm:end tool:start agent:delegate:start agent:step error"
    kinds += " agent:delegate:end tool:end progress run-aborted memory:save"
    usage = {"promptTokens": 9, "completionTokens": 2}
    fields = {"name": "a", "step": 1, "result": "Error: x", "durationMs": 1, "latencyMs": 1, "usage": usage}
    hello = {"type": "hello", "protocol": 1, "serverId": "s"}
    for more in ({}, {"runId": "r", "status": "start"}):
        events = [
            {"type": "agent-event", "seq": seq, "at": 1000 + seq, "event": {"type": kind, **fields, **more}}
            for seq, kind in enumerate(kinds.split(), 1)
        ]
        yield from (as_lines([hello, *events[start::step]]) for start in range(3) for step in (1, 2, 3))


def secrets() -> Iterator[bytes]:
    """The recordings hold none, so these are the strings of the redactor's own tests."""
    for path in sorted((HERE.parent / "crates/redact/tests").glob("*.rs")):
        for raw, plain in re.findall(r'r#"(.*?)"#|"((?:[^"\\\n]|\\.)+)"', path.read_text()):
            yield (raw or plain.replace('\\"', '"').replace("\\n", "\n")).encode()


SEEDS: dict[str, Iterable[bytes]] = {
    "otlp_protobuf": (path.read_bytes() for path in recordings("*.pb")),
    "otlp_json": (as_lines([request]) for request in otlp_json()),
    "json_messages": payloads(),
    "hooks": hooks(),
    "transcripts": transcripts(),
    "trace_files": trace_files(),
    "agentskit": agentskit(),
    "redactor": secrets(),
}

for target, seeds in SEEDS.items():
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        if len(seed) <= LARGEST_BYTES:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
