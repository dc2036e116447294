"""What both SDKs promise, without a framework."""

import json
import shlex
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import PATIENCE_SECONDS
from harness.agent import Agent
from harness.relay import Relay
from harness.server import BINARY, Server, eventually

PYTHON, NODE = "tests/agents/plain.py", "sdk/typescript/test/plain.mjs"
KEY = "ingest-key-for-tests"


@pytest.fixture(params=[PYTHON, NODE], ids=["python", "node"])
def script(request):
    return request.param


@pytest.fixture
def start(script, server):
    return lambda scenario, **environment: Agent(script, scenario, **{"RUNTOWER_URL": server.url, **environment})


@pytest.fixture
def unanswered_url():
    """A port that takes connections and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def only_run(server):
    (run,) = eventually(server.runs)
    return run["id"]


def test_what_runs_is_what_was_shown(start, server):
    with start("exact") as agent:
        (approval,) = server.pending("tea")
        for exact in ("9007199254740993", "0.10", '"nan"'):
            assert exact in approval["action"].lower()
        agent.say("meddle")
        agent.hear("meddled")
        server.decide(approval, "approve")
        agent.finish()
    assert agent.lines == ["meddled", "paid 9007199254740993 tea"]


def test_an_object_that_changes_while_waiting_voids_the_approval(start, server):
    with start("changed") as agent:
        (approval,) = server.pending("Ada")
        agent.say("meddle")
        agent.hear("meddled")
        server.decide(approval, "approve")
        agent.finish()
    assert agent.lines == ["meddled", "pay was not run (approval changed): its arguments changed while it waited"]


def test_a_cancelled_call_withdraws_its_request(start, server):
    with start("withdraws") as agent:
        (approval,) = server.pending("tea")
        agent.say("cancel")
        snapshot = server.snapshot(approval["runId"], lambda run: run["counts"]["pendingApprovals"] == 0)
        assert (snapshot["run"]["status"], snapshot["approvals"][0]["status"]) == ("running", "cancelled")
        assert server.decide(approval, "approve") == 409
        agent.finish()
    assert agent.lines == []


def test_an_agent_cannot_decide_with_its_key_or_its_telemetry(script, tmp_path):
    with (
        Server(tmp_path, "--allowed-host", "tower.test", RUNTOWER_KEY=KEY) as server,
        Agent(script, "gated", RUNTOWER_URL=server.url, RUNTOWER_KEY=KEY, RUNTOWER_PROJECT="shop") as agent,
    ):
        (approval,) = server.pending("tea")
        assert eventually(server.runs)[0]["projectId"] == "shop"
        assert server.decide(approval, "approve", token=KEY) == 401
        assert server.request("GET", "/approvals", token=KEY)[0] == 401

        claim = [{"key": "runtower.approval.status", "value": {"stringValue": "approved"}}]
        times = {"startTimeUnixNano": "1", "endTimeUnixNano": "2", "status": {"code": 1}, "attributes": claim}
        ids = (approval["rowId"], approval["spanId"])
        server.export(
            [{"traceId": approval["runId"], "spanId": id, "name": "approved", **times} for id in ids], KEY, "shop"
        )
        agent.finish()
    (said,) = agent.lines
    assert said.startswith("pay was not run (approval cancelled)")


def test_an_agent_cannot_decide_from_its_shell(start, server, tmp_path):
    with start("approves_itself", HOME=str(tmp_path), RUNTOWER_DATA_DIR=str(server.folder)) as agent:
        (approval,) = server.pending("tea")
        # The listing shows that the command line finds the server, so only the decision is what it lacks.
        binary = shlex.quote(str(BINARY))
        agent.say(f"{binary} approvals && echo y | {binary} approve {approval['id']}")
        said = agent.hear("shell:")
        assert "needs a person at a terminal" in said and not said.startswith("shell: 0")
        assert server.decide(approval, "deny") == 202
        agent.finish()
    assert agent.lines[1:] == ["pay was not run (approval denied)."]


def test_a_decision_made_while_the_agent_is_cut_off_is_delivered_when_it_is_back(start, server):
    with Relay(server) as relay, start("gated_in_a_run", RUNTOWER_URL=relay.url) as agent:
        (approval,) = server.pending("tea")
        relay.wait_for(b"?wait=")
        relay.cut()
        relay.wait_for(b"?wait=", 2)
        assert server.decide(approval, "approve") == 202
        (decided,) = server.snapshot(approval["runId"])["approvals"]
        assert (decided["status"], decided.get("deliveredAt"), agent.lines) == ("approved", None, [])
        relay.mend()
        agent.finish()
    assert agent.lines == ["paid 1 tea"]
    assert eventually(lambda: server.snapshot(approval["runId"])["approvals"][0].get("deliveredAt"))


def test_a_stop_outranks_an_approval_that_the_agent_had_not_yet_heard(start, server):
    with Relay(server) as relay, start("gated_in_a_run", RUNTOWER_URL=relay.url) as agent:
        (approval,) = server.pending("tea")
        relay.wait_for(b"?wait=")
        relay.cut()
        relay.wait_for(b"?wait=", 2)
        assert server.decide(approval, "approve") == 202
        # Another holder keeps Stop on offer, so that the test does not race the end of the agent's own lease.
        server.request("PUT", "/control/leases/another", {"stoppable": [approval["runId"]]})
        server.command(approval["runId"], "stop")
        # By then the lease pauses for longer than the approval does, so the approval is the first news.
        relay.wait_for(b"/leases/", relay.sent.count(b"/leases/") + 5)
        relay.mend()
        agent.finish()
    assert agent.lines == ["stopped"]


def test_a_stop_reaches_every_piece_of_work_in_the_trace(start, server):
    with start("stops_siblings") as agent:
        server.command(only_run(server), "stop")
        agent.hear("stopped")
        agent.finish()
    assert agent.lines == ["stopped stopped"]


def test_a_stop_cancels_nested_runs_once(server):
    with Agent(PYTHON, "stops_nested", RUNTOWER_URL=server.url) as agent:
        run_id = only_run(server)
        server.span(run_id, name="inner")
        server.command(run_id, "stop")
        agent.hear("stopped")
        agent.finish()
    assert agent.lines == ["cleaned up", "stopped"]


def test_partials_and_callable_objects_are_gated_and_omit_takes_whole_names(server):
    with Agent(PYTHON, "other_callables", RUNTOWER_URL=server.url) as agent:
        approvals = eventually(lambda: len(found := server.pending("tea")) == 2 and found)
        assert {approval["tool"]: json.loads(approval["action"]) for approval in approvals} == {
            "Courier": {"item": "tea"},
            "post": {"item": "tea", "key": "door"},
        }
        for approval in approvals:
            server.decide(approval, "approve")
        agent.finish()
    assert sorted(" ".join(agent.lines).split()) == ["posted", "shipped", "tea", "tea"]


def test_a_wrong_key_is_said_once_and_closes_the_gate(script, tmp_path):
    with (
        Server(tmp_path, "--allowed-host", "tower.test", RUNTOWER_KEY=KEY) as server,
        Agent(script, "gated", RUNTOWER_URL=server.url, RUNTOWER_KEY="wrong") as agent,
    ):
        agent.finish()
    assert sum("could not send spans" in line for line in agent.lines) == 1
    assert any("(approval unavailable): Runtower refused the request (HTTP 401" in line for line in agent.lines)


def test_a_hung_tool_is_visible_and_stop_is_not_offered_where_nothing_listens(start, server):
    with start("hangs") as agent:
        run_id = only_run(server)
        tool = server.span(run_id, kind="tool", label="brew", status="running")
        assert json.loads(server.payload(tool, "input")) == {"a": 1}
        assert not server.snapshot(run_id)["run"]["capabilities"]["canStop"]
        agent.finish()
    assert server.snapshot(run_id)["run"]["status"] == "completed"


@pytest.mark.parametrize(
    ("scenario", "status", "spans"),
    [
        ("stops", "stopped", {"finished": "completed", "cut short": "cancelled"}),
        ("finishes_anyway", "completed", {"last step": "completed"}),
    ],
)
def test_only_what_a_stop_cut_short_is_stopped(start, server, scenario, status, spans):
    with start(scenario) as agent:
        run_id = only_run(server)
        server.command(run_id, "stop")
        server.snapshot(run_id, lambda run: run["stop"].get("deliveredAt"))
        agent.say("go on")
        agent.finish()
    snapshot = server.snapshot(run_id)
    assert snapshot["run"]["status"] == status
    assert {span["name"]: span["status"] for span in snapshot["spans"] if span.get("parentSpanId")} == spans


def test_a_retry_that_is_sent_again_runs_once(script):
    repeats, commands = threading.Semaphore(0), []

    class Forgetful(BaseHTTPRequestHandler):
        """Never notes that a command was received."""

        def do_PUT(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            if self.command == "PUT":
                for run_id in json.loads(body)["retryable"]:
                    commands[:] = [{"type": "retry", "commandId": "one", "runId": run_id, "newRunId": "ab" * 16}]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"commands": commands}).encode())
            if self.command == "PUT" and commands:
                repeats.release()

        do_POST = do_PUT

    with ThreadingHTTPServer(("127.0.0.1", 0), Forgetful) as forgetful:
        threading.Thread(target=forgetful.serve_forever, args=[0.02], daemon=True).start()
        with Agent(script, "fails", RUNTOWER_URL=f"http://127.0.0.1:{forgetful.server_port}") as agent:
            agent.hear("retried")
            assert all(repeats.acquire(timeout=PATIENCE_SECONDS) for _ in range(6))
            agent.finish()
        forgetful.shutdown()
    assert agent.lines == ["retried"]


def test_beside_an_exporter_to_the_same_server_nothing_counts_twice(start, server):
    with start("beside") as agent:
        run_id = only_run(server)
        server.span(run_id, name="chat", status="running")
        agent.say("go on")
        agent.finish()
    run = server.snapshot(run_id)["run"]
    assert (run["status"], run["counts"]["spans"], run["usage"]["inputTokens"]) == ("completed", 2, 7)


def test_spans_are_flushed_at_exit_and_no_proxy_is_used(start, server, unanswered_url):
    proxies = {"http_proxy": unanswered_url, "HTTP_PROXY": unanswered_url, "NODE_USE_ENV_PROXY": "1"}
    with start("bursts", **proxies) as agent:
        agent.say("300")
        agent.finish()
    (run,) = server.runs()
    assert (run["status"], run["counts"]["spans"]) == ("completed", 301)


def test_with_the_server_down_the_buffer_is_bounded_and_sent_later(start, server):
    server.kill()
    with start("bursts") as agent:
        agent.say("10000")
        agent.hear("done")
        server.start()
        run = server.ended(only_run(server))["run"]
        agent.finish()
    assert 3500 < run["counts"]["spans"] < 5000
    assert agent.lines == ["done"]


def test_a_server_that_never_answers_neither_holds_the_exit_nor_makes_noise(script, unanswered_url):
    with Agent(script, "bursts", RUNTOWER_URL=unanswered_url) as agent:
        agent.say("10")
        agent.finish()
    assert agent.lines == ["done"]


def test_a_forked_child_sends_its_own_spans(server):
    with Agent(PYTHON, "forks", RUNTOWER_URL=server.url) as agent:
        agent.finish()
    assert sorted(run["workflowName"] for run in server.runs()) == ["child", "parent"]
