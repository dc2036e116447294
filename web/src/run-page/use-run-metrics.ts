import { useEffect, useRef } from "react";
import { record } from "../diagnostics/metrics";
import { FAILED } from "../run/span-table";
import type { TraceView } from "../run/trace-view";

/** How long it takes a reader to get somewhere. */
export function useRunMetrics(view: TraceView, openedAtMs: number): void {
  const isSearching = view.filter.query !== "";
  const chosen = view.hasChosen ? view.selected : undefined;
  const spanCount = view.tree.order.length;
  const searchBeganMs = useRef<number>(undefined);
  const hasFoundFailure = useRef(false);

  useEffect(() => record("snapshot_to_trace_ms", performance.now() - openedAtMs), [openedAtMs]);
  useEffect(() => record("retained_entities", spanCount), [spanCount]);
  useEffect(() => {
    searchBeganMs.current = isSearching ? performance.now() : undefined;
  }, [isSearching]);
  useEffect(() => {
    if (chosen === undefined) return;
    if (searchBeganMs.current !== undefined)
      record("search_to_selection_ms", performance.now() - searchBeganMs.current);
    searchBeganMs.current = undefined;
    if (hasFoundFailure.current || !(view.tree.spans.flags[chosen] & FAILED)) return;
    hasFoundFailure.current = true;
    record("failure_discovery_ms", performance.now() - openedAtMs);
  }, [chosen, view, openedAtMs]);
}
