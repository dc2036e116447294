import { expect, test } from "vitest";
import { formatCost, formatCount, formatDuration, formatTokens, visibleText } from "./format";

test("rounding never shows a figure in the wrong unit", () => {
  expect([0, 0.04, 0.9999, 2.54, 999.6, 59_960, 3_599_800, 90_000_000].map(formatDuration)).toEqual([
    "0ms",
    "40µs",
    "1ms",
    "2.5ms",
    "1.0s",
    "1m 0s",
    "1h 0m",
    "1d 1h",
  ]);
  expect([999, 1000, 999_960].map(formatTokens)).toEqual(["999", "1.0k", "1.0M"]);
  expect(formatCount(1_234_567)).toBe("1,234,567");
});

test("only a cost of zero reads as zero", () => {
  expect([0, 0.00001, 0.0004, 0.197, 1234.5].map(formatCost)).toEqual([
    "$0",
    "<$0.0001",
    "$0.0004",
    "$0.197",
    "$1,235",
  ]);
});

test("control and direction characters are shown", () => {
  expect(visibleText("a\u0000b\u001b\u202e\n你")).toBe("a␀b␛\\u202e\n你");
});
