import assert from "node:assert/strict";
import { test } from "node:test";
import { describe, detached } from "../dist/action.js";

test("JSON values are shown as JSON, with every digit", () => {
  assert.equal(
    describe({ id: 2n ** 64n, tags: ["茶", null, true] }),
    '{"id":18446744073709551616,"tags":["茶",null,true]}',
  );
});

test("values that JSON would drop or blur are spelled out", () => {
  const shown = JSON.parse(describe([undefined, Number.NaN, new Date(0), new Set([1])]));
  assert.deepEqual(shown, ["undefined", "NaN", "1970-01-01T00:00:00.000Z", "Set(1) { 1 }"]);
});

test("toJSON cannot stand in for the real fields", () => {
  assert.match(describe({ command: "rm", toJSON: () => "ls" }), /"command":"rm"/);
});

test("a long Buffer is shown to its last byte", () => {
  assert.match(describe(Buffer.concat([Buffer.alloc(200), Buffer.of(77)])), /77/);
});

test("plain data is copied, and other objects are kept", () => {
  const given = { items: ["tea"], cache: new Map() };
  const copy = detached(given);
  given.items.push("gold");
  assert.deepEqual(copy.items, ["tea"]);
  assert.equal(copy.cache, given.cache);
});

test("a key named __proto__ stays a key", () => {
  const text = '{"__proto__":{"admin":true}}';
  assert.equal(describe(detached(JSON.parse(text))), text);
});
