"""The adapter for Pydantic AI, whose own instrumentation makes the spans."""

from collections.abc import AsyncIterable
from dataclasses import dataclass, field
from typing import Any

from opentelemetry import trace
from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, WrapModelRequestHandler
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    AgentStreamEvent,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import ModelRequestContext

from ._approval import NotApproved
from ._connection import stream_text
from ._gate import Gate

__all__ = ["StreamText", "requires_approval"]


def _fail_tool(refusal: NotApproved) -> object:
    raise ToolFailed(str(refusal)) from refusal


requires_approval = Gate(on_refusal=_fail_tool, injected=(RunContext,))


@dataclass
class StreamText(AbstractCapability[Any]):
    """A capability that shows the model's text as it is generated. It makes the agent stream its model calls."""

    _model_span: trace.Span = field(default=trace.INVALID_SPAN, init=False)

    async def for_run(self, ctx: RunContext[Any]) -> "StreamText":
        return StreamText()

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: WrapModelRequestHandler
    ) -> ModelResponse:
        # The events are read in another task, where the model's span is not the current one.
        self._model_span = trace.get_current_span()
        return await handler(request_context)

    async def wrap_run_event_stream(
        self, ctx: RunContext[Any], *, stream: AsyncIterable[AgentStreamEvent]
    ) -> AsyncIterable[AgentStreamEvent]:
        async for event in super().wrap_run_event_stream(ctx, stream=stream):
            match event:
                case (
                    PartStartEvent(part=TextPart(content=text))
                    | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
                ):
                    stream_text(text, self._model_span)
            yield event
