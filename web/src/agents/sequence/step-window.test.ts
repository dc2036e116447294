import { expect, test } from "vitest";
import { withPage } from "./step-window";

const steps = (keys: string) => [...keys].map((key) => ({ key }));

test.each([
  ["extends the list", "abc", "b", "cde", "e", "abcde", true],
  ["takes a late step in the middle, and keeps the tail", "abdef", "a", "bcd", "d", "abcdef", true],
  ["drops a tail that it does not reach", "xyz", undefined, "abc", "c", "abc", true],
  ["drops what is no longer there at the end", "abcd", "a", "b", null, "ab", false],
  ["ignores a page whose cursor has gone", "abc", "q", "rs", null, "abc", true],
])("a page %s", (_, old, cursor, fresh, nextCursor, expected, hasMore) => {
  const merged = withPage({ items: steps(old), hasMore: true }, cursor, { items: steps(fresh), nextCursor });
  expect(merged).toEqual({ items: steps(expected), hasMore });
});
