"""The servers under test: how to start, feed and question each, and what it costs."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import secrets
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

import send
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

CACHE = Path(__file__).resolve().parent.parent / ".cache" / "bench"
Result = dict[str, Any]
Bodies = list[tuple[Path, int]]


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]


def check(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise RuntimeError(f"{what}: {found!r:.300}, not {expected!r:.300}")


class Server:
    name: str
    health: str
    content_type: str
    ingest_url: str

    def __init__(self, data: Path) -> None:
        self.data = data
        self.ports = free_ports(10)
        self.url = f"http://127.0.0.1:{self.ports[0]}"
        self.token = secrets.token_hex(16)
        self.connection = http.client.HTTPConnection("127.0.0.1", self.ports[0], timeout=300)

    def command(self) -> list[str]:
        raise NotImplementedError

    def stored(self) -> int:
        """Count the spans that can be queried."""
        raise NotImplementedError

    def page_url(self, trace_id: str) -> str:
        raise NotImplementedError

    def prepare(self, bodies: Bodies) -> Bodies:
        return bodies

    def start(self, **settings: str) -> float:
        """Start the server and return the seconds until it answered."""
        began = time.monotonic()
        environment = {"RUNTOWER_TOKEN": self.token, **settings}
        with (self.data.parent / f"{self.name}.log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, env=environment)
        while self.process.poll() is None:
            self.connection.close()
            with contextlib.suppress(OSError):
                self.request(self.health)
                return time.monotonic() - began
            time.sleep(0.002)
        raise RuntimeError(f"{self.name} did not start")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        if hasattr(self, "process"):
            self.kill()

    def request(self, path: str, body: object = None, method: str = "") -> bytes:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return self.send(path, None if body is None else json.dumps(body).encode(), headers, method)

    def send(self, path: str, body: bytes | None, headers: dict[str, str], method: str = "") -> bytes:
        self.connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        response = self.connection.getresponse()
        answer = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{path}: {response.status} {answer[:200]!r}")
        return answer

    def json(self, path: str, body: object = None, method: str = "") -> Any:
        return json.loads(self.request(path, body, method))

    def post(self, bodies: Bodies, connections: int = 4) -> Result:
        headers = {"Content-Type": self.content_type}
        return send.send(bodies, send.loopback_url(self.ingest_url), connections, headers, 900)

    def wait_for(self, spans: int) -> tuple[int, float]:
        """Poll until `spans` are stored or the count stops growing; return it and when it was reached."""
        count, at = self.stored(), time.monotonic()
        while count < spans and time.monotonic() < at + 3:
            time.sleep(0.05)
            if (latest := self.stored()) > count:
                count, at = latest, time.monotonic()
        return count, at

    def wait_until_idle(self) -> None:
        while True:
            before = self.cpu()
            time.sleep(1.5)
            if self.cpu() - before < 0.05:
                return

    def cpu(self) -> float:
        """The clock that `clock_getcpuclockid` gives for the process, which is finer than the ticks in /proc."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def thread_cpu(self, name: str) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        thread = next(thread for thread in threads if (thread / "comm").read_text().strip() == name)
        return int((thread / "schedstat").read_text().split()[0]) / 1e9

    def memory_mb(self, key: str = "VmRSS") -> int:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(key)) // 1024

    def disk_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.data.rglob("*") if path.is_file())


class Runtower(Server):
    name, health, content_type = "runtower", "/healthz", "application/x-protobuf"

    def command(self) -> list[str]:
        self.ingest_url = f"{self.url}/v1/traces"
        ports = ["--port", str(self.ports[0]), "--grpc-port", str(self.ports[1])]
        return [os.environ["RUNTOWER_BIN"], "--no-open", "--data-dir", str(self.data), *ports]

    def run(self, *arguments: str) -> None:
        environment = {"RUNTOWER_DATA_DIR": str(self.data), "RUNTOWER_TOKEN": self.token}
        subprocess.run([os.environ["RUNTOWER_BIN"], *arguments], env=environment, check=True, capture_output=True)

    def runs(self) -> list[Result]:
        runs: list[Result] = []
        cursor: str | None = ""
        while cursor is not None:
            page = self.json(f"/api/v1/agent-runs?limit=1000&cursor={cursor}")
            runs, cursor = runs + page["items"], page["nextCursor"]
        return runs

    def stored(self) -> int:
        return sum(run["counts"]["spans"] for run in self.runs())

    def wait_for(self, spans: int) -> tuple[int, float]:
        """The agents answer only once every derived table shows all that was acknowledged. None is asked for."""
        self.request("/api/v1/agents?to=1970-01-01T00:00:00Z")
        return spans, time.monotonic()

    def page_url(self, trace_id: str) -> str:
        return f"{self.url}/runs/{trace_id}"


class Jaeger(Server):
    """Too old for OTLP, so it gets the same spans as Zipkin v2 JSON, converted beforehand."""

    name, health, content_type = "jaeger", "/api/services", "application/json"
    LISTENERS = (
        "query.http-server.host-port",
        "collector.zipkin.host-port",
        "admin.http.host-port",
        "collector.grpc-server.host-port",
        "query.grpc-server.host-port",
        "collector.http-server.host-port",
        "http-server.host-port",
        "processor.jaeger-binary.server-host-port",
        "processor.jaeger-compact.server-host-port",
        "processor.zipkin-compact.server-host-port",
    )

    def command(self) -> list[str]:
        self.ingest_url = f"http://127.0.0.1:{self.ports[1]}/api/v2/spans"
        flags = [f"--{flag}=127.0.0.1:{port}" for flag, port in zip(self.LISTENERS, self.ports, strict=True)]
        reporter = f"--reporter.grpc.host-port=127.0.0.1:{self.ports[3]}"
        return [str(CACHE / "jaeger/bin/jaeger-all-in-one"), *flags, reporter]

    def stored(self) -> int:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.ports[2])) as admin:
            admin.request("GET", "/metrics")
            lines = admin.getresponse().read().decode().splitlines()
        saved = (line for line in lines if line.startswith("jaeger_spans_saved_by_svc_total"))
        return sum(int(float(line.split()[-1])) for line in saved if 'svc="agent-fleet"' in line)

    def page_url(self, trace_id: str) -> str:
        return f"{self.url}/trace/{trace_id}"

    def prepare(self, bodies: Bodies) -> Bodies:
        for path, _ in bodies:
            if not path.with_suffix(".zipkin").exists():
                request = ExportTraceServiceRequest.FromString(path.read_bytes())
                spans = request.resource_spans[0].scope_spans[0].spans
                path.with_suffix(".zipkin").write_text(json.dumps([zipkin(span) for span in spans]))
        return [(path.with_suffix(".zipkin"), spans) for path, spans in bodies]


def zipkin(span: Span) -> Result:
    tags = {pair.key: pair.value.string_value or str(pair.value.int_value) for pair in span.attributes}
    if span.status.code == Status.STATUS_CODE_ERROR:
        tags["error"] = span.status.message
    return {
        "traceId": span.trace_id.hex(),
        "id": span.span_id.hex(),
        **({"parentId": span.parent_span_id.hex()} if span.parent_span_id else {}),
        "name": span.name,
        "timestamp": span.start_time_unix_nano // 1000,
        "duration": (span.end_time_unix_nano - span.start_time_unix_nano) // 1000,
        "localEndpoint": {"serviceName": "agent-fleet"},
        "tags": tags,
    }
