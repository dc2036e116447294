// Sends what has gathered, one attempt at a time, and backs off while the server is away.

import { Unreachable } from "./transport.js";

const GATHER_MS = 20;
const LONGEST_PAUSE_MS = 1000;
/** A server that failed the last attempt gets one more short chance at a flush. */
const FAILING_FLUSH_MS = 200;

export class Worker {
  readonly #name: string;
  readonly #send: () => Promise<void>;
  #timer: NodeJS.Timeout | undefined;
  #attempts: Promise<void> = Promise.resolve();
  #failures = 0;
  #hasWarned = false;

  constructor(name: string, send: () => Promise<void>) {
    this.#name = name;
    this.#send = send;
  }

  wake(): void {
    this.#timer ??= setTimeout(
      () => this.#queue(),
      Math.min(GATHER_MS * 2 ** this.#failures, LONGEST_PAUSE_MS),
    ).unref();
  }

  /** Waits for one more attempt, and says whether it succeeded. Its timer keeps the process alive meanwhile. */
  flush(timeoutMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, this.#failures ? Math.min(timeoutMs, FAILING_FLUSH_MS) : timeoutMs, false);
      this.#queue().then(() => {
        clearTimeout(timer);
        resolve(this.#failures === 0);
      });
    });
  }

  #queue(): Promise<void> {
    this.#attempts = this.#attempts.then(() => this.#attempt());
    return this.#attempts;
  }

  async #attempt(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      await this.#send();
      this.#failures = 0;
    } catch (error) {
      // An absent server is ordinary. A refusal is a mistake in the settings, and is said once.
      if (!(error instanceof Unreachable || this.#hasWarned)) {
        this.#hasWarned = true;
        process.emitWarning(`runtower could not send ${this.#name}: ${error}`);
      }
      this.#failures += 1;
      this.wake();
    }
  }
}
