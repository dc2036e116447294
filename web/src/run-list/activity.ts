import type { ActivityBucket, RunActivity } from "../api/schema.gen";
import { formatCount } from "../ui/format";

export interface TimedBucket extends ActivityBucket {
  readonly fromMs: number;
  readonly toMs: number;
  readonly total: number;
}

const MINUTE_MS = 60_000;
const DAY_MS = 1440 * MINUTE_MS;
const TICK_STEPS_MS = [
  ...[1, 5, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * MINUTE_MS),
];

export function timedBuckets({ from, bucketMs, buckets }: RunActivity): TimedBucket[] {
  return buckets.map((bucket, index) => {
    const fromMs = Date.parse(from) + index * bucketMs;
    return { ...bucket, fromMs, toMs: fromMs + bucketMs, total: bucket.failed + bucket.waiting + bucket.others };
  });
}

export function sumBuckets(buckets: readonly ActivityBucket[]): ActivityBucket {
  const sum = (part: keyof ActivityBucket): number => buckets.reduce((total, bucket) => total + bucket[part], 0);
  return { failed: sum("failed"), waiting: sum("waiting"), others: sum("others") };
}

export function describeCounts({ failed, waiting, others }: ActivityBucket): string {
  return `${formatCount(failed)} failed, ${formatCount(waiting)} waiting, ${formatCount(others)} others`;
}

/** A round, even number at or above the tallest bar, so that the middle line is a whole number too. */
export function axisTop(tallest: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, tallest)));
  return ([2, 4, 6, 8].find((factor) => factor * magnitude >= tallest) ?? 10) * magnitude;
}

/** At most `most` instants that are round on the viewer's clock. */
export function timeTicks(fromMs: number, toMs: number, most: number): { atMs: number; label: string }[] {
  const leastMs = (toMs - fromMs) / most;
  const stepMs = TICK_STEPS_MS.find((step) => step >= leastMs) ?? Math.ceil(leastMs / DAY_MS) * DAY_MS;
  const zoneMs = new Date(fromMs).getTimezoneOffset() * MINUTE_MS;
  const ticks = [];
  for (let atMs = Math.ceil((fromMs - zoneMs) / stepMs) * stepMs + zoneMs; atMs < toMs; atMs += stepMs) {
    const date = new Date(atMs);
    const clock = date.toTimeString().slice(0, stepMs < MINUTE_MS ? 8 : 5);
    const day = date.toDateString().slice(4, toMs - fromMs > 300 * DAY_MS ? 15 : 10);
    ticks.push({ atMs, label: stepMs >= DAY_MS || clock === "00:00" ? day.replace(" 0", " ") : clock });
  }
  return ticks;
}
