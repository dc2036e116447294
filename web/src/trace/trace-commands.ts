import type { Command } from "../commands/registry";
import { NONE } from "../run/columns";
import type { TimeRange } from "../run/span-tree";
import { confine, scaled, shifted } from "../run/time-axis";
import type { TraceView } from "../run/trace-view";
import { serverNow } from "../ui/clock";
import { choosePlumbing } from "./plumbing-preference";
import type { RowWindow } from "./row-window";
import { extentOf, type Timeline, timelineOf } from "./timeline";

export function traceCommands(view: TraceView, rowWindow: RowWindow): Command[] {
  return [...movement(view, rowWindow), ...folding(view), ...zooming(view)].map((command) => ({
    ...command,
    scope: "trace",
  }));
}

/** The WAI-ARIA treegrid keys, for a grid whose rows take focus. */
function movement(view: TraceView, rowWindow: RowWindow): Command[] {
  const { rows } = view;
  const moveBy = (distance: number): void =>
    view.activate(rows.slots[Math.max(0, Math.min(rows.rowOf(view.active) + distance, rows.slots.length - 1))]);
  const hasChildren = (): boolean => rows.childCount[view.active] > 0;
  const right = (): void => {
    if (view.isFolded(view.active)) view.setFolded(view.active, false);
    else if (hasChildren()) moveBy(1);
  };
  const left = (): void => {
    if (hasChildren() && !view.isFolded(view.active)) view.setFolded(view.active, true);
    else view.activate(rows.parent[view.active]);
  };
  return [
    { title: "Next row", keys: ["ArrowDown"], run: () => moveBy(1) },
    { title: "Previous row", keys: ["ArrowUp"], run: () => moveBy(-1) },
    { title: "Expand, or go to the first child", keys: ["ArrowRight"], run: right },
    { title: "Fold, or go to the parent", keys: ["ArrowLeft"], run: left },
    { title: "A page down", keys: ["PageDown"], run: () => moveBy(rowWindow.pageRows) },
    { title: "A page up", keys: ["PageUp"], run: () => moveBy(-rowWindow.pageRows) },
    { title: "First row", keys: ["Home", "Mod+Home"], run: () => view.activate(rows.slots[0]) },
    { title: "Last row", keys: ["End", "Mod+End"], run: () => view.activate(rows.slots.at(-1)) },
    { title: "Inspect the span", keys: ["Enter", " "], run: () => view.inspect(view.active) },
  ].map((command) => ({ ...command, group: "Move in the tree", keysOnly: true }));
}

function folding(view: TraceView): Command[] {
  return [
    { title: "Expand all", keys: ["["], run: () => view.foldAll(false) },
    { title: "Fold all", keys: ["]"], run: () => view.foldAll(true) },
    {
      title: "Show only errors, or everything",
      keys: ["o"],
      run: () => view.setFilter({ errorsOnly: !view.filter.errorsOnly }),
    },
    { title: "Hide or show framework plumbing", keys: ["p"], run: () => choosePlumbing(view, !view.hidePlumbing) },
    { title: "Follow new spans, or stop following", keys: ["l"], run: () => view.setFollowing(!view.following) },
  ].map((command) => ({ ...command, group: "Rows" }));
}

function zooming(view: TraceView): Command[] {
  const zoomTo = (next: (timeline: Timeline) => TimeRange) => (): void => {
    const timeline = timelineOf(view, serverNow());
    if (view.active !== NONE) view.change({ zoom: confine(next(timeline), timeline.wholeMs) });
  };
  const middleOf = ({ fromMs, toMs }: TimeRange): number => (fromMs + toMs) / 2;
  // Around the active row, so that what the reader looks at stays on screen.
  const scaleBy = (factor: number) =>
    zoomTo(({ range, wholeMs }) => {
      const pivotMs = middleOf(extentOf(view, view.active, wholeMs));
      return scaled(range, factor, pivotMs >= range.fromMs && pivotMs <= range.toMs ? pivotMs : middleOf(range));
    });
  const panBy = (share: number) => zoomTo(({ range }) => shifted(range, (range.toMs - range.fromMs) * share));
  const fit = zoomTo(({ wholeMs }) => {
    const extent = extentOf(view, view.active, wholeMs);
    return scaled(extent, 1.1, middleOf(extent));
  });
  return [
    { title: "Zoom in", keys: ["w"], run: scaleBy(2 / 3) },
    { title: "Zoom out", keys: ["s"], run: scaleBy(3 / 2) },
    { title: "Pan to earlier", keys: ["a"], run: panBy(-0.2) },
    { title: "Pan to later", keys: ["d"], run: panBy(0.2) },
    { title: "Zoom to the span", keys: ["f"], run: fit },
    { title: "Show the whole run", keys: ["0"], run: () => view.change({ zoom: undefined }) },
  ].map((command) => ({ ...command, group: "Time" }));
}
