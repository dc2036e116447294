"""The same spans by each way in, and each convention's own messages. Figures are spans per CPU-second."""

from __future__ import annotations

import base64
import gzip
import json
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.json_format import MessageToDict
from inputs import workload
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from servers import Result, Runtower, check
from shapes import START, cpu_of, write_bodies
from workload import MS, Attributes, key_values

RECORDINGS = Path(__file__).resolve().parent.parent / "fixtures" / "frameworks"
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def as_json(body: bytes) -> bytes:
    """OTLP's JSON writes ids in hex, where protobuf's own mapping has base64."""
    request: Any = MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
    for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64decode(span[key]).hex()
    return json.dumps(request).encode()


def spans_of(body: bytes) -> Iterator[Span]:
    for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
        for scope in resource.scope_spans:
            yield from scope.spans


def rate(server: Runtower, project: str, spans: int, send: Callable[[], object]) -> int:
    cpu = cpu_of(server, send)
    stored = sum(run["counts"]["spans"] for run in server.runs() if run["projectId"] == project)
    if stored != spans:
        raise RuntimeError(f"{project} has {stored} spans, not {spans}")
    return round(spans / cpu)


def over_http(server: Runtower, project: str, spans: int, bodies: list[bytes], headers: dict[str, str]) -> int:
    headers = headers | {"x-runtower-project": project}
    return rate(server, project, spans, lambda: [server.send("/v1/traces", body, headers) for body in bodies])


def transports(server: Runtower, spans: int) -> Result:
    bodies = [path.read_bytes() for path, _ in workload("fleet", spans)[0]]
    few = [span for body in bodies[: len(bodies) // 8] for span in spans_of(body)]
    singles = [path.read_bytes() for path, _ in write_bodies(server, few, batch=1)]
    zipped = [gzip.compress(body, 6) for body in bodies]
    server.start()
    result = {
        "protobuf": over_http(server, "protobuf", spans, bodies, PROTOBUF),
        "json": over_http(server, "json", spans, list(map(as_json, bodies)), {"Content-Type": "application/json"}),
        "gzip": over_http(server, "gzip", spans, zipped, PROTOBUF | {"Content-Encoding": "gzip"}),
        "batches_of_1": over_http(server, "singles", len(few), singles, PROTOBUF),
    }
    with grpc.insecure_channel(f"127.0.0.1:{server.ports[1]}", [("grpc.enable_http_proxy", 0)]) as channel:
        method = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
        export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(method)
        in_project = (("x-runtower-project", "grpc"),)
        result["grpc"] = rate(server, "grpc", spans, lambda: [export(body, metadata=in_project) for body in bodies])
    return result


def conventions(server: Runtower, spans: int) -> Result:
    """Each recording, over and over under new trace ids."""
    server.start()
    result = {}
    for folder in sorted(RECORDINGS.iterdir()):
        recorded = ExportTraceServiceRequest.FromString(b"".join(map(Path.read_bytes, folder.glob("*.traces.pb"))))
        if not recorded.resource_spans:
            continue
        all_spans = [
            span for resource in recorded.resource_spans for scope in resource.scope_spans for span in scope.spans
        ]
        own = json.loads((folder / "expected.json").read_text())["spans"]
        copies = []
        for _ in range(spans // own):
            fresh = secrets.token_bytes(8)
            for span in all_spans:
                span.trace_id = fresh + span.trace_id[8:]
            copies.append(recorded.SerializeToString())
        step = 512 // own
        bodies = [b"".join(copies[at : at + step]) for at in range(0, len(copies), step)]
        result[folder.name] = over_http(server, folder.name, own * len(copies), bodies, PROTOBUF)
    return result


def logs(server: Runtower, count: int) -> Result:
    """Claude Code's log records of model calls, 100 to a session, and a metric's point for each. Per CPU-second."""
    records, points = [], []
    for session in range(count // 100):
        log_request, metric_request = ExportLogsServiceRequest(), ExportMetricsServiceRequest()
        resource = log_request.resource_logs.add(resource={"attributes": key_values({"service.name": "claude-code"})})
        scope = resource.scope_logs.add()
        metric = metric_request.resource_metrics.add().scope_metrics.add().metrics.add(name="claude_code.token.usage")
        for call in range(100):
            facts: Attributes = {"session.id": f"s{session}", "model": "claude-sonnet-4-5"}
            metric.sum.data_points.add(time_unix_nano=START + call * MS, as_int=call, attributes=key_values(facts))
            facts |= {"event.name": "api_request", "request_id": f"r{session}.{call}", "input_tokens": 9}
            record = scope.log_records.add(time_unix_nano=START + call * MS, attributes=key_values(facts))
            record.body.string_value = "claude_code.api_request"
        records.append(log_request.SerializeToString())
        points.append(metric_request.SerializeToString())

    def per_cpu_s(path: str, bodies: list[bytes]) -> int:
        # An answer that is not empty is a partial success.
        cpu = cpu_of(server, lambda: check(path, {server.send(path, body, PROTOBUF) for body in bodies}, {b""}))
        return round(100 * len(bodies) / cpu)

    server.start()
    result = {"log_records": per_cpu_s("/v1/logs", records), "metric_points": per_cpu_s("/v1/metrics", points)}
    check("model calls", [run["counts"]["modelCalls"] for run in server.runs()], [100] * len(records))
    return result
