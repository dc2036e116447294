import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { getJson } from "../api/client";
import type { SearchHit, SearchPage } from "../api/schema.gen";

const HITS_PER_STEP = 50;

export interface HitSearch {
  readonly hits: readonly SearchHit[];
  readonly isSearching: boolean;
  /** Some runs have not been looked at yet. */
  readonly hasMore: boolean;
  readonly error: unknown;
  readonly findMore: () => void;
  readonly retry: () => void;
}

/** The server scans for a bounded time and then answers, even with nothing, so this asks on until it has enough. */
export function useHits(scope: { q: string; runId?: string; projectId?: string }): HitSearch {
  const [wanted, setWanted] = useState(HITS_PER_STEP);
  const search = useInfiniteQuery({
    queryKey: ["search", scope],
    queryFn: ({ pageParam: cursor, signal }) =>
      getJson<SearchPage>("/search", { query: { ...scope, cursor, limit: HITS_PER_STEP }, signal }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.nextCursor,
    gcTime: 0,
  });
  const { data, error, hasNextPage, isFetching, fetchNextPage, refetch } = search;
  const hits = data?.pages.flatMap((page) => page.items) ?? [];
  const goesOn = hasNextPage && hits.length < wanted && error === null;
  useEffect(() => {
    if (data && goesOn && !isFetching) void fetchNextPage();
  }, [data, goesOn, isFetching, fetchNextPage]);
  return {
    hits,
    isSearching: isFetching || goesOn,
    hasMore: hasNextPage,
    error,
    findMore: () => setWanted(hits.length + HITS_PER_STEP),
    retry: () => void (data ? fetchNextPage() : refetch()),
  };
}
