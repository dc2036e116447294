// Model text on its way to the page, numbered for each span.

import type { Span } from "@opentelemetry/api";
import type { Transport } from "./transport.js";
import { Worker } from "./worker.js";

const MOST_CHUNKS = 8192;

interface Chunk {
  readonly spanId: string;
  readonly index: number;
  readonly text: string;
}

export class TextQueue {
  readonly #worker = new Worker("text", () => this.#send());
  readonly #transport: Transport;
  readonly #counts = new WeakMap<Span, number>();
  #runs = new Map<string, Chunk[]>();
  #queued = 0;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  add(span: Span, text: string): void {
    const { traceId, spanId } = span.spanContext();
    const index = this.#counts.get(span) ?? 0;
    this.#counts.set(span, index + 1);
    if (++this.#queued > MOST_CHUNKS) return;
    const chunks = this.#runs.get(traceId) ?? [];
    chunks.push({ spanId, index, text });
    this.#runs.set(traceId, chunks);
    this.#worker.wake();
  }

  /** A chunk gets one attempt: it is only a preview, and the span's end carries the whole text. */
  async #send(): Promise<void> {
    const runs = this.#runs;
    this.#runs = new Map();
    this.#queued = 0;
    for (const [runId, chunks] of runs) {
      await this.#transport.control("POST", `/runs/${runId}/text`, JSON.stringify({ chunks }));
    }
  }
}
