import { keepPreviousData, type QueryKey, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";

interface LiveQueryOptions<Data> {
  readonly queryKey: QueryKey;
  /** Moves whenever the answer may have changed. */
  readonly version: number;
  /** The least pause between an answer and the next request. */
  readonly intervalMs: number;
  readonly load: (signal: AbortSignal) => Promise<Data>;
  /** Shows the previous key's answer until the new one comes. */
  readonly keepPrevious?: boolean;
}

/**
 * Fetches again when `version` moves. With the version in the key, each change would abort the request before it, and
 * a busy run would never get an answer.
 */
export function useLiveQuery<Data>(options: LiveQueryOptions<Data>): UseQueryResult<Data> {
  const { queryKey, version, intervalMs, load, keepPrevious } = options;
  const askedVersion = useRef(version);
  const query = useQuery({
    queryKey,
    queryFn: ({ signal }) => {
      askedVersion.current = version;
      return load(signal);
    },
    // Answers hold users' text, and have no byte budget here, so they last only while they are shown.
    gcTime: 0,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
  });
  const { isFetching, refetch } = query;
  const answeredAtMs = Math.max(query.dataUpdatedAt, query.errorUpdatedAt);
  useEffect(() => {
    if (isFetching || askedVersion.current === version) return;
    const timer = setTimeout(() => refetch({ cancelRefetch: false }), answeredAtMs + intervalMs - Date.now());
    return () => clearTimeout(timer);
  }, [version, isFetching, answeredAtMs, intervalMs, refetch]);
  return query;
}
