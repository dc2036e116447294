import { useEffect, useRef, useSyncExternalStore } from "react";
import { queryString } from "../api/client";
import type { RunFilters, RunOrder } from "./filters";
import type { Listing } from "./listing";
import { type FeedState, RunFeed } from "./run-feed";

/** Outlives the page, so that coming back from a run finds the same rows at the same place. */
let latest: { key: string; feed: RunFeed } | undefined;

interface RunFeedView extends FeedState {
  readonly feed: RunFeed;
  /** The rows are still those of the previous filters. */
  readonly isOutdated: boolean;
}

export function useRunFeed(filters: RunFilters, order: RunOrder, version: number): RunFeedView {
  const key = queryString({ ...filters, ...order });
  if (latest?.key !== key) latest = { key, feed: new RunFeed(filters, order) };
  const { feed } = latest;
  const state = useSyncExternalStore(feed.subscribe, () => feed.state);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new version is the reason to fetch.
  useEffect(feed.refresh, [feed, version]);

  const previous = useRef<Listing>(undefined);
  useEffect(() => {
    if (state.listing || state.refreshError) previous.current = state.listing;
  }, [state]);
  const isOutdated = state.listing === undefined && state.refreshError === undefined;
  return { ...state, feed, isOutdated, listing: isOutdated ? previous.current : state.listing };
}
