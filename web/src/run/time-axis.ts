import type { TimeRange } from "./span-tree";

export interface Tick {
  readonly atMs: number;
  readonly label: string;
}

const NARROWEST_MS = 0.001;
const CLOCK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];

/** Where a time lies within a range, from 0 to 100. Times outside it give values outside that. */
export function percentOf(range: TimeRange, atMs: number): number {
  return ((atMs - range.fromMs) / (range.toMs - range.fromMs)) * 100;
}

/** Fits a range into the run, keeping its length. `undefined` once it covers the whole run. */
export function confine(range: TimeRange, wholeMs: number): TimeRange | undefined {
  const lengthMs = Math.max(range.toMs - range.fromMs, NARROWEST_MS);
  if (lengthMs >= wholeMs) return undefined;
  const fromMs = Math.max(0, Math.min(range.fromMs, wholeMs - lengthMs));
  return { fromMs, toMs: fromMs + lengthMs };
}

/** A factor below 1 zooms in. `pivotMs` keeps its place on screen. */
export function scaled(range: TimeRange, factor: number, pivotMs: number): TimeRange {
  return { fromMs: pivotMs - (pivotMs - range.fromMs) * factor, toMs: pivotMs + (range.toMs - pivotMs) * factor };
}

export function shifted(range: TimeRange, byMs: number): TimeRange {
  return { fromMs: range.fromMs + byMs, toMs: range.toMs + byMs };
}

/** At most `most` round times within the range. */
export function ticksOf(range: TimeRange, most: number): Tick[] {
  const stepMs = roundStepMs((range.toMs - range.fromMs) / Math.max(1, most));
  const ticks: Tick[] = [];
  for (let index = Math.ceil(range.fromMs / stepMs); index * stepMs < range.toMs && ticks.length < most; index++) {
    ticks.push({ atMs: index * stepMs, label: tickLabel(index * stepMs, stepMs) });
  }
  return ticks;
}

function roundStepMs(leastMs: number): number {
  const clockStepS = leastMs > 500 ? CLOCK_STEPS_S.find((seconds) => seconds * 1000 >= leastMs) : undefined;
  if (clockStepS !== undefined) return clockStepS * 1000;
  const unitMs = leastMs > 500 ? 86_400_000 : 1;
  const decadeMs = unitMs * 10 ** Math.floor(Math.log10(Math.max(leastMs / unitMs, unitMs > 1 ? 1 : 0)));
  return decadeMs * ([1, 2, 5].find((multiple) => multiple * decadeMs >= leastMs) ?? 10);
}

/** Has as many digits as tell neighbouring ticks apart. */
function tickLabel(atMs: number, stepMs: number): string {
  if (atMs === 0) return "0s";
  if (stepMs < 1000) {
    const [unit, unitMs] = atMs < 1000 ? ["ms", 1] : ["s", 1000];
    return `${Number((atMs / unitMs).toFixed(Math.max(0, Math.ceil(-Math.log10(stepMs / unitMs)))))}${unit}`;
  }
  const seconds = Math.round(atMs / 1000);
  const parts = {
    d: Math.floor(seconds / 86_400),
    h: Math.floor(seconds / 3600) % 24,
    m: Math.floor(seconds / 60) % 60,
    s: seconds % 60,
  };
  return Object.entries(parts)
    .flatMap(([unit, count]) => (count > 0 ? [`${count}${unit}`] : []))
    .join(" ");
}
