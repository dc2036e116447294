// Tells the server which runs this process can stop or retry, and waits for such a command.

import { randomUUID } from "node:crypto";
import type { Transport } from "./transport.js";
import { Worker } from "./worker.js";

const HOLD_SECONDS = 20;
const MOST_RETRYABLE = 100;

type Command = { readonly commandId: string; readonly runId: string } & (
  | { readonly type: "stop" }
  | { readonly type: "retry"; readonly newRunId: string }
);

export class Lease {
  readonly #worker = new Worker("its lease", () => this.#renew());
  readonly #transport: Transport;
  readonly #path = `/leases/${randomUUID()}`;
  /** From the function that stops some work to its run: several pieces of work can share a trace. */
  readonly #stops = new Map<() => void, string>();
  readonly #retries = new Map<string, (newRunId: string) => void>();
  readonly #received: { runId: string; commandId: string }[] = [];
  /** Aborted once the server's copy of the lease is out of date. */
  #current = new AbortController();

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  offerStop(runId: string, stop: () => void): void {
    this.#stops.set(stop, runId);
    this.#noteChange();
  }

  withdrawStop(stop: () => void): void {
    if (this.#stops.delete(stop)) this.#noteChange();
  }

  offerRetry(runId: string, retry: (newRunId: string) => void): void {
    this.#retries.set(runId, retry);
    const [oldest] = this.#retries.keys();
    if (oldest && this.#retries.size > MOST_RETRYABLE) this.#retries.delete(oldest);
    this.#noteChange();
  }

  /** Obeys the commands that are waiting at the server, without the worker's pause. */
  async catchUp(signal: AbortSignal): Promise<void> {
    try {
      const body = JSON.stringify({ ...this.#offers(), received: [], waitSeconds: 0 });
      const answer = await this.#transport.control("PUT", this.#path, body, { signal, isAwaited: true });
      for (const command of (answer as { commands: Command[] }).commands) this.#obey(command);
    } finally {
      // This request may have overtaken a newer one.
      this.#noteChange();
    }
  }

  async release(timeoutMs: number): Promise<void> {
    if (!this.#offersAnything() && !this.#current.signal.aborted) return;
    this.#stops.clear();
    this.#retries.clear();
    this.#noteChange();
    await this.#worker.flush(timeoutMs);
  }

  #offers(): { stoppable: string[]; retryable: string[] } {
    return { stoppable: [...new Set(this.#stops.values())], retryable: [...this.#retries.keys()] };
  }

  #offersAnything(): boolean {
    return this.#stops.size + this.#retries.size > 0;
  }

  #noteChange(): void {
    this.#current.abort("changed");
    this.#worker.wake();
  }

  async #renew(): Promise<void> {
    this.#current = new AbortController();
    const { signal } = this.#current;
    // A change goes out in a request that is never cut short, so that a busy process still hears commands.
    await this.#exchange(0);
    try {
      while (!signal.aborted && this.#offersAnything()) await this.#exchange(HOLD_SECONDS, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  async #exchange(waitSeconds: number, signal?: AbortSignal): Promise<void> {
    const received = [...this.#received];
    const body = JSON.stringify({ ...this.#offers(), received, waitSeconds });
    const answer = await this.#transport.control("PUT", this.#path, body, { heldSeconds: waitSeconds, signal });
    this.#received.splice(0, received.length);
    for (const command of (answer as { commands: Command[] }).commands) this.#obey(command);
  }

  #obey(command: Command): void {
    const { runId, commandId } = command;
    this.#received.push({ runId, commandId });
    this.#noteChange();
    if (command.type === "stop") {
      for (const [stop, run] of this.#stops) if (run === runId) stop();
    } else if (command.type === "retry") {
      const retry = this.#retries.get(runId);
      // Taking the handler out is what makes a command that is sent again harmless.
      this.#retries.delete(runId);
      retry?.(command.newRunId);
    }
  }
}
