"""A refund agent on LangGraph. Each line of input is one run, and each refund waits for approval."""

import asyncio
import os
import sys

from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import runtower
from runtower.langgraph import instrument, requires_approval

runtower.connect(service="tea-shop")
instrument()


@tool
@requires_approval("Refund this order?", expires_in_seconds=float(os.environ.get("APPROVAL_SECONDS", 300)))
async def issue_refund(order_id: str, amount_yen: int) -> str:
    """Refund an order."""
    print(f"Refunding {amount_yen} yen for {order_id}")
    return f"Refunded {order_id}"


model = ChatOpenAI(model="gpt-4.1", streaming=True, stream_usage=True).bind_tools([issue_refund])


async def call_model(state: MessagesState) -> dict[str, list[AnyMessage]]:
    return {"messages": [await model.ainvoke([SystemMessage("You issue refunds for a tea shop."), *state["messages"]])]}


graph = StateGraph(MessagesState).add_node(call_model).add_node(ToolNode([issue_refund]))
graph.add_edge(START, "call_model").add_conditional_edges("call_model", tools_condition).add_edge("tools", "call_model")
agent = graph.compile(name="refund_agent")


@runtower.run("refund request", retry=True)
async def answer(question: str) -> None:
    state = await agent.ainvoke(MessagesState(messages=[HumanMessage(question)]))
    print("Answer:", state["messages"][-1].text)


async def main() -> None:
    while question := await asyncio.to_thread(sys.stdin.readline):
        try:
            await answer(question.strip())
        except runtower.RunStopped:
            print("Stopped")
        except Exception as error:
            print("Failed:", error)


asyncio.run(main())
