import type { ReactElement, ReactNode } from "react";
import { Link, navigate } from "../app/router";
import { DataTable } from "../ui/DataTable";
import { ChartPanel } from "./ChartPanel";
import { PLOT_PX, Plot } from "./Plot";
import { describeStep, roundTop, type Steps } from "./scale";

export interface Series {
  readonly name: string;
  /** The end of a `tone-` class. */
  readonly tone: string;
  /** One for each step. `null` where there is nothing to measure, which is not 0. */
  readonly values: readonly (number | null)[];
}

export interface TimeAxis {
  readonly steps: Steps;
  /** The page for one step alone. */
  readonly hrefOf: (index: number) => string;
}

interface TimeChartProps {
  readonly title: string;
  readonly note?: string;
  readonly axis: TimeAxis;
  readonly series: readonly Series[];
  /** Bars stack, so they are for figures that add up. */
  readonly shape?: "bars" | "lines";
  readonly format: (value: number) => string;
  /** Its values are whole numbers, so no axis mark may fall between them. */
  readonly isCount?: boolean;
  /** Shown if no series has a value. */
  readonly empty: ReactNode;
}

export function TimeChart(props: TimeChartProps): ReactElement {
  const { title, note, axis, shape = "bars", format, isCount, empty } = props;
  const series = props.series.filter(({ values }) => values.some((value) => value !== null));
  const heights = Array.from({ length: axis.steps.count }, (_, index) => {
    const values = series.map(({ values }) => values[index] ?? 0);
    return shape === "bars" ? values.reduce((sum, value) => sum + value, 0) : Math.max(0, ...values);
  });
  const highest = Math.max(0, ...heights);
  const top = roundTop(isCount ? Math.max(highest, 2) : highest);
  const caption = (index: number | undefined): ReactElement => (
    <ul className="chart-legend">
      {index !== undefined && <li className="quiet">{describeStep(axis.steps, index)}</li>}
      {series.map(({ name, tone, values }) => {
        const value = index === undefined ? undefined : values[index];
        if (value === null) return null;
        return (
          <li key={name}>
            <span className={`chart-swatch tone-${tone}`} />
            {name} {value !== undefined && <b>{format(value)}</b>}
          </li>
        );
      })}
    </ul>
  );
  return (
    <ChartPanel
      {...{ title, note }}
      empty={series.length === 0 && empty}
      table={<StepTable {...{ title, axis, series, format }} />}
    >
      <Plot
        label={title}
        steps={axis.steps}
        marks={[0, 0.5, 1].map((share) => [share, format(top * share)])}
        draw={(stepPx) =>
          shape === "bars" ? <Bars {...{ series, top, stepPx }} /> : <Lines {...{ series, top, stepPx }} />
        }
        caption={caption}
        onPick={(index) => navigate(axis.hrefOf(index))}
      />
    </ChartPanel>
  );
}

interface StepTableProps extends Pick<TimeChartProps, "title" | "axis" | "format"> {
  readonly series: readonly Omit<Series, "tone">[];
}

/** Steps with nothing in them are left out. */
export function StepTable({ title, axis, series, format }: StepTableProps): ReactElement {
  const indexes = Array.from({ length: axis.steps.count }, (_, index) => index);
  return (
    <DataTable
      label={title}
      rows={indexes.filter((index) => series.some(({ values }) => values[index] !== null))}
      rowKey={String}
      firstRows={12}
      columns={[
        {
          name: "Time",
          width: 230,
          cell: (index) => <Link href={axis.hrefOf(index)}>{describeStep(axis.steps, index)}</Link>,
        },
        ...series.map(({ name, values }) => ({
          name,
          width: Math.max(64, name.length * 7 + 28),
          cell: (index: number) => {
            const value = values[index];
            return value === null ? null : format(value);
          },
        })),
      ]}
    />
  );
}

interface ShapeProps {
  readonly series: readonly Series[];
  readonly top: number;
  readonly stepPx: number;
}

function Bars({ series, top, stepPx }: ShapeProps): ReactElement[] {
  const widthPx = Math.max(1, Math.min(stepPx - 2, 32));
  const stackedPx: number[] = [];
  return series.map(({ name, tone, values }) => {
    const bars = values.map((value, index) => {
      if (!value) return "";
      const heightPx = Math.max(1.5, (PLOT_PX * value) / top);
      stackedPx[index] = (stackedPx[index] ?? 0) + heightPx;
      return `M${(index + 0.5) * stepPx - widthPx / 2} ${PLOT_PX - stackedPx[index]}h${widthPx}v${heightPx}h${-widthPx}z`;
    });
    return <path key={name} className={`bars tone-${tone}`} d={bars.join("")} />;
  });
}

/** A line breaks where there is no value, and every value has a dot, so that a lone one shows. */
function Lines({ series, top, stepPx }: ShapeProps): ReactElement[] {
  return series.map(({ name, tone, values }) => {
    const points = values.map((value, index) =>
      value === null ? null : `${(index + 0.5) * stepPx} ${PLOT_PX * (1 - value / top)}`,
    );
    const line = points.map((point, index) => point && `${points[index - 1] ? "L" : "M"}${point}`);
    return (
      <g key={name} className={`tone-${tone}`}>
        <path className="line" d={line.join("")} />
        <path className="line dots" d={points.map((point) => point && `M${point}h0`).join("")} />
      </g>
    );
  });
}
