import type { ClientMetric, ClientSample } from "../api/schema.gen";

export interface MetricSummary {
  count: number;
  sum: number;
  last: number;
  max: number;
}

/** The most samples kept between two reports, so that an unreachable server costs no memory. */
const UNSENT_LIMIT = 500;

const summaries = new Map<ClientMetric, MetricSummary>();
let unsent: ClientSample[] = [];

/** Notes one measurement. Only a fixed name and a number are taken, so no content can leak this way. */
export function record(name: ClientMetric, value: number): void {
  if (!Number.isFinite(value) || value < 0) return;
  const summary = summaries.get(name) ?? { count: 0, sum: 0, last: 0, max: 0 };
  summary.count += 1;
  summary.sum += value;
  summary.last = value;
  summary.max = Math.max(summary.max, value);
  summaries.set(name, summary);
  if (unsent.length < UNSENT_LIMIT) unsent.push({ name, value });
}

export function summaryOf(name: ClientMetric): Readonly<MetricSummary> | undefined {
  return summaries.get(name);
}

export function takeUnsent(): ClientSample[] {
  const samples = unsent;
  unsent = [];
  return samples;
}
