"""Exports each span twice: with end time 0 while it runs, and whole when it has ended."""

from collections import deque
from contextlib import suppress

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan

from ._transport import Refused, Transport
from ._worker import Worker, log

MOST_QUEUED = 4096
BATCH_SPANS = 256
BATCH_BYTES = 4 << 20


class SpanQueue:
    """The agent's thread only stores a reference here. Each operation on these containers is atomic."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._started: dict[int, ReadableSpan] = {}
        self._ended: deque[ReadableSpan] = deque(maxlen=MOST_QUEUED)
        # Kept encoded, so that a server which stays away costs no more encoding.
        self._unsent: deque[bytes] = deque()
        self.worker = Worker("spans", self._send)

    def add_start(self, span: ReadableSpan) -> None:
        if len(self._started) < MOST_QUEUED:
            self._started[span.context.span_id] = span
        self.worker.wake()

    def add_end(self, span: ReadableSpan) -> None:
        self._started.pop(span.context.span_id, None)
        self._ended.append(span)
        self.worker.wake()

    def _send(self) -> None:
        self._send_encoded()
        while batch := self._take_batch():
            self._unsent.extend(_encode(batch))
            self._send_encoded()

    def _send_encoded(self) -> None:
        while self._unsent:
            try:
                self._transport.export(self._unsent[0])
            except Refused:
                self._unsent.popleft()
                raise
            self._unsent.popleft()

    def _take_batch(self) -> list[ReadableSpan]:
        batch = []
        for span_id in list(self._started)[:BATCH_SPANS]:
            with suppress(KeyError):
                batch.append(self._started.pop(span_id))
        return batch + [self._ended.popleft() for _ in range(min(len(self._ended), BATCH_SPANS))]


def _encode(spans: list[ReadableSpan]) -> list[bytes]:
    """Halves a batch that is too large or cannot be encoded, so that one bad span costs only itself."""
    try:
        request = encode_spans(spans)
        for group in request.resource_spans:
            # Added to our copy only: the provider's resource is shared with other exporters.
            group.resource.attributes.add(key="runtower.source").value.string_value = "sdk"
        if len(spans) == 1 or request.ByteSize() <= BATCH_BYTES:
            return [request.SerializeToString()]
    except Exception:
        if len(spans) == 1:
            log.debug("runtower could not encode a span", exc_info=True)
            return []
    middle = len(spans) // 2
    return _encode(spans[:middle]) + _encode(spans[middle:])
