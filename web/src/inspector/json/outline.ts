import { literalPattern } from "../text/segments";
import { type JsonNode, parseStructure } from "./parse";

/** The open nodes, each with the stretch of its children that is shown. */
export type OpenNodes = ReadonlyMap<JsonNode, { readonly from: number; readonly to: number }>;

export interface OutlineRow {
  /** `earlier` and `later` stand for the children of `node` that are not shown, and `end` is its closing bracket. */
  readonly role: "value" | "earlier" | "later" | "end";
  readonly node: JsonNode;
  readonly depth: number;
}

export const CHILDREN_PER_STEP = 100;
export const STRING_PREVIEW = { characters: 400, lines: 8 } as const;
const FIRST_ROWS = 60;
const FIRST_STRETCH = { from: 0, to: CHILDREN_PER_STEP };

const embeddedChildren = new WeakMap<JsonNode, readonly JsonNode[]>();
const embeddingStrings = new WeakMap<JsonNode, JsonNode>();

/** A string that holds JSON has that JSON's children. It is parsed when first asked for. */
export function childrenOf(node: JsonNode): readonly JsonNode[] {
  if (node.kind !== "string") return node.children;
  let children = embeddedChildren.get(node);
  if (children === undefined) {
    const embedded = parseStructure(node.text);
    if (embedded === undefined) return node.children;
    children = embedded.children;
    embeddedChildren.set(node, children);
    embeddingStrings.set(embedded, node);
  }
  return children;
}

export function parentOf(node: JsonNode): JsonNode | undefined {
  return node.parent && (embeddingStrings.get(node.parent) ?? node.parent);
}

/** Opens level after level while the rows fit a screen or so. A large value opens only its top level. */
export function openAtFirst(root: JsonNode, isLarge: boolean): OpenNodes {
  const open = new Map([[root, FIRST_STRETCH]]);
  let rows = root.children.length;
  const queue = isLarge ? [] : [...root.children];
  for (const node of queue) {
    const children = childrenOf(node);
    if (children.length === 0 || rows + children.length + 1 > FIRST_ROWS) continue;
    rows += children.length + 1;
    open.set(node, FIRST_STRETCH);
    queue.push(...children);
  }
  return open;
}

export function toggled(open: OpenNodes, node: JsonNode): OpenNodes {
  const next = new Map(open);
  if (!next.delete(node)) next.set(node, FIRST_STRETCH);
  return next;
}

export function extended(open: OpenNodes, node: JsonNode, side: "earlier" | "later"): OpenNodes {
  const { from, to } = open.get(node) ?? FIRST_STRETCH;
  const stretch =
    side === "later" ? { from, to: to + CHILDREN_PER_STEP } : { from: Math.max(0, from - CHILDREN_PER_STEP), to };
  return new Map(open).set(node, stretch);
}

/** Opens the way to a node, showing only the siblings near it. */
export function revealed(open: OpenNodes, target: JsonNode): OpenNodes {
  const next = new Map(open);
  for (let node = target, parent = parentOf(node); parent; node = parent, parent = parentOf(node)) {
    const stretch = next.get(parent);
    if (stretch && node.index >= stretch.from && node.index < stretch.to) continue;
    const from = node.index - (node.index % CHILDREN_PER_STEP);
    next.set(parent, { from, to: from + CHILDREN_PER_STEP });
  }
  return next;
}

export function outlineRows(root: JsonNode, open: OpenNodes): OutlineRow[] {
  const rows: OutlineRow[] = [];
  const pending: OutlineRow[] = [{ role: "value", node: root, depth: 0 }];
  for (let row = pending.pop(); row; row = pending.pop()) {
    rows.push(row);
    const { node, depth } = row;
    const stretch = row.role === "value" ? open.get(node) : undefined;
    if (stretch === undefined || childrenOf(node).length === 0) continue;
    const children = childrenOf(node);
    pending.push({ role: "end", node, depth });
    if (stretch.to < children.length) pending.push({ role: "later", node, depth: depth + 1 });
    for (const child of children.slice(stretch.from, stretch.to).reverse()) {
      pending.push({ role: "value", node: child, depth: depth + 1 });
    }
    if (stretch.from > 0) pending.push({ role: "earlier", node, depth: depth + 1 });
  }
  return rows;
}

/** The nodes whose key or value holds the text, in document order, whether open or not. */
export function findNodes(root: JsonNode, text: string): JsonNode[] {
  if (text === "") return [];
  const pattern = literalPattern(text);
  const found: JsonNode[] = [];
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const children = childrenOf(node);
    if (pattern.test(node.key ?? "") || (children.length === 0 && pattern.test(node.text))) found.push(node);
    for (let index = children.length - 1; index >= 0; index--) pending.push(children[index] as JsonNode);
  }
  return found;
}
