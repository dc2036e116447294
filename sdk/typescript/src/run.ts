// Makes a piece of work into a run that an operator can stop and retry.

import { randomBytes } from "node:crypto";
import {
  type Context,
  context,
  createContextKey,
  ROOT_CONTEXT,
  type Span,
  SpanStatusCode,
  TraceFlags,
  trace,
} from "@opentelemetry/api";
import { connection, flush } from "./connection.js";
import { STOPPED, Stopping } from "./stopping.js";

export interface RunOptions {
  /** What an operator's retry calls after a failure, as a new run. `true` means the same work again. */
  readonly retry?: boolean | (() => unknown);
}

/** An operator stopped the run. */
export class RunStopped extends Error {
  // The name by which `fetch` and the frameworks tell an abort from a failure that is worth repeating.
  override readonly name = "AbortError";
}

/** Wraps `work` in a span. If it fails after an operator's stop, the promise rejects with `RunStopped`. */
export async function run<T>(name: string, work: () => T | Promise<T>, options: RunOptions = {}): Promise<T> {
  const tower = connection();
  const span = trace.getTracer("runtower").startSpan(name);
  const { traceId } = span.spanContext();
  // Runs inside one trace are one run to the server, and the outermost speaks for it.
  const outer = tower.stopping.get(traceId);
  const stopping = outer ?? new Stopping();
  tower.stopping.set(traceId, stopping);
  const active = new ActiveRun(traceId, stopping.controller);
  const end = () => {
    active.end();
    if (!outer) tower.stopping.delete(traceId);
    span.end();
  };
  try {
    const result = await context.with(trace.setSpan(context.active(), span).setValue(ACTIVE_RUN, active), work);
    end();
    return result;
  } catch (error) {
    const { aborted, reason } = active.signal;
    if (aborted) {
      span.setAttribute(STOPPED, true);
      for (const abandoned of outer ? [] : stopping.abandoned()) tower.spans.addEnd(abandoned);
    } else {
      recordFailure(span, error);
      const again = options.retry === true ? work : options.retry;
      if (again && !outer)
        tower.lease.offerRetry(traceId, (newRunId) => retry(newRunId, () => run(name, again, options)));
    }
    end();
    // If nothing catches the error, Node exits without `beforeExit`, and the run would seem to go on.
    if (!outer) await flush();
    throw aborted ? reason : error;
  }
}

/** The signal that an operator's stop aborts. The page offers Stop only once the run's work has asked for it. */
export function stopSignal(): AbortSignal | undefined {
  const active = activeRun();
  active?.offerStop();
  return active?.signal;
}

export function activeRun(): ActiveRun | undefined {
  return context.active().getValue(ACTIVE_RUN) as ActiveRun | undefined;
}

export function recordFailure(span: Span, error: unknown): void {
  span.recordException(error instanceof Error ? error : String(error));
  span.setStatus({ code: SpanStatusCode.ERROR, message: error instanceof Error ? error.message : String(error) });
}

const ACTIVE_RUN = createContextKey("runtower run");

class ActiveRun {
  readonly signal: AbortSignal;
  isStoppable = false;
  #hasEnded = false;
  readonly #id: string;
  readonly #stop: () => void;

  constructor(id: string, controller: AbortController) {
    this.#id = id;
    this.signal = controller.signal;
    this.#stop = () => controller.abort(new RunStopped(`run ${id} was stopped`));
  }

  offerStop(): void {
    if (this.isStoppable || this.#hasEnded) return;
    this.isStoppable = true;
    connection().lease.offerStop(this.#id, this.#stop);
  }

  end(): void {
    this.#hasEnded = true;
    connection().lease.withdrawStop(this.#stop);
  }
}

function retry(traceId: string, again: () => Promise<unknown>): void {
  // A remote parent is the one way to choose a trace id that works with every provider.
  const parent = { traceId, spanId: randomBytes(8).toString("hex"), traceFlags: TraceFlags.SAMPLED, isRemote: true };
  const inNewTrace: Context = trace.setSpanContext(ROOT_CONTEXT, parent);
  // Nobody awaits a retry. Its outcome is on its span.
  context.with(inNewTrace, again).catch(() => {});
}
