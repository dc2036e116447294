import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteCache } from "./byte-cache";

test("evicts the least recently used", () => {
  const cache = new ByteCache<string>(10);
  cache.set("a", "A", 4);
  cache.set("b", "B", 4);
  cache.get("a");
  cache.set("c", "C", 4);
  cache.set("huge", "H", 11);
  expect(["a", "b", "c", "huge"].map((key) => cache.get(key))).toEqual(["A", undefined, "C", undefined]);
  cache.clear();
  expect([cache.get("a"), cache.bytes]).toEqual([undefined, 0]);
});

test("counts exactly what it holds, within its budget", () => {
  const keys = ["a", "b", "c", "d", "e"];
  const staysWithin = (writes: [string, number][]): void => {
    const cache = new ByteCache<number>(100);
    for (const [key, bytes] of writes) cache.set(key, bytes, bytes);
    expect(cache.bytes).toBe(keys.reduce((sum, key) => sum + (cache.get(key) ?? 0), 0));
    expect(cache.bytes).toBeLessThanOrEqual(100);
  };
  fc.assert(fc.property(fc.array(fc.tuple(fc.constantFrom(...keys), fc.nat(120))), staysWithin), { seed: 3 });
});
