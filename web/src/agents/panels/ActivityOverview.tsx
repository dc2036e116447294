import type { ReactElement } from "react";
import type { AgentView, Figures } from "../../api/schema.gen";
import { GraphPanel } from "../../graph/GraphPanel";
import { folderName } from "../../ui/coding-session";
import { DataTable } from "../../ui/DataTable";
import { CostFigure, TokenFigure } from "../../ui/Figures";
import { totalCost, totalTokens, visibleText } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { Empty } from "../Empty";
import { ShareBar } from "../marks";
import { activityHref, usePlace } from "../place";
import { SequencePanel } from "../sequence/SequencePanel";
import { PhaseTimeline } from "./PhaseTimeline";
import { RecoveryPath } from "./RecoveryPath";
import { RunTable } from "./RunTable";
import { HookOutcomes, Throughput, TokensOverTime } from "./time-charts";

export function ActivityOverview({ view }: { view: AgentView }): ReactElement {
  const place = usePlace();
  const { session } = place.scope;
  const models = view.models.map(({ name, group, isRest, figures }) => ({
    name: isRest ? "All others" : (name ?? "Model not reported"),
    detail: group,
    figures,
  }));
  const days = view.spendByDay.map(({ name, figures }) => ({ name: name ?? "No date", detail: null, figures }));
  const folders = view.spendByFolder.map(({ name, figures }) => ({
    name: name === null ? "No folder" : folderName(name),
    detail: name,
    figures,
  }));
  return (
    <>
      <RunTable
        title="Root sessions"
        view={view}
        currentId={session}
        hrefOf={(run) => activityHref(place, { session: run.id, view: "overview" })}
      />
      {session !== undefined && view.graph && (
        <>
          <PhaseTimeline view={view} />
          <GraphPanel key={session} graph={view.graph} />
          <div className="panel-pair">
            <HookOutcomes view={view} />
            <RecoveryPath view={view} firstRows={4} />
          </div>
          <SequencePanel view={view} />
        </>
      )}
      <div className="panel-trio">
        <Spend view={view} by="Day" rows={days.sort((first, second) => second.name.localeCompare(first.name))} />
        <Spend view={view} by="Model" rows={models} />
        <Spend view={view} by="Folder" rows={folders} />
      </div>
      <div className="panel-pair">
        <TokensOverTime view={view} />
        <Throughput view={view} />
      </div>
    </>
  );
}

interface SpendProps {
  readonly view: AgentView;
  readonly by: string;
  readonly rows: readonly { name: string; detail: string | null; figures: Figures }[];
}

function Spend({ view, by, rows }: SpendProps): ReactElement {
  const title = `Spend by ${by.toLowerCase()}`;
  // The bars compare cost where any is known, and else tokens.
  const isPriced = totalCost(view.overview.figures.cost) !== null;
  const sizeOf = ({ cost, usage }: Figures): number => (isPriced ? totalCost(cost) : totalTokens(usage)) ?? 0;
  const most = Math.max(0, ...rows.map((row) => sizeOf(row.figures)));
  return (
    <Panel title={title}>
      {rows.length === 0 ? (
        <Empty view={view} what="model calls" isReported={view.overview.reportsModelCalls} needs="modelCalls" />
      ) : (
        <DataTable
          label={title}
          rows={by === "Day" ? rows : rows.toSorted((first, second) => sizeOf(second.figures) - sizeOf(first.figures))}
          rowKey={({ name, detail }) => JSON.stringify([name, detail])}
          firstRows={7}
          columns={[
            {
              name: by,
              cell: ({ name, detail, figures }) => (
                <div className="spend-name">
                  <span className="named" title={visibleText(detail ?? name)}>
                    <span>{visibleText(name)}</span>
                    {detail && <span className="quiet">{visibleText(detail)}</span>}
                  </span>
                  <ShareBar share={sizeOf(figures) / most} tone="model" />
                </div>
              ),
            },
            { name: "Tokens", width: 88, cell: ({ figures }) => <TokenFigure usage={figures.usage} /> },
            { name: "Cost", width: 116, cell: ({ figures }) => <CostFigure cost={figures.cost} /> },
          ]}
        />
      )}
    </Panel>
  );
}
