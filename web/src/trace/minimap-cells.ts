import type { SpanKind } from "../api/schema.gen";
import { NONE } from "../run/columns";
import { FAILED, OPEN, PLUMBING, PRESENT } from "../run/span-table";
import type { SpanTree } from "../run/span-tree";
import { isSessionLevel } from "../ui/KindIcon";

export const LANE_COUNT = 3;

/** The colour token of each cell value, in rising rank: where spans share a pixel the last wins, so no failure is lost. */
export const CELL_COLOURS = [
  "",
  "line-strong",
  "custom-bar",
  "agent-bar",
  "model-bar",
  "tool-bar",
  "retrieval-bar",
  "handoff-bar",
  "guardrail-bar",
  "approval-bar",
  "failure-bar",
];

const FILTERED_OUT = CELL_COLOURS.indexOf("line-strong");
const FAILURE = CELL_COLOURS.indexOf("failure-bar");
const LANES: Readonly<Record<SpanKind, number>> = {
  agent: 0,
  custom: 0,
  handoff: 0,
  model: 1,
  tool: 2,
  retrieval: 2,
  guardrail: 2,
  approval: 2,
};

/** The whole run as `LANE_COUNT` rows of `width` cells, so that drawing costs the same for any number of spans. */
export function minimapCells(
  tree: SpanTree,
  passes: Uint8Array | undefined,
  wholeMs: number,
  width: number,
): Uint8Array {
  const { flags, shape, shapes, durationMs } = tree.spans;
  const ranks = shapes.map(({ kind }) => CELL_COLOURS.indexOf(`${kind}-bar`));
  const lanes = shapes.map(({ kind }) => LANES[kind]);
  const levels = shapes.map(({ originalKind }) => isSessionLevel(originalKind));
  // For each rank and cell, the furthest end of the spans that start there. A span then costs one write, however long.
  const reach = new Int32Array(CELL_COLOURS.length * LANE_COUNT * width);
  const cellsPerMs = width / wholeMs;
  for (let slot = 0; slot < tree.spans.ids.count; slot++) {
    if (!(flags[slot] & PRESENT)) continue;
    // A root, a framework's wrapper or a session's turn covers its whole lane and says nothing.
    const isWrapper =
      tree.size[slot] > 1 && (tree.parent[slot] === NONE || (flags[slot] & PLUMBING) !== 0 || levels[shape[slot]]);
    if (isWrapper) continue;
    const fromMs = tree.startOf(slot);
    const from = Math.min(width - 2, Math.floor(fromMs * cellsPerMs));
    const to = flags[slot] & OPEN ? width : Math.floor((fromMs + durationMs[slot]) * cellsPerMs) - 1;
    const rank =
      passes !== undefined && !passes[slot] ? FILTERED_OUT : flags[slot] & FAILED ? FAILURE : ranks[shape[slot]];
    const cell = (rank * LANE_COUNT + lanes[shape[slot]]) * width + from;
    reach[cell] = Math.max(reach[cell], to, from + (rank === FAILURE ? 4 : 2));
  }
  const cells = new Uint8Array(LANE_COUNT * width);
  for (let strip = 0; strip < CELL_COLOURS.length * LANE_COUNT; strip++) {
    for (let x = 0, end = 0; x < width; x++) {
      end = Math.max(end, reach[strip * width + x]);
      if (x < end) cells[(strip % LANE_COUNT) * width + x] = Math.floor(strip / LANE_COUNT);
    }
  }
  return cells;
}
