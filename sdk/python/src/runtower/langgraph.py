"""The adapter for LangGraph. OpenInference makes the spans."""

import json
from contextvars import ContextVar
from functools import cache
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook
from langchain_core.tracers.schemas import Run
from langgraph.prebuilt import ToolRuntime
from openinference.instrumentation.langchain import LangChainInstrumentor, get_current_span
from opentelemetry import trace

from ._connection import connection, describe_start, stream_text
from ._gate import Gate

__all__ = ["instrument", "requires_approval"]

_KINDS = {"tool": "TOOL", "llm": "LLM", "chat_model": "LLM", "retriever": "RETRIEVER"}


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
    _describe_starts(instrumentor)
    # The default is the point: one handler, without state, for every thread and task.
    register_configure_hook(ContextVar("runtower_text", default=_ShowText(instrumentor)), inheritable=True)  # noqa: B039


def _describe_starts(instrumentor: LangChainInstrumentor) -> None:
    """Says what a running span is, which OpenInference records only at its end.

    A callback cannot do it: LangChain calls handlers in no fixed order, so the span may not exist yet.
    """
    tracer: Any = getattr(instrumentor, "_tracer", None)
    if not (start_trace := getattr(tracer, "_start_trace", None)):
        return

    def start_and_describe(run: Run) -> None:
        start_trace(run)
        if run.run_type not in _KINDS or not (span := instrumentor.get_span(run.id)):
            return
        # OpenInference's wrapper holds the kind back. The rest goes through it, so that its masking applies.
        getattr(span, "__wrapped__", span).set_attribute("openinference.span.kind", _KINDS[run.run_type])
        if run.run_type == "tool":
            arguments = json.dumps(run.inputs, default=repr, skipkeys=True)
            describe_start(span, {"tool.name": run.name, "input.value": arguments})
        else:
            describe_start(span, {})

    tracer._start_trace = start_and_describe


class _ShowText(BaseCallbackHandler):
    run_inline = True

    def __init__(self, instrumentor: LangChainInstrumentor) -> None:
        self._span_of = instrumentor.get_span

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **details: Any) -> None:
        chunk = details.get("chunk")
        # A token may be a list of content blocks, reasoning among them. A chunk's text is only the answer.
        text = chunk.text if chunk else token
        if isinstance(text, str) and (span := self._span_of(run_id)):
            stream_text(text, span)
