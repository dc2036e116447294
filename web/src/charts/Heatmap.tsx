import type { ReactElement, ReactNode } from "react";
import type { LatencyHeatmap } from "../api/schema.gen";
import { navigate } from "../app/router";
import { formatCount, formatDuration, plural } from "../ui/format";
import { ChartPanel } from "./ChartPanel";
import { PLOT_PX, Plot } from "./Plot";
import { describeStep } from "./scale";
import { StepTable, type TimeAxis } from "./TimeChart";

const TITLE = "Latency heatmap";

export function Heatmap({
  heatmap,
  axis,
  empty,
}: {
  heatmap: LatencyHeatmap;
  axis: TimeAxis;
  empty: ReactNode;
}): ReactElement {
  const { edgesMs, counts } = heatmap;
  const bands = [...edgesMs.map((ms) => `≤ ${formatDuration(ms)}`), `> ${formatDuration(edgesMs.at(-1) ?? 0)}`];
  const most = Math.max(0, ...counts.flat());
  const bandPx = PLOT_PX / bands.length;
  const series = bands
    .map((name, band) => ({ name, values: counts.map((column) => column[band] || null) }))
    .filter(({ values }) => values.some(Boolean));
  const draw = (stepPx: number): ReactNode =>
    counts.flatMap((column, index) =>
      bands.map(
        (name, band) =>
          column[band] > 0 && (
            <rect
              key={`${axis.steps.fromMs + index} ${name}`}
              className="heat"
              x={index * stepPx}
              y={PLOT_PX - (band + 1) * bandPx}
              width={Math.max(1, stepPx - 1)}
              height={bandPx - 1}
              fillOpacity={0.25 + (0.75 * Math.log1p(column[band])) / Math.log1p(most)}
            />
          ),
      ),
    );
  const caption = (index: number | undefined): string => {
    if (index === undefined) return `The strongest cell holds ${plural(most, "call")}`;
    const parts = series.flatMap(({ name, values }) =>
      values[index] ? [`${formatCount(values[index])} ${name}`] : [],
    );
    return `${describeStep(axis.steps, index)}: ${parts.join(", ") || "no calls"}`;
  };
  return (
    <ChartPanel
      title={TITLE}
      note="Calls by how long they took"
      empty={most === 0 && empty}
      table={<StepTable title={TITLE} axis={axis} series={series} format={formatCount} />}
    >
      <Plot
        label={TITLE}
        steps={axis.steps}
        marks={edgesMs.flatMap((ms, band) =>
          band % 3 === 1 ? [[(band + 1) / bands.length, formatDuration(ms)] as const] : [],
        )}
        draw={draw}
        caption={caption}
        onPick={(index) => navigate(axis.hrefOf(index))}
      />
    </ChartPanel>
  );
}
