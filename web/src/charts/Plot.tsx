import { type MouseEvent, type ReactElement, type ReactNode, useState } from "react";
import { formatTime } from "../ui/format";
import { useWidth } from "../ui/use-width";
import { type Steps, startOf } from "./scale";

interface PlotProps {
  readonly label: string;
  readonly steps: Steps;
  /** Labels of the vertical axis, each at its share of the height. */
  readonly marks: readonly (readonly [share: number, text: string])[];
  /** Draws into a box of `PLOT_PX` in height, whose steps are `stepPx` wide. */
  readonly draw: (stepPx: number) => ReactNode;
  /** Stands under the plot, and tells of the step that is pointed at. */
  readonly caption: (pointedAt: number | undefined) => ReactNode;
  readonly onPick: (index: number) => void;
}

export const PLOT_PX = 130;
const [LEFT_PX, TOP_PX, BOTTOM_PX] = [54, 8, 22];

/** The axes and the pointer of a chart over time. A keyboard or a screen reader has the table form. */
export function Plot({ label, steps, marks, draw, caption, onPick }: PlotProps): ReactElement {
  const [widthPx, ref] = useWidth();
  const [pointed, setPointed] = useState<number>();
  const plotPx = Math.max(0, widthPx - LEFT_PX);
  const stepPx = plotPx / steps.count;
  const stepAt = (event: MouseEvent): number | undefined => {
    const index = Math.floor((event.clientX - event.currentTarget.getBoundingClientRect().left - LEFT_PX) / stepPx);
    return index >= 0 && index < steps.count ? index : undefined;
  };
  const pick = (event: MouseEvent): void => {
    const index = stepAt(event);
    if (index !== undefined) onPick(index);
  };
  const pointedAt = pointed !== undefined && pointed < steps.count ? pointed : undefined;
  return (
    <div ref={ref} className="plot">
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: the table form has a link for each step. */}
      <svg
        role="img"
        aria-label={`${label}. The table form has the figures.`}
        height={TOP_PX + PLOT_PX + BOTTOM_PX}
        onPointerMove={(event) => setPointed(stepAt(event))}
        onPointerLeave={() => setPointed(undefined)}
        onClick={pick}
      >
        <g transform={`translate(${LEFT_PX} ${TOP_PX})`}>
          {pointedAt !== undefined && (
            <rect className="pointed" x={pointedAt * stepPx} width={stepPx} height={PLOT_PX} />
          )}
          {marks.map(([share, text]) => (
            <g key={share} transform={`translate(0 ${Math.round(PLOT_PX * (1 - share)) + 0.5})`}>
              <line x2={plotPx} />
              <text x={-8} y={4} textAnchor="end">
                {text}
              </text>
            </g>
          ))}
          {widthPx > 0 && draw(stepPx)}
          <text y={PLOT_PX + 17}>{formatTime(steps.fromMs)}</text>
          <text x={plotPx} y={PLOT_PX + 17} textAnchor="end">
            {formatTime(startOf(steps, steps.count))}
          </text>
        </g>
      </svg>
      <div className="plot-caption">{caption(pointedAt)}</div>
    </div>
  );
}
