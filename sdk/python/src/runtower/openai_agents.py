"""The adapter for the OpenAI Agents SDK. OpenInference makes the spans."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import cache, wraps
from typing import Any

from agents import OpenAIChatCompletionsModel, OpenAIResponsesModel, RunContextWrapper, add_trace_processor
from agents.tracing import AgentSpanData, FunctionSpanData, Span, Trace, TracingProcessor
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry import trace

from ._connection import connection, describe_start, stream_text
from ._gate import Gate

__all__ = ["instrument", "requires_approval"]

# A refusal is returned, because the framework replaces an exception's text with a general one.
requires_approval = Gate(on_refusal=str, injected=(RunContextWrapper,))


@cache
def instrument() -> None:
    """Traces every agent, beside the trace processors that are already there, and shows streamed text."""
    instrumentor = OpenAIAgentsInstrumentor()
    if not instrumentor.is_instrumented_by_opentelemetry:
        instrumentor.instrument(tracer_provider=connection().provider, exclusive_processor=False)
    add_trace_processor(_Starts())
    for model in (OpenAIResponsesModel, OpenAIChatCompletionsModel):
        _show_text_of(model)


def _show_text_of(model: Any) -> None:
    """No hook of the framework sees text deltas, and only inside the model's stream is its span the current one."""
    stream_response = model.stream_response

    @wraps(stream_response)
    async def showing_text(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        async with aclosing(stream_response(*args, **kwargs)) as events:
            async for event in events:
                if event.type == "response.output_text.delta":
                    stream_text(event.delta)
                yield event

    model.stream_response = showing_text


class _Starts(TracingProcessor):
    """Gives a running agent its name and a running tool its arguments, which OpenInference records only at the end."""

    def on_span_start(self, span: Span[Any]) -> None:
        running, call = trace.get_current_span(), span.span_data
        if isinstance(call, AgentSpanData):
            describe_start(running, {"agent.name": call.name})
        if not isinstance(call, FunctionSpanData):
            return

        def describe() -> None:
            if call.input is not None:
                describe_start(running, {"tool.name": call.name, "input.value": call.input})

        # The framework fills in the input just after it starts the span. A custom span may have no loop.
        with suppress(RuntimeError):
            asyncio.get_running_loop().call_soon(describe)

    def on_span_end(self, span: Span[Any]) -> None: ...
    def on_trace_start(self, trace: Trace) -> None: ...
    def on_trace_end(self, trace: Trace) -> None: ...
    def force_flush(self) -> None: ...
    def shutdown(self) -> None: ...
