import type { CSSProperties, ReactElement } from "react";
import type { TimeRange } from "../run/span-tree";
import { percentOf } from "../run/time-axis";
import { formatDuration } from "../ui/format";
import type { SpanState } from "../ui/SpanState";
import { Cell } from "./RowCells";
import type { RowModel } from "./row-model";

interface BarCellProps {
  readonly row: RowModel;
  readonly extent: TimeRange;
  readonly range: TimeRange;
  /** The stretches during which this row held up the run. */
  readonly critical: readonly TimeRange[];
}

/** The room that the words beside an approval's bar need, in percent of the axis. */
const NOTE_ROOM = 46;
const SPECK_SHARE = 0.01;
const OPEN_STATES: readonly (SpanState | undefined)[] = ["running", "waiting", "unended", "idle", "needs-user"];

export function BarCell({ row, extent, range, critical }: BarCellProps): ReactElement {
  const label = `Starts at ${formatDuration(extent.fromMs)}${critical.length > 0 ? ", on the critical path" : ""}`;
  const isShown = (stretch: TimeRange): boolean => stretch.toMs >= range.fromMs && stretch.fromMs <= range.toMs;
  // The moments between a parent's children would only speckle its bar. Zooming in shows them.
  const isSpeck = ({ fromMs, toMs }: TimeRange): boolean =>
    critical.length > 1 && toMs - fromMs < (range.toMs - range.fromMs) * SPECK_SHARE;
  const [from, to] = [percentOf(range, extent.fromMs), percentOf(range, extent.toMs)];
  const noteSide =
    from > NOTE_ROOM ? { right: `${100 - from}%` } : to < 100 - NOTE_ROOM ? { left: `${to}%` } : undefined;
  return (
    <Cell className="bar-cell" aria-label={label}>
      {isShown(extent) && <span className={`bar ${barClass(row)}`} style={placed(extent, range)} />}
      {critical
        .filter((stretch) => isShown(stretch) && !isSpeck(stretch))
        .map((stretch) => (
          <span key={stretch.fromMs} className="critical" style={placed(stretch, range)} />
        ))}
      {row.kind === "approval" && isShown(extent) && noteSide && (
        <span className="bar-note" style={noteSide}>
          {row.state === "waiting" ? "waiting" : "waited"} for a person
        </span>
      )}
    </Cell>
  );
}

function barClass({ kind, state }: RowModel): string {
  if (kind === undefined) return "missing";
  if (kind === "approval") return "hatched";
  if (state === "failed") return "failed";
  return `kind-${kind}${OPEN_STATES.includes(state) ? " open" : ""}`;
}

function placed(stretch: TimeRange, range: TimeRange): CSSProperties {
  const from = Math.max(0, percentOf(range, stretch.fromMs));
  const to = Math.min(100, percentOf(range, stretch.toMs));
  return { left: `${from.toFixed(2)}%`, width: `${Math.max(0, to - from).toFixed(2)}%` };
}
