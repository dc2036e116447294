// The graph as a forest, so that it can be drawn in rows. Every edge that would close a loop, or give an agent a second
// parent, is kept as a cross link of the agent that it leaves.

import type { GraphEdge, GraphNode, LifecycleGraph } from "../api/schema.gen";

export interface Owned {
  readonly node: GraphNode;
  readonly edge: GraphEdge | undefined;
}

export interface Branch extends Owned {
  readonly parent: Branch | undefined;
  readonly depth: number;
  readonly children: Branch[];
  /** Its session and its prompts. */
  readonly sources: Owned[];
  readonly work: Owned[];
  readonly outcomes: Owned[];
  readonly crossLinks: { readonly edge: GraphEdge; readonly target: GraphNode }[];
  /** Of itself and everything beneath it, which is what folding it hides. */
  readonly inside: { agents: number; calls: number; failed: number; waiting: number };
}

const CALLS: readonly GraphNode["kind"][] = ["model", "tool", "retrieval", "guardrail", "message"];

/** Depth first, each branch before those beneath it. */
export function forestOf({ nodes, edges }: LifecycleGraph): Branch[] {
  const agents = new Map(nodes.filter((node) => node.kind === "agent").map((node) => [node.id, node]));
  const leaving = new Map<string, GraphEdge[]>();
  const edgeOfOwned = new Map<string, GraphEdge>();
  for (const edge of edges) {
    if (!agents.has(edge.from)) edgeOfOwned.set(edge.from, edge);
    else if (!agents.has(edge.to)) edgeOfOwned.set(edge.to, edge);
    else leaving.set(edge.from, [...(leaving.get(edge.from) ?? []), edge]);
  }

  const branches = new Map<string, Branch>();
  const stack: (Owned & Pick<Branch, "parent">)[] = [...agents.values()]
    .reverse()
    .map((node) => ({ node, edge: undefined, parent: undefined }));
  for (let next = stack.pop(); next !== undefined; next = stack.pop()) {
    const { node, edge, parent } = next;
    if (branches.has(node.agentId)) {
      if (edge !== undefined) parent?.crossLinks.push({ edge, target: node });
      continue;
    }
    const inside = { agents: 0, calls: 0, failed: 0, waiting: 0 };
    const depth = parent === undefined ? 0 : parent.depth + 1;
    const branch: Branch = {
      ...next,
      depth,
      inside,
      children: [],
      sources: [],
      work: [],
      outcomes: [],
      crossLinks: [],
    };
    branches.set(node.agentId, branch);
    parent?.children.push(branch);
    for (const link of (leaving.get(node.id) ?? []).toReversed())
      stack.push({ node: agents.get(link.to) as GraphNode, edge: link, parent: branch });
  }

  for (const node of nodes) {
    const branch = branches.get(node.agentId);
    if (branch === undefined || node.kind === "agent") continue;
    const isSource = node.kind === "session" || node.kind === "prompts";
    const list = isSource ? branch.sources : node.kind === "outcome" ? branch.outcomes : branch.work;
    list.push({ node, edge: edgeOfOwned.get(node.id) });
    if (node.kind === "approval") branch.inside.waiting += node.outcomes.waiting ?? 0;
    if (!CALLS.includes(node.kind)) continue;
    branch.inside.calls += node.count;
    branch.inside.failed += node.outcomes.failed ?? 0;
  }

  const forest = [...branches.values()];
  for (const { parent, inside, node } of forest.toReversed()) {
    if (parent === undefined) continue;
    parent.inside.agents += inside.agents + 1;
    parent.inside.calls += inside.calls;
    parent.inside.failed += inside.failed + (node.outcomes.failed ?? 0);
    parent.inside.waiting += inside.waiting;
  }
  return forest;
}

export function canFold({ children, work, crossLinks }: Branch): boolean {
  return children.length + work.length + crossLinks.length > 0;
}

export function hasFailure({ node, inside }: Branch): boolean {
  return inside.failed > 0 || Boolean(node.outcomes.failed);
}

/** The wanted branches, and those above them. */
export function withAncestors(forest: readonly Branch[], isWanted: (branch: Branch) => boolean): Set<Branch> {
  const kept = new Set<Branch>();
  for (const branch of forest.toReversed()) {
    if (isWanted(branch) || branch.children.some((child) => kept.has(child))) kept.add(branch);
  }
  return kept;
}

const ROW_BUDGET = 36;

/**
 * Decides for each agent that is new whether it starts folded: agents open level by level while the rows fit a budget.
 * A decision stands, so nothing folds or opens under the reader as work arrives.
 */
export function foldNewcomers(forest: readonly Branch[], folds: Map<string, boolean>): void {
  const queue = forest.filter((branch) => branch.parent === undefined);
  const shown = new Set(queue);
  let rows = queue.length;
  for (const branch of queue) {
    const added = Math.max(0, branch.work.length + branch.crossLinks.length - 1) + branch.children.length;
    const { id } = branch.node;
    const fits = branch === queue[0] || (shown.has(branch) && rows + added <= ROW_BUDGET);
    if (!folds.has(id)) folds.set(id, !fits);
    queue.push(...branch.children);
    if (folds.get(id) || !shown.has(branch)) continue;
    rows += added;
    for (const child of branch.children) shown.add(child);
  }
}
