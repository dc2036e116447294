"""The files in examples/, each on its real framework, under an operator's control."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_SECONDS
from harness.agent import Agent
from harness.model import Reply, ScriptedModel
from harness.operator import Operator
from harness.server import Server, eventually

EXAMPLES = ["pydantic_ai_agent.py", "openai_agents_agent.py", "langgraph_agent.py", "vercel-ai/agent.mjs"]


class Shop:
    """An example at work. Each question is an order id: the model refunds it, then repeats what the tool said."""

    def __init__(self, example, server):
        self.example, self.server, self.replies = f"examples/{example}", server, {}

    def script(self, request):
        last = (request.get("messages") or request["input"])[-1]
        if last.get("role") != "user":
            return Reply(f"The tool said: {last.get('output') or last['content']}")
        question = last["content"]
        order = question if isinstance(question, str) else question[0]["text"]
        return self.replies.pop(order, None) or Reply(calls=[refund(order)])

    def start(self, **environment):
        return Agent(self.example, **{"RUNTOWER_URL": self.server.url, **self.model.environment, **environment})

    def ask(self, order):
        self.agent.say(order)
        return self.server.pending(order)[0]

    def begin(self, order, reply):
        """Starts a run whose first model call gets this reply, and returns its id."""
        known = {run["id"] for run in self.server.runs()}
        self.replies[order] = reply
        self.agent.say(order)
        return eventually(lambda: {run["id"] for run in self.server.runs()} - known).pop()

    def refunds(self, order):
        return [line for line in self.agent.lines if line.startswith("Refunding") and order in line]


def refund(order, amount_yen=4800):
    return "issue_refund", {"order_id": order, "amount_yen": amount_yen}


@pytest.fixture(scope="module", params=EXAMPLES)
def shop(request, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as server:
        shop = Shop(request.param, server)
        with ScriptedModel(shop.script) as shop.model, shop.start() as shop.agent:
            yield shop
            shop.agent.finish()


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    with Operator(tmp_path_factory.mktemp("home")) as operator:
        yield operator
        operator.finish()


@pytest.fixture
def order():
    return f"A-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def test_an_approved_tool_runs_once(shop, order):
    approval = shop.ask(order)
    assert (approval["tool"], json.loads(approval["action"])) == refund(order)
    waiting = shop.server.span(approval["runId"], id=approval["spanId"], kind="tool", status="running")
    assert eventually(lambda: shop.server.span(approval["runId"], id=waiting["id"]).get("inputRef"))
    assert order in shop.server.payload(waiting, "input")
    assert shop.refunds(order) == []

    assert shop.server.decide(approval, "approve") == 202
    assert f"Refunded {order}" in shop.agent.hear("Answer:")
    assert len(shop.refunds(order)) == 1
    run = shop.server.ended(approval["runId"])["run"]
    assert (run["status"], run["source"], run["service"]) == ("completed", "sdk", "tea-shop")
    assert (run["counts"]["modelCalls"], run["counts"]["toolCalls"], run["usage"]["inputTokens"]) == (2, 1, 200)


def test_a_denial_reaches_the_model_with_its_reason(shop, order):
    approval = shop.ask(order)
    assert shop.server.decide(approval, "deny", "already refunded by hand") == 202
    assert "(approval denied): already refunded by hand" in shop.agent.hear("Answer: The tool said:")
    assert shop.refunds(order) == []
    assert shop.server.ended(approval["runId"])["run"]["status"] == "completed"


def test_an_expiry_reaches_the_model_and_a_late_approval_is_refused(shop, order):
    known = {run["id"] for run in shop.server.runs()}
    with shop.start(APPROVAL_SECONDS="0.2") as agent:
        agent.say(order)
        assert "(approval expired): Nobody decided" in agent.hear("Answer: The tool said:")
        agent.finish()
    (run_id,) = {run["id"] for run in shop.server.runs()} - known
    (approval,) = shop.server.ended(run_id)["approvals"]
    assert approval["status"] == "expired"
    assert shop.server.decide(approval, "approve") == 409
    assert not any("Refunding" in line for line in agent.lines)


def test_a_stop_while_a_tool_waits(shop, order):
    approval = shop.ask(order)
    shop.server.command(approval["runId"], "stop")
    shop.agent.hear("Stopped")
    snapshot = assert_stopped(shop.server, approval["runId"])
    assert [approval["status"] for approval in snapshot["approvals"]] == ["cancelled"]
    assert shop.server.span(approval["runId"], id=approval["spanId"])["status"] == "cancelled"
    assert shop.refunds(order) == []


def test_text_streams_in_and_a_stop_cuts_the_model_short(shop, order, released):
    reply = Reply("お茶 is on its way, and more is to come ", before_finishing=lambda: released.wait(PATIENCE_SECONDS))
    run_id = shop.begin(order, reply)
    model = shop.server.span(run_id, kind="model", status="running")
    with shop.server.frames(shop.server.snapshot(run_id)) as frames:
        text, chunks = "", (frame for frame in frames if frame["type"] == "text.chunk")
        while "on its way" not in text:
            chunk = next(chunks)
            assert chunk["spanId"] == model["id"]
            text += chunk["text"]
    assert reply.text.startswith(text)

    shop.server.command(run_id, "stop")
    shop.agent.hear("Stopped")
    assert_stopped(shop.server, run_id)
    assert shop.server.span(run_id, id=model["id"])["status"] == "cancelled"


def test_a_failed_run_is_retried_as_a_linked_run(shop, order):
    failed = shop.begin(order, Reply("the model is out of tea", status=400))
    shop.agent.hear("Failed:")
    assert shop.server.ended(failed)["run"]["status"] == "failed"

    new = shop.server.command(failed, "retry")["runId"]
    (approval,) = shop.server.pending(order)
    assert approval["runId"] == new
    shop.server.decide(approval, "approve")
    shop.agent.hear(f"Refunded {order}")
    run = shop.server.ended(new)["run"]
    assert (run["status"], run["retryOf"], run["counts"]["missingParents"]) == ("completed", failed, 0)
    assert shop.server.snapshot(failed, lambda run: run["retry"].get("deliveredAt"))["run"]["retry"]["runId"] == new
    assert len(shop.refunds(order)) == 1


def test_a_person_at_the_page_retries_approves_denies_and_stops(shop, order, operator):
    failed = shop.begin(order, Reply("the model is out of tea", status=400))
    operator.do("open", shop.server.sign_in_link.replace("#", f"/{failed}#"))
    operator.do("see", "Failed")
    operator.do("retry")
    operator.do("review", order)
    operator.do("see", "Waiting for approval")
    operator.do("approve", order)
    shop.agent.hear(f"Refunded {order}")
    operator.do("see", "Completed")

    shop.agent.say(denied := f"{order}-denied")
    operator.do("review", denied)
    operator.do("deny", denied, "お茶 was <b>drunk</b>")
    assert "(approval denied): お茶 was <b>drunk</b>" in shop.agent.hear("Answer:")

    shop.agent.say(stopped := f"{order}-stopped")
    operator.do("review", stopped)
    operator.do("stop")
    shop.agent.hear("Stopped")
    operator.do("see", "Stopped")
    assert shop.refunds(order) == [f"Refunding 4800 yen for {order}"]


def test_three_calls_in_one_turn_are_decided_separately(shop, order):
    shop.begin(order, Reply(calls=[refund(order, amount) for amount in (1, 2, 3)]))
    approvals = eventually(lambda: len(found := shop.server.pending(order)) == 3 and found)
    for approval in approvals:
        shop.server.decide(approval, "approve" if json.loads(approval["action"])["amount_yen"] == 2 else "deny")
    shop.agent.hear("Answer:")
    assert shop.refunds(order) == [f"Refunding 2 yen for {order}"]


def test_of_100_opposite_decisions_one_wins(shop, order):
    approval, decisions, together = shop.ask(order), ["approve", "deny"] * 50, threading.Barrier(100)

    def decide(decision):
        together.wait(PATIENCE_SECONDS)
        return shop.server.decide(approval, decision)

    with ThreadPoolExecutor(100) as pool:
        statuses = list(pool.map(decide, decisions))
    assert sorted(statuses) == [202] + [409] * 99
    shop.agent.hear("Answer:")
    assert len(shop.refunds(order)) == (decisions[statuses.index(202)] == "approve")


def test_waiting_survives_a_restart_of_the_server(shop, order):
    approval = shop.ask(order)
    shop.server.kill()
    shop.server.start()
    assert shop.server.decide(approval, "approve") == 202
    shop.agent.hear(f"Refunded {order}")
    assert len(shop.refunds(order)) == 1
    assert shop.server.ended(approval["runId"])["run"]["status"] == "completed"
    assert eventually(lambda: shop.server.snapshot(approval["runId"])["approvals"][0].get("deliveredAt"))


def test_a_run_can_still_be_stopped_after_a_restart(shop, order):
    approval = shop.ask(order)
    shop.server.kill()
    shop.server.start()
    shop.server.command(approval["runId"], "stop")
    shop.agent.hear("Stopped")
    assert_stopped(shop.server, approval["runId"])


def test_with_the_server_down_the_agent_works_and_the_tool_does_not_run(shop, order):
    said_before = len(shop.agent.lines)
    shop.server.kill()
    try:
        shop.agent.say(order)
        answer = shop.agent.hear("Answer:")
    finally:
        shop.server.start()
    assert "(approval unavailable): Runtower could not be reached" in answer
    assert shop.agent.lines[said_before:] == [answer.rstrip()]


def test_sync_tools_that_take_the_frameworks_context(server):
    shop = Shop(None, server)
    with (
        ScriptedModel(shop.script) as model,
        Agent("tests/agents/sync_tools.py", RUNTOWER_URL=server.url, **model.environment) as agent,
    ):
        for framework in ("pydantic_ai", "openai_agents", "langgraph"):
            for decision, said in (("approve", "Refunded"), ("deny", "(approval denied)")):
                agent.say(framework)
                (approval,) = server.pending(framework)
                assert json.loads(approval["action"]) == {**refund(framework)[1], "notify": True}
                server.span(approval["runId"], id=approval["spanId"], kind="tool", status="running")
                server.decide(approval, decision)
                assert said in agent.hear("The tool said:")
        agent.finish()


def assert_stopped(server, run_id):
    snapshot = server.ended(run_id)
    assert snapshot["run"]["status"] == "stopped"
    assert {span["status"] for span in snapshot["spans"]} <= {"completed", "cancelled"}
    return snapshot
