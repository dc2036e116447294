import { OPEN } from "../run/span-table";
import { OPEN_INSIDE, type TimeRange } from "../run/span-tree";
import type { TraceView } from "../run/trace-view";
import { type RunViewStatus, runViewStatus } from "../ui/Status";

/** The run's time axis at one moment. Times count from the tree's origin. */
export interface Timeline {
  readonly status: RunViewStatus;
  readonly nowMs: number;
  readonly wholeMs: number;
  /** Whether the axis ends at the present. */
  readonly reachesNow: boolean;
  /** The part that the rows show. */
  readonly range: TimeRange;
}

export function timelineOf({ document, tree, zoom }: TraceView, serverNowMs: number): Timeline {
  const status = runViewStatus(document.run, serverNowMs, document.pendingApprovals.length);
  const nowMs = serverNowMs - tree.originMs;
  // A run that fell silent days ago would otherwise be squeezed into the axis's first pixel.
  const reachesNow = (status === "running" || status === "waiting") && (tree.runHolds & OPEN) !== 0;
  const wholeMs = Math.max(tree.endMs, reachesNow ? nowMs : 0, 0.001);
  return { status, nowMs, wholeMs, reachesNow, range: zoom ?? { fromMs: 0, toMs: wholeMs } };
}

/** The time that a row's bar covers. One that has not ended runs to the end of the axis. */
export function extentOf({ tree }: TraceView, slot: number, wholeMs: number): TimeRange {
  const covered = tree.missing.get(slot);
  if (covered !== undefined) return covered;
  const fromMs = tree.startOf(slot);
  return { fromMs, toMs: tree.spans.flags[slot] & OPEN ? wholeMs : fromMs + Math.max(0, tree.spans.durationMs[slot]) };
}

/** The server's critical path ends at the run's newest span. Since then, the innermost open spans have held it up. */
export function criticalUntilNow(
  view: TraceView,
  slot: number,
  { reachesNow, wholeMs }: Timeline,
  known: readonly TimeRange[],
): readonly TimeRange[] {
  const { holds, endMs } = view.tree;
  const isInnermost = view.isFolded(slot) || !(holds[slot] & OPEN_INSIDE);
  if (!reachesNow || !(holds[slot] & OPEN) || !isInnermost) return known;
  const last = known.at(-1);
  // The server counts in nanoseconds, so its end and ours may differ by a rounding.
  if (last === undefined || last.toMs < endMs - 1) return [...known, { fromMs: endMs, toMs: wholeMs }];
  return [...known.slice(0, -1), { fromMs: last.fromMs, toMs: wholeMs }];
}
