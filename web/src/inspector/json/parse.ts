// JSON.parse rounds large numbers, reorders numeric keys and drops repeated ones. This reader keeps all three, and
// uses no recursion, so depth cannot overflow the stack.

export interface JsonNode {
  readonly kind: "object" | "array" | "string" | "literal";
  readonly parent: JsonNode | undefined;
  /** Its name in the parent object. */
  readonly key: string | undefined;
  /** Its position among its siblings. */
  readonly index: number;
  /** A string's decoded text, or a number, `true`, `false` or `null` as written. */
  readonly text: string;
  readonly children: JsonNode[];
  /** The text ended before this value did. */
  unfinished: boolean;
}

const LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const SPACE = /[ \t\r\n]*/y;
const NO_CHILDREN: JsonNode[] = [];

/** `undefined` if the text is not JSON. With `isPrefix`, gives as much as the start of a document holds. */
export function parseJson(source: string, isPrefix = false): JsonNode | undefined {
  let root: JsonNode | undefined;
  let open: JsonNode | undefined;
  let key: string | undefined;
  let expected: "value" | "key" | "colon" | "comma" = "value";
  const add = (kind: JsonNode["kind"], text: string, unfinished: boolean): JsonNode => {
    const children = kind === "object" || kind === "array" ? [] : NO_CHILDREN;
    const node = { kind, parent: open, key, index: open?.children.length ?? 0, text, children, unfinished };
    open?.children.push(node);
    root ??= node;
    key = undefined;
    return node;
  };

  for (let at = skipSpace(source, 0); at < source.length; at = skipSpace(source, at)) {
    const character = source[at];
    const closes = open !== undefined && character === (open.kind === "object" ? "}" : "]");
    if (open && closes && (expected === "comma" || (open.children.length === 0 && key === undefined))) {
      open.unfinished = false;
      open = open.parent;
      expected = "comma";
      at += 1;
    } else if (expected === "comma" || expected === "colon") {
      if (open === undefined || character !== (expected === "comma" ? "," : ":")) return undefined;
      expected = expected === "comma" && open.kind === "object" ? "key" : "value";
      at += 1;
    } else if (character === '"') {
      const end = closingQuote(source, at);
      if (end === -1) {
        if (expected === "value") add("string", decodeUnfinished(source.slice(at)), true);
        return isPrefix ? root : undefined;
      }
      const text = decode(source.slice(at, end + 1));
      if (text === undefined) return undefined;
      if (expected === "key") key = text;
      else add("string", text, false);
      expected = expected === "key" ? "colon" : "comma";
      at = end + 1;
    } else if (expected === "key") {
      return undefined;
    } else if (character === "{" || character === "[") {
      open = add(character === "{" ? "object" : "array", "", true);
      expected = character === "{" ? "key" : "value";
      at += 1;
    } else {
      // A number at the cut may have more digits, so it is left out.
      if (isPrefix && source.length - at < 400 && /^[\w.+-]+$/.test(source.slice(at))) return root;
      LITERAL.lastIndex = at;
      const literal = LITERAL.exec(source)?.[0];
      if (literal === undefined) return undefined;
      add("literal", literal, false);
      expected = "comma";
      at += literal.length;
    }
  }
  return open === undefined || isPrefix ? root : undefined;
}

/** Parses only an object or an array. */
export function parseStructure(text: string): JsonNode | undefined {
  return /^\s*[[{]/.test(text) ? parseJson(text) : undefined;
}

function skipSpace(source: string, at: number): number {
  if (source.charCodeAt(at) > 0x20) return at;
  SPACE.lastIndex = at;
  return SPACE.test(source) ? SPACE.lastIndex : at;
}

function closingQuote(source: string, opening: number): number {
  for (let at = source.indexOf('"', opening + 1); at !== -1; at = source.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (source[at - 1 - backslashes] === "\\") backslashes += 1;
    if (backslashes % 2 === 0) return at;
  }
  return -1;
}

function decode(quoted: string): string | undefined {
  try {
    return JSON.parse(quoted);
  } catch {
    return undefined;
  }
}

/** The cut may fall inside an escape, which is at most six characters long. */
function decodeUnfinished(start: string): string {
  for (let dropped = 0; dropped < 6; dropped++) {
    const text = decode(`${start.slice(0, start.length - dropped)}"`);
    if (text !== undefined) return text;
  }
  return "";
}
