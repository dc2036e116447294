"""The SDK without a framework. The argument names a scenario; plain.mjs has those that apply to Node."""

import asyncio
import os
import subprocess
import sys
import threading
from decimal import Decimal
from functools import partial

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

import runtower

tracer = trace.get_tracer("plain")


@runtower.requires_approval()
def pay(order):
    print("paid", order["id"], *order["items"])


class Account:
    owner = "Ada"

    def __repr__(self):
        return f"Account({self.owner})"


async def pay_and_meddle(order, meddle):
    paying = asyncio.create_task(asyncio.to_thread(pay, order))
    await asyncio.to_thread(input)
    meddle()
    print("meddled")
    try:
        await paying
    except runtower.NotApproved as refusal:
        print(refusal)


def exact():
    order = {"id": 2**53 + 1, "items": ["tea"], "price": Decimal("0.10"), "ratio": float("nan")}
    asyncio.run(pay_and_meddle(order, lambda: order["items"].append("gold")))


def changed():
    account = Account()
    asyncio.run(pay_and_meddle({"id": 1, "items": [], "to": account}, lambda: setattr(account, "owner", "Eve")))


def gated():
    try:
        pay({"id": 1, "items": ["tea"]})
    except runtower.NotApproved as refusal:
        print(refusal)


def withdraws():
    @runtower.requires_approval()
    async def ship(item):
        print("shipped", item)

    @runtower.run()
    async def work():
        shipping = asyncio.create_task(ship("tea"))
        await asyncio.to_thread(input)
        shipping.cancel()
        await asyncio.to_thread(sys.stdin.read)

    asyncio.run(work())


@runtower.run()
def hangs():
    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "brew",
        "gen_ai.tool.call.arguments": '{"a":1}',
    }
    with tracer.start_as_current_span("brew", attributes=tool):
        sys.stdin.read()


def stops():
    @runtower.run()
    def work():
        with tracer.start_as_current_span("finished"):
            runtower.raise_if_stopped()
        with tracer.start_as_current_span("cut short"):
            input()
            runtower.raise_if_stopped()

    try:
        work()
    except runtower.RunStopped:
        print("stopped")


@runtower.run()
def finishes_anyway():
    runtower.raise_if_stopped()
    with tracer.start_as_current_span("last step"):
        input()


def stops_siblings():
    @runtower.run()
    async def work():
        await asyncio.Event().wait()

    async def both():
        with tracer.start_as_current_span("request"):
            outcomes = await asyncio.gather(work(), work(), return_exceptions=True)
        print(*("stopped" for outcome in outcomes if isinstance(outcome, runtower.RunStopped)))

    asyncio.run(both())


def stops_nested():
    @runtower.run()
    async def inner():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.05)
            print("cleaned up")

    @runtower.run()
    async def middle():
        await inner()

    @runtower.run()
    def outer():
        runtower.raise_if_stopped()
        asyncio.run(middle())

    try:
        outer()
    except runtower.RunStopped:
        print("stopped")


def gated_in_a_run():
    @runtower.run()
    def work():
        runtower.raise_if_stopped()
        gated()

    try:
        work()
    except runtower.RunStopped:
        print("stopped")


def approves_itself():
    paying = threading.Thread(target=gated)
    paying.start()
    shell = subprocess.run(input(), shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    print("shell:", shell.returncode, *shell.stderr.split())
    paying.join()


def other_callables():
    class Courier:
        async def __call__(self, item):
            print("shipped", item)

    def post(item, key, api_key):
        print("posted", item)

    async def both():
        gate = runtower.requires_approval(omit="api_key")
        await asyncio.gather(gate(Courier())("tea"), asyncio.to_thread(gate(partial(post, "tea")), "door", "hush"))

    asyncio.run(both())


def fails():
    @runtower.run(retry=lambda: print("retried"))
    def work():
        raise RuntimeError("no tea")

    try:
        work()
    except RuntimeError:
        sys.stdin.read()


def beside():
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{os.environ['RUNTOWER_URL']}/v1/traces")))
    trace.set_tracer_provider(provider)
    runtower.connect()
    usage = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 7}
    with tracer.start_as_current_span("root"), tracer.start_as_current_span("chat", attributes=usage):
        input()


def bursts():
    with tracer.start_as_current_span("root"):
        for _ in range(int(input())):
            tracer.start_span("step").end()
    print("done")
    sys.stdin.read()


def forks():
    tracer.start_span("parent").end()
    if not os.fork():
        tracer.start_span("child").end()
        sys.exit()
    os.wait()


if sys.argv[1] != "beside":
    runtower.connect()
globals()[sys.argv[1]]()
