"""The process's one connection: a span processor on the application's tracer provider."""

import atexit
import os
import threading
from collections.abc import Mapping
from typing import cast

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider

from ._lease import Lease
from ._spans import SpanQueue
from ._stopping import Stopping
from ._text import TextQueue
from ._transport import Transport

DEFAULT_URL = "http://127.0.0.1:4318"
FLUSH_SECONDS = 2.0


def connect(
    url: str | None = None,
    *,
    key: str | None = None,
    project: str | None = None,
    service: str | None = None,
    tracer_provider: TracerProvider | None = None,
) -> None:
    """Sends this process's spans to Runtower, from their start. Only the first call has an effect.

    It joins `tracer_provider`, or the global provider. If there is none, it installs one named `service`.
    """
    global _connection
    with _connecting:
        if _connection is None:
            transport = Transport(
                url or os.environ.get("RUNTOWER_URL") or DEFAULT_URL,
                key or os.environ.get("RUNTOWER_KEY"),
                project or os.environ.get("RUNTOWER_PROJECT"),
            )
            _connection = Connection(transport, tracer_provider or _global_provider(service))


def flush(timeout_seconds: float = FLUSH_SECONDS) -> bool:
    """Sends the waiting spans now, and says whether the server took them. A normal exit does this by itself."""
    return _connection is None or _connection.spans.worker.flush(timeout_seconds)


def stream_text(text: str, span: trace.Span | None = None) -> None:
    """Shows the next piece of a model's answer on `span`, or on the current span."""
    span = span or trace.get_current_span()
    if _connection and text and span.is_recording():
        _connection.text.add(span.get_span_context(), text)


def describe_start(span: trace.Span | None, attributes: Mapping[str, str]) -> None:
    """Adds to a running span what its instrumentation would only add at the end, and sends its start again."""
    if _connection and span and span.is_recording():
        span.set_attributes(attributes)
        if isinstance(span, ReadableSpan):
            _connection.spans.add_start(span)


def connection() -> "Connection":
    """The connection, made from the environment if `connect` has not been called."""
    if _connection is None:
        connect()
    assert _connection is not None
    return _connection


class Connection(SpanProcessor):
    _is_open: bool

    def __init__(self, transport: Transport, provider: TracerProvider) -> None:
        self.transport, self.provider, self.tracer = transport, provider, provider.get_tracer("runtower")
        self._start_afresh()
        if hasattr(os, "register_at_fork"):
            # A child has none of the threads, and must neither resend its parent's spans nor take its commands.
            os.register_at_fork(after_in_child=self._start_afresh)
        atexit.register(self.shutdown)
        provider.add_span_processor(self)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if stopping := self.stopping.get(span.context.trace_id):
            stopping.note_start(span)
        self.spans.add_start(span)

    def on_end(self, span: ReadableSpan) -> None:
        stopping = self.stopping.get(span.context.trace_id)
        self.text.forget(span.context)
        self.spans.add_end(stopping.note_end(span) if stopping else span)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self.spans.worker.flush(min(timeout_millis / 1000, FLUSH_SECONDS))

    def shutdown(self) -> None:
        # Both the provider and `atexit` call this, and a slow server must be waited for only once.
        if self._is_open:
            self._is_open = False
            if self.force_flush():
                self.lease.release(FLUSH_SECONDS)

    def _start_afresh(self) -> None:
        self.spans, self.text, self.lease = SpanQueue(self.transport), TextQueue(self.transport), Lease(self.transport)
        self.stopping: dict[int, Stopping] = {}
        self._is_open = True


def _global_provider(service: str | None) -> TracerProvider:
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        trace.set_tracer_provider(TracerProvider(resource=Resource.create({SERVICE_NAME: service} if service else {})))
    provider = trace.get_tracer_provider()
    # Vendors wrap the SDK's provider in classes of their own, so the method matters and the class does not.
    if not hasattr(provider, "add_span_processor"):
        raise TypeError("the global tracer provider takes no span processors: pass `tracer_provider=` to connect()")
    return cast(TracerProvider, provider)


_connection: Connection | None = None
_connecting = threading.Lock()
