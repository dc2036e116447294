import type { ReactElement, ReactNode } from "react";
import type { AgentView } from "../api/schema.gen";
import { Link } from "../app/router";
import { formatCost, formatCount, formatDuration, formatTokens, NOT_REPORTED, plural, totalTokens } from "../ui/format";
import { hereHref, usePlace } from "./place";
import { describeOutcomes, formatShare, NO_DATA, totalOf } from "./wording";

export interface Figure {
  readonly name: string;
  /** `null` if no source reports it. */
  readonly value: string | null;
  /** Replaces "Not reported". */
  readonly absence?: string;
  readonly note?: ReactNode;
  readonly isFailure?: boolean;
  /** Where its parts are. */
  readonly href?: string;
}

export function Headline({ view }: { view: AgentView }): ReactElement {
  const place = usePlace();
  const { overview } = view;
  const { modelCalls, toolCalls, errors, usage, cost } = overview.figures;
  const atLeast = overview.isPartial ? "≥ " : "";
  const tokens = totalTokens(usage);
  const steps = (only: string): string => hereHref(place, { view: "sequence", only });
  const p95 = (name: string): string | undefined => {
    const ms = view.classes.find((row) => row.name === name)?.p95Ms;
    return ms == null ? undefined : `p95 ${formatDuration(ms)}`;
  };
  const sides = [["in", usage.inputTokens] as const, ["out", usage.outputTokens] as const];
  const isPriced = cost.reportedUsd !== null || cost.estimatedUsd !== null;
  const figures: Figure[] = [
    {
      name: "Runs",
      value: formatCount(totalOf(overview.runs)),
      note: describeOutcomes(overview.runs).replace(/(\d) /g, "$1\u00a0"),
    },
    {
      name: "Turns",
      value: overview.turns === null ? null : formatCount(overview.turns),
      note: `${plural(totalOf(overview.executions), "execution")}, ${plural(overview.agents, "agent")}`,
    },
    {
      name: "Model calls",
      value: overview.reportsModelCalls ? atLeast + formatCount(modelCalls) : null,
      note: p95("model"),
      href: steps("models"),
    },
    { name: "Tool calls", value: formatCount(toolCalls), note: p95("tool"), href: steps("tools") },
    {
      name: "Errors",
      value: formatCount(errors),
      isFailure: errors > 0,
      note: "Operations that failed",
      href: steps("errors"),
    },
    {
      name: "Success rate",
      value: overview.successRate === null ? null : formatShare(overview.successRate),
      absence: NO_DATA,
      note: overview.successRate === null ? "Nothing has ended yet" : "Turns and executions",
    },
    {
      name: "Tokens",
      value: tokens === null ? null : atLeast + formatTokens(tokens),
      note: sides.flatMap(([side, count]) => (count === null ? [] : [`${formatTokens(count)} ${side}`])).join(", "),
      href: hereHref(place, { view: "analytics" }),
    },
    {
      name: "Estimated cost",
      value:
        cost.estimatedUsd === null ? null : (cost.unpricedCalls > 0 ? "≥ " : atLeast) + formatCost(cost.estimatedUsd),
      absence: cost.unpricedCalls > 0 ? "Unpriced" : isPriced ? "Not needed" : undefined,
      note:
        cost.unpricedCalls > 0
          ? `${plural(cost.unpricedCalls, "call")} unpriced`
          : isPriced && (cost.estimatedUsd === null ? "Prices are reported" : "At list prices"),
    },
    {
      name: "Reported cost",
      value: cost.reportedUsd === null ? null : atLeast + formatCost(cost.reportedUsd),
      note: cost.reportedUsd === null ? "No source sent a price" : cost.estimatedUsd !== null && "Of the other calls",
    },
  ];
  const blank = ({ name }: Figure): Figure => ({ name, value: null, absence: NO_DATA });
  return <FigureRow label="Totals" figures={view.hasData ? figures : figures.map(blank)} />;
}

export function FigureRow({ label, figures }: { label: string; figures: readonly Figure[] }): ReactElement {
  return (
    <section aria-label={label} className="headline">
      <dl>
        {figures.map(({ name, value, absence = NOT_REPORTED, note, isFailure, href }) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd className={value === null ? "absent" : isFailure ? "amount status-failed" : "amount"}>
              {value !== null && href ? (
                <Link href={href} aria-label={`${name}: ${value}`}>
                  {value}
                </Link>
              ) : (
                (value ?? absence)
              )}
            </dd>
            <dd className="quiet">{note}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
