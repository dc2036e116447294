"""Model text on its way to the page, numbered for each span."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count

from opentelemetry.trace import SpanContext, format_span_id, format_trace_id

from ._transport import Transport
from ._worker import Worker

MOST_CHUNKS = 8192
MOST_SPANS = 4096


class TextQueue:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._indexes: dict[int, Iterator[int]] = {}
        self._chunks: deque[tuple[SpanContext, int, str]] = deque(maxlen=MOST_CHUNKS)
        self._worker = Worker("text", self._send)

    def add(self, span: SpanContext, text: str) -> None:
        if span.span_id in self._indexes or len(self._indexes) < MOST_SPANS:
            self._chunks.append((span, next(self._indexes.setdefault(span.span_id, count())), text))
            self._worker.wake()

    def forget(self, span: SpanContext) -> None:
        self._indexes.pop(span.span_id, None)

    def _send(self) -> None:
        """A chunk gets one attempt: it is only a preview, and the span's end carries the whole text."""
        runs = defaultdict(list)
        for _ in range(len(self._chunks)):
            span, index, text = self._chunks.popleft()
            runs[span.trace_id].append({"spanId": format_span_id(span.span_id), "index": index, "text": text})
        for trace_id, chunks in runs.items():
            self._transport.control("POST", f"/runs/{format_trace_id(trace_id)}/text", {"chunks": chunks})
