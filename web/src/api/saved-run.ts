import type { Query } from "./client";

/** What stands in for the server when the page is an exported file. */
export interface SavedRun {
  readonly runId: string;
  readonly exportedAt: string;
  readonly hasPayloads: boolean;
  readonly answer: (path: string, query: Query) => Promise<Response>;
}

/** Absent on a page that a server gave. */
export let savedRun: SavedRun | undefined;

export function answerFrom(run: SavedRun): void {
  savedRun = run;
}
