// The scope lives in the address. Every link of these pages is made here, which is what keeps it.

import { createContext, useContext, useMemo } from "react";
import { type Query, queryString } from "../api/client";
import { runHref, useAddress } from "../app/router";
import { filterQuery } from "../run-list/time-window";
import { agentPath } from "./agent-path";

/** The parts of the scope that can leave a panel empty. */
export const NARROWING = ["connector", "lifecycle", "execution", "session", "from", "to", "last"] as const;
const SCOPE = [...NARROWING, "descendants", "projectId", "trace"] as const;

export type Scope = Readonly<Partial<Record<(typeof SCOPE)[number], string>>>;

export interface Place {
  /** Absent where the page is about all agents. */
  readonly agentId?: string;
  readonly scope: Scope;
  /** Set on a run's own page, where the waterfall is at hand. */
  readonly showTree?: () => void;
}

export const PlaceContext = createContext<Place>({ scope: {} });

export function usePlace(): Place {
  return useContext(PlaceContext);
}

export function usePlaceInAddress(agentId?: string): Place {
  const { query } = useAddress();
  const text = queryString(Object.fromEntries(SCOPE.map((name) => [name, query.get(name)])));
  return useMemo(() => ({ agentId, scope: Object.fromEntries(new URLSearchParams(text)) }), [agentId, text]);
}

/** The scope as the API takes it. The trace only chooses a waterfall, and narrows nothing. */
export function scopeQuery({ session, trace: _trace, from, to, last, descendants, ...rest }: Scope): Query {
  return {
    ...rest,
    ...filterQuery({ from, to, last }),
    descendants: descendants === "false" ? false : undefined,
    runId: session,
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
}

/** This page, with some of its address changed. */
export function hereHref({ agentId, scope }: Place, changes: Query): string {
  // An address with a trace and no section opens the waterfall, which a link that only carries the trace must not.
  const view = scope.trace && "overview";
  return (agentId === undefined ? "/activity" : agentPath(agentId)) + queryString({ view, ...scope, ...changes });
}

export function agentHref({ scope, showTree }: Place, agentId: string, changes: Query = {}): string {
  // From a run, an agent's page is where its other runs are.
  return hereHref({ agentId, scope: showTree ? { projectId: scope.projectId } : scope }, changes);
}

export function directoryHref({ scope }: Place): string {
  return `/agents${queryString(scope)}`;
}

export function activityHref({ scope }: Place, changes: Query = {}): string {
  return hereHref({ scope }, changes);
}

export function waterfallHref(place: Place, runId: string, rowId?: string): string {
  if (place.showTree) return runHref(runId, { span: rowId, projectId: place.scope.projectId });
  return hereHref(place, { view: "traces", trace: runId, span: rowId });
}

/** The graph ignores these two filters, and so must whatever lists the records behind it. */
export function graphScope(scope: Scope): Scope {
  return { ...scope, lifecycle: undefined, execution: undefined };
}
