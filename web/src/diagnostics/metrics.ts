import type { ClientMetric, ClientSample } from "../api/schema.gen";
import { METRICS } from "./catalogue";

export interface MetricSummary {
  count: number;
  sum: number;
  last: number;
  max: number;
}

/** The most samples of one distribution in a report, so that a busy stream cannot crowd out the others. */
const UNSENT_LIMIT = 30;

const summaries = new Map<ClientMetric, MetricSummary>();
const unsent = new Map<ClientMetric, number[]>();

/** Notes one measurement. Only a fixed name and a number are taken, so no content can leak this way. */
export function record(name: ClientMetric, value: number): void {
  if (!Number.isFinite(value) || value < 0) return;
  const summary = summaries.get(name) ?? { count: 0, sum: 0, last: 0, max: 0 };
  summary.count += 1;
  summary.sum += value;
  summary.last = value;
  summary.max = Math.max(summary.max, value);
  summaries.set(name, summary);
  const values = unsent.get(name) ?? [];
  unsent.set(name, values);
  if (METRICS[name][2] === "count") values[0] = (values[0] ?? 0) + value;
  else if (values.length < UNSENT_LIMIT) values.push(value);
}

export function summaryOf(name: ClientMetric): Readonly<MetricSummary> | undefined {
  return summaries.get(name);
}

export function takeUnsent(): ClientSample[] {
  const samples = [...unsent].flatMap(([name, values]) => values.map((value) => ({ name, value })));
  unsent.clear();
  return samples;
}
