import { expect, test } from "vitest";
import { backoffMs } from "./backoff";

test("the wait doubles up to a bound, and half of it is jitter", () => {
  expect([0, 1, 2, 2000].map((failures) => backoffMs(failures, 1))).toEqual([250, 500, 1000, 10_000]);
  expect(backoffMs(2, 0)).toBe(500);
});
