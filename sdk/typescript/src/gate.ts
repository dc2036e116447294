// Holds a call until an operator approves it.

import { setTimeout as sleep } from "node:timers/promises";
import { type Span, trace } from "@opentelemetry/api";
import { describe, detached } from "./action.js";
import { approval, NotApproved } from "./approval.js";
import { connection } from "./connection.js";
import { activeRun, recordFailure } from "./run.js";

const STOP_MS = 2000;

export interface GateOptions {
  readonly prompt?: string;
  /** 300 by default. */
  readonly expiresInSeconds?: number;
  /** Aborting it withdraws a waiting request. */
  readonly signal?: AbortSignal;
}

/** Makes each call of a sync or async function wait for approval. A refusal rejects with `NotApproved`. */
export function requiresApproval<Arguments extends unknown[], Result>(
  tool: string,
  work: (...args: Arguments) => Result,
  options: GateOptions = {},
): (...args: Arguments) => Promise<Awaited<Result>> {
  return async function (this: unknown, ...given): Promise<Awaited<Result>> {
    const args = detached(given);
    const describeCall = () => describe(args.length === 1 ? args[0] : args);
    const action = describeCall();
    return await inOpenSpan(tool, action, async (span) => {
      await waitForApproval(span, tool, action, options);
      if (describeCall() !== action) throw new NotApproved(tool, "changed", "its arguments changed while it waited");
      return work.apply(this, args);
    });
  };
}

async function waitForApproval(span: Span, tool: string, action: string, options: GateOptions): Promise<void> {
  const { prompt = `Allow ${tool}?`, expiresInSeconds = 300 } = options;
  const active = activeRun();
  const signal = AbortSignal.any([options.signal, active?.signal].filter((signal) => signal !== undefined));
  signal.throwIfAborted();
  try {
    await approval(span.spanContext(), { tool, prompt, expiresInSeconds }, action, signal);
  } catch (error) {
    if (error instanceof NotApproved && error.status === "cancelled" && active?.isStoppable) {
      // A stop cancels the request, and that news can overtake the stop itself.
      await sleep(STOP_MS, undefined, { signal }).catch(() => {});
    }
    throw signal.aborted ? signal.reason : error;
  }
  signal.throwIfAborted();
}

/** The server cancels a request whose span ends, so the span that asks has to outlast the wait. */
function inOpenSpan<T>(tool: string, action: string, call: (span: Span) => Promise<T>): Promise<T> {
  connection();
  const active = trace.getActiveSpan();
  if (active?.isRecording()) return call(active);
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": tool,
    "gen_ai.tool.call.arguments": action,
  };
  return trace.getTracer("runtower").startActiveSpan(`execute_tool ${tool}`, { attributes }, async (span) => {
    try {
      return await call(span);
    } catch (error) {
      recordFailure(span, error);
      throw error;
    } finally {
      span.end();
    }
  });
}
