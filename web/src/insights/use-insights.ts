import type { UseQueryResult } from "@tanstack/react-query";
import { useRef } from "react";
import { getJson, runPath } from "../api/client";
import type { RunInsights } from "../api/schema.gen";
import { useLiveQuery } from "../ui/use-live-query";

const LEAST_PAUSE_MS = 1000;
/** Insights take a pass over the whole run, so a huge live run is asked for them less often. */
const PAUSE_PER_ANSWER_TIME = 10;

export function useInsights(runId: string, sequence: number): UseQueryResult<RunInsights> {
  const answerMs = useRef(0);
  return useLiveQuery({
    queryKey: ["insights", runId],
    version: sequence,
    intervalMs: Math.max(LEAST_PAUSE_MS, answerMs.current * PAUSE_PER_ANSWER_TIME),
    load: async (signal) => {
      const askedAtMs = performance.now();
      const insights = await getJson<RunInsights>(runPath(runId, "/insights"), { signal });
      answerMs.current = performance.now() - askedAtMs;
      return insights;
    },
  });
}
