import type { UseQueryResult } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useChanges } from "../api/changes";
import { ApiError, getJson, type Query } from "../api/client";
import type { AgentView, ScopedRun, StepPage } from "../api/schema.gen";
import { serverNow } from "../ui/clock";
import { runViewStatus } from "../ui/Status";
import { useLiveQuery } from "../ui/use-live-query";
import { graphScope, type Place, type Scope, scopeQuery } from "./place";

const PAUSE_MS = 250;
const RETRY_MS = 1500;
const LEASE_LOOK_MS = 3000;
const WINDOW_STEP_MS = 30_000;

/** Every sum of a page. A lease begins and ends with no word from the server, so Stop needs a look now and then. */
export function useAgentView(path: string, scope: Scope): UseQueryResult<AgentView> {
  const result = useScoped<AgentView>(path, scope);
  const { data, isFetching, refetch } = result;
  const isWatching = !isFetching && data?.runs.some(mayHoldLease);
  useEffect(() => {
    if (!isWatching) return;
    const timer = setInterval(() => document.hidden || refetch({ cancelRefetch: false }), LEASE_LOOK_MS);
    return () => clearInterval(timer);
  }, [isWatching, refetch]);
  return result;
}

function mayHoldLease({ run }: ScopedRun): boolean {
  if (run.status !== "running" || run.session) return false;
  return run.capabilities.canStop || runViewStatus(run, serverNow()) !== "silent";
}

function useScoped<Answer>(path: string, scope: Scope, query: Query = {}): UseQueryResult<Answer> {
  return useCurrent([path, query], scope, (signal) =>
    getJson<Answer>(path, { query: { ...scopeQuery(scope), ...query }, signal }),
  );
}

export function useSteps({ agentId, scope }: Place, query: Query): UseQueryResult<StepPage> {
  return useScoped("/agent-steps", query.owner ? graphScope(scope) : scope, { agent: agentId, ...query });
}

/** Keeps an answer about a scope current. While the scope changes, the old answer stays as a placeholder. */
export function useCurrent<Answer>(
  key: readonly unknown[],
  scope: Scope,
  load: (signal: AbortSignal) => Promise<Answer>,
): UseQueryResult<Answer> {
  const { runsVersion, approvalsVersion } = useChanges();
  const [nudges, setNudges] = useState(0);
  const result = useLiveQuery({
    queryKey: ["agents", key, { ...scope, trace: undefined }],
    version: runsVersion + approvalsVersion + nudges,
    intervalMs: PAUSE_MS,
    keepPrevious: true,
    load,
  });
  // No word comes from the server when a rebuild ends, or when work leaves a rolling window.
  const isPassing = result.error instanceof ApiError && result.error.isPassing;
  const nudgeMs = isPassing ? RETRY_MS : scope.last ? WINDOW_STEP_MS : undefined;
  useEffect(() => {
    if (nudgeMs === undefined) return;
    const timer = setInterval(() => document.hidden || setNudges((count) => count + 1), nudgeMs);
    return () => clearInterval(timer);
  }, [nudgeMs]);
  return result;
}
