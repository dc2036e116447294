import { type JsonNode, parseJson } from "./parse";

/** Deeper levels share this indent, or the text would grow with the square of the depth. */
const MOST_INDENTS = 40;

/** Indented JSON with every digit kept, and non-ASCII text written out instead of escaped. */
export function printJson(root: JsonNode): string {
  const pieces: string[] = [];
  const pending: (string | readonly [JsonNode, number])[] = [[root, 0]];
  const newLine = (depth: number): string => `\n${"  ".repeat(Math.min(depth, MOST_INDENTS))}`;
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    if (typeof next === "string") {
      pieces.push(next);
      continue;
    }
    const [node, depth] = next;
    if (node !== root && node.key !== undefined) pieces.push(`${JSON.stringify(node.key)}: `);
    if (node.kind === "string" || node.kind === "literal") {
      pieces.push(node.kind === "string" ? JSON.stringify(node.text) : node.text);
      continue;
    }
    pieces.push(node.kind === "object" ? "{" : "[");
    pending.push((node.children.length > 0 ? newLine(depth) : "") + (node.kind === "object" ? "}" : "]"));
    for (const child of node.children.toReversed()) {
      pending.push([child, depth + 1], (child === node.children[0] ? "" : ",") + newLine(depth + 1));
    }
  }
  return pieces.join("");
}

/** What to copy for a value that may or may not be JSON. */
export function readableText(text: string): string {
  const root = parseJson(text);
  return root === undefined ? text : copyableValue(root);
}

export function copyableValue(node: JsonNode): string {
  return node.kind === "string" ? node.text : printJson(node);
}
