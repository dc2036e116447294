// Each chart over time, as a choice of figures from the view's buckets.

import type { ReactElement } from "react";
import type { AgentView, Outcome, SeriesBucket } from "../../api/schema.gen";
import { useAddress } from "../../app/router";
import { Heatmap } from "../../charts/Heatmap";
import { startOf } from "../../charts/scale";
import { type Series, type TimeAxis, TimeChart } from "../../charts/TimeChart";
import { formatCost, formatCount, formatDuration, formatTokens } from "../../ui/format";
import { Empty } from "../Empty";
import { hereHref, usePlace } from "../place";
import { capitalised, formatShare, outcomeLabel } from "../wording";

type ChartProps = { readonly view: AgentView };
type Reading = readonly [name: string, tone: string, read: (bucket: SeriesBucket) => number | null | undefined];

const OPERATION_CLASSES = ["model", "tool", "retrieval", "guardrail", "approval", "turn", "agent"];

/** Only failure is red, and a block is none. */
const HOOK_TONES: readonly [Outcome, string][] = [
  ["blocked", "guardrail"],
  ["wouldBlock", "guardrail-faint"],
  ["alerted", "neutral"],
  ["asked", "approval"],
  ["allowed", "faint"],
];
const APPROVAL_TONES: readonly [Outcome, string][] = [
  ["waiting", "approval"],
  ["approved", "approval-faint"],
  ["denied", "strong"],
  ["expired", "neutral"],
  ["interrupted", "faint"],
];

export function Throughput({ view }: ChartProps): ReactElement {
  const readings = OPERATION_CLASSES.map(
    (name): Reading => [capitalised(name), name, (bucket) => bucket.classes[name]?.count],
  );
  const empty = <Empty view={view} what="operations" />;
  return <TimeChart title="Throughput" {...useChart(view, readings)} format={formatCount} isCount empty={empty} />;
}

export function LatencyByClass({ view }: ChartProps): ReactElement {
  const readings = OPERATION_CLASSES.map(
    (name): Reading => [capitalised(name), name, (bucket) => bucket.classes[name]?.p95Ms],
  );
  const empty = <Empty view={view} what="durations" isReported={false} needs="modelDurations" />;
  return (
    <TimeChart title="p95 by class" {...useChart(view, readings)} shape="lines" format={formatDuration} empty={empty} />
  );
}

export function TokensOverTime({ view }: ChartProps): ReactElement {
  const chart = useChart(view, [
    ["Input", "model", ({ figures }) => figures.usage.inputTokens],
    ["Output", "model-strong", ({ figures }) => figures.usage.outputTokens],
  ]);
  const empty = <Empty view={view} what="tokens" isReported={false} needs="tokens" />;
  return <TimeChart title="Tokens over time" {...chart} format={formatTokens} isCount empty={empty} />;
}

export function CostOverTime({ view }: ChartProps): ReactElement {
  const chart = useChart(view, [
    ["Reported", "model-strong", ({ figures }) => figures.cost.reportedUsd],
    ["Estimated", "model", ({ figures }) => figures.cost.estimatedUsd],
  ]);
  const empty = <Empty view={view} what="a price" isReported={false} needs="cost" />;
  return <TimeChart title="Cost over time" {...chart} format={formatCost} empty={empty} />;
}

export function ErrorRate({ view }: ChartProps): ReactElement {
  const chart = useChart(view, [
    ["Failed operations", "failed", ({ figures, operations }) => (operations > 0 ? figures.errors / operations : null)],
  ]);
  const empty = <Empty view={view} what="operations" />;
  return <TimeChart title="Error rate" {...chart} shape="lines" format={formatShare} empty={empty} />;
}

export function ActiveAgents({ view }: ChartProps): ReactElement {
  const chart = useChart(view, [["Agents", "agent", (bucket) => bucket.activeAgents || null]]);
  const empty = <Empty view={view} what="active agents" />;
  return <TimeChart title="Active agents" {...chart} format={formatCount} isCount empty={empty} />;
}

export function HookOutcomes({ view }: ChartProps): ReactElement {
  const chart = useChart(view, outcomeReadings(HOOK_TONES, "hooks"));
  const empty = <Empty view={view} what="hooks" isReported={view.overview.hooks !== null} needs="hooks" />;
  return <TimeChart title="Hook outcomes" {...chart} format={formatCount} isCount empty={empty} />;
}

export function ApprovalOutcomes({ view }: ChartProps): ReactElement {
  const chart = useChart(view, outcomeReadings(APPROVAL_TONES, "approvals"));
  const empty = <Empty view={view} what="approvals" />;
  return <TimeChart title="Approval outcomes" {...chart} format={formatCount} isCount empty={empty} />;
}

export function LatencyHeatmap({ view }: ChartProps): ReactElement {
  const empty = <Empty view={view} what="call durations" isReported={false} needs="modelDurations" />;
  return <Heatmap heatmap={view.heatmap} axis={useChart(view, []).axis} empty={empty} />;
}

function outcomeReadings(tones: readonly [Outcome, string][], field: "hooks" | "approvals"): Reading[] {
  const work = field === "hooks" ? "decision" : "approval";
  return tones.map(([outcome, tone]) => [outcomeLabel(outcome, work), tone, (bucket) => bucket[field][outcome]]);
}

function useChart(
  { series }: AgentView,
  readings: readonly Reading[],
): { axis: TimeAxis; series: Series[]; note: string } {
  const place = usePlace();
  const section = useAddress().query.get("view");
  const steps = { fromMs: Date.parse(series.from), stepMs: series.bucketMs, count: series.buckets.length };
  const instant = (index: number): string => new Date(startOf(steps, index)).toISOString();
  const hrefOf = (index: number): string =>
    hereHref(place, { view: section, from: instant(index), to: instant(index + 1), last: undefined });
  return {
    axis: { steps, hrefOf },
    series: readings.map(([name, tone, read]) => ({
      name,
      tone,
      values: series.buckets.map((bucket) => read(bucket) ?? null),
    })),
    note: `Each step is ${formatDuration(steps.stepMs).replace(/\.0| 0[smh]$/, "")}`,
  };
}
