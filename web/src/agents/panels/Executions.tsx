import type { ReactElement } from "react";
import type { AgentExecution, AgentView } from "../../api/schema.gen";
import { Link } from "../../app/router";
import { type DataColumn, DataTable } from "../../ui/DataTable";
import { formatCount, formatTime, visibleText } from "../../ui/format";
import { KindIcon } from "../../ui/KindIcon";
import { Panel } from "../../ui/Panel";
import { lastHeardOf } from "../../ui/Status";
import { Age, AgentLink, WaterfallLink } from "../marks";
import { PhaseMark } from "../PhaseMark";
import { hereHref, usePlace } from "../place";
import { METHOD_LABELS, totalOf } from "../wording";

const TITLE = "Executions and last activity";

export function Executions({ view }: { view: AgentView }): ReactElement {
  const place = usePlace();
  const runOf = ({ runId }: AgentExecution) => view.runs.find(({ run }) => run.id === runId)?.run;
  const filter = (name: string, id: string): ReactElement => (
    <Link
      href={hereHref(place, { view: "sequence", [name]: id })}
      className="mono"
      title={`The sequence of ${visibleText(id)}`}
    >
      {/* Ids of one run differ only after the dot. */}
      {visibleText(id.replace(/^[0-9a-f]{32}\./, "…"))}
    </Link>
  );
  const columns: DataColumn<AgentExecution>[] = [
    {
      name: "Agent",
      cell: ({ agent, isResumed }) => (
        <span className="named">
          <KindIcon kind="agent" />
          <AgentLink agent={agent} />
          {isResumed && <span className="tag">Resumed</span>}
        </span>
      ),
    },
    {
      name: "Phase",
      width: 168,
      isText: true,
      cell: (row) => <PhaseMark agent={row.agent} lastHeardAt={lastHeardOf(runOf(row))} />,
    },
    { name: "Lifecycle", width: 216, isText: true, cell: (row) => filter("lifecycle", row.lifecycleId) },
    { name: "Execution", width: 216, isText: true, cell: (row) => filter("execution", row.id) },
    {
      name: "Lineage",
      width: 92,
      isText: true,
      cell: ({ method, agent }) => (method ? METHOD_LABELS[method] : agent.depth === null ? "Unresolved" : "Root"),
    },
    { name: "Records", width: 68, cell: (row) => formatCount(row.observations) },
    {
      name: "Started",
      width: 150,
      cell: ({ runId, rowId, startedAt }) => (
        <WaterfallLink {...{ runId, rowId }}>{formatTime(startedAt)}</WaterfallLink>
      ),
    },
    { name: "Last activity", width: 104, cell: ({ agent }) => <Age at={agent.lastSeenAt} /> },
  ];
  const total = totalOf(view.overview.executions);
  return (
    <Panel
      title={TITLE}
      note={total > view.executions.length && `The latest ${view.executions.length} of ${formatCount(total)}`}
    >
      <DataTable label={TITLE} rows={byStart(view.executions)} rowKey={executionKey} columns={columns} firstRows={6} />
    </Panel>
  );
}

export function executionKey({ agent, runId, id }: AgentExecution): string {
  return `${agent.projectId} ${runId} ${id}`;
}

/** The newest run first, and within it in the order of starting. Unlike the order of activity, this holds still. */
export function byStart(executions: readonly AgentExecution[]): AgentExecution[] {
  const startOf = (execution: AgentExecution): number => Date.parse(execution.startedAt);
  const oldestFirst = executions.toSorted((first, second) => startOf(first) - startOf(second));
  const runs = [...new Set(oldestFirst.map((execution) => execution.runId))];
  return oldestFirst.sort((first, second) => runs.indexOf(second.runId) - runs.indexOf(first.runId));
}
