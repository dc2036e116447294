import type { ReactElement } from "react";
import type { AgentView } from "../../api/schema.gen";
import { GraphPanel } from "../../graph/GraphPanel";
import { Executions } from "./Executions";
import { PhaseTimeline } from "./PhaseTimeline";
import { RecoveryPath } from "./RecoveryPath";
import { LatencyByClass, Throughput } from "./time-charts";
import { Models, Tools } from "./work-tables";

export function AgentOverview({ view }: { view: AgentView }): ReactElement {
  return (
    <>
      <PhaseTimeline view={view} />
      {view.graph && <GraphPanel graph={view.graph} />}
      <div className="panel-pair">
        <div className="panels">
          <Models view={view} />
          <Tools view={view} />
        </div>
        <RecoveryPath view={view} firstRows={4} />
        <Throughput view={view} />
        <LatencyByClass view={view} />
      </div>
      <Executions view={view} />
    </>
  );
}
