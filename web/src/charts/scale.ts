import { formatTime } from "../ui/format";

/** A stretch of time in equal steps. */
export interface Steps {
  readonly fromMs: number;
  readonly stepMs: number;
  readonly count: number;
}

export function startOf({ fromMs, stepMs }: Steps, index: number): number {
  return fromMs + stepMs * index;
}

export function describeStep(steps: Steps, index: number): string {
  const [fromMs, toMs] = [startOf(steps, index), startOf(steps, index + 1)];
  return `${formatTime(fromMs)} to ${formatTime(toMs, fromMs)}`;
}

/** The first round number that is not below `value`, and whose half is round too. */
export function roundTop(value: number): number {
  if (!(value > 0)) return 1;
  const power = 10 ** Math.floor(Math.log10(value));
  return ([1, 2, 4, 6, 8].find((factor) => factor * power >= value) ?? 10) * power;
}
