"""An agent with a standard OpenTelemetry set-up appears live, masked, and survives `kill -9`."""

import json
import threading

import pytest
from harness import PATIENCE_SECONDS, REPOSITORY
from harness.agent import Agent
from harness.model import Reply, ScriptedModel
from harness.server import Server, eventually

EXPECTED = json.loads((REPOSITORY / "fixtures/frameworks/pydantic-ai/expected.json").read_text())
SECRET = "planted-secret-0123456789abcdef"
LOOK_UP = ("lookup_order", {"order_id": "A-1042", "note": "割れた急須 🫖"})
CHECK_STOCK = ("check_stock", {"sku": "KYUSU-7", "header": f"Bearer {SECRET}"})
TURNS = [
    Reply(calls=[LOOK_UP, CHECK_STOCK], tokens=(211, 0, 37)),
    Reply(calls=[("ask_refund_agent", {"task": "4800円を返金してください"})], tokens=(1409, 1024, 23)),
    Reply(calls=[("issue_refund", {"order_id": "A-1042", "amount_yen": 4800})], tokens=(563, 0, 41)),
    Reply("4800円を返金しました。受付番号は R-77 です ✅", tokens=(1277, 1152, 31)),
    Reply("返金が完了しました。ご迷惑をおかけしました 🙇", tokens=(1801, 1280, 59)),
]


@pytest.fixture
def server(tmp_path):
    # Sealing compresses a run, which would hide a leak from a search of the files.
    with Server(tmp_path, "--seal-after-seconds", "3600") as server:
        yield server


@pytest.mark.parametrize(
    ("exporter", "address", "compression"),
    [("http", "address", ""), ("http", "address", "gzip"), ("grpc", "grpc_address", ""), ("grpc", "address", "gzip")],
)
def test_the_tea_shop_story(server, exporter, address, compression):
    turns, allowed = iter(TURNS), threading.Semaphore(1)

    def script(_):
        allowed.acquire(timeout=PATIENCE_SECONDS)
        return next(turns)

    settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{getattr(server, address)}", "OTEL_BSP_SCHEDULE_DELAY": "20"}
    if compression:
        settings["OTEL_EXPORTER_OTLP_COMPRESSION"] = compression
    with (
        ScriptedModel(script) as model,
        Agent("tests/agents/tea_shop.py", exporter, **model.environment, **settings) as agent,
    ):
        run_id = eventually(server.runs)[0]["id"]
        with server.frames(server.snapshot(run_id)) as frames:
            # The model keeps its last answer back, so the run cannot have ended.
            allowed.release(3)
            joined = (frame["data"] for frame in frames if frame["type"] == "span.completed")
            assert any(span["label"] == "issue_refund" for span in joined)
            assert server.snapshot(run_id)["run"]["status"] == "running"
            allowed.release()
            assert any(frame["type"] == "run.completed" for frame in frames)
        agent.finish()

    before = server.snapshot(run_id)
    server.kill()
    stored = b"".join(path.read_bytes() for path in server.folder.rglob("*") if path.is_file())
    assert b"KYUSU-7" in stored
    assert SECRET.encode() not in stored

    server.start()
    after = server.snapshot(run_id)
    assert (after["run"], after["spans"]) == (before["run"], before["spans"])
    assert totals(server, after) == {key: EXPECTED[key] for key in EXPECTED.keys() - {"emitter", "notes"}}
    arguments = json.loads(server.payload(server.span(run_id, label="check_stock"), "input"))
    assert arguments["sku"] == "KYUSU-7"
    assert "REDACTED" in arguments["header"].upper()
    for span in after["spans"]:
        assert SECRET not in json.dumps([span, server.get(f"/agent-runs/{run_id}/spans/{span['id']}/raw")])


def totals(server, snapshot):
    run = snapshot["run"]

    def labels(kind):
        return sorted({span["label"] for span in snapshot["spans"] if span["kind"] == kind})

    return {
        "traces": len(server.runs()),
        **{count: run["counts"][count] for count in ("spans", "modelCalls", "toolCalls", "failedTools")},
        "inputTokens": run["usage"]["inputTokens"],
        "outputTokens": run["usage"]["outputTokens"],
        "cachedInputTokens": run["usage"]["cacheReadTokens"],
        "models": sorted(run["models"]),
        "tools": labels("tool"),
        "agents": labels("agent"),
    }
