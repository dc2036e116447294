// Tells the spans that a stop cut short from those that finished anyway.

import { SpanStatusCode } from "@opentelemetry/api";
import { millisToHrTime } from "@opentelemetry/core";
import type { ReadableSpan } from "@opentelemetry/sdk-trace-node";
import { amended } from "./spans.js";

export const STOPPED = "runtower.stopped";
const MOST_OPEN_SPANS = 4096;

/** The state of one trace while `run` is at work in it. */
export class Stopping {
  readonly controller = new AbortController();
  readonly #open = new Set<ReadableSpan>();
  readonly #parentsOfStopped = new Set<string | undefined>();

  noteStart(span: ReadableSpan): void {
    if (this.#open.size < MOST_OPEN_SPANS) this.#open.add(span);
  }

  /** Returns the span as Runtower should see it. */
  noteEnd(span: ReadableSpan): ReadableSpan {
    this.#open.delete(span);
    if (!this.controller.signal.aborted) return span;
    // An aborted stream closes without an error, and only its children show that it was cut short.
    const { spanId } = span.spanContext();
    const wasCutShort =
      span.status.code === SpanStatusCode.ERROR ||
      this.#parentsOfStopped.has(spanId) ||
      [...this.#open].some((open) => open.parentSpanContext?.spanId === spanId);
    if (!wasCutShort) return span;
    this.#parentsOfStopped.add(span.parentSpanContext?.spanId);
    return asStopped(span);
  }

  /** Some instrumentations never end a span that is aborted, and it would seem to run for ever. */
  abandoned(): ReadableSpan[] {
    return [...this.#open].map(asStopped);
  }
}

function asStopped(span: ReadableSpan): ReadableSpan {
  const endTime = span.ended ? span.endTime : millisToHrTime(Date.now());
  return amended(span, { endTime, attributes: { ...span.attributes, [STOPPED]: true } });
}
