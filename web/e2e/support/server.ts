import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { exportRequest, type OtlpSpan } from "./spans";

export const BINARY: string =
  process.env.RUNTOWER_BIN ?? resolve(import.meta.dirname, "../../../target/debug/runtower");

/** The real binary, on a free port and a scratch folder. */
export class Server {
  readonly token = randomBytes(16).toString("hex");
  readonly dataDir = mkdtempSync(join(tmpdir(), "runtower-e2e-"));
  url = "";
  signInLink = "";
  private process: ChildProcess | undefined;

  /** After a `stop`, it comes back on the same port with the same data. */
  async start(env: Record<string, string> = {}): Promise<void> {
    const port = this.url === "" ? "0" : new URL(this.url).port;
    const webDir = process.env.RUNTOWER_WEB_DIR;
    const child = spawn(
      BINARY,
      ["serve", "--port", port, "--grpc-port", "0", "--data-dir", this.dataDir, "--no-open"],
      {
        env: {
          HOME: this.dataDir,
          RUNTOWER_TOKEN: this.token,
          ...(webDir ? { RUNTOWER_WEB_DIR: webDir } : {}),
          ...env,
        },
        stdio: ["ignore", "pipe", "pipe"],
      },
    );
    this.process = child;
    this.signInLink = await new Promise<string>((found, failed) => {
      let output = "";
      const read = (chunk: Buffer): void => {
        output += chunk;
        const link = /(https?:\S+#code=\S+)\s/.exec(output)?.[1];
        this.url = /listening on (http:\S+)\s/.exec(output)?.[1] ?? this.url;
        if (link !== undefined) found(link);
      };
      child.stdout.on("data", read);
      child.stderr.on("data", read);
      child.on("error", failed);
      child.on("exit", () => failed(new Error(`The server ended before it listened:\n${output}`)));
    });
  }

  /** As abrupt as `kill -9`. */
  async stop(): Promise<void> {
    const child = this.process;
    this.process = undefined;
    if (child?.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    child.kill("SIGKILL");
    await once(child, "exit");
  }

  async restart(env: Record<string, string> = {}): Promise<void> {
    await this.stop();
    await this.start(env);
  }

  async dispose(): Promise<void> {
    await this.stop();
    rmSync(this.dataDir, { recursive: true, force: true });
  }

  /** Exports spans as OTLP JSON, and returns once the server has acknowledged them. */
  async send(spans: readonly OtlpSpan[], resource: Record<string, string> = {}): Promise<void> {
    for (let from = 0; from < spans.length; from += 5000) {
      await this.post("/v1/traces", exportRequest(spans.slice(from, from + 5000), resource));
    }
  }

  /** `path` is relative to `/api/v1`. */
  async get<Body>(path: string): Promise<Body> {
    return (await this.fetch(`/api/v1${path}`)).json() as Promise<Body>;
  }

  /** `path` is relative to the server's root. */
  post(path: string, body: unknown): Promise<Response> {
    return this.fetch(path, { method: "POST", body: JSON.stringify(body) });
  }

  async fetch(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json", ...init.headers };
    const response = await fetch(this.url + path, { ...init, headers });
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return response;
  }
}
