import { SearchX, Waypoints } from "lucide-react";
import { lazy, type ReactElement, Suspense, useState } from "react";
import type { InspectorTab } from "../inspector/SpanInspector";
import type { TraceView } from "../run/trace-view";
import { EmptyState } from "../ui/EmptyState";
import { SkeletonLines } from "../ui/Skeleton";
import { useThrottled } from "../ui/use-throttled";
import { MatchBar } from "./MatchBar";
import { Minimap } from "./Minimap";
import type { RowWindow } from "./row-window";
import { TraceFooter } from "./TraceFooter";
import { TraceTree } from "./TraceTree";
import type { Timeline } from "./timeline";
import "./trace.css";

const RunPayloadSearch = lazy(async () => ({ default: (await import("../search/RunPayloadSearch")).RunPayloadSearch }));

interface TracePanelProps {
  readonly view: TraceView;
  readonly rowWindow: RowWindow;
  readonly timeline: Timeline;
  readonly sequence: number;
  readonly onSelect: (spanId: string, tab?: InspectorTab) => void;
}

/** The Tree view: minimap, rows and footer. */
export function TracePanel({ onSelect, ...treeProps }: TracePanelProps): ReactElement {
  const { view, timeline } = treeProps;
  const query = view.filter.query.trim();
  const [inPayloads, setInPayloads] = useState(false);
  if (inPayloads && query === "") setInPayloads(false);
  return (
    <>
      <Minimap view={view} timeline={timeline} />
      {view.matches !== undefined && (
        <MatchBar view={view} inPayloads={inPayloads} onInPayloadsChange={setInPayloads} />
      )}
      {inPayloads ? (
        <PayloadHits runId={view.document.run.id} query={query} onSelect={onSelect} />
      ) : view.rows.slots.length > 0 ? (
        <TraceTree {...treeProps} />
      ) : (
        <NoRows filtered={view.matches !== undefined} />
      )}
      <TraceFooter view={view} />
    </>
  );
}

function PayloadHits({
  runId,
  query,
  onSelect,
}: { runId: string; query: string } & Pick<TracePanelProps, "onSelect">): ReactElement {
  const settledQuery = useThrottled(query, 250);
  return (
    <div className="panel-scroller">
      <Suspense fallback={<SkeletonLines label="Searching payloads" />}>
        <RunPayloadSearch runId={runId} query={settledQuery} onSelect={onSelect} />
      </Suspense>
    </div>
  );
}

function NoRows({ filtered }: { filtered: boolean }): ReactElement {
  if (!filtered)
    return (
      <EmptyState icon={Waypoints} title="No spans yet">
        They appear here as they arrive.
      </EmptyState>
    );
  return (
    <EmptyState icon={SearchX} title="No span matches">
      This search covers names, summaries, errors and span ids. Prompts, arguments and results are payloads.
    </EmptyState>
  );
}
