import { type FocusEvent, type MouseEvent, type ReactElement, useEffect } from "react";
import { runKey } from "../commands/registry";
import { record } from "../diagnostics/metrics";
import { NONE, type Slot } from "../run/columns";
import { ESTIMATED } from "../run/span-table";
import type { TraceView } from "../run/trace-view";
import { PHONE, useMediaQuery } from "../ui/use-media-query";
import { useWidth } from "../ui/use-width";
import { BarCell } from "./BarCell";
import { RowCells } from "./RowCells";
import { rowModelOf } from "./row-model";
import type { RowWindow } from "./row-window";
import { GridLines, TreeHeader, useTicks } from "./TreeHeader";
import { criticalUntilNow, extentOf, type Timeline } from "./timeline";
import { useCriticalPath } from "./use-critical-path";
import { useScroller } from "./use-scroller";
import "./tree.css";

interface TraceTreeProps {
  readonly view: TraceView;
  readonly rowWindow: RowWindow;
  readonly timeline: Timeline;
  /** Throttled: each change asks the server again. */
  readonly sequence: number;
}

/** Below this, tokens and cost give way to the names. The inspector still has them. */
const NARROW_PX = 700;

export function TraceTree({ view, rowWindow, timeline, sequence }: TraceTreeProps): ReactElement {
  const { rows, tree } = view;
  const isPhone = useMediaQuery(PHONE);
  rowWindow.rowHeight = isPhone ? 44 : 28;
  rowWindow.settle();
  const scroller = useScroller(rowWindow, () => view.following && view.setFollowing(false));
  const mounted = rowWindow
    .mountedRows()
    .map((index) => ({ index, slot: rows.slots[index], row: rowModelOf(view, rows.slots[index], timeline) }));
  const spanIds = mounted.flatMap(({ row }) => (row.kind === undefined ? [] : [row.spanId]));
  const criticalOf = useCriticalPath(view.document.run.id, sequence, view.document.sequence > sequence, spanIds, tree);
  const [width, treeRef] = useWidth();
  const { ticks, axisRef } = useTicks(timeline);
  useEffect(() => record("mounted_rows", mounted.length), [mounted.length]);

  const onClick = (event: MouseEvent, slot: Slot): void => {
    if ((event.target as Element).closest(".fold-toggle")) view.setFolded(slot, !view.isFolded(slot));
    else view.inspect(slot, { focus: true });
  };
  const onFocus = (event: FocusEvent, slot: Slot): void => {
    // Focus that comes back with the window has no related target, and must not scroll.
    const tabbedIn = event.relatedTarget !== null && !scroller.ref.current?.contains(event.relatedTarget);
    if (slot !== view.active) view.active = slot;
    else if (tabbedIn && event.target.matches(":focus-visible")) view.activate(slot);
  };

  return (
    <div
      role="treegrid"
      aria-label="Spans"
      aria-rowcount={rows.slots.length + 1}
      ref={treeRef}
      className={width > 0 && width < NARROW_PX ? "tree narrow" : "tree"}
      onKeyDown={(event) => runKey(event.nativeEvent, "trace")}
    >
      <TreeHeader ticks={ticks} axisRef={axisRef} timeline={timeline} estimated={(tree.runHolds & ESTIMATED) !== 0} />
      <div role="rowgroup" className="tree-scroller" {...scroller}>
        <div className="tree-rows" style={{ height: rowWindow.scrollHeight }}>
          <GridLines ticks={ticks} timeline={timeline} />
          {mounted.map(({ index, slot, row }) => {
            const expanded = rows.childCount[slot] > 0 ? !view.isFolded(slot) : undefined;
            const parent = rows.parent[slot];
            const isContext = view.matches !== undefined && view.matches.passes[slot] !== 1;
            const classes = {
              totals: row.totals,
              missing: row.kind === undefined,
              context: isContext,
              active: slot === view.active && view.matches !== undefined,
            };
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents: the treegrid takes the keys for all its rows.
              <div
                key={slot}
                role="row"
                data-span-id={row.spanId}
                aria-rowindex={index + 2}
                aria-level={rows.depth[slot] + 1}
                aria-posinset={rows.position[slot]}
                aria-setsize={parent === NONE ? rows.rootCount : rows.childCount[parent]}
                aria-expanded={expanded}
                aria-selected={slot === view.selected && (view.inspecting || view.hasChosen)}
                tabIndex={slot === view.active ? 0 : -1}
                className={`tree-row ${Object.entries(classes)
                  .flatMap(([name, applies]) => (applies ? [name] : []))
                  .join(" ")}`}
                style={{ top: rowWindow.offsetOf(index) }}
                onClick={(event) => onClick(event, slot)}
                onFocus={(event) => onFocus(event, slot)}
              >
                <RowCells
                  {...row}
                  depth={rows.depth[slot]}
                  deepestIndent={isPhone ? 4 : 10}
                  expanded={expanded}
                  pattern={view.matches?.pattern}
                />
                <BarCell
                  row={row}
                  extent={extentOf(view, slot, timeline.wholeMs)}
                  range={timeline.range}
                  critical={criticalUntilNow(view, slot, timeline, criticalOf(row.spanId, expanded === false))}
                />
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
