"""What the Python SDK adds to each span in the agent's own thread, with the server at RUNTOWER_URL up and down."""

import json
import os
import socket
import statistics
import subprocess
import sys
import time

from opentelemetry.sdk.trace import TracerProvider

import runtower

ROUNDS, SPANS = 15, 200
ATTRIBUTES = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": json.dumps({"text": "tea " * 250})}


def one_round(provider: TracerProvider) -> float:
    """Wall time in µs a span, so waiting for the interpreter's lock counts too."""
    tracer, start = provider.get_tracer("bench"), time.perf_counter()
    with tracer.start_as_current_span("run"):
        for _ in range(SPANS - 1):
            tracer.start_span("tool", attributes=ATTRIBUTES).end()
    return (time.perf_counter() - start) / SPANS * 1e6


def measure(url: str) -> dict[str, float]:
    plain, connected = TracerProvider(), TracerProvider()
    runtower.connect(url, project="sdk-overhead", tracer_provider=connected)
    added, cpu_start = [], time.process_time() - time.thread_time()
    for _ in range(ROUNDS):
        added.append(one_round(connected) - one_round(plain))
        # An agent spends most of its time waiting for a model, and the queue drains meanwhile.
        time.sleep(0.05)
    is_delivered = runtower.flush()
    background = (time.process_time() - time.thread_time() - cpu_start) / (ROUNDS * SPANS) * 1e6
    return {
        "addedUs": round(statistics.median(added), 1),
        "backgroundUs": round(background, 1),
        "delivered": is_delivered,
    }


def main() -> None:
    # A process connects once, so each case has its own.
    def case(url: str) -> object:
        return json.loads(subprocess.check_output([sys.executable, __file__, url]))

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = case(f"http://127.0.0.1:{closed.getsockname()[1]}")
    plain = round(statistics.median(one_round(TracerProvider()) for _ in range(ROUNDS)), 1)
    print(json.dumps({"sdk": "python", "plainUs": plain, "up": case(os.environ["RUNTOWER_URL"]), "down": down}))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        main()
