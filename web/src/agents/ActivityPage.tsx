import type { ReactElement } from "react";
import { useTitle } from "../app/title";
import { Dashboard } from "./Dashboard";
import { FleetHeader } from "./FleetHeader";
import { ActivityOverview } from "./panels/ActivityOverview";
import { PlaceContext, usePlaceInAddress } from "./place";
import { ScopeBar } from "./ScopeBar";
import { Trouble } from "./Trouble";
import { useAgentView } from "./use-scoped";

/** All agents at once, or with `session` in the address all that worked in one root session. */
export function ActivityPage(): ReactElement {
  useTitle("Agent activity");
  const place = usePlaceInAddress();
  const result = useAgentView("/agent-activity", place.scope);
  const view = result.data;
  return (
    <PlaceContext value={place}>
      <div className="agent-page">
        <FleetHeader on="activity">
          <ScopeBar
            connectors={view?.coverage.map((source) => source.connector) ?? []}
            executions={place.scope.session ? view?.executions : undefined}
            isStale={result.isRefetchError}
          />
        </FleetHeader>
        <Trouble what="The activity" result={result} />
        {view && (
          <Dashboard view={view} isOutdated={result.isPlaceholderData} overview={<ActivityOverview view={view} />} />
        )}
      </div>
    </PlaceContext>
  );
}
