import { expect, test } from "vitest";
import { event, span, viewOf } from "../run/test-runs";
import type { VisibleRows } from "../run/visible-rows";
import { RowWindow } from "./row-window";

/** Ten rows of 200 on screen. `addAbove` puts new rows before them all, and leaves them undrawn. */
function scrolledWindow(scrollTop: number): { rowWindow: RowWindow; addAbove: (count: number) => void } {
  const view = viewOf(Array.from({ length: 200 }, (_, index) => span(index + 1000, undefined)));
  const rowWindow = new RowWindow(view);
  rowWindow.height = 280;
  rowWindow.scrolledTo(scrollTop);
  const addAbove = (count: number): void => {
    for (let added = 0; added < count; added++) {
      const sequence = view.document.sequence + 1;
      view.document.apply(event(sequence, "span.completed", span(sequence, undefined)));
    }
    view.takeChanges();
  };
  return { rowWindow, addAbove };
}

test("rows that arrive above the viewport move nothing in it, and the active row stays mounted", () => {
  const { rowWindow, addAbove } = scrolledWindow(28 * 100 + 5);
  rowWindow.release();
  addAbove(1);
  rowWindow.settle();
  expect(rowWindow.scrollTop).toBe(28 * 101 + 5);
  expect(rowWindow.mountedRows().slice(0, 2)).toEqual([1, 95]);
});

test("while the reader scrolls, rows that arrive above move neither the element nor its rows", () => {
  const { rowWindow, addAbove } = scrolledWindow(28 * 100);
  addAbove(50);
  rowWindow.settle();
  expect([rowWindow.scrollTop, rowWindow.offsetOf(150)]).toEqual([28 * 100, 28 * 100]);
  rowWindow.scrolledTo(28 * 103);
  expect([rowWindow.scrollTop, rowWindow.offsetOf(153)]).toEqual([28 * 103, 28 * 103]);
  rowWindow.release();
  expect([rowWindow.scrollTop, rowWindow.offsetOf(153)]).toEqual([28 * 153, 28 * 153]);
});

test("a scroll that comes before new rows are drawn moves only as far as the reader scrolled", () => {
  const { rowWindow, addAbove } = scrolledWindow(28 * 100);
  rowWindow.release();
  addAbove(1);
  rowWindow.scrolledTo(28 * 100 + 40);
  rowWindow.release();
  expect(rowWindow.scrollTop).toBe(28 * 101 + 40);
});

test.each([
  ["up", -1, 150, 0],
  ["down", 1, 90, 28 * 240],
])("scrolling %s without a pause passes every row, new ones too", (_, direction, steps, end) => {
  const { rowWindow, addAbove } = scrolledWindow(28 * 100);
  addAbove(50);
  rowWindow.settle();
  for (let step = 1; step <= steps; step++) {
    rowWindow.scrolledTo(rowWindow.scrollTop + 28 * direction);
    expect(rowWindow.offsetOf(150 + step * direction)).toBe(rowWindow.scrollTop);
  }
  expect(rowWindow.scrollTop).toBe(end);
});

test("dragging the scrollbar to the top shows the first row, whatever arrived meanwhile", () => {
  const { rowWindow, addAbove } = scrolledWindow(28 * 100);
  addAbove(50);
  rowWindow.settle();
  rowWindow.scrolledTo(0);
  expect([rowWindow.scrollTop, rowWindow.offsetOf(0)]).toEqual([0, 0]);
});

test("a million rows fit in an element that browsers can lay out, and the last is reachable", () => {
  const slots = Int32Array.from({ length: 1_000_000 }, (_, row) => row);
  const rowWindow = new RowWindow({
    rows: { slots, rowOf: (slot: number) => slot } as VisibleRows,
    active: 0,
    reveal: undefined,
  });
  rowWindow.height = 700;
  rowWindow.settle();
  expect(rowWindow.scrollHeight).toBeLessThan(2 ** 24);
  rowWindow.scrolledTo(rowWindow.scrollHeight - 700);
  expect(rowWindow.mountedRows().at(-1)).toBe(999_999);
  expect(rowWindow.offsetOf(999_999) + 28).toBe(rowWindow.scrollHeight);
});
