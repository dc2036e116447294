// The process's one connection: a span processor on the application's tracer provider.

import { type ProxyTracerProvider, type Span, type TracerProvider, trace } from "@opentelemetry/api";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { NodeTracerProvider, type ReadableSpan, type SpanProcessor } from "@opentelemetry/sdk-trace-node";
import { Lease } from "./lease.js";
import { SpanQueue } from "./spans.js";
import type { Stopping } from "./stopping.js";
import { TextQueue } from "./text.js";
import { Transport } from "./transport.js";

const DEFAULT_URL = "http://127.0.0.1:4318";
const FLUSH_MS = 2000;

export interface ConnectOptions {
  readonly url?: string;
  readonly key?: string;
  readonly project?: string;
  /** The service's name, if `connect` has to make the tracer provider. */
  readonly service?: string;
  /** `false` leaves the global provider alone: put the returned processor in your provider's `spanProcessors`. */
  readonly attach?: boolean;
}

let current: Connection | undefined;

/**
 * Sends this process's spans to Runtower, from their start. Only the first call has an effect.
 * It joins the global tracer provider, or registers one if there is none.
 */
export function connect(options: ConnectOptions = {}): SpanProcessor {
  return connection(options);
}

/** Sends the waiting spans now, and says whether the server took them. Call it before `process.exit`. */
export async function flush(timeoutMs = FLUSH_MS): Promise<boolean> {
  return (await current?.spans.worker.flush(timeoutMs)) ?? true;
}

/** Shows the next piece of a model's answer on `span`, or on the active span. */
export function streamText(text: string, span: Span | undefined = trace.getActiveSpan()): void {
  if (text && span?.isRecording()) current?.text.add(span, text);
}

export function connection(options: ConnectOptions = {}): Connection {
  if (!current) {
    const { RUNTOWER_URL, RUNTOWER_KEY, RUNTOWER_PROJECT } = process.env;
    const url = options.url || RUNTOWER_URL || DEFAULT_URL;
    const made = new Connection(new Transport(url, options.key || RUNTOWER_KEY, options.project || RUNTOWER_PROJECT));
    if (options.attach !== false) attach(made, options.service);
    process.on("beforeExit", () => made.shutdown());
    current = made;
  }
  return current;
}

export class Connection implements SpanProcessor {
  readonly transport: Transport;
  readonly spans: SpanQueue;
  readonly text: TextQueue;
  readonly lease: Lease;
  readonly stopping = new Map<string, Stopping>();
  #hasNews = false;

  constructor(transport: Transport) {
    this.transport = transport;
    this.spans = new SpanQueue(transport);
    this.text = new TextQueue(transport);
    this.lease = new Lease(transport);
  }

  onStart(span: ReadableSpan): void {
    this.#hasNews = true;
    this.stopping.get(span.spanContext().traceId)?.noteStart(span);
    this.spans.addStart(span);
  }

  onEnd(span: ReadableSpan): void {
    this.#hasNews = true;
    this.spans.addEnd(this.stopping.get(span.spanContext().traceId)?.noteEnd(span) ?? span);
  }

  async forceFlush(): Promise<void> {
    await this.spans.worker.flush(FLUSH_MS);
  }

  async shutdown(): Promise<void> {
    // A flush is work, so `beforeExit` comes again after it.
    if (!this.#hasNews) return;
    this.#hasNews = false;
    if (await this.spans.worker.flush(FLUSH_MS)) await this.lease.release(FLUSH_MS);
  }
}

function attach(processor: SpanProcessor, service: string | undefined): void {
  const global = trace.getTracerProvider() as ProxyTracerProvider;
  if (!global.getDelegateTracer("runtower")) {
    const resource = defaultResource()
      .merge(detectResources({ detectors: [envDetector] }))
      .merge(resourceFromAttributes(service ? { "service.name": service } : {}));
    new NodeTracerProvider({ resource, spanProcessors: [processor] }).register();
    return;
  }
  // OpenTelemetry 2 has no public way to add a processor to a provider that exists.
  const provider: TracerProvider & { _activeSpanProcessor?: { _spanProcessors?: unknown } } = global.getDelegate();
  const processors = provider._activeSpanProcessor?._spanProcessors;
  if (!Array.isArray(processors)) {
    throw new TypeError("Runtower cannot join this provider: put connect({ attach: false }) in its spanProcessors");
  }
  processors.push(processor);
}
