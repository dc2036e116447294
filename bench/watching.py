"""Steps that measure what being watched costs an agent."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from queries import p95
from servers import Result, Runtower

BENCH = Path(__file__).resolve().parent


def hook(server: Runtower, calls: int) -> Result:
    """Time whole `runtower hook` processes over one growing session and its transcript, under an enforced policy."""
    server.start()
    rules = (f"[[rule]]\ntool = 'Bash'\narguments = 'danger{number} +-rf'\naction = 'block'\n" for number in range(10))
    (server.data / "policy.toml").write_text("mode = 'enforce'\n" + "".join(rules))
    command = [os.environ["RUNTOWER_BIN"], "hook", "claude-code", "--data-dir", str(server.data)]

    transcript = server.data.parent / "projects" / "shop" / "bench.jsonl"
    transcript.parent.mkdir(parents=True)

    def timed(event: str, number: int) -> float:
        if event == "PreToolUse":
            reply = {"id": f"m{number}", "model": "m", "usage": {"input_tokens": 1}, "content": []}
            row = {"type": "assistant", "sessionId": "bench", "requestId": f"r{number}", "message": reply}
            with transcript.open("a") as file:
                print(json.dumps(row | {"timestamp": datetime.now(UTC).isoformat()}), file=file)
        payload = {
            "transcript_path": str(transcript),
            "hook_event_name": event,
            "session_id": "bench",
            "tool_name": "Bash",
            "tool_use_id": f"call-{number}",
            "tool_input": {"command": f"cat notes-{number}.txt"},
            "tool_response": f"line {number} of the notes\n" * 200 if event == "PostToolUse" else None,
        }
        began = time.perf_counter()
        subprocess.run(command, input=json.dumps(payload).encode(), env={}, capture_output=True, check=True)
        return (time.perf_counter() - began) * 1000

    def session(numbers: range) -> float:
        return p95([timed(event, number) for number in numbers for event in ("PreToolUse", "PostToolUse")])

    result = {"server_up_p95_ms": session(range(calls))}
    # The process that sends transcript rows ends three seconds after the last hook.
    time.sleep(4)
    counts = server.runs()[0]["counts"]
    if (counts["toolCalls"], counts["modelCalls"]) != (calls, calls):
        raise RuntimeError(f"not all {calls} calls were stored: {counts}")
    server.kill()
    return result | {"server_down_p95_ms": session(range(calls, calls + 100))}


def sdks(server: Runtower, _: int) -> Result:
    """Time in µs that each SDK adds to a span in the agent's own thread."""
    server.start()
    typescript = BENCH.parent / "sdk" / "typescript"
    if not (typescript / "node_modules").exists():
        subprocess.run(["npm", "ci"], cwd=typescript, check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["npm", "run", "build"], cwd=typescript, check=True, stdout=subprocess.DEVNULL)
    result: Result = {}
    for program, script in ((sys.executable, "sdk_overhead.py"), ("node", "sdk_overhead.mjs")):
        output = subprocess.check_output([program, BENCH / script], env={**os.environ, "RUNTOWER_URL": server.url})
        found = json.loads(output)
        if not found["up"]["delivered"]:
            raise RuntimeError(f"the {found['sdk']} SDK did not deliver its spans")
        result |= {f"{found['sdk']}_server_{state}_us": found[state]["addedUs"] for state in ("up", "down")}
    return result
