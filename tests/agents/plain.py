"""The SDK without a framework. The argument names a scenario; plain.mjs has the same ones."""

import asyncio
import os
import sys
from decimal import Decimal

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
