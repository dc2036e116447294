import fc from "fast-check";
import { expect, test } from "vitest";
import { CHILDREN_PER_STEP, findNodes, openAtFirst, outlineRows, revealed } from "./outline";
import { type JsonNode, parseJson } from "./parse";
import { printJson, readableText } from "./print";

const SEEDED = { seed: 20_270_102, numRuns: 400 };
const documents = fc.json({ stringUnit: "binary" });

function parsed(text: string): JsonNode {
  const root = parseJson(text);
  if (root === undefined) throw new Error(`Not JSON: ${text}`);
  return root;
}

test("keeps digits, key order and repeated keys", () => {
  const text = '{"2":9007199254740993,"1":1.10,"1":-1e400}';
  expect(printJson(parsed(text)).replace(/\s/g, "")).toBe(text);
});

test("writes escaped text out for the clipboard", () => {
  expect(readableText('{"q":"\\u4f60\\u597d"}')).toBe('{\n  "q": "你好"\n}');
});

test("prints any document as the platform does", () => {
  const samePrint = (text: string): void => {
    const canonical = JSON.stringify(JSON.parse(text), null, 2);
    expect(printJson(parsed(JSON.stringify(JSON.parse(text))))).toBe(canonical);
    expect(printJson(parsed(canonical))).toBe(canonical);
  };
  fc.assert(fc.property(documents, samePrint), SEEDED);
});

test("accepts exactly what the platform accepts", () => {
  const token = fc.constantFrom("{", "}", "[", "]", ",", ":", '"a"', '"', "\\", "1", "0", "-", ".", "null", " ");
  const sameVerdict = (tokens: string[]): void => {
    const text = tokens.join("");
    if (parseJson(text) === undefined) expect(() => JSON.parse(text), text).toThrow();
    else expect(() => JSON.parse(text), text).not.toThrow();
  };
  fc.assert(fc.property(fc.array(token, { maxLength: 7 }), sameVerdict), { ...SEEDED, numRuns: 20_000 });
  for (const text of ['{"a":}', '{"a"}', '{"a":1,}', "[1,]", "[1}", "{}{}"]) expect(parseJson(text)).toBeUndefined();
});

test("reads any start of a document, and never shows a cut number", () => {
  const readsPrefix = (text: string, cut: number): void => {
    const whole = `[${text}]`;
    expect(parseJson(whole.slice(0, 1 + (cut % (whole.length - 1))), true)?.unfinished).toBe(true);
  };
  fc.assert(fc.property(documents, fc.nat(), readsPrefix), SEEDED);
  expect(parseJson("[10, 123", true)?.children.map((node) => node.text)).toEqual(["10"]);
  expect(parseJson('["ab\\u4f', true)?.children[0]).toMatchObject({ text: "ab", unfinished: true });
});

test("depth overflows no stack", () => {
  const root = parsed(`${"[".repeat(50_000)}"needle"${"]".repeat(50_000)}`);
  expect(printJson(root)).toContain('"needle"');
  const [found] = findNodes(root, "NEEDLE");
  expect(outlineRows(root, revealed(new Map(), found as JsonNode))).toHaveLength(100_001);
});

test("a far match is revealed with only its neighbours, also inside a string of JSON", () => {
  const items = Array.from({ length: 5000 }, (_, index) => JSON.stringify({ name: `item ${index}.` }));
  const root = parsed(JSON.stringify(items));
  const matches = findNodes(root, "item 4321.");
  expect(matches.map((node) => node.text)).toEqual(["item 4321."]);
  const rows = outlineRows(root, revealed(openAtFirst(root, true), matches[0] as JsonNode));
  expect(rows.map((row) => row.node)).toContain(matches[0]);
  expect(rows.length).toBeLessThan(CHILDREN_PER_STEP + 10);
});
