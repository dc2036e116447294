import fc from "fast-check";
import { expect, test } from "vitest";
import { clipText, nameHidden, segmentText } from "./segments";

function drawn(text: string, highlight?: string): string {
  return segmentText(text, highlight)
    .map((segment) => {
      if (segment.kind === "plain") return segment.text;
      return `<${segment.kind} ${segment.kind === "hidden" ? nameHidden(segment.text) : segment.text}>`;
    })
    .join("");
}

test.each([
  ["a\0b", "a<hidden NUL>b"],
  ["txt.\u202eexe", "txt.<hidden U+202E>exe"],
  ["rm\u200d\u200b -rf\rls", "rm<hidden U+200D U+200B> -rf<hidden CR>ls"],
  ["ok\u{e0041}\u{e0042}\u{e0043}\u{e0044}\u{e0045}", "ok<hidden U+E0041 U+E0042 U+E0043 U+E0044 and 1 more>"],
  ["\ud800\u3164", "<hidden U+D800 U+3164>"],
  ["key=[REDACTED:aws-key];", "key=<masked [REDACTED:aws-key]>;"],
])("shows what %j conceals", (text, expected) => expect(drawn(text)).toBe(expected));

test.each(["你好\r\n\tnext", "👩🏽‍💻 ❤️ 1️⃣ 🏳️‍🌈", "می\u200cخواهم"])("leaves ordinary writing alone: %j", (text) => {
  expect(drawn(text)).toBe(text);
});

test("highlights literally, in any case", () => expect(drawn("a.B axb", "A.b")).toBe("<match a.B> axb"));

test("segments join back into the text", () => {
  const piece = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("[REDACTED:x]", "\0", "\u200d", "\r\n"));
  const joinsBack = (pieces: string[], highlight: string): void => {
    const segments = segmentText(pieces.join(""), highlight);
    expect(segments.map((segment) => segment.text).join("")).toBe(pieces.join(""));
  };
  fc.assert(fc.property(fc.array(piece), fc.string({ maxLength: 2 }), joinsBack), { seed: 7, numRuns: 500 });
});

test("clips by lines and characters, but not inside a character or a marker", () => {
  expect(clipText("a\nb\nc", 99, 2)).toBe("a\nb");
  expect(clipText("a\nb\n", 99, 2)).toBe("a\nb\n");
  expect(clipText("a😀b", 2)).toBe("a😀");
  expect(clipText("a[REDACTED:jwt]b", 4)).toBe("a[REDACTED:jwt]");
});
