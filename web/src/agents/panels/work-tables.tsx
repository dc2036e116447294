import type { ReactElement, ReactNode } from "react";
import type { AgentView, SpanKind, WorkRow } from "../../api/schema.gen";
import { Link } from "../../app/router";
import { type DataColumn, DataTable } from "../../ui/DataTable";
import { CostFigure, TokenFigure } from "../../ui/Figures";
import { formatCount, visibleText } from "../../ui/format";
import { KindIcon } from "../../ui/KindIcon";
import { Panel } from "../../ui/Panel";
import { Empty } from "../Empty";
import { Duration, ErrorCount, NotReported, ShareBar } from "../marks";
import { hereHref, usePlace } from "../place";
import { capitalised } from "../wording";

type TableProps = { readonly view: AgentView };
type KindedRow = WorkRow & { readonly kind: SpanKind };

const SPEND: readonly DataColumn<WorkRow>[] = [
  { name: "Tokens", width: 88, cell: ({ figures }) => <TokenFigure usage={figures.usage} /> },
  { name: "Cost", width: 112, cell: ({ figures }) => <CostFigure cost={figures.cost} /> },
];
const CALLERS: DataColumn<WorkRow> = {
  name: "Called by",
  width: 140,
  cell: ({ calledBy }) => {
    const names = visibleText(calledBy.join(", "));
    return names && <span title={names}>{names}</span>;
  },
};

export function Models({ view }: TableProps): ReactElement {
  const empty = (
    <Empty view={view} what="model calls" isReported={view.overview.reportsModelCalls} needs="modelCalls" />
  );
  return <WorkTable title="Models" heading="Model" rows={kinded(view.models, "model")} more={SPEND} empty={empty} />;
}

export function Tools({ view }: TableProps): ReactElement {
  const rows = [...kinded(view.tools, "tool"), ...kinded(view.retrievals, "retrieval")];
  rows.sort((first, second) => Number(first.isRest) - Number(second.isRest) || second.calls - first.calls);
  const empty = <Empty view={view} what="tool calls" needs="toolCalls" />;
  return (
    <WorkTable
      title="Tools and retrieval"
      heading="Tool"
      rows={rows}
      more={view.agent ? [CALLERS] : []}
      empty={empty}
    />
  );
}

export function Destinations({ view }: TableProps): ReactElement {
  const rows = kinded(view.destinations, "tool");
  const empty = <Empty view={view} what="destinations" needs="content" />;
  return (
    <WorkTable
      title="Destinations"
      heading="Destination"
      rows={rows}
      more={view.agent ? [CALLERS] : []}
      empty={empty}
    />
  );
}

export function OperationClasses({ view }: TableProps): ReactElement {
  const rows = view.classes.map((row) => ({ ...row, kind: (row.name === "turn" ? "custom" : row.name) as SpanKind }));
  const total: DataColumn<WorkRow> = { name: "Total time", width: 104, cell: (row) => <Duration ms={row.totalMs} /> };
  const empty = <Empty view={view} what="operations" />;
  return <WorkTable title="Operation classes" heading="Class" rows={rows} more={[total]} empty={empty} areClasses />;
}

function kinded(rows: readonly WorkRow[], kind: SpanKind): KindedRow[] {
  return rows.map((row) => ({ ...row, kind }));
}

interface WorkTableProps {
  readonly title: string;
  readonly heading: string;
  readonly rows: readonly KindedRow[];
  readonly more: readonly DataColumn<WorkRow>[];
  readonly empty: ReactNode;
  readonly areClasses?: boolean;
}

function WorkTable({ title, heading, rows, more, empty, areClasses }: WorkTableProps): ReactElement {
  const place = usePlace();
  const slowestMs = Math.max(0, ...rows.map((row) => row.p95Ms ?? 0));
  const nameOf = ({ name, kind, isRest, p95Ms }: KindedRow): ReactNode => {
    if (isRest) return <span>All others</span>;
    if (name === null) return <NotReported />;
    if (areClasses) return <span>{capitalised(name)}</span>;
    const calls = { view: "sequence", only: kind === "model" ? "models" : "tools", name };
    return (
      <Link href={hereHref(place, { ...calls, order: p95Ms === null ? undefined : "slowest" })}>
        {visibleText(name)}
      </Link>
    );
  };
  const timing: DataColumn<KindedRow>[] = [
    { name: "p50", width: 60, cell: (row) => row.p50Ms !== null && <Duration ms={row.p50Ms} /> },
    {
      name: "p95",
      width: 124,
      isText: true,
      cell: ({ p95Ms, kind }) =>
        p95Ms === null ? (
          <NotReported />
        ) : (
          <span className="with-bar">
            <b>
              <Duration ms={p95Ms} />
            </b>
            <ShareBar share={p95Ms / slowestMs} tone={kind === "custom" ? "neutral" : kind} />
          </span>
        ),
    },
  ];
  const columns: DataColumn<KindedRow>[] = [
    {
      name: heading,
      cell: (row) => (
        <span className="named" title={visibleText([row.name, row.group].filter(Boolean).join(", "))}>
          <KindIcon kind={row.kind} />
          {nameOf(row)}
          {row.group !== null && row.group !== row.name && <span className="quiet">{visibleText(row.group)}</span>}
        </span>
      ),
    },
    { name: "Calls", width: 60, cell: (row) => formatCount(row.calls) },
    { name: "Errors", width: 52, cell: (row) => <ErrorCount count={row.errors} /> },
    ...timing,
    ...more,
  ];
  const rowKey = ({ kind, name, group, isRest }: KindedRow): string => JSON.stringify([kind, name, group, isRest]);
  return (
    <Panel title={title}>
      {rows.length === 0 ? empty : <DataTable label={title} {...{ rows, rowKey, columns }} firstRows={8} />}
    </Panel>
  );
}
