import { type ReactElement, useMemo } from "react";
import { PlaceContext } from "../agents/place";
import { Trouble } from "../agents/Trouble";
import { getJson, runPath } from "../api/client";
import type { LifecycleGraph } from "../api/schema.gen";
import { useAddress } from "../app/router";
import { useLiveQuery } from "../ui/use-live-query";
import { GraphPanel } from "./GraphPanel";

interface RunGraphProps {
  readonly runId: string;
  /** Throttled: each change asks the server again. */
  readonly sequence: number;
  readonly onShowTree: () => void;
}

/** The run page's Graph view. */
export function RunGraph({ runId, sequence, onShowTree }: RunGraphProps): ReactElement {
  const projectId = useAddress().query.get("projectId") ?? undefined;
  const place = useMemo(
    () => ({ scope: { session: runId, projectId }, showTree: onShowTree }),
    [runId, projectId, onShowTree],
  );
  const result = useLiveQuery({
    queryKey: ["run-graph", runId, projectId],
    version: sequence,
    intervalMs: 250,
    load: (signal) => getJson<LifecycleGraph>(runPath(runId, "/graph"), { signal }),
  });
  return (
    <PlaceContext value={place}>
      <div className="panel-scroller run-graph">
        <Trouble what="The graph" result={result} />
        {result.data && <GraphPanel graph={result.data} />}
      </div>
    </PlaceContext>
  );
}
