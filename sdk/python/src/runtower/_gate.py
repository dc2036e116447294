"""The decorator that holds a call until an operator approves it. Each framework's adapter is a `Gate` too."""

import inspect
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, cast

from opentelemetry import trace

from ._action import Action
from ._approval import Approval, NotApproved
from ._connection import connection
from ._run import current_run

P = ParamSpec("P")
R = TypeVar("R")


def _raise(refusal: NotApproved) -> object:
    raise refusal


@dataclass(frozen=True)
class Gate:
    # What a refusal becomes: a result or an exception that the framework hands to the model.
    on_refusal: Callable[[NotApproved], object] = _raise
    # Arguments of these types come from the framework and not from the model, and are not shown.
    injected: tuple[type, ...] = ()
    current_span: Callable[[], trace.Span | None] = trace.get_current_span

    def __call__(
        self, prompt: str | None = None, *, expires_in_seconds: float = 300, omit: Collection[str] = ()
    ) -> Callable[[Callable[P, R]], Callable[P, R]]:
        """Makes each call of a sync or async function wait for approval. `omit` names arguments not to show."""
        if callable(prompt):
            raise TypeError("write @requires_approval() with its parentheses")

        omitted = {omit} if isinstance(omit, str) else set(omit)

        def is_omitted(name: str, value: object) -> bool:
            return name in omitted or isinstance(value, self.injected)

        def decorate(function: Callable[P, R]) -> Callable[P, R]:
            # A partial's own arguments are part of the call, so they are shown and copied like the rest.
            if isinstance(function, partial):
                return partial(decorate(function.func), *function.args, **function.keywords)
            body = function if inspect.isroutine(function) else type(function).__call__
            if inspect.isasyncgenfunction(body):
                raise TypeError("requires_approval cannot wrap an async generator: gate a function that it awaits")
            signature, tool = inspect.signature(function), getattr(function, "__name__", type(function).__name__)

            @contextmanager
            def request(args: Any, kwargs: Any) -> Iterator[tuple[Action, Approval]]:
                action = Action(signature.bind(*args, **kwargs), is_omitted)
                with self._open_span(tool, action) as span:
                    question = prompt or f"Allow {tool}?"
                    yield action, Approval(span.get_span_context(), tool, question, action.shown, expires_in_seconds)

            @wraps(function)
            def call(*args: P.args, **kwargs: P.kwargs) -> R:
                with request(args, kwargs) as (action, approval):
                    try:
                        with _last_checks(tool, action):
                            approval.wait()
                    except NotApproved as refusal:
                        return cast(R, self.on_refusal(refusal))
                    return function(*action.call.args, **action.call.kwargs)

            @wraps(function)
            async def call_async(*args: P.args, **kwargs: P.kwargs) -> Any:
                with request(args, kwargs) as (action, approval):
                    try:
                        with _last_checks(tool, action):
                            await approval.wait_async()
                    except NotApproved as refusal:
                        return self.on_refusal(refusal)
                    return await cast(Any, function(*action.call.args, **action.call.kwargs))

            return cast(Callable[P, R], call_async) if inspect.iscoroutinefunction(body) else call

        return decorate

    @contextmanager
    def _open_span(self, tool: str, action: Action) -> Iterator[trace.Span]:
        """The span that asks. The server cancels a request whose span ends, so it has to outlast the wait."""
        tracer, span = connection().tracer, self.current_span()
        if span and span.is_recording():
            yield span
            return
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.arguments": json.dumps(action.shown),
        }
        with tracer.start_as_current_span(f"execute_tool {tool}", attributes=attributes) as span:
            yield span


@contextmanager
def _last_checks(tool: str, action: Action) -> Iterator[None]:
    """A stop outranks any answer, and an approval holds only for the arguments that were shown."""
    active = current_run.get()
    try:
        yield
    except NotApproved:
        if active:
            active.raise_if_stopped()
        raise
    if active:
        active.raise_if_stopped()
    if action.has_changed():
        raise NotApproved(tool, "changed", "its arguments changed while it waited")


requires_approval = Gate()
