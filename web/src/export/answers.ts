// Reads the answers that crates/server/src/export/html.rs put after the page.

import { type Query, queryString, runPath } from "../api/client";
import type { SavedRun } from "../api/saved-run";
import type { RunSnapshot } from "../api/schema.gen";

type Answers = Readonly<Record<string, unknown>>;

const ROWS_PER_PART = 100;
const PARTS_KEPT = 8;

const unpacked = new Map<string, Promise<Answers>>();

export async function readSavedRun(): Promise<SavedRun> {
  const run = await part("run");
  const snapshot = run[""] as RunSnapshot;
  const ids = snapshot.columns?.ids.match(/.{16}/g) ?? [];
  const rowOf = new Map(ids.map((id, row) => [id, row]));
  const hasPayloads = snapshot.run.capabilities.canReadPayloads;
  const root = runPath(snapshot.run.id);

  const answer = async (path: string, { kind, cursor }: Query): Promise<Response> => {
    if (!path.startsWith(root)) return refusal(404, "An exported file holds only its own run.");
    const key = path.slice(root.length) + queryString({ kind, cursor });
    if (key.startsWith("/conversation") && !hasPayloads) return refusal(403, "This export has no payloads.");
    const row = rowOf.get(/^\/spans\/(\w+)/.exec(key)?.[1] ?? "");
    const found = run[key] ?? (await part(row === undefined ? key : `rows ${Math.floor(row / ROWS_PER_PART)}`))[key];
    if (found === undefined) return refusal(404, "This is not in the exported file.");
    if (!path.endsWith("/download")) return Response.json(found);
    const [type, text] = found as [string, string];
    return new Response(text, { headers: { "Content-Type": type } });
  };
  return { runId: snapshot.run.id, exportedAt: snapshot.serverTime, hasPayloads, answer };
}

function part(name: string): Promise<Answers> {
  const answers = unpacked.get(name) ?? unpack(name);
  unpacked.delete(name);
  unpacked.set(name, answers);
  for (const oldest of [...unpacked.keys()].slice(0, -PARTS_KEPT)) unpacked.delete(oldest);
  return answers;
}

async function unpack(name: string): Promise<Answers> {
  const base64 = document.getElementById(name)?.textContent;
  if (!base64) return {};
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function refusal(status: number, message: string): Response {
  return Response.json({ code: "NOT_EXPORTED", message }, { status });
}
