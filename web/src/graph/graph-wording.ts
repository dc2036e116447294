import { describeOutcomes } from "../agents/wording";
import type { GraphEdge, GraphEdgeKind, GraphNode, GraphNodeKind } from "../api/schema.gen";
import { formatCount, plural, visibleText } from "../ui/format";
import type { Branch } from "./forest";
import type { Item } from "./layout";

export const NODE_KINDS: Readonly<Record<GraphNodeKind, readonly [name: string, counts: string]>> = {
  session: ["Session", "start"],
  prompts: ["Prompt inputs", "prompt"],
  agent: ["Agent", "execution"],
  model: ["Model", "call"],
  tool: ["Tool", "request"],
  retrieval: ["Retrieval", "call"],
  guardrail: ["Guardrail", "check"],
  message: ["Message group", "request"],
  approval: ["Approval group", "request"],
  outcome: ["Outcome", "ending"],
};

export const EDGE_VERBS: Readonly<Record<GraphEdgeKind, string>> = {
  starts: "starts",
  delegates: "delegates to",
  handsOff: "hands off to",
  calls: "calls",
  sends: "sends",
  asks: "asks for",
  ends: "ends its",
};

export function countOf(node: GraphNode): string {
  return plural(node.count, NODE_KINDS[node.kind][1]);
}

export function describeEdge(edge: GraphEdge, nodes: ReadonlyMap<string, GraphNode>): string {
  const label = (id: string): string => visibleText(nodes.get(id)?.label ?? id);
  return `${label(edge.from)} ${EDGE_VERBS[edge.kind]} ${edge.from === edge.to ? "itself" : label(edge.to)}`;
}

export function describeCrossLink(edge: GraphEdge, target: GraphNode): string {
  return `${EDGE_VERBS[edge.kind]} ${edge.from === edge.to ? "itself" : visibleText(target.label)}`;
}

export function describeInside({ inside }: Branch): string {
  return [inside.agents > 0 && plural(inside.agents, "subagent"), plural(inside.calls, "call")]
    .filter(Boolean)
    .join(", ");
}

/** All that the drawing says of an item, for a screen reader. */
export function describeItem({ node, crossLink, branch, isFolded }: Item): string {
  if (crossLink) return `${describeCrossLink(crossLink, node)}, ${plural(crossLink.count, "time")}`;
  const { failed, waiting } = branch.inside;
  return [
    `${NODE_KINDS[node.kind][0]} ${visibleText(node.label)}`,
    countOf(node),
    node.kind !== "session" && node.kind !== "prompts" && describeOutcomes(node.outcomes, node.kind),
    node.isRecovered && "from before the range",
    node.kind === "agent" && node.limitation && "with no edge to its parent",
    isFolded && `holds ${describeInside(branch)}`,
    isFolded && failed > 0 && `${formatCount(failed)} failed inside`,
    isFolded && waiting > 0 && `${formatCount(waiting)} waiting inside`,
  ]
    .filter(Boolean)
    .join(", ");
}
