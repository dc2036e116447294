"""The adapter for LangGraph. OpenInference makes the spans."""

import json
from contextvars import ContextVar
from functools import cache
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook
from langgraph.prebuilt import ToolRuntime
from openinference.instrumentation.langchain import LangChainInstrumentor, get_current_span
from opentelemetry import trace

from ._connection import connection, describe_start, stream_text
from ._gate import Gate

__all__ = ["instrument", "requires_approval"]


def _tool_span() -> trace.Span:
    # OpenInference does not make LangChain's spans current.
    span = get_current_span() if LangChainInstrumentor().is_instrumented_by_opentelemetry else None
    return span or trace.get_current_span()


# A refusal is returned, because by default an exception in a tool ends the whole graph.
requires_approval = Gate(on_refusal=str, injected=(ToolRuntime,), current_span=_tool_span)


@cache
def instrument() -> None:
    """Traces every graph, and shows the text of models that stream."""
    instrumentor = LangChainInstrumentor()
    if not instrumentor.is_instrumented_by_opentelemetry:
        instrumentor.instrument(tracer_provider=connection().provider)
    # Handlers that are not inline run in no fixed order, and ours needs the span that this one starts.
    if tracer := getattr(instrumentor, "_tracer", None):
        tracer.run_inline = True
    register_configure_hook(ContextVar("runtower_callbacks", default=_Live(instrumentor)), inheritable=True)


class _Live(BaseCallbackHandler):
    """Says what a running span is. OpenInference records that only when it ends."""

    run_inline = True

    def __init__(self, instrumentor: LangChainInstrumentor) -> None:
        self._span_of = instrumentor.get_span

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any) -> None:
        inputs = details.get("inputs")
        arguments = input_str if inputs is None else json.dumps(inputs, default=repr, skipkeys=True)
        tool = {"openinference.span.kind": "TOOL", "tool.name": serialized.get("name", ""), "input.value": arguments}
        describe_start(self._span_of(run_id), tool)

    def on_chat_model_start(self, serialized: dict[str, Any], messages: Any, *, run_id: UUID, **details: Any) -> None:
        describe_start(self._span_of(run_id), {"openinference.span.kind": "LLM"})

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **details: Any) -> None:
        chunk = details.get("chunk")
        # A token may be a list of content blocks, reasoning among them. A chunk's text is only the answer.
        text = chunk.text if chunk else token
        if isinstance(text, str) and (span := self._span_of(run_id)):
            stream_text(text, span)
