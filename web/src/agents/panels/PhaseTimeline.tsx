import { type ReactElement, useState } from "react";
import type { AgentView } from "../../api/schema.gen";
import { ChartPanel } from "../../charts/ChartPanel";
import { Choice } from "../../ui/Choice";
import { useNow } from "../../ui/clock";
import { DataTable, ShowMore } from "../../ui/DataTable";
import { formatDuration, formatTime, visibleText } from "../../ui/format";
import { Status } from "../../ui/Status";
import { Empty } from "../Empty";
import { OutcomeMark, WaterfallLink } from "../marks";
import { executionKey } from "./Executions";
import { type PhaseRow, phaseRows, STRETCHES, type StretchKind, timeIn } from "./phase-rows";
import "./phases.css";

const TITLE = "Execution phases";
const FIRST_ROWS = 8;
const TICKS = [0, 0.25, 0.5, 0.75];

export function PhaseTimeline({ view }: { view: AgentView }): ReactElement {
  const [align, setAlign] = useState<"start" | "clock">("start");
  const [showsAll, setShowsAll] = useState(false);
  const rows = phaseRows(view, useNow(view.executions.some((execution) => execution.endedAt === null)));
  const shown = showsAll ? rows : rows.slice(0, FIRST_ROWS);
  const kinds = (Object.keys(STRETCHES) as StretchKind[]).filter((kind) =>
    rows.some((row) => row.stretches.some((stretch) => stretch.kind === kind)),
  );
  const originMs = Math.min(...shown.map((row) => row.startedAtMs));
  const offsetOf = (row: PhaseRow): number => (align === "clock" ? row.startedAtMs - originMs : 0);
  const wholeMs = Math.max(1, ...shown.map((row) => offsetOf(row) + row.durationMs));
  const percent = (ms: number): string => `${(100 * ms) / wholeMs}%`;

  const tools = (
    <>
      <ul className="chart-legend">
        {kinds.map((kind) => (
          <li key={kind}>
            <span className={`chart-swatch tone-${kind} ${kind === "approval" ? "hatched" : ""}`} />
            {STRETCHES[kind]}
          </li>
        ))}
      </ul>
      <Choice
        label="Time axis"
        options={{ start: "From start", clock: "Clock time" }}
        value={align}
        onChange={setAlign}
      />
    </>
  );
  const empty = rows.length === 0 && <Empty view={view} what="executions" needs="agents" />;
  return (
    <ChartPanel title={TITLE} tools={tools} empty={empty} table={<PhaseTable rows={rows} kinds={kinds} />}>
      <div className="phase-row phase-axis" aria-hidden>
        <span>Execution</span>
        <span>Status</span>
        <span>Started</span>
        <span className="phase-track">
          {TICKS.map((share) => (
            <span key={share} style={{ left: `${100 * share}%` }}>
              {align === "clock" ? formatTime(originMs + wholeMs * share, originMs) : formatDuration(wholeMs * share)}
            </span>
          ))}
        </span>
        <span>Duration</span>
      </div>
      <ul className="phase-rows">
        {shown.map((row) => (
          <li key={executionKey(row.execution)} className="phase-row">
            <Name row={row} />
            <Standing row={row} />
            <span>{formatTime(row.startedAtMs)}</span>
            <span className="phase-track" aria-hidden>
              <span className="phase-extent" style={{ left: percent(offsetOf(row)), width: percent(row.durationMs) }} />
              {row.stretches.map(({ kind, startMs, endMs, isOpen }) => (
                <span
                  key={`${startMs} ${kind} ${isOpen || endMs}`}
                  className={`stretch tone-${kind} ${kind === "approval" ? "hatched" : isOpen ? "open" : ""}`}
                  title={`${STRETCHES[kind]}, ${formatDuration(endMs - startMs)}${isOpen ? " so far" : ""}`}
                  style={{ left: percent(offsetOf(row) + startMs), width: percent(endMs - startMs) }}
                />
              ))}
            </span>
            <span>{formatDuration(row.durationMs)}</span>
          </li>
        ))}
      </ul>
      <ShowMore left={rows.length - shown.length} onClick={() => setShowsAll(true)} />
    </ChartPanel>
  );
}

function Name({ row: { execution, run } }: { row: PhaseRow }): ReactElement {
  const { agent, runId, rowId } = execution;
  const about = run?.firstPrompt ?? run?.workflowName;
  return (
    <span className="named">
      <WaterfallLink {...{ runId, rowId }}>{visibleText(agent.name)}</WaterfallLink>
      {about && about !== agent.name && <span className="quiet">{visibleText(about)}</span>}
    </span>
  );
}

function Standing({ row: { execution, pause } }: { row: PhaseRow }): ReactElement {
  if (pause === undefined) return <OutcomeMark outcome={execution.outcome} />;
  return <Status status={pause}>{pause === "silent" ? "Silent" : undefined}</Status>;
}

function PhaseTable({ rows, kinds }: { rows: readonly PhaseRow[]; kinds: readonly StretchKind[] }): ReactElement {
  return (
    <DataTable
      label={TITLE}
      rows={rows}
      rowKey={(row) => executionKey(row.execution)}
      firstRows={FIRST_ROWS}
      columns={[
        { name: "Execution", cell: (row) => <Name row={row} /> },
        { name: "Status", width: 116, isText: true, cell: (row) => <Standing row={row} /> },
        ...kinds.map((kind) => ({
          name: STRETCHES[kind],
          width: kind === "approval" ? 136 : 84,
          cell: (row: PhaseRow) => formatDuration(timeIn(row, kind)),
        })),
        { name: "Duration", width: 92, cell: (row) => formatDuration(row.durationMs) },
      ]}
    />
  );
}
