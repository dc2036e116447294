import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { getJson, runPath } from "../api/client";
import type { CriticalPath } from "../api/schema.gen";
import type { SpanTree, TimeRange } from "../run/span-tree";
import { useThrottled } from "../ui/use-throttled";

const NO_STRETCHES: readonly TimeRange[] = [];

/** Asks the server for the critical path through the mounted rows only. Without an answer the tree draws without it. */
export function useCriticalPath(
  runId: string,
  sequence: number,
  isChanging: boolean,
  spanIds: readonly string[],
  { originMs, order }: SpanTree,
): (spanId: string, folded: boolean) => readonly TimeRange[] {
  // The server walks the whole run for each answer, and analyses it anew if it has changed. Such runs ask less often.
  const intervalMs = 250 + order.length / (isChanging ? 25 : 200);
  // Throttled as one, or a new sequence would first ask about rows that have since been scrolled away.
  const question = useThrottled(`${sequence} ${spanIds.slice(0, 500).join(",")}`, intervalMs);
  const [, spans] = question.split(" ");
  const { data } = useQuery({
    queryKey: ["critical-path", runId, question],
    queryFn: ({ signal }) => getJson<CriticalPath>(runPath(runId, "/critical-path"), { query: { spans }, signal }),
    enabled: spans !== "",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return useMemo(() => {
    if (data === undefined) return () => NO_STRETCHES;
    const shiftMs = Date.parse(`${data.origin.slice(0, 23)}Z`) - originMs + Number(data.origin.slice(23, 29)) / 1e6;
    const stretch = ([fromMs, toMs]: number[]): TimeRange => ({ fromMs: fromMs + shiftMs, toMs: toMs + shiftMs });
    const rows = new Map(data.rows.map((row) => [row.spanId, row]));
    return (spanId, folded) => {
      const row = rows.get(spanId);
      if (row === undefined) return NO_STRETCHES;
      return folded ? [stretch(row.whole)] : row.own.map(stretch);
    };
  }, [data, originMs]);
}
