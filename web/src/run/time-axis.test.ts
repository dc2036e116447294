import { expect, test } from "vitest";
import { confine, ticksOf } from "./time-axis";

test.each([
  [0, 116_000, ["0s", "30s", "1m", "1m 30s"]],
  [0, 7, ["0s", "2ms", "4ms", "6ms"]],
  [61_000, 61_020, ["61s", "61.005s", "61.01s", "61.015s"]],
  [0, 7 * 86_400_000, ["0s", "2d", "4d", "6d"]],
])("ticks from %d to %d ms are round and distinct", (fromMs, toMs, labels) => {
  expect(ticksOf({ fromMs, toMs }, 4).map(({ label }) => label)).toEqual(labels);
});

test("a zoom stays within the run", () => {
  expect(confine({ fromMs: 90, toMs: 120 }, 100)).toEqual({ fromMs: 70, toMs: 100 });
  expect(confine({ fromMs: -5, toMs: 120 }, 100)).toBeUndefined();
});
