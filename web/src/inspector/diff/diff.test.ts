import fc from "fast-check";
import { expect, test } from "vitest";
import { type JsonNode, parseJson } from "../json/parse";
import { editsInArguments, editsInPatch, type FileEdit } from "./file-edits";
import { diffLines } from "./line-diff";

function changes(edits: readonly FileEdit[] | undefined): string[] | undefined {
  const changed = (edit: FileEdit): string[] =>
    edit.lines.filter(({ sign }) => sign === "+" || sign === "-").map(({ sign, text }) => sign + text);
  return edits?.map((edit) => [edit.path, ...changed(edit)].join("|"));
}

function read(value: unknown): ReturnType<typeof editsInArguments> {
  return editsInArguments(parseJson(JSON.stringify(value)) as JsonNode);
}

test("a diff gives back both of its texts", () => {
  const text = fc.array(fc.constantFrom("a", "b", "c", "")).map((lines) => lines.join("\n"));
  const givesBack = (before: string, after: string): void => {
    const without = (sign: string): string =>
      diffLines(before, after)
        .flatMap((line) => (line.sign === sign ? [] : [line.text]))
        .join("\n");
    expect([without("+"), without("-")]).toEqual([before, after]);
  };
  fc.assert(fc.property(text, text, givesBack), { seed: 11, numRuns: 1000 });
});

test("a replacement keeps its other arguments in view", () => {
  const found = read({ file_path: "a.ts", old_string: "x\nsame\ny", new_string: "z\nsame", replace_all: true });
  expect(changes(found?.edits)).toEqual(["a.ts|-x|+z|-y"]);
  expect(found?.others.map((node) => node.key)).toEqual(["replace_all"]);
});

test("reads a list of edits", () => {
  const edits = [
    { oldText: "a", newText: "b" },
    { path: "other", old_str: "c", new_str: "" },
  ];
  expect(changes(read({ path: "main", edits })?.edits)).toEqual(["main|-a|+b", "other|-c"]);
});

test("a removed comment is not a file header", () => {
  const patch =
    "--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1 @@\n--- note\n keep\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+hi\n";
  expect(changes(editsInPatch(patch))).toEqual(["q.sql|--- note", "new|+hi"]);
});

test("reads apply_patch text", () => {
  const input = "*** Begin Patch\n*** Update File: a.py\n@@ def f\n-1\n+2\n*** Delete File: b.py\n*** End Patch";
  expect(changes(read({ input })?.edits)).toEqual(["a.py|-1|+2", "b.py"]);
});

test("other values are no edits", () => {
  expect(read({ old_string: "alone", items: [1], text: "--- a title\n- a list" })).toBeUndefined();
});
