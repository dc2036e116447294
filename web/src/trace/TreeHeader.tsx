// biome-ignore-all lint/a11y/useFocusableInteractive: the header holds nothing to act on, so it takes no focus.

import type { ReactElement, RefCallback } from "react";
import { percentOf, type Tick, ticksOf } from "../run/time-axis";
import { useWidth } from "../ui/use-width";
import type { Timeline } from "./timeline";

const LABEL_CHARACTER_PX = 6.5;
const LABEL_GAP_PX = 14;

/** As many ticks as the axis has room to label. */
export function useTicks({ range }: Timeline): { ticks: Tick[]; axisRef: RefCallback<HTMLElement> } {
  const [width, axisRef] = useWidth();
  const draft = ticksOf(range, 5);
  const labelPx = Math.max(4, ...draft.map((tick) => tick.label.length)) * LABEL_CHARACTER_PX + LABEL_GAP_PX;
  const ticks = ticksOf(range, Math.floor(width / labelPx));
  // The last label must clear the edge, where "now" may stand.
  return { ticks: ticks.filter((tick) => (1 - percentOf(range, tick.atMs) / 100) * width > labelPx * 0.75), axisRef };
}

interface TreeHeaderProps {
  readonly ticks: readonly Tick[];
  readonly axisRef: RefCallback<HTMLElement>;
  readonly timeline: Timeline;
  readonly estimated: boolean;
}

export function TreeHeader({ ticks, axisRef, timeline, estimated }: TreeHeaderProps): ReactElement {
  return (
    <div role="rowgroup" className="tree-header">
      <div role="row" aria-rowindex={1}>
        <div role="columnheader" className="name-cell">
          Span
        </div>
        <div role="columnheader" className="duration-cell">
          Duration
        </div>
        <div role="columnheader" className="tokens-cell">
          Tokens
        </div>
        <div role="columnheader" className="cost-cell">
          {estimated ? "Est. cost" : "Cost"}
        </div>
        <div role="columnheader" className="bar-cell" ref={axisRef}>
          <span className="visually-hidden">Timeline</span>
          {ticks.map(({ atMs, label }) => (
            <span key={atMs} className="tick" style={{ left: `${percentOf(timeline.range, atMs)}%` }} aria-hidden>
              {label}
            </span>
          ))}
          {showsNow(timeline) && (
            <span className="tick now" aria-hidden>
              now
            </span>
          )}
        </div>
      </div>
    </div>
  );
}

export function GridLines({ ticks, timeline }: { ticks: readonly Tick[]; timeline: Timeline }): ReactElement {
  return (
    <div className="grid-lines" aria-hidden>
      {ticks.map(({ atMs }) => (
        <span key={atMs} style={{ left: `${percentOf(timeline.range, atMs)}%` }} />
      ))}
      {showsNow(timeline) && <span className="now" />}
    </div>
  );
}

function showsNow({ reachesNow, range, wholeMs }: Timeline): boolean {
  return reachesNow && range.toMs === wholeMs;
}
