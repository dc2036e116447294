import type { ReactElement } from "react";
import { describeOutcomes, METHOD_LABELS } from "../agents/wording";
import type { GraphNode, LifecycleGraph } from "../api/schema.gen";
import { DataTable } from "../ui/DataTable";
import { formatCount, visibleText } from "../ui/format";
import { describeEdge, NODE_KINDS } from "./graph-wording";

interface GraphTableProps {
  readonly graph: LifecycleGraph;
  readonly nodes: ReadonlyMap<string, GraphNode>;
  readonly onOpen: (id: string) => void;
}

const FIRST_ROWS = 25;

export function GraphTable({ graph, nodes, onOpen }: GraphTableProps): ReactElement {
  const opener = (id: string, text: string): ReactElement => (
    <button type="button" className="graph-opener truncate" onClick={() => onOpen(id)}>
      {text}
    </button>
  );
  const ownerOf = ({ agentId }: GraphNode): string => visibleText(nodes.get(`agent:${agentId}`)?.label ?? agentId);
  return (
    <div className="graph-tables">
      <DataTable
        label="Nodes"
        rows={graph.nodes}
        rowKey={(node) => node.id}
        firstRows={FIRST_ROWS}
        columns={[
          { name: "Node", cell: (node) => opener(node.id, visibleText(node.label)) },
          { name: "Kind", width: 130, isText: true, cell: (node) => NODE_KINDS[node.kind][0] },
          { name: "Agent", isText: true, cell: ownerOf },
          { name: "Outcomes", isText: true, cell: (node) => describeOutcomes(node.outcomes, node.kind) },
          { name: "Count", width: 84, cell: (node) => formatCount(node.count) },
        ]}
      />
      <DataTable
        label="Edges"
        rows={graph.edges}
        rowKey={(edge) => edge.id}
        firstRows={FIRST_ROWS}
        columns={[
          { name: "Edge", cell: (edge) => opener(edge.id, describeEdge(edge, nodes)) },
          { name: "Method", width: 130, isText: true, cell: (edge) => edge.method && METHOD_LABELS[edge.method] },
          { name: "Records", width: 84, cell: (edge) => formatCount(edge.evidenceCount) },
          { name: "Count", width: 84, cell: (edge) => formatCount(edge.count) },
        ]}
      />
    </div>
  );
}
