import type { ReactElement } from "react";
import type { AgentRun, AgentView, ScopedRun } from "../../api/schema.gen";
import { Link } from "../../app/router";
import { serverNow } from "../../ui/clock";
import { lowerBoundsOf } from "../../ui/coding-session";
import { type DataColumn, DataTable } from "../../ui/DataTable";
import { CostFigure, TokenFigure } from "../../ui/Figures";
import { formatCount, formatDuration, formatTime, visibleText } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { runViewStatus, Status } from "../../ui/Status";
import { Age, AgentLink, ErrorCount, NotReported } from "../marks";
import { usePlace } from "../place";
import { useSteadyOrder } from "../use-steady-order";
import { describeOutcomes, sourceLabel, totalOf } from "../wording";

interface RunTableProps {
  readonly title: string;
  readonly view: AgentView;
  readonly currentId: string | undefined;
  readonly hrefOf: (run: AgentRun) => string;
}

const FIGURES: readonly DataColumn<ScopedRun>[] = [
  { name: "Status", width: 152, isText: true, cell: ({ run }) => <Status status={runViewStatus(run, serverNow())} /> },
  {
    name: "Root agent",
    width: 140,
    isText: true,
    cell: ({ run, rootAgentId }) => (
      <AgentLink
        agent={{ id: rootAgentId, name: run.agent ?? run.service ?? sourceLabel(run.session?.connector ?? run.source) }}
      />
    ),
  },
  { name: "Last seen", width: 76, cell: ({ lastSeenAt }) => <Age at={lastSeenAt} /> },
  { name: "Duration", width: 72, cell: ({ run }) => run.durationMs != null && formatDuration(run.durationMs) },
  { name: "Tool calls", width: 72, cell: ({ figures }) => formatCount(figures.toolCalls) },
  { name: "Errors", width: 56, cell: ({ figures }) => <ErrorCount count={figures.errors} /> },
  { name: "Hooks", width: 88, cell: ({ hooks }) => (hooks ? formatCount(totalOf(hooks)) : <NotReported />) },
  {
    name: "Decisions",
    width: 96,
    cell: ({ hooks }) => {
      if (hooks === null) return <NotReported />;
      const text = describeOutcomes({ ...hooks, allowed: 0 });
      return <span title={text}>{text || 0}</span>;
    },
  },
  {
    name: "Tokens",
    width: 88,
    cell: ({ run, figures }) => <TokenFigure usage={figures.usage} atLeast={lowerBoundsOf(run).spending} />,
  },
  {
    name: "Cost",
    width: 116,
    cell: ({ run, figures }) => <CostFigure cost={figures.cost} atLeast={lowerBoundsOf(run).spending} />,
  },
];

/** The runs with work in scope, each with the part of its figures that is in scope. */
export function RunTable({ title, view, currentId, hrefOf }: RunTableProps): ReactElement {
  const keyOf = ({ run }: ScopedRun): string => `${run.projectId}/${run.id}`;
  const { rows, holders } = useSteadyOrder(view.runs, keyOf, false);
  const isOfOneSession = usePlace().scope.session !== undefined;
  const total = totalOf(view.overview.runs);
  const name: DataColumn<ScopedRun> = {
    name: "Run",
    cell: ({ run }) => (
      <span className="named">
        <Link href={hrefOf(run)}>{visibleText(run.workflowName)}</Link>
        <span className="quiet">{formatTime(run.startedAt)}</span>
      </span>
    ),
  };
  const hasHooks = view.overview.hooks !== null;
  const columns = [name, ...FIGURES.filter((column) => hasHooks || !["Hooks", "Decisions"].includes(column.name))];
  const note =
    total > rows.length
      ? `The latest ${rows.length} of ${formatCount(total)}. A time range finds the others`
      : !isOfOneSession && "Choose one to look inside it";
  return (
    <Panel title={title} note={note}>
      <div {...holders}>
        <DataTable
          label={title}
          {...{ rows, columns }}
          rowKey={keyOf}
          firstRows={8}
          isCurrent={({ run }) => run.id === currentId}
        />
      </div>
    </Panel>
  );
}
