import { getJson, type Query } from "../api/client";
import type { AgentRun, RunPage } from "../api/schema.gen";
import type { RunFilters, RunOrder } from "./filters";
import { firstListing, type ListedRun, type Listing, withNextPage, withUpdates } from "./listing";
import { filterQuery } from "./time-window";

export const PAGE_SIZE = 100;

export interface FeedState {
  readonly listing?: Listing;
  readonly refreshError?: unknown;
  readonly moreError?: unknown;
}

/** One filtered, sorted list of runs. It makes one request at a time, so answers cannot overtake each other. */
export class RunFeed {
  state: FeedState = {};
  /** The rows on screen once the user has scrolled past the first. While there are any, no row moves. */
  reading: readonly ListedRun[] = [];
  scrollTop = 0;
  private readonly listeners = new Set<() => void>();
  private readonly wanted = new Set<"refresh" | "more">();
  private controller: AbortController | undefined;

  constructor(
    private readonly filters: RunFilters,
    private readonly order: RunOrder,
  ) {}

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => {
      this.listeners.delete(listener);
      if (this.listeners.size > 0) return;
      this.controller?.abort();
      this.controller = undefined;
      this.wanted.clear();
    };
  };

  readonly refresh = (): void => void this.ask("refresh");
  readonly loadMore = (): void => void this.ask("more");

  private async ask(task: "refresh" | "more"): Promise<void> {
    this.wanted.add(task);
    if (this.controller) return;
    this.controller = new AbortController();
    const { signal } = this.controller;
    // Iterating a set also visits what is added to it meanwhile.
    for (const next of this.wanted) {
      this.wanted.delete(next);
      const change: FeedState = await (next === "more"
        ? this.nextPage(signal).then(
            (listing) => ({ listing, moreError: undefined }),
            (moreError: unknown) => ({ moreError }),
          )
        : this.refreshed(signal).then(
            (listing) => ({ listing, refreshError: undefined }),
            (refreshError: unknown) => ({ refreshError }),
          ));
      if (signal.aborted) return;
      this.state = { ...this.state, ...change };
      for (const listener of this.listeners) listener();
    }
    this.controller = undefined;
  }

  private async nextPage(signal: AbortSignal): Promise<Listing | undefined> {
    const { listing } = this.state;
    if (!listing?.nextCursor) return listing;
    return withNextPage(listing, await this.page({ cursor: listing.nextCursor }, signal));
  }

  private async refreshed(signal: AbortSignal): Promise<Listing> {
    const head = await this.page({}, signal);
    const { listing } = this.state;
    if (listing === undefined || this.reading.length === 0) return firstListing(head);
    const inHead = new Set(head.items.map((run) => run.id));
    const missed = this.reading.filter((row) => !inHead.has(row.run.id));
    return withUpdates(listing, head.items, await this.around(missed, signal));
  }

  /** The current figures of some neighbouring rows. */
  private async around(rows: readonly ListedRun[], signal: AbortSignal): Promise<AgentRun[]> {
    if (rows[0] === undefined) return [];
    const starts = rows.map((row) => Date.parse(row.run.startedAt));
    // By time where that is the order, as it also finds a run that has since left the status filter.
    const place =
      this.order.sort === "started"
        ? {
            status: undefined,
            from: new Date(Math.min(...starts)).toISOString(),
            to: new Date(Math.max(...starts) + 1).toISOString(),
          }
        : { cursor: rows[0].cursor };
    return (await this.page({ ...place, limit: 3 * PAGE_SIZE }, signal)).items;
  }

  private page(query: Query, signal: AbortSignal): Promise<RunPage> {
    return getJson("/agent-runs", {
      query: { ...filterQuery(this.filters), ...this.order, limit: PAGE_SIZE, ...query },
      signal,
    });
  }
}
