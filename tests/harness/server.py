"""The real `runtower` binary, and an operator's view of it."""

import json
import os
import subprocess
import time
import urllib.request
import uuid
from contextlib import contextmanager
from urllib.error import HTTPError

from . import PATIENCE_SECONDS, REPOSITORY

BINARY = os.environ.get("RUNTOWER_BIN", REPOSITORY / "target/debug/runtower")
TOKEN = "operator-token-for-tests"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(look):
    """Returns the first truthy result of `look`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return found


class Server:
    def __init__(self, folder, *flags, **environment):
        self.folder, self.flags, self.environment, self.port = folder, flags, environment, "0"
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Starts the server, on the port and the data that it had before if it was killed."""
        flags = ["--port", self.port, "--grpc-port", "0", "--data-dir", self.folder, "--no-open", *self.flags]
        page = {name: value for name, value in os.environ.items() if name == "RUNTOWER_WEB_DIR"}
        environment = {"RUNTOWER_TOKEN": TOKEN, **page, **self.environment}
        self.process = subprocess.Popen([BINARY, "serve", *flags], env=environment, stdout=subprocess.PIPE, text=True)
        self.url = self._announced("listening on")
        self.sign_in_link = self._announced("Sign in")
        self.grpc_address = self._announced("gRPC")
        self.address = self.url.removeprefix("http://")
        self.port = self.url.rpartition(":")[2]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def request(self, method, path, body=None, token=TOKEN):
        """Returns the status and the parsed body."""
        try:
            response = self._open(method, path, body, token)
        except HTTPError as refusal:
            response = refusal
        with response:
            return response.status, json.loads(response.read() or "null")

    def get(self, path):
        status, body = self.request("GET", path)
        assert status == 200, body
        return body

    def export(self, spans, key, project):
        """Sends spans as OTLP JSON, as any sender can."""
        body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()
        headers = {"authorization": f"Bearer {key}", "x-runtower-project": project, "content-type": "application/json"}
        DIRECT.open(urllib.request.Request(f"{self.url}/v1/traces", body, headers), timeout=PATIENCE_SECONDS).close()

    def runs(self):
        return self.get("/agent-runs?limit=200")["items"]

    def snapshot(self, run_id, until=lambda run: True):
        """The run's first snapshot in which `until(run)` holds."""

        def look():
            status, snapshot = self.request("GET", f"/agent-runs/{run_id}")
            return status == 200 and until(snapshot["run"]) and snapshot

        return eventually(look)

    def ended(self, run_id):
        return self.snapshot(run_id, lambda run: run["status"] != "running")

    def span(self, run_id, **fields):
        """Waits for a span that has these fields."""

        def look():
            return [span for span in self.snapshot(run_id)["spans"] if fields.items() <= span.items()]

        return eventually(look)[0]

    def payload(self, span, kind):
        return self.get(f"/agent-runs/{span['runId']}/spans/{span['id']}/payload?kind={kind}")["content"]

    def pending(self, mentioning):
        """Waits for pending approvals whose action holds this text."""

        def look():
            approvals = (item["approval"] for item in self.get("/approvals")["items"])
            return [approval for approval in approvals if mentioning in approval["action"]]

        return eventually(look)

    def decide(self, approval, decision, reason=None, token=TOKEN):
        """Returns the status of the answer."""
        path = f"/agent-runs/{approval['runId']}/approvals/{approval['id']}/decision"
        body = {"decision": decision, "reason": reason, "expectedApprovalVersion": approval["version"]}
        return self.request("POST", path, {**body, "idempotencyKey": uuid.uuid4().hex}, token)[0]

    def command(self, run_id, name):
        """Sends `stop` or `retry` as soon as the run offers it."""
        run = self.snapshot(run_id, lambda run: run["capabilities"][f"can{name.title()}"])["run"]
        body = {"idempotencyKey": uuid.uuid4().hex, "expectedRunVersion": run["version"]}
        status, accepted = self.request("POST", f"/agent-runs/{run_id}/{name}", body)
        assert status == 202, accepted
        return accepted

    @contextmanager
    def frames(self, snapshot):
        """The run's event stream from a snapshot on."""
        path = f"/agent-runs/{snapshot['run']['id']}/events?after={snapshot['resumeCursor']}"
        deadline = time.monotonic() + PATIENCE_SECONDS

        def read(stream):
            for line in stream:
                assert time.monotonic() < deadline, "the frame never came"
                if line.startswith(b"data:"):
                    yield json.loads(line[5:])

        with self._open("GET", path, None, TOKEN, accept="text/event-stream") as stream:
            yield read(stream)

    def _open(self, method, path, body, token, accept="application/json"):
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json", "accept": accept}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        return DIRECT.open(request, timeout=PATIENCE_SECONDS)

    def _announced(self, label):
        return next(line for line in self.process.stdout if label in line).split()[-1]
