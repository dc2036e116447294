import { type PointerEvent, type ReactElement, useEffect, useRef } from "react";
import { useShownTheme } from "../app/theme";
import type { TimeRange } from "../run/span-tree";
import { confine, shifted } from "../run/time-axis";
import type { TraceView } from "../run/trace-view";
import { useThrottled } from "../ui/use-throttled";
import { useWidth } from "../ui/use-width";
import { CELL_COLOURS, LANE_COUNT, minimapCells } from "./minimap-cells";
import type { Timeline } from "./timeline";

const HEIGHT_PX = 28;
const LANE_PX = 7;
const HANDLE_REACH_PX = 6;
const LEAST_DRAG_PX = 3;

/** The whole run in one strip. Dragging picks a time range, or moves or resizes the one picked. */
export function Minimap({ view, timeline }: { view: TraceView; timeline: Timeline }): ReactElement {
  const { tree, matches } = view;
  const { range, wholeMs } = timeline;
  const canvasRef = useRef<HTMLCanvasElement>(null);
  const [width, frameRef] = useWidth();
  const theme = useShownTheme();
  const drawing = useThrottled(`${tree.spans.version} ${wholeMs}`, 300 + tree.order.length / 200);
  const drag = useRef<{ x: number; rangeAt: (atMs: number) => TimeRange }>(undefined);

  // biome-ignore lint/correctness/useExhaustiveDependencies: the tree changes in place, and `drawing` says when to look.
  useEffect(() => {
    const canvas = canvasRef.current;
    if (canvas === null || width <= 2) return;
    // A task of its own: React may run this effect within a scrolled frame, which has no time for a pass over all spans.
    const timer = setTimeout(() => paint(canvas, minimapCells(tree, matches?.passes, wholeMs, width), width));
    return () => clearTimeout(timer);
  }, [drawing, matches, width, theme]);

  const timeAt = (event: PointerEvent): number =>
    Math.max(0, Math.min(1, (event.clientX - event.currentTarget.getBoundingClientRect().left) / width)) * wholeMs;
  const onPointerDown = (event: PointerEvent): void => {
    if (event.button !== 0) return;
    const grabbedMs = timeAt(event);
    const isNear = (edgeMs: number): boolean => (Math.abs(edgeMs - grabbedMs) / wholeMs) * width < HANDLE_REACH_PX;
    const fixedMs = isNear(range.fromMs) ? range.toMs : isNear(range.toMs) ? range.fromMs : grabbedMs;
    const moves =
      view.zoom !== undefined && fixedMs === grabbedMs && grabbedMs > range.fromMs && grabbedMs < range.toMs;
    const rangeAt = (atMs: number): TimeRange =>
      moves ? shifted(range, atMs - grabbedMs) : { fromMs: Math.min(fixedMs, atMs), toMs: Math.max(fixedMs, atMs) };
    drag.current = { x: event.clientX, rangeAt };
    event.currentTarget.setPointerCapture(event.pointerId);
  };
  const onPointerMove = (event: PointerEvent): void => {
    if (drag.current === undefined || Math.abs(event.clientX - drag.current.x) < LEAST_DRAG_PX) return;
    view.change({ zoom: confine(drag.current.rangeAt(timeAt(event)), wholeMs) });
  };

  return (
    <div
      ref={frameRef}
      className="minimap"
      role="img"
      aria-label="Overview of the run over time"
      title="Drag to zoom in. Double-click for the whole run."
      onPointerDown={onPointerDown}
      onPointerMove={onPointerMove}
      onLostPointerCapture={() => {
        drag.current = undefined;
      }}
      onDoubleClick={() => view.change({ zoom: undefined })}
    >
      <canvas ref={canvasRef} />
      <div
        className={`minimap-range ${view.zoom ? "zoomed" : ""}`}
        style={{ left: `${(range.fromMs / wholeMs) * 100}%`, right: `${100 - (range.toMs / wholeMs) * 100}%` }}
      />
    </div>
  );
}

function paint(canvas: HTMLCanvasElement, cells: Uint8Array, width: number): void {
  canvas.width = width * devicePixelRatio;
  canvas.height = HEIGHT_PX * devicePixelRatio;
  const context = canvas.getContext("2d");
  if (context === null) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  const colours = CELL_COLOURS.map((token) => token && style.getPropertyValue(`--${token}`));
  for (let lane = 0; lane < LANE_COUNT; lane++) {
    const row = cells.subarray(lane * width, (lane + 1) * width);
    for (let from = 0, to = 1; to <= width; to++) {
      if (row[to] === row[from]) continue;
      if (row[from] !== 0) {
        context.fillStyle = colours[row[from]];
        context.beginPath();
        context.roundRect(from, 5 + lane * LANE_PX, to - from, 4, 1);
        context.fill();
      }
      from = to;
    }
  }
}
