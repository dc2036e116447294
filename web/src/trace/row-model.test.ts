import { expect, test } from "vitest";
import { span, viewOf } from "../run/test-runs";
import { rowModelOf } from "./row-model";
import { timelineOf } from "./timeline";

test("an agent's cost is a lower bound while a call is unpriced, and no figure is invented", () => {
  const view = viewOf([
    span(1, undefined, { kind: "agent" }),
    span(2, 1, { kind: "model", tokens: 10, cost: { usd: 0.25, estimated: true } }),
    span(3, 1, { kind: "model", tokens: 20 }),
    span(4, 1, { kind: "model", tokens: 0, cost: { usd: 0, estimated: false } }),
    span(5, 1, { kind: "agent" }),
  ]);
  const rows = Array.from(view.rows.slots, (slot) => rowModelOf(view, slot, timelineOf(view, 0)));
  expect(rows.map(({ tokens, cost }) => [tokens, cost])).toEqual([
    ["30", "≥$0.250"],
    ["10", "$0.250"],
    ["20", "Unpriced"],
    ["0", "$0"],
    ["", ""],
  ]);
});

test("an open row's timer follows the clock, and stops at the last work once the run is silent", () => {
  const view = viewOf([
    span(1, undefined, { kind: "agent", status: "running", durationMs: undefined }),
    span(2, 1, { durationMs: 21_200 }),
  ]);
  const durationsAfter = (ms: number): string[] =>
    Array.from(view.rows.slots, (slot) => rowModelOf(view, slot, timelineOf(view, view.tree.originMs + ms)).duration);
  expect(durationsAfter(30_000)).toEqual(["30.0s", "21.2s"]);
  expect(durationsAfter(8 * 3_600_000)).toEqual(["≥21.2s", "21.2s"]);
});
