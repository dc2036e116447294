"""Workloads on disk, written once and kept between runs."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

import send
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from servers import CACHE, Bodies, Result

SEED = os.environ.get("BENCH_SEED", "1")
# Writing text is slow, so a larger fleet is copies of this one under new trace ids. Runs share no storage.
LARGEST_FLEET = 100_000
TOTALS = ("runs", "failed_runs", "spans", "errors", "input_tokens", "output_tokens", "cached_tokens")


def workload(shape: str, spans: int) -> tuple[Bodies, Result]:
    """Return the request bodies and their true totals."""
    copies = 1 if shape == "giant" else max(1, spans // LARGEST_FLEET)
    folder = CACHE / "workloads" / f"{shape}-{spans // copies}-{SEED}"
    if not (folder / "truth.json").exists():
        script = str(Path(__file__).with_name("workload.py"))
        options = ["--spans", str(spans // copies), "--seed", SEED]
        subprocess.run([sys.executable, script, shape, str(folder), *options], check=True, stdout=subprocess.DEVNULL)
    truth = json.loads((folder / "truth.json").read_text())
    first = send.list_bodies(folder)
    bodies = first + [(copy(path, number), count) for number in range(1, copies) for path, count in first]
    return bodies, truth | {name: truth[name] * copies for name in TOTALS}


def other_runs(spans: int, turn: int) -> Bodies:
    """A fleet that shares no run with any `workload`, nor with another turn's."""
    return [(copy(path, 255 - turn), count) for path, count in workload("fleet", min(spans, LARGEST_FLEET))[0]]


def copy(path: Path, number: int) -> Path:
    target = path.parent / f"copy-{number}" / path.name
    if not target.exists():
        request = ExportTraceServiceRequest.FromString(path.read_bytes())
        for span in request.resource_spans[0].scope_spans[0].spans:
            span.trace_id = bytes([span.trace_id[0] ^ number]) + span.trace_id[1:]
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(request.SerializeToString())
    return target
