import { getJson, runPath } from "../api/client";

let early: { readonly runId: string; readonly body: Promise<unknown>; readonly abort: AbortController } | undefined;

/** The run that a page's path names. */
export function runIdIn(path: string): string | undefined {
  return /^\/runs\/([^/]+)\/?$/.exec(path)?.[1];
}

/** Lets the server build the snapshot while the browser is still loading the code that draws it. */
export function requestSnapshotEarly(runId: string): void {
  const abort = new AbortController();
  early = { runId, body: requestSnapshot(runId, abort.signal), abort };
  // Whoever takes the request over sees its failure.
  early.body.catch(() => {});
}

/** Not yet validated. */
export function requestSnapshot(runId: string, signal: AbortSignal): Promise<unknown> {
  const started = early;
  early = undefined;
  if (started?.runId !== runId) return getJson(runPath(runId), { query: { encoding: "compact" }, signal });
  signal.addEventListener("abort", () => started.abort.abort());
  return started.body;
}
