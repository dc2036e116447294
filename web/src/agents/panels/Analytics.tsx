import type { ReactElement } from "react";
import type { AgentView } from "../../api/schema.gen";
import { DataTable } from "../../ui/DataTable";
import { formatCount } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { CLASSES, ClassIcon, ShareBar } from "../marks";
import { describeOutcomes } from "../wording";
import { ActiveAgents, CostOverTime, ErrorRate, LatencyHeatmap, TokensOverTime } from "./time-charts";
import { Destinations, Models, OperationClasses, Tools } from "./work-tables";

export function Analytics({ view }: { view: AgentView }): ReactElement {
  return (
    <>
      <div className="panel-pair">
        <TokensOverTime view={view} />
        <CostOverTime view={view} />
      </div>
      <Models view={view} />
      <div className="panel-pair">
        <Tools view={view} />
        <Destinations view={view} />
        <ErrorRate view={view} />
        <LatencyHeatmap view={view} />
        <div className="panels">
          <OperationClasses view={view} />
          <ActiveAgents view={view} />
        </div>
        <Funnel view={view} />
      </div>
    </>
  );
}

function Funnel({ view: { overview } }: { view: AgentView }): ReactElement {
  const most = Math.max(...overview.funnel.map((stage) => stage.count));
  return (
    <Panel title="Lifecycle funnel" note="From starts to ends">
      <DataTable
        label="Lifecycle funnel"
        rows={overview.funnel}
        rowKey={(stage) => stage.class}
        columns={[
          {
            name: "Stage",
            width: 150,
            cell: (stage) => (
              <span className="named">
                <ClassIcon of={stage.class} />
                {CLASSES[stage.class][0]}
              </span>
            ),
          },
          {
            name: "Count",
            width: 190,
            isText: true,
            cell: ({ count }) => (
              <span className="with-bar">
                <b>{formatCount(count)}</b>
                <ShareBar share={count / most} tone="neutral" />
              </span>
            ),
          },
          { name: "Outcomes", isText: true, cell: (stage) => describeOutcomes(stage.outcomes, stage.class) },
        ]}
      />
    </Panel>
  );
}
