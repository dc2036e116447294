import type { AgentRun, RunPage } from "../api/schema.gen";

export interface ListedRun {
  readonly key: string;
  readonly run: AgentRun;
  /** The cursor of the page that it came in. */
  readonly cursor: string | undefined;
}

/** The rows loaded so far. */
export interface Listing {
  readonly rows: readonly ListedRun[];
  readonly nextCursor: string | null;
  /** Runs on the newest first page that are held back, so that the rows being read do not move. */
  readonly heldBack: number;
}

export function firstListing(page: RunPage): Listing {
  return withNextPage({ rows: [], nextCursor: null, heldBack: 0 }, page);
}

/** A run whose figures changed can come again on a later page. It keeps its first place. */
export function withNextPage(listing: Listing, page: RunPage): Listing {
  const known = new Set(listing.rows.map((row) => row.key));
  const cursor = listing.nextCursor ?? undefined;
  const added = page.items.map((run) => ({ key: keyOf(run), run, cursor })).filter((row) => !known.has(row.key));
  return { ...listing, rows: [...listing.rows, ...added], nextCursor: page.nextCursor };
}

/** Takes newer figures without adding, removing or moving a row. */
export function withUpdates(listing: Listing, head: readonly AgentRun[], others: readonly AgentRun[]): Listing {
  const newer = new Map([...others, ...head].map((run) => [keyOf(run), run]));
  const known = new Set(listing.rows.map((row) => row.key));
  const rows = listing.rows.map((row) => {
    const run = newer.get(row.key);
    return run ? { ...row, run } : row;
  });
  return { ...listing, rows, heldBack: head.filter((run) => !known.has(keyOf(run))).length };
}

function keyOf(run: AgentRun): string {
  return `${run.id} ${run.projectId}`;
}
