import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Server } from "./server";

export const FIXTURES: string = resolve(import.meta.dirname, "../../../fixtures");

/** Sends a folder of recorded OTLP requests, in order. */
export async function sendExports(server: Server, folder: string): Promise<void> {
  for (const file of readdirSync(folder).sort()) {
    const [, signal, encoding] = /^\d+\.(\w+)\.(pb|json)$/.exec(file) ?? [];
    if (signal === undefined) continue;
    const headers = { "Content-Type": encoding === "pb" ? "application/x-protobuf" : "application/json" };
    await server.fetch(`/v1/${signal}`, { method: "POST", headers, body: readFileSync(join(folder, file)) });
  }
}

/** Sends a recorded session by all three of its rails. */
export async function sendSession(server: Server, folder: string, connector: string): Promise<void> {
  for (const line of readFileSync(join(folder, "hooks.jsonl"), "utf8").trim().split("\n")) {
    const { receivedAt, payload } = JSON.parse(line);
    const headers = { "x-runtower-observed-at": receivedAt };
    await server.fetch(`/api/v1/hooks/${connector}`, { method: "POST", headers, body: JSON.stringify(payload) });
  }
  await sendExports(server, join(folder, "otlp"));
  for (const file of readdirSync(join(folder, "transcripts"), { recursive: true, encoding: "utf8" })) {
    const path = join(folder, "transcripts", file);
    if (!statSync(path).isFile()) continue;
    const request = { method: "POST", body: readFileSync(path) };
    await server.fetch(`/api/v1/transcripts/${connector}?file=${encodeURIComponent(file)}`, request);
  }
}
