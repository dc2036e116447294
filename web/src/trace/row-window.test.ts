import { expect, test } from "vitest";
import { event, span, viewOf } from "../run/test-runs";
import type { VisibleRows } from "../run/visible-rows";
import { RowWindow } from "./row-window";

test("rows that arrive above the viewport move nothing in it, and the active row stays mounted", () => {
  const view = viewOf(Array.from({ length: 200 }, (_, index) => span(index + 10, undefined)));
  const rowWindow = new RowWindow(view);
  rowWindow.height = 280;
  rowWindow.scrolledTo(28 * 100 + 5);
  view.document.apply(event(1, "span.completed", span(1, undefined)));
  view.takeChanges();
  rowWindow.settle();
  expect(rowWindow.scrollTop).toBe(28 * 101 + 5);
  expect(rowWindow.mountedRows().slice(0, 2)).toEqual([1, 95]);
});

test("a million rows fit in an element that browsers can lay out, and the last is reachable", () => {
  const slots = Int32Array.from({ length: 1_000_000 }, (_, row) => row);
  const rowWindow = new RowWindow({
    rows: { slots, rowOf: (slot: number) => slot } as VisibleRows,
    active: 0,
    reveal: undefined,
  });
  rowWindow.height = 700;
  expect(rowWindow.scrollHeight).toBeLessThan(2 ** 24);
  rowWindow.scrolledTo(rowWindow.scrollHeight - 700);
  expect(rowWindow.mountedRows().at(-1)).toBe(999_999);
  expect(rowWindow.offsetOf(999_999) + 28).toBe(rowWindow.scrollHeight);
});
