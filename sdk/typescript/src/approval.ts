// One request for an operator's decision. Every way in which it can go wrong ends in an exception.

import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isSpanContextValid, type SpanContext } from "@opentelemetry/api";
import { connection } from "./connection.js";
import { activeRun } from "./run.js";
import { Refused, Unreachable } from "./transport.js";

const HOLD_SECONDS = 30;
const PAUSE_MS = 200;
/** A server that never took the request gets this long. One that did gets until the request expires. */
const ASK_MS = 500;

/** `unavailable` means that the server gave no usable answer, and `changed` that the arguments did not stay as shown. */
export type Refusal = "denied" | "expired" | "cancelled" | "unavailable" | "changed";

/** A gated function did not run. The message is written for the model to read. */
export class NotApproved extends Error {
  override readonly name = "NotApproved";
  readonly tool: string;
  readonly status: Refusal;
  readonly reason: string | null;

  constructor(tool: string, status: Refusal, reason: string | null) {
    super(`${tool} was not run (approval ${status})${reason ? `: ${reason}` : "."}`);
    this.tool = tool;
    this.status = status;
    this.reason = reason;
  }
}

export interface Question {
  readonly tool: string;
  readonly prompt: string;
  readonly expiresInSeconds: number;
}

interface Answer {
  readonly status: "pending" | "approved" | Refusal;
  readonly reason: string | null;
}

/** Resolves only if the request was approved. `action` is JSON text. Aborting withdraws the request. */
export async function approval(span: SpanContext, question: Question, action: string, signal: AbortSignal) {
  const isTraced = isSpanContextValid(span);
  // With tracing switched off there is no trace, and the request is a run of its own.
  const allPath = `/runs/${isTraced ? span.traceId : randomBytes(16).toString("hex")}/approvals`;
  const id = randomBytes(16).toString("hex");
  const head = JSON.stringify({ id, spanId: isTraced ? span.spanId : null, ...question });
  const expiry = performance.now() + question.expiresInSeconds * 1000;
  let wasCutOff = false;
  const insist = async <T>(deadline: number, request: () => Promise<T>): Promise<T> => {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        if (!(error instanceof Unreachable) || performance.now() >= deadline) throw error;
        wasCutOff = true;
        await sleep(PAUSE_MS, undefined, { signal });
      }
    }
  };
  let answer: Answer;
  try {
    const request = `${head.slice(0, -1)},"action":${action}}`;
    answer = await insist(performance.now() + ASK_MS, () => ask(signal, allPath, request));
    while (answer.status === "pending")
      answer = await insist(expiry, () => ask(signal, `${allPath}/${id}?wait=${HOLD_SECONDS}`));
    // The operator may have approved and then stopped the run while this process could hear neither.
    if (answer.status === "approved" && wasCutOff && activeRun()?.isStoppable)
      await insist(expiry, () => connection().lease.catchUp(signal));
  } catch (error) {
    // If this is lost, the end of the span withdraws the request.
    connection()
      .transport.control("DELETE", `${allPath}/${id}`)
      .catch(() => {});
    signal.throwIfAborted();
    const problem = error instanceof Unreachable ? "could not be reached" : "refused the request";
    throw new NotApproved(question.tool, "unavailable", `Runtower ${problem} (${(error as Error).message})`);
  }
  if (answer.status !== "approved") throw new NotApproved(question.tool, answer.status, answer.reason);
}

async function ask(signal: AbortSignal, path: string, body?: string): Promise<Answer> {
  const options = { signal, isAwaited: true, heldSeconds: body ? 0 : HOLD_SECONDS };
  const answer = (await connection().transport.control(body ? "POST" : "GET", path, body, options)) as Answer | null;
  if (typeof answer?.status !== "string") throw new Refused("the answer has no status");
  return answer;
}
