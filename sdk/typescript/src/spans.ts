// Exports each span twice: with end time 0 while it runs, and whole when it has ended.

import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import type { ReadableSpan } from "@opentelemetry/sdk-trace-node";
import { Refused, type Transport } from "./transport.js";
import { Worker } from "./worker.js";

const MOST_QUEUED = 4096;
const BATCH_SPANS = 256;
const BATCH_BYTES = 4 << 20;

export class SpanQueue {
  readonly worker = new Worker("spans", () => this.#send());
  readonly #transport: Transport;
  readonly #started = new Set<ReadableSpan>();
  readonly #ended: ReadableSpan[] = [];
  /** Kept encoded, so that a server which stays away costs no more encoding. */
  readonly #unsent: Uint8Array[] = [];

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  addStart(span: ReadableSpan): void {
    if (this.#started.size < MOST_QUEUED) this.#started.add(span);
    this.worker.wake();
  }

  addEnd(span: ReadableSpan): void {
    this.#started.delete(span);
    // The oldest go, because the newest hold the ends of runs.
    if (this.#ended.push(span) > MOST_QUEUED) this.#ended.splice(0, BATCH_SPANS);
    this.worker.wake();
  }

  async #send(): Promise<void> {
    for (;;) {
      if (this.#unsent.length === 0) this.#unsent.push(...encode(this.#takeBatch()));
      const [body] = this.#unsent;
      if (!body) return;
      try {
        await this.#transport.export(body);
      } catch (error) {
        if (error instanceof Refused) this.#unsent.shift();
        throw error;
      }
      this.#unsent.shift();
    }
  }

  #takeBatch(): ReadableSpan[] {
    const started = [...this.#started].slice(0, BATCH_SPANS);
    for (const span of started) this.#started.delete(span);
    return [...started, ...this.#ended.splice(0, BATCH_SPANS)].map((span) =>
      amended(span, { resource: fromSdk(span.resource) }),
    );
  }
}

/** A view of a span with some fields changed. The span itself is shared with other exporters. */
export function amended(span: ReadableSpan, changes: Partial<ReadableSpan>): ReadableSpan {
  return {
    name: span.name,
    kind: span.kind,
    spanContext: () => span.spanContext(),
    parentSpanContext: span.parentSpanContext,
    startTime: span.startTime,
    endTime: span.endTime,
    duration: span.duration,
    ended: span.ended,
    status: span.status,
    attributes: span.attributes,
    links: span.links,
    events: span.events,
    resource: span.resource,
    instrumentationScope: span.instrumentationScope,
    droppedAttributesCount: span.droppedAttributesCount,
    droppedEventsCount: span.droppedEventsCount,
    droppedLinksCount: span.droppedLinksCount,
    ...changes,
  };
}

const sdkResources = new WeakMap<Resource, Resource>();

function fromSdk(resource: Resource): Resource {
  const marked = sdkResources.get(resource) ?? resource.merge(resourceFromAttributes({ "runtower.source": "sdk" }));
  sdkResources.set(resource, marked);
  return marked;
}

/** Halves a batch until it is small enough, so that one huge span costs only itself. */
function encode(spans: ReadableSpan[]): Uint8Array[] {
  const body = spans.length > 0 && ProtobufTraceSerializer.serializeRequest(spans);
  if (!body) return [];
  if (spans.length === 1 || body.length <= BATCH_BYTES) return [body];
  const middle = spans.length >> 1;
  return [...encode(spans.slice(0, middle)), ...encode(spans.slice(middle))];
}
