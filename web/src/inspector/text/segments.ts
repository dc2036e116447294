export type Segment =
  | { readonly kind: "plain" | "match" | "hidden"; readonly text: string }
  | { readonly kind: "masked"; readonly text: string; readonly rule: string };

const MARKER = String.raw`\[REDACTED:([\w.-]{1,64})\]`;
const UNSEEN = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
const JOINING_LETTER = String.raw`[\u0620-\u06d3\u0900-\u0dff]`;
/** Where an unseen character is part of ordinary writing: line ends, emoji, and scripts that join their letters. */
const ORDINARY = [
  String.raw`[\t\n]|\r\n`,
  String.raw`(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]|(?<=[\d#*])\ufe0f\u20e3`,
  String.raw`(?<=\p{Extended_Pictographic}(?:\ufe0f|\p{Emoji_Modifier})?)\u200d\p{Extended_Pictographic}`,
  String.raw`(?<=${JOINING_LETTER})[\u200c\u200d]${JOINING_LETTER}`,
].join("|");
const SPECIAL = new RegExp(`${MARKER}|(?:(?=${UNSEEN})(?!${ORDINARY})${UNSEEN}){1,4096}`, "gu");

const NAMES: Readonly<Record<number, string>> = { 0: "NUL", 8: "BS", 13: "CR", 27: "ESC", 127: "DEL" };
const NAMED_IN_A_ROW = 4;

/** Splits text into what can be drawn as it is and what cannot. The segments always join back into the text. */
export function segmentText(text: string, highlight = ""): Segment[] {
  const segments: Segment[] = [];
  const pattern = highlight === "" ? undefined : literalPattern(highlight);
  const addPlain = (plain: string): void => {
    for (const [index, piece] of (pattern ? plain.split(pattern) : [plain]).entries()) {
      if (piece !== "") segments.push({ kind: index % 2 === 0 ? "plain" : "match", text: piece });
    }
  };
  let position = 0;
  for (const { 0: found, 1: rule, index } of text.matchAll(SPECIAL)) {
    addPlain(text.slice(position, index));
    segments.push(rule === undefined ? { kind: "hidden", text: found } : { kind: "masked", text: found, rule });
    position = index + found.length;
  }
  addPlain(text.slice(position));
  return segments;
}

/** `NUL`, `U+202E`; a long row of them is counted. */
export function nameHidden(hidden: string): string {
  const codes = [...hidden].map((character) => character.codePointAt(0) ?? 0);
  const names = codes
    .slice(0, NAMED_IN_A_ROW)
    .map((code) => NAMES[code] ?? `U+${code.toString(16).toUpperCase().padStart(4, "0")}`);
  return names.join(" ") + (codes.length > NAMED_IN_A_ROW ? ` and ${codes.length - NAMED_IN_A_ROW} more` : "");
}

/** Matches the text itself, in any letter case, as one group. */
export function literalPattern(text: string): RegExp {
  return new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")})`, "iu");
}

/** The start of a text, never cut inside a surrogate pair or a redaction marker. */
export function clipText(text: string, characters: number, lines = Number.POSITIVE_INFINITY): string {
  let end = Math.min(text.length, characters);
  for (let line = 1, at = text.indexOf("\n"); at !== -1 && at < end; line++, at = text.indexOf("\n", at + 1)) {
    if (line >= lines && at < text.length - 1) end = text[at - 1] === "\r" ? at - 1 : at;
  }
  if (end === text.length) return text;
  if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
  const opening = text.lastIndexOf("[REDACTED:", end - 1);
  const closing = opening === -1 ? -1 : text.indexOf("]", opening);
  return text.slice(0, closing >= end && closing - opening < 80 ? closing + 1 : end);
}
