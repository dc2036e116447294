"""Tells the spans that a stop cut short from those that finished anyway."""

import sys
import threading
import time

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import StatusCode

STOPPED = "runtower.stopped"
MOST_OPEN_SPANS = 4096


class Stopping:
    """The state of one trace while `runtower.run` is at work in it."""

    def __init__(self) -> None:
        self.is_requested = threading.Event()
        self._open: dict[int, ReadableSpan] = {}

    def note_start(self, span: ReadableSpan) -> None:
        if len(self._open) < MOST_OPEN_SPANS:
            self._open[span.context.span_id] = span

    def note_end(self, span: ReadableSpan) -> ReadableSpan:
        """Returns the span as Runtower should see it."""
        self._open.pop(span.context.span_id, None)
        if not self.is_requested.is_set():
            return span
        # OpenTelemetry sets no status for a cancellation, but the exception is still in flight when the span ends.
        was_cut_short = span.status.status_code is StatusCode.ERROR or sys.exception() is not None
        return _as_stopped(span) if was_cut_short else span

    def abandoned(self) -> list[ReadableSpan]:
        """Some instrumentations never end a span that is cancelled, and it would seem to run for ever."""
        return [_as_stopped(span) for span in list(self._open.values())]


def _as_stopped(span: ReadableSpan) -> ReadableSpan:
    return ReadableSpan(
        name=span.name,
        context=span.context,
        parent=span.parent,
        resource=span.resource,
        attributes={**(span.attributes or {}), STOPPED: True},
        events=span.events,
        links=span.links,
        kind=span.kind,
        status=span.status,
        start_time=span.start_time,
        end_time=span.end_time or time.time_ns(),
        instrumentation_scope=span.instrumentation_scope,
    )
