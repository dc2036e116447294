"""A refund agent on the OpenAI Agents SDK. Each line of input is one run, and each refund waits for approval."""

import asyncio
import os
import sys

from agents import Agent, Runner, function_tool, set_trace_processors

import runtower
from runtower.openai_agents import instrument, requires_approval

runtower.connect(service="tea-shop")
set_trace_processors([])  # Without this line, traces also go to OpenAI.
instrument()


@function_tool
@requires_approval("Refund this order?", expires_in_seconds=float(os.environ.get("APPROVAL_SECONDS", 300)))
async def issue_refund(order_id: str, amount_yen: int) -> str:
    """Refund an order."""
    print(f"Refunding {amount_yen} yen for {order_id}")
    return f"Refunded {order_id}"


agent = Agent(
    name="refund_agent", model="gpt-4.1", instructions="You issue refunds for a tea shop.", tools=[issue_refund]
)


@runtower.run("refund request", retry=True)
async def answer(question: str) -> None:
    result = Runner.run_streamed(agent, question)
    async for _ in result.stream_events():
        pass
    print("Answer:", result.final_output)


async def main() -> None:
    while question := await asyncio.to_thread(sys.stdin.readline):
        try:
            await answer(question.strip())
        except runtower.RunStopped:
            print("Stopped")
        except Exception as error:
            print("Failed:", error)


asyncio.run(main())
