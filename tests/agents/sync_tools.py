"""The three Python frameworks through their blocking APIs. Each line of input names the one to ask."""

import sys

import agents
import pydantic_ai
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import ToolRuntime, create_react_agent

import runtower.langgraph
import runtower.openai_agents
import runtower.pydantic_ai

runtower.connect()
agents.set_trace_processors([])
runtower.openai_agents.instrument()
runtower.langgraph.instrument()
pydantic_ai.Agent.instrument_all()


def ask_pydantic_ai(question):
    @runtower.pydantic_ai.requires_approval()
    def issue_refund(context: pydantic_ai.RunContext, order_id: str, amount_yen: int, notify: bool = True) -> str:
        return f"Refunded in {context.run_id}"

    return pydantic_ai.Agent("openai-chat:gpt-4.1", tools=[issue_refund]).run_sync(question).output


def ask_openai_agents(question):
    @agents.function_tool
    @runtower.openai_agents.requires_approval()
    def issue_refund(context: agents.RunContextWrapper, order_id: str, amount_yen: int, notify: bool = True) -> str:
        return f"Refunded after {context.usage.requests} request"

    agent = agents.Agent(name="refund_agent", model="gpt-4.1", tools=[issue_refund])
    return agents.Runner.run_sync(agent, question).final_output


def ask_langgraph(question):
    @tool(description="Refund an order.")
    @runtower.langgraph.requires_approval()
    def issue_refund(runtime: ToolRuntime, order_id: str, amount_yen: int, notify: bool = True) -> str:
        return f"Refunded in {runtime.tool_call_id}"

    agent = create_react_agent(ChatOpenAI(model="gpt-4.1"), [issue_refund])
    return agent.invoke({"messages": [("user", question)]})["messages"][-1].text


for line in sys.stdin:
    print(globals()[f"ask_{line.strip()}"](line.strip()))
