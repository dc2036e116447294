"""The manual's code, taken out of its pages and run against the binary."""

import ast
import json
import re
import shlex
import threading
import tomllib
import urllib.request
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness import PATIENCE_SECONDS, REPOSITORY
from harness.model import Reply, ScriptedModel
from harness.relay import Relay
from harness.server import DIRECT, TOKEN, eventually
from harness.snippets import Reader, snippet, snippets
from test_frameworks import EXAMPLES

# Every block of these pages needs a test here. So does a block that calls curl, on any page.
WHOLLY_TESTED = r"README\.md|docs/(python|typescript|agentskit|api|frameworks/.*)\.md"
TESTED = set()


def given(*blocks):
    """Runs a test once with each block, and notes that the block has a test."""
    TESTED.update(blocks)
    return pytest.mark.parametrize("block", blocks, ids=lambda block: f"{block.page}:{block.language}")


def framework(name, holding):
    return snippet(f"docs/frameworks/{name}.md", holding)


@pytest.fixture
def reader(server, tmp_path):
    return Reader(tmp_path, server)


def only_run(server):
    [run] = eventually(server.runs)
    return server.ended(run["id"])["run"]


def send_model_call(server):
    attributes = [
        {"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}},
        {"key": "gen_ai.request.model", "value": {"stringValue": "gpt-4o"}},
        {"key": "gen_ai.usage.input_tokens", "value": {"intValue": 1000}},
        {"key": "gen_ai.usage.output_tokens", "value": {"intValue": 100}},
    ]
    times = {"startTimeUnixNano": 179 * 10**16, "endTimeUnixNano": 179 * 10**16 + 10**9}
    call = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "chat", "attributes": attributes, **times}
    server.export([call], TOKEN, "default")
    eventually(server.runs)


def test_every_snippet_has_a_test():
    pages = [str(page.relative_to(REPOSITORY)) for page in [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]]
    blocks = [block for page in pages for block in snippets(page)]
    wanted = {block for block in blocks if re.fullmatch(WHOLLY_TESTED, block.page) or "curl " in block.text}
    assert wanted == TESTED


# Commands and requests


@given(snippet("README.md", "runtower show"))
def test_the_readme_commands_read_a_run(block, reader, server):
    send_model_call(server)
    # `check latest` would wait ten seconds for a newer run.
    printed = reader.shell(block.text.replace("check latest", "check latest --wait 0s").replace("runtower mcp", "#"))
    assert "gpt-4o" in printed
    assert re.search(r"ok +costUsd", printed)
    assert (reader.folder / "run.html").read_text().lower().startswith("<!doctype html>")

    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "reader", "version": "1"}}
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
    [line] = re.findall(r"^runtower mcp.*", block.text, re.MULTILINE)
    answer = reader.shell(f"echo '{hello}' | {line}", RUNTOWER_TOKEN=(server.folder / "read-token").read_text().strip())
    assert "tools" in json.loads(answer)["result"]["capabilities"]


@given(snippet("docs/api.md", "curl"))
def test_curl_sends_a_span_and_reads_its_run(block, reader):
    sent, snapshot = map(json.loads, reader.shell(block.text.replace("\ncurl", "\necho\ncurl")).strip().splitlines())
    assert sent == {}
    run = snapshot["run"]
    assert (run["workflowName"], run["status"], run["durationMs"]) == ("hello", "completed", 250)


@given(snippet("docs/correlation.md", "curl"))
def test_curl_explains_a_session(block, reader, server):
    for event in ("PreToolUse", "PostToolUse"):
        hook = {"hook_event_name": event, "session_id": "s1", "tool_name": "Bash", "tool_use_id": "call-1"}
        assert server.request("POST", "/hooks/claude-code", hook)[0] == 200
    explanation = json.loads(reader.shell(block.text, SESSION="s1"))
    assert [record["tool_invocation_id"] for record in explanation["graph"]["observations"]] == ["call-1"] * 2


@given(snippet("README.md", "cargo run"))
def test_the_readme_builds_with_commands_that_exist(block, reader):
    """These build the binary and run these tests, so they cannot be run from here."""
    for program, *arguments in (shlex.split(line, comments=True) for line in block.text.splitlines()):
        if program == "cargo":
            assert arguments[:3] in (["run", "--release"], ["run", "--release", "--"])
            assert "Usage:" in reader.shell(shlex.join(["runtower", *arguments[3:], "--help"]))
        else:
            assert (REPOSITORY / program).stat().st_mode & 0o100


# The SDKs


@given(snippet("docs/python.md", "pip install ./sdk"), snippet("docs/python.md", "python examples/"))
def test_pip_is_given_a_package_and_extras_that_exist(block):
    """scripts/test-install installs the package, and test_frameworks.py runs the examples."""
    [folder] = set(re.findall(r"\./[\w/]+", block.text))
    project = tomllib.loads((REPOSITORY / folder / "pyproject.toml").read_text())["project"]
    assert set(re.findall(r"\[(.*?)\]", block.text)) <= project["optional-dependencies"].keys()
    assert set(re.findall(r"examples/(\S+)", block.text)) <= set(EXAMPLES)


@given(snippet("docs/typescript.md", "npm pack"), snippet("docs/typescript.md", "npm start"))
def test_npm_is_given_folders_scripts_and_files_that_exist(block):
    for folder, commands in re.findall(r"cd (\S+)(.*)", block.text):
        package = json.loads((REPOSITORY / folder / "package.json").read_text())
        assert set(re.findall(r"npm (?:run )?(\w+)", commands)) <= {"ci", "pack", *package["scripts"]}
    for folder, file in re.findall(r"path/to/(\S+)/(\S+)", block.text):
        package = json.loads((REPOSITORY / folder / "package.json").read_text())
        assert file == f"{package['name']}-{package['version']}.tgz"


OWN_CODE = {
    "python": ("agent.py", ""),
    "ts": (
        "agent.mjs",
        """
const question = "A-1042";
const issueRefund = (order, yen) => `Refunded ${yen} yen for ${order}`;
const answer = async (order, { refund }) => console.log(await refund(order, 4800));
""",
    ),
}


@given(snippet("docs/python.md", "runtower.connect"), snippet("docs/typescript.md", "connect("))
def test_the_sdk_example_waits_for_approval(block, reader, server):
    with reader.start(*OWN_CODE[block.language], block.text, RUNTOWER_URL=server.url) as agent:
        [approval] = server.pending("A-1042")
        assert (approval["tool"], approval["prompt"]) == ("issue_refund", "Refund this order?")
        server.snapshot(approval["runId"], lambda run: run["capabilities"]["canStop"])
        assert agent.lines == []
        server.decide(approval, "approve")
        agent.finish()
    assert agent.lines == ["Refunded 4800 yen for A-1042"]
    run = only_run(server)
    assert (run["workflowName"], run["service"], run["status"]) == ("refund request", "tea-shop", "completed")


# AgentsKit

# A stand-in for AgentsKit's runtime, as the page says: one model call, and one tool that needs confirming.
RUNTIME = """
const [adapter, task, tools] = [{}, "Refund A-1042", [{ name: "refund", args: { order: "A-1042" } }]];
const createRuntime = ({ tools: [call], observers: [{ on }], onConfirm }) => ({
  async run(task, { signal }) {
    signal.throwIfAborted();
    on({ type: "agent:step", step: 1 });
    on({ type: "llm:start", messageCount: 1 });
    on({ type: "llm:end", content: task, usage: { promptTokens: 10, completionTokens: 2 } });
    if (await onConfirm(call)) for (const type of ["tool:start", "tool:end"]) on({ type, ...call });
  },
});
"""


@given(snippet("docs/agentskit.md", "runAgent("))
def test_the_observer_example_shows_a_run_and_gates_its_tool(block, reader, server):
    with reader.start("agent.mjs", RUNTIME, block.text, RUNTOWER_URL=server.url) as agent:
        server.decide(server.pending("A-1042")[0], "approve")
        agent.finish()
    run = only_run(server)
    assert (run["workflowName"], run["counts"]["modelCalls"], run["counts"]["toolCalls"]) == ("support", 1, 1)


class Feed(BaseHTTPRequestHandler):
    def do_GET(self):
        events = [
            {"type": "agent:step", "step": 1},
            {"type": "llm:start"},
            {"type": "llm:end"},
            {"type": "memory:save"},
        ]
        envelopes = [{"type": "hello", "protocol": 1, "serverId": "feed"}]
        for seq, event in enumerate(events, 1):
            envelopes.append({"type": "agent-event", "seq": seq, "at": 179 * 10**10 + seq, "event": event})
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
        self.wfile.write("".join(f"data: {json.dumps(envelope)}\n\n" for envelope in envelopes).encode())


@given(snippet("docs/agentskit.md", "runtower attach"))
def test_attach_turns_a_feed_into_a_run(block, reader, server):
    with HTTPServer(("127.0.0.1", 0), Feed) as feed:
        threading.Thread(target=feed.handle_request, daemon=True).start()
        line = block.text.strip().replace("localhost:4999", f"127.0.0.1:{feed.server_port}")
        assert line != block.text.strip()
        printed = reader.shell(f"{line} --once")
    run = only_run(server)
    assert run["id"] in printed
    assert (run["workflowName"], run["status"], run["counts"]["modelCalls"]) == ("support", "completed", 1)


@given(snippet("docs/agentskit.md", "EventSource"))
def test_an_event_source_hears_a_model_call(block, reader, server):
    code = block.text.replace("READ_TOKEN", (server.folder / "read-token").read_text().strip())
    with reader.start("dashboard.mjs", code, NODE_OPTIONS="--experimental-eventsource") as dashboard:
        dashboard.hear("replay-end")
        send_model_call(server)
        dashboard.hear("llm:start")
        dashboard.hear("gpt-4o")
        dashboard.hear("llm:end")


@given(snippet("docs/agentskit.md", "Hub::new"))
def test_the_hub_example_names_what_the_crate_has(block):
    """It is a fragment of someone's Rust program. The crate's doctest and example compile the same calls."""
    source = "".join(path.read_text() for path in (REPOSITORY / "crates/hub/src").glob("*.rs"))
    called = set(re.findall(r"(?:hub\.|client\.|envelope\.|::)(\w+)\(", block.text)) - {"default"}
    assert len(called) > 5
    assert called <= set(re.findall(r"pub (?:async )?fn (\w+)", source))


# Frameworks

SET_UP = framework("README", "OTEL_EXPORTER_OTLP_ENDPOINT")
EXPORTER = framework("README", "TracerProvider")
# These come before each framework's own block.
TESTED |= {SET_UP, EXPORTER}
TOOL = '''
def issue_refund(order_id: str) -> str:
    """Refund an order."""
    return f"Refunded {order_id}"
'''
LANGGRAPH = """
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = ChatOpenAI(model="gpt-4.1").bind_tools([issue_refund])
graph = StateGraph(MessagesState).add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
graph.add_node(ToolNode([issue_refund])).add_edge(START, "model").add_edge("tools", "model")
graph.add_conditional_edges("model", tools_condition).compile(name="my_agent").invoke({"messages": ["A-1042"]})
"""
# What a reader of each page already has: an agent that knows nothing of tracing.
AGENTS = {
    "docs/frameworks/pydantic-ai.md": """
Agent("openai-chat:gpt-4.1", name="my_agent", tools=[issue_refund]).run_sync("A-1042")
""",
    "docs/frameworks/openai-agents.md": """
from agents import Agent, Runner, function_tool

Runner.run_sync(Agent(name="my_agent", model="gpt-4.1", tools=[function_tool(issue_refund)]), "A-1042")
""",
    "docs/frameworks/langgraph.md": LANGGRAPH,
    "docs/frameworks/langsmith.md": LANGGRAPH,
}


def refund_then_answer(request):
    if (request.get("messages") or request["input"])[-1].get("role") == "user":
        return Reply(calls=[("issue_refund", {"order_id": "A-1042"})])
    return Reply("It is refunded.")


@given(
    *(framework(name, "instrument") for name in ("pydantic-ai", "openai-agents", "langgraph")),
    framework("langsmith", "export"),
)
def test_a_python_framework_reports_here_and_nowhere_else(block, reader, server):
    code = block.text if block.language == "python" else ""
    with ScriptedModel(refund_then_answer) as model, Relay(server) as outside:
        outside.cut()
        environment = {**reader.exported(SET_UP, block), **model.environment, "HTTPS_PROXY": outside.url}
        with reader.start("agent.py", EXPORTER.text, code, TOOL, AGENTS[block.page], **environment) as agent:
            agent.finish()
        assert outside.sent == b""
    run = only_run(server)
    assert (run["status"], run["usage"]["inputTokens"]) == ("completed", 200)
    assert (run["counts"]["modelCalls"], run["counts"]["toolCalls"]) == (2, 1)


@given(framework("vercel-ai", "generateText"))
def test_the_vercel_ai_sdk_reports_here(block, reader, server):
    own = 'import { openai } from "@ai-sdk/openai";\nconst [model, prompt] = [openai.chat("gpt-4.1"), "Hello"];'
    with (
        ScriptedModel(lambda _: Reply("Hello.")) as model,
        reader.start("agent.mjs", own, block.text, **reader.exported(SET_UP), **model.environment) as agent,
    ):
        agent.finish()
    run = only_run(server)
    assert (run["workflowName"], run["counts"]["modelCalls"], run["usage"]["inputTokens"]) == ("my_agent", 1, 100)


# The frameworks below are not installed. Their pages are held to the recordings that were made with them.

RECORDINGS = {
    "docs/frameworks/agno.md": "agno",
    "docs/frameworks/autogen.md": "autogen",
    "docs/frameworks/langfuse.md": "langfuse",
    "docs/frameworks/mlflow.md": "mlflow",
    "docs/frameworks/openai.md": "otel-openai-v2",
    "docs/frameworks/openllmetry.md": "traceloop",
    "docs/frameworks/smolagents.md": "smolagents",
}


def recording(block):
    folder = REPOSITORY / "fixtures/frameworks" / RECORDINGS[block.page]
    return sorted(folder.glob("*.traces.pb")), json.loads((folder / "expected.json").read_text())


@given(*(framework(name, "import") for name in ("agno", "autogen", "openai", "openllmetry", "smolagents")))
def test_a_snippet_imports_the_package_that_was_recorded(block):
    imported, call = ast.parse(block.text).body
    assert ast.unparse(call).startswith(imported.names[0].name)
    package = re.sub(r"[._]", "-", imported.module)
    recorded = recording(block)[1]["emitter"]
    assert f"{package}==" in recorded
    [installed] = map(str.split, re.findall(r"`pip install (.*?)`", (REPOSITORY / block.page).read_text()))
    assert package in installed
    assert {pin for pin in installed if "==" in pin} <= set(recorded.split(", "))


@given(framework("langfuse", "export"), framework("mlflow", "export"))
def test_the_variables_lead_a_recording_here(block, reader, server):
    variables, headers = reader.exported(block), {"content-type": "application/x-protobuf"}
    if "langfuse" in block.page:
        url = f"{variables['LANGFUSE_BASE_URL']}/api/public/otel/v1/traces"
        keys = f"{variables['LANGFUSE_PUBLIC_KEY']}:{variables['LANGFUSE_SECRET_KEY']}"
        headers["authorization"] = f"Basic {b64encode(keys.encode()).decode()}"
    else:
        url = variables["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
    assert url.startswith(server.url)
    bodies, expected = recording(block)
    for body in bodies:
        DIRECT.open(urllib.request.Request(url, body.read_bytes(), headers), timeout=PATIENCE_SECONDS).close()
    assert only_run(server)["counts"]["modelCalls"] == expected["modelCalls"]
