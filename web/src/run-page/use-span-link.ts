import { useCallback, useEffect, useRef } from "react";
import { replaceQuery, useAddress } from "../app/router";
import type { InspectorTab } from "../inspector/SpanInspector";
import type { TraceView } from "../run/trace-view";

export interface SpanLink {
  readonly tab: InspectorTab | undefined;
  readonly onTabChange: (tab: InspectorTab) => void;
  readonly onSelect: (spanId: string, tab?: InspectorTab) => void;
}

const TABS: readonly InspectorTab[] = ["overview", "input", "output", "error", "attributes", "events", "raw"];

/** Keeps `?span=` and `&tab=` in step with the inspector, both ways. Nothing else of the view enters the address. */
export function useSpanLink(view: TraceView): SpanLink {
  const { query } = useAddress();
  const linkedId = query.get("span") ?? undefined;
  const viewedId = view.awaitedId ?? (view.hasChosen && view.inspecting ? view.selectedId : undefined);
  const agreedId = useRef(linkedId);
  useEffect(() => {
    // Whichever side moved since they last agreed leads.
    if (linkedId !== agreedId.current && linkedId !== undefined) {
      agreedId.current = linkedId;
      view.inspectId(linkedId);
    } else if (viewedId !== linkedId) {
      agreedId.current = viewedId;
      replaceQuery(viewedId === undefined ? { span: undefined, tab: undefined } : { span: viewedId });
    }
  }, [linkedId, viewedId, view]);

  const onSelect = useCallback(
    (spanId: string, tab?: InspectorTab) => {
      view.inspectId(spanId);
      replaceQuery({ tab });
    },
    [view],
  );
  return { tab: TABS.find((tab) => tab === query.get("tab")), onTabChange, onSelect };
}

function onTabChange(tab: InspectorTab): void {
  replaceQuery({ tab });
}
