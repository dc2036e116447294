"""Makes a function's calls into runs that an operator can stop and retry."""

import asyncio
import inspect
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context as Variables
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, cast

from opentelemetry import context, trace

from ._connection import connection
from ._stopping import STOPPED, Stopping

P = ParamSpec("P")
R = TypeVar("R")


class RunStopped(BaseException):
    """An operator stopped the run. Like a cancellation, it passes through `except Exception`."""


def run(
    name: str | None = None, *, retry: bool | Callable[..., object] = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Wraps each call in a span, and lets an operator stop it: the call then raises `RunStopped`.

    An async function is cancelled. A sync one can be stopped only if it calls `raise_if_stopped`.
    After a failure, an operator's retry calls `retry` with the same arguments; `True` means the function itself.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("runtower.run cannot wrap a generator: wrap the function that consumes it")
        handler = function if retry is True else retry or None
        return _as_run(function, name or function.__name__, handler)

    return decorate


def raise_if_stopped() -> None:
    """Raises `RunStopped` if the current run was told to stop. From the first call on, the page offers Stop."""
    if active := current_run.get():
        active.offer_stop()
        active.raise_if_stopped()


class ActiveRun:
    def __init__(self, run_id: str, stopping: Stopping) -> None:
        self.id, self._stopping = run_id, stopping
        self.is_stoppable = self._has_ended = False
        self._interrupt: Callable[[], object] = lambda: None

    def offer_stop(self) -> None:
        # With tracing switched off the id is zero, and there is no run to stop.
        if not (self.is_stoppable or self._has_ended) and int(self.id, 16):
            self.is_stoppable = True
            connection().lease.offer_stop(self.id, self._stop)

    def was_stopped(self, within_seconds: float = 0) -> bool:
        return self._stopping.is_requested.wait(within_seconds)

    def raise_if_stopped(self) -> None:
        if self.was_stopped():
            raise RunStopped(f"run {self.id} was stopped")

    async def cancel_on_stop(self, work: Any) -> Any:
        # In a task of its own, so that a stop which comes too late cannot hit what the caller does next.
        task, caller = asyncio.ensure_future(work), asyncio.current_task()

        def cancel() -> None:
            # An enclosing run's cancellation has already reached the task, and a second would cut its clean-up short.
            if not (caller and caller.cancelling()):
                task.cancel()

        self._interrupt = partial(task.get_loop().call_soon_threadsafe, cancel)
        self.offer_stop()
        if self.was_stopped():
            self._stop()
        try:
            return await task
        except asyncio.CancelledError:
            if caller and not caller.cancelling():
                self.raise_if_stopped()
            raise

    def end(self) -> None:
        self._has_ended = True
        connection().lease.withdraw_stop(self._stop)

    def _stop(self) -> None:
        # The flag is the whole trace's, but each piece of work has its own task to cancel, once.
        self._stopping.is_requested.set()
        interrupt, self._interrupt = self._interrupt, lambda: None
        # The loop may have closed since.
        with suppress(RuntimeError):
            interrupt()


current_run: ContextVar[ActiveRun | None] = ContextVar("runtower_run", default=None)


def _as_run(function: Callable[P, R], name: str, handler: Callable[..., object] | None) -> Callable[P, R]:
    def again(args: Any, kwargs: Any) -> Callable[[], object] | None:
        return handler and (lambda: _as_run(handler, name, handler)(*args, **kwargs))

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        with _active_run(name, again(args, kwargs), None):
            return function(*args, **kwargs)

    @wraps(function)
    async def call_async(*args: P.args, **kwargs: P.kwargs) -> Any:
        with _active_run(name, again(args, kwargs), asyncio.get_running_loop()) as active:
            return await active.cancel_on_stop(function(*args, **kwargs))

    return cast(Callable[P, R], call_async) if inspect.iscoroutinefunction(function) else call


@contextmanager
def _active_run(
    name: str, again: Callable[[], object] | None, loop: asyncio.AbstractEventLoop | None
) -> Iterator[ActiveRun]:
    tower, mine, failure = connection(), Stopping(), None
    with tower.tracer.start_as_current_span(name) as span:
        trace_id = span.get_span_context().trace_id
        # Runs inside one trace are one run to the server, and the outermost speaks for it.
        stopping = tower.stopping.setdefault(trace_id, mine)
        active = ActiveRun(trace.format_trace_id(trace_id), stopping)
        token = current_run.set(active)
        try:
            yield active
        except BaseException as error:
            failure = error
            raise
        finally:
            current_run.reset(token)
            active.end()
            if stopping is mine:
                tower.stopping.pop(trace_id, None)
            if failure is not None and active.was_stopped():
                span.set_attribute(STOPPED, True)
                for abandoned in stopping.abandoned() if stopping is mine else []:
                    tower.spans.add_end(abandoned)
            elif isinstance(failure, Exception):
                if again and stopping is mine and trace_id:
                    tower.lease.offer_retry(active.id, partial(_start_retry, again, loop))
            elif failure is not None:
                # OpenTelemetry leaves an interrupt or a cancellation without status, which reads as success.
                span.set_status(trace.StatusCode.ERROR, type(failure).__name__)


def _start_retry(again: Callable[[], object], loop: asyncio.AbstractEventLoop | None, new_run_id: str) -> None:
    def work() -> None:
        # A remote parent is the one way to choose a trace id that works with every provider.
        sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
        parent = trace.SpanContext(int(new_run_id, 16), secrets.randbits(63) + 1, is_remote=True, trace_flags=sampled)
        context.attach(trace.set_span_in_context(trace.NonRecordingSpan(parent)))
        # Nobody awaits a retry. Its outcome is on its span.
        with suppress(Exception, RunStopped):
            if not inspect.iscoroutine(result := again()):
                return
            if loop and loop.is_running():
                asyncio.run_coroutine_threadsafe(result, loop).result()
            else:
                asyncio.run(result)

    threading.Thread(target=Variables().run, args=[work], name="runtower-retry", daemon=True).start()
