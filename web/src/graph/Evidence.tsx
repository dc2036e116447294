import { type ReactElement, useEffect, useRef } from "react";
import { OutcomeCounts, WaterfallLink } from "../agents/marks";
import { agentHref, hereHref, type Place, usePlace } from "../agents/place";
import { StepSummary } from "../agents/sequence/StepSummary";
import { Trouble } from "../agents/Trouble";
import { useSteps } from "../agents/use-scoped";
import { METHOD_LABELS, PHASE_LABELS, sourceLabel, typeLabel } from "../agents/wording";
import { savedRun } from "../api/saved-run";
import type { GraphEdge, GraphNode, LifecycleGraph } from "../api/schema.gen";
import { Link } from "../app/router";
import { Dialog } from "../ui/Dialog";
import { type Fact, Facts, idFact } from "../ui/Facts";
import { formatCount, formatTime, plural, visibleText } from "../ui/format";
import { countOf, describeEdge, NODE_KINDS } from "./graph-wording";

interface EvidenceProps {
  /** Of a node or an edge. */
  readonly id: string;
  readonly graph: LifecycleGraph;
  readonly nodes: ReadonlyMap<string, GraphNode>;
  /** With no id, closes it. */
  readonly onOpen: (id: string | undefined) => void;
}

const LATEST_STEPS = 5;
const MOST_EDGES = 12;
const RECOVERED = "It began before the time range, and is shown so that no edge lacks an end.";

/** What stands behind a node or an edge, and the ways from it to the records. */
export function Evidence({ id, graph, nodes, onOpen }: EvidenceProps): ReactElement {
  const edge = graph.edges.find((candidate) => candidate.id === id);
  // The node whose records an edge has.
  const node = nodes.get(edge === undefined ? id : edge.kind === "starts" ? edge.from : edge.to);
  const title = edge
    ? describeEdge(edge, nodes)
    : node
      ? `${NODE_KINDS[node.kind][0]}: ${visibleText(node.label)}`
      : "Evidence";
  const bodyRef = useRef<HTMLDivElement>(null);
  const firstId = useRef(id);
  useEffect(() => {
    // The button that led from a node to its edge has gone.
    if (id !== firstId.current) bodyRef.current?.parentElement?.focus();
  }, [id]);
  // Of an agent's edges, those to its own nodes are opened from the nodes.
  const touches = (other: GraphEdge): boolean =>
    (other.to === id || other.from === id) && (node?.kind !== "agent" || other.method !== null);
  const edges = edge
    ? []
    : graph.edges.filter(touches).sort((first, second) => Number(second.to === id) - Number(first.to === id));
  const limitation = edge === undefined || edge.kind === "asks" ? node?.limitation : undefined;
  return (
    <Dialog label={title} className="dialog-evidence" onClose={() => onOpen(undefined)}>
      <div ref={bodyRef} className="evidence">
        {node === undefined ? (
          <p>It has left the time range.</p>
        ) : (
          <>
            <Facts facts={edge ? edgeFacts(edge) : nodeFacts(node, edges)} />
            {(edge ?? node).isRecovered && <p className="quiet">{RECOVERED}</p>}
            {limitation && <p className="quiet">{limitation}</p>}
            {/* An exported file holds the graph, but not the sequence or the pages that these links lead to. */}
            {savedRun === undefined && (
              <Records
                node={node}
                ownerName={nodes.get(`agent:${node.agentId}`)?.label}
                isLineage={edge?.method != null}
                isRecovered={(edge ?? node).isRecovered}
              />
            )}
          </>
        )}
        {edges.length > 0 && (
          <>
            <h3>Edges</h3>
            <ul>
              {edges.slice(0, MOST_EDGES).map((other) => (
                <li key={other.id}>
                  <button type="button" className="graph-opener truncate" onClick={() => onOpen(other.id)}>
                    {describeEdge(other, nodes)}
                  </button>
                </li>
              ))}
              {edges.length > MOST_EDGES && (
                <li className="quiet">The table form has {formatCount(edges.length - MOST_EDGES)} more.</li>
              )}
            </ul>
          </>
        )}
      </div>
    </Dialog>
  );
}

interface RecordsProps {
  readonly node: GraphNode;
  readonly ownerName: string | undefined;
  /** For an edge between agents, whose records are those of the link. */
  readonly isLineage: boolean;
  readonly isRecovered: boolean;
}

function Records({ node, ownerName, isLineage, isRecovered }: RecordsProps): ReactElement {
  const here = usePlace();
  // What was recovered has its records before the range, which must widen to show them.
  const place: Place = isRecovered ? { ...here, scope: { ...here.scope, from: node.firstAt, last: undefined } } : here;
  const selection = { owner: node.agentId, group: node.group, only: isLineage ? "relationships" : undefined };
  const result = useSteps(place, { ...selection, order: "newest", limit: LATEST_STEPS });
  const steps = result.isPlaceholderData ? [] : (result.data?.items ?? []);
  return (
    <>
      <div className="link-row">
        <Link className="button" href={hereHref(place, { view: "sequence", ...selection })}>
          Exact records
        </Link>
        <WaterfallLink className="button" runId={steps[0]?.runId ?? node.lastRunId} rowId={steps[0]?.rowId}>
          Waterfall
        </WaterfallLink>
        {node.agentId !== here.agentId && (
          <Link className="button" href={agentHref(here, node.agentId)}>
            <span className="truncate">Open {visibleText(ownerName ?? node.agentId)}</span>
          </Link>
        )}
      </div>
      <h3>Latest records</h3>
      <Trouble what="The records" result={result} />
      <ul aria-busy={result.isFetching}>
        {steps.map((step) => (
          <li key={step.key}>
            <span className="quiet figure">{formatTime(step.at)}</span>
            <StepSummary line={step} runId={step.runId} />
          </li>
        ))}
      </ul>
    </>
  );
}

function nodeFacts(node: GraphNode, edges: readonly GraphEdge[]): Fact[] {
  const { agent } = node;
  const members = Object.entries(node.members).sort(([, first], [, second]) => second - first);
  return [
    idFact("Grouping key", node.id),
    ["Count", countOf(node)],
    [
      "Outcomes",
      node.kind !== "session" && node.kind !== "prompts" && (
        <OutcomeCounts key="outcomes" outcomes={node.outcomes} of={node.kind} />
      ),
    ],
    ["Evidence", !agent && edges[0] && plural(edges[0].evidenceCount, "source record")],
    ["Provider", node.provider],
    ["Grouped names", members.map(([name, count]) => `${name} ×${formatCount(count)}`).join(", ")],
    idFact("Addressed to", node.targetAgentId),
    idFact("Agent id", node.agentId),
    ["Type", agent && `${typeLabel(agent)}, ${sourceLabel(agent.connector)}`],
    ["Phase", agent && PHASE_LABELS[agent.phase]],
    ["Depth", agent && (agent.depth ?? "Unresolved")],
    idFact("Parent agent", agent?.parentId),
    idFact("Root agent", agent?.rootId),
    ["First", formatTime(node.firstAt)],
    ["Last", formatTime(node.lastAt)],
  ];
}

function edgeFacts(edge: GraphEdge): Fact[] {
  return [
    idFact("Grouping key", edge.id),
    ["Count", plural(edge.count, "time")],
    ["Evidence", plural(edge.evidenceCount, "source record")],
    ["Method", edge.method && METHOD_LABELS[edge.method]],
    ["Rules", edge.rules.join(", ")],
  ];
}
