import { ChevronDown, ChevronRight, CircleDashed, CirclePause, CircleX } from "lucide-react";
import { type CSSProperties, memo, type ReactElement, type ReactNode } from "react";
import { plural, visibleText } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { Mark, StateMark } from "../ui/SpanState";
import type { RowModel } from "./row-model";

interface RowCellsProps extends RowModel {
  readonly depth: number;
  /** Deeper rows are indented no further, and show their level instead. */
  readonly deepestIndent: number;
  /** Absent for a row without children. */
  readonly expanded: boolean | undefined;
  readonly pattern: RegExp | undefined;
}

/** A name this long keeps its end when it is cut, as names often differ only there. */
const LONG_NAME = 24;
const KEPT_END = 8;

/** Every cell but the bar, which moves far more often than these. */
export const RowCells = memo(function RowCells(row: RowCellsProps): ReactElement {
  const Chevron = row.expanded ? ChevronDown : ChevronRight;
  return (
    <>
      <Cell className="name-cell">
        <span className="indent" style={{ "--depth": Math.min(row.depth, row.deepestIndent) } as CSSProperties} />
        {row.expanded !== undefined && (
          <span className="fold-toggle">
            <Chevron size={12} aria-hidden />
          </span>
        )}
        {row.kind === undefined ? (
          <CircleDashed size={14} className="quiet" aria-hidden />
        ) : (
          <KindIcon kind={row.kind} originalKind={row.originalKind} labelled />
        )}
        {row.depth > row.deepestIndent && (
          <span className="level" title={`Level ${row.depth + 1}`} aria-hidden>
            {row.depth + 1}
          </span>
        )}
        <span className="row-text">
          <Label text={visibleText(row.label)} pattern={row.pattern} />
          <span className={`row-summary truncate ${row.streaming ? "streaming" : ""}`}>
            <bdi>{highlighted(visibleText(row.summary), row.pattern)}</bdi>
          </span>
          {(row.errorsInside > 0 || row.waitingInside || row.state !== undefined) && <Marks {...row} />}
        </span>
      </Cell>
      <Cell className="duration-cell">{row.duration}</Cell>
      <Cell className="tokens-cell">{row.tokens}</Cell>
      <Cell className="cost-cell" title={row.costNote}>
        {row.cost}
      </Cell>
    </>
  );
});

export function Cell(props: {
  className: string;
  title?: string;
  "aria-label"?: string;
  children: ReactNode;
}): ReactElement {
  // biome-ignore lint/a11y/useFocusableInteractive: in this treegrid rows take focus, and cells do not.
  return <div role="gridcell" {...props} />;
}

function Label({ text, pattern }: { text: string; pattern: RegExp | undefined }): ReactElement {
  if (text.length < LONG_NAME) return <span className="row-label truncate">{highlighted(text, pattern)}</span>;
  const end = pattern?.test(text) ? "" : (/^[ -~]+$/.exec(text.slice(-KEPT_END))?.[0] ?? "");
  return (
    <span className="row-label long" title={text}>
      <span className="truncate">{highlighted(text.slice(0, text.length - end.length), pattern)}</span>
      <span>{end}</span>
    </span>
  );
}

function highlighted(text: string, pattern: RegExp | undefined): ReactNode {
  const found = pattern?.exec(text);
  if (!found) return text;
  return (
    <>
      {text.slice(0, found.index)}
      <mark>{found[0]}</mark>
      {text.slice(found.index + found[0].length)}
    </>
  );
}

function Marks({ errorsInside, waitingInside, state }: RowModel): ReactElement {
  return (
    <span className="row-marks">
      {errorsInside > 0 && (
        <Mark icon={CircleX} tone="failed">
          {plural(errorsInside, "error")} inside
        </Mark>
      )}
      {waitingInside && (
        <Mark icon={CirclePause} tone="waiting">
          Waiting inside
        </Mark>
      )}
      {state !== undefined && !(waitingInside && state !== "failed") && <StateMark state={state} />}
    </span>
  );
}
