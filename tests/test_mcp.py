"""`runtower mcp`, driven by the official client."""

import asyncio
import re

import pytest
from harness.server import BINARY, TOKEN
from mcp import ClientSession, StdioServerParameters, stdio_client

RUN = "ab" * 16
RESULT = "".join(f"\tline {number} 茶\u00a0C:\\temp می\u200cشود\r\n" for number in range(800)) + "\x1b[2J\u202e"


def span(number, name, attributes, **fields):
    pairs = [{"key": f"gen_ai.{key}", "value": {"stringValue": text}} for key, text in attributes.items()]
    times = {"startTimeUnixNano": 10**18 + number, "endTimeUnixNano": 10**18 + 10**9}
    ids = {"traceId": RUN, "spanId": f"{number:016x}", "parentSpanId": f"{1:016x}" if number > 1 else ""}
    return {"name": name, "attributes": pairs, **ids, **times, **fields}


def converse(talk, **environment):
    async def connected():
        program = StdioServerParameters(command=str(BINARY), args=["mcp"], env=environment)
        async with stdio_client(program) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return await talk(session)

    return asyncio.run(connected())


def test_every_tool_answers_within_its_budget(server, tmp_path):
    failure = {"status": {"code": 2, "message": "card declined"}}
    refund = span(2, "refund", {"tool.name": "refund", "tool.call.result": RESULT}, **failure)
    others = [span(number, "look", {"tool.name": "look"}) for number in range(3, 300)]
    server.export([span(1, "shop", {}), refund, *others], "", "default")
    in_span = {"run": RUN[:6], "span": refund["spanId"]}
    calls = {
        "list_runs": ({"errors": True}, RUN),
        "search": ({"text": "line 799 茶"}, refund["spanId"]),
        "get_run": ({"run": "latest"}, "card declined"),
        "get_findings": ({"run": RUN}, "First failure: refund"),
        "list_spans": ({"run": RUN}, "There are 299 in all"),
        "get_span": (in_span, "shop > refund"),
        "get_payload": ({**in_span, "kind": "output"}, "line 0"),
    }

    async def talk(session):
        async def call(name, arguments):
            result = await session.call_tool(name, {**arguments, "max_bytes": 2000})
            (content,) = result.content
            assert not result.is_error and len(content.text.encode()) <= 2000, content.text
            return content.text

        tools = (await session.list_tools()).tools
        assert [tool.name for tool in tools] == list(calls)
        assert all(tool.annotations.read_only_hint and "max_bytes" in tool.input_schema["properties"] for tool in tools)
        for name, (arguments, expected) in calls.items():
            assert expected in await call(name, arguments)

        whole, offset = "", ["0"]
        while offset:
            piece = await call("get_payload", {**in_span, "kind": "output", "offset": int(offset[0])})
            text, *offset = re.split(r"\nThere are \d+ bytes in all: call again with offset=", piece)
            whole += text
        assert whole == RESULT.replace("\x1b", r"\u{1b}").replace("\u202e", r"\u{202e}")
        assert (await session.call_tool("list_spans", {"run": RUN, "status": "error"})).is_error
        assert len((await call("list_spans", {"run": RUN, "status": "failed", "kind": "tool"})).splitlines()) == 1
        assert (await session.call_tool("get_run", {"run": "ffff"})).is_error

    converse(talk, HOME=str(tmp_path), RUNTOWER_DATA_DIR=str(server.folder))


@pytest.mark.parametrize("bounds", [{"limit": 2}, {"limit": 40, "max_bytes": 2000}])
def test_paging_gives_each_run_once_though_all_started_together(server, tmp_path, bounds):
    runs = [f"{number:032x}" for number in range(1, 41)]
    server.export([span(1, "shop", {}, traceId=run) for run in runs], "", "default")

    async def talk(session):
        listed, cursor = [], [None]
        while cursor:
            (content,) = (await session.call_tool("list_runs", {**bounds, "cursor": cursor[0]})).content
            text, *cursor = content.text.split("There are more: call again with cursor=")
            listed += [line.split()[0] for line in text.splitlines()]
        return listed

    assert sorted(converse(talk, HOME=str(tmp_path), RUNTOWER_DATA_DIR=str(server.folder))) == runs


def test_it_will_not_use_a_token_that_can_approve(server, tmp_path):
    def list_runs(token):
        environment = {"HOME": str(tmp_path), "RUNTOWER_URL": server.url, "RUNTOWER_TOKEN": token}
        return converse(lambda session: session.call_tool("list_runs", {}), **environment)

    assert "read token" in list_runs(TOKEN).content[0].text
    assert not list_runs((server.folder / "read-token").read_text().strip()).is_error
