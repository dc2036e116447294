// Requests to the server's sender routes. They go straight to the server: no proxy, no redirect.

import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { context, ROOT_CONTEXT } from "@opentelemetry/api";
import { suppressTracing } from "@opentelemetry/core";

const TIMEOUT_MS = 5000;
const TRY_LATER = new Set([429, 502, 503, 504]);

/** The server did not answer, or asked for the request to be repeated later. */
export class Unreachable extends Error {}

/** The server answered, and repeating the request would not change the answer. */
export class Refused extends Error {}

export interface RequestOptions {
  /** How long the server may hold the request. */
  readonly heldSeconds?: number;
  readonly signal?: AbortSignal;
  /** Only a request that the agent is waiting for may keep the process alive. */
  readonly isAwaited?: boolean;
}

export class Transport {
  readonly #url: string;
  readonly #headers: Record<string, string>;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(url: string, key?: string, project?: string) {
    if (!/^https?:\/\/./.test(url)) throw new TypeError(`Runtower's URL must start with http:// or https://: ${url}`);
    this.#url = url.replace(/\/+$/, "");
    this.#headers = {
      ...(key && { authorization: `Bearer ${key.trim()}` }),
      ...(project && { "x-runtower-project": project }),
    };
    this.#protocol = url.startsWith("https:") ? https : http;
    // Our own agent, because the global one may have been pointed at a proxy.
    this.#agent = new this.#protocol.Agent({ keepAlive: true });
  }

  async export(body: Uint8Array): Promise<void> {
    await this.#request("POST", "/v1/traces", body, "application/x-protobuf", {});
  }

  /** `body` is JSON text, so that the caller decides how numbers are written. */
  async control(method: string, path: string, body?: string, options: RequestOptions = {}): Promise<unknown> {
    const answer = await this.#request(method, `/api/v1/control${path}`, body, "application/json", options);
    try {
      return JSON.parse(answer || "null");
    } catch {
      throw new Refused("the answer is not JSON");
    }
  }

  async #request(
    method: string,
    path: string,
    body: Uint8Array | string | undefined,
    contentType: string,
    { heldSeconds = 0, signal, isAwaited = false }: RequestOptions,
  ): Promise<string> {
    const headers = { ...this.#headers, "content-type": contentType };
    const options = { method, headers, signal, agent: this.#agent, timeout: TIMEOUT_MS + heldSeconds * 1000 };
    const { host } = new URL(this.#url);
    // Traced, each export would make a span to export.
    const request = context.with(suppressTracing(ROOT_CONTEXT), () =>
      this.#protocol.request(this.#url + path, options),
    );
    request.on("socket", (socket) => isAwaited || socket.unref());
    request.on("timeout", () => request.destroy(new Error("timed out")));
    const [status, text] = await new Promise<[number, string]>((resolve, reject) => {
      const fail = (error: Error) => reject(new Unreachable(`${host}: ${error.message}`));
      request.on("error", fail).end(body);
      request.on("response", (response) => {
        buffer(response).then((bytes) => resolve([response.statusCode ?? 0, bytes.toString()]), fail);
      });
    });
    if (TRY_LATER.has(status)) throw new Unreachable(`${host}: HTTP ${status}`);
    if (status >= 300) throw new Refused(`HTTP ${status} ${text.slice(0, 300)}`);
    return text;
  }
}
