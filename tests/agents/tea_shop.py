"""A Pydantic AI agent that knows nothing of Runtower. The argument picks the exporter: `http` or `grpc`."""

import sys
from importlib import import_module

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, RunContext
from pydantic_ai.exceptions import ToolFailed

exporter = import_module(f"opentelemetry.exporter.otlp.proto.{sys.argv[1]}.trace_exporter").OTLPSpanExporter()
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(exporter))
trace.set_tracer_provider(provider)
Agent.instrument_all()

refund = Agent("openai-chat:gpt-4.1", name="refund_agent", instructions="You issue refunds for a tea shop.")
triage = Agent("openai-chat:gpt-4.1-mini", name="triage_agent", instructions="You sort mail for a tea shop.")


@refund.tool_plain
def issue_refund(order_id: str, amount_yen: int) -> str:
    return f"R-77: {amount_yen}円 refunded for {order_id}"


@triage.tool_plain
def lookup_order(order_id: str, note: str) -> str:
    return f"{order_id}: 常滑焼の急須, 4800円, 配達済み 📦"


@triage.tool_plain
def check_stock(sku: str, header: str) -> str:
    raise ToolFailed(f"warehouse unavailable (倉庫が応答しません) for {sku}")


@triage.tool
async def ask_refund_agent(context: RunContext, task: str) -> str:
    return (await refund.run(task, usage=context.usage)).output


print(triage.run_sync("こんにちは。注文 A-1042 の急須が割れて届きました 😢").output)
