"""A refund agent on Pydantic AI. Each line of input is one run, and each refund waits for approval."""

import asyncio
import os
import sys

from pydantic_ai import Agent

import runtower
from runtower.pydantic_ai import StreamText, requires_approval

runtower.connect(service="tea-shop")
Agent.instrument_all()

agent = Agent(
    "openai-chat:gpt-4.1",
    name="refund_agent",
    instructions="You issue refunds for a tea shop.",
    capabilities=[StreamText()],
)


@agent.tool_plain
@requires_approval("Refund this order?", expires_in_seconds=float(os.environ.get("APPROVAL_SECONDS", 300)))
async def issue_refund(order_id: str, amount_yen: int) -> str:
    """Refund an order."""
    print(f"Refunding {amount_yen} yen for {order_id}")
    return f"Refunded {order_id}"


@runtower.run("refund request", retry=True)
async def answer(question: str) -> None:
    result = await agent.run(question)
    print("Answer:", result.output)


async def main() -> None:
    while question := await asyncio.to_thread(sys.stdin.readline):
        try:
            await answer(question.strip())
        except runtower.RunStopped:
            print("Stopped")
        except Exception as error:
            print("Failed:", error)


asyncio.run(main())
