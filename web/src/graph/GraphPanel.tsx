import { ChevronsDownUp, ChevronsUpDown } from "lucide-react";
import { type ReactElement, useCallback, useMemo, useRef, useState } from "react";
import { NO_DATA } from "../agents/wording";
import type { LifecycleGraph } from "../api/schema.gen";
import { ChartPanel } from "../charts/ChartPanel";
import { CheckButton, IconButton } from "../ui/Button";
import { plural } from "../ui/format";
import { SearchField } from "../ui/SearchField";
import { Evidence } from "./Evidence";
import { type Branch, foldNewcomers, forestOf, hasFailure, withAncestors } from "./forest";
import { GraphCanvas } from "./GraphCanvas";
import { GraphTable } from "./GraphTable";
import "./graph.css";

/** With fewer agents, all can be seen at a glance. */
const TOOLS_FROM_AGENTS = 8;

export function GraphPanel({ graph }: { graph: LifecycleGraph }): ReactElement {
  const forest = useMemo(() => forestOf(graph), [graph]);
  const nodes = useMemo(() => new Map(graph.nodes.map((node) => [node.id, node])), [graph]);
  const [openedId, setOpenedId] = useState<string>();
  const [text, setText] = useState("");
  const [failuresOnly, setFailuresOnly] = useState(false);
  const [chosenFolds, setChosenFolds] = useState<ReadonlyMap<string, boolean>>(new Map());
  const firstFolds = useRef(new Map<string, boolean>()).current;

  const wanted = text.trim().toLowerCase();
  const kept = useMemo(() => {
    if (wanted === "" && !failuresOnly) return undefined;
    const isNamed = ({ node }: Branch): boolean => `${node.label} ${node.agentId}`.toLowerCase().includes(wanted);
    return withAncestors(forest, (branch) => isNamed(branch) && (!failuresOnly || hasFailure(branch)));
  }, [forest, wanted, failuresOnly]);
  const isFolded = useCallback(
    ({ node }: Branch): boolean => chosenFolds.get(node.id) ?? (kept === undefined && firstFolds.get(node.id) === true),
    [chosenFolds, kept, firstFolds],
  );
  const branches = useMemo(() => {
    foldNewcomers(forest, firstFolds);
    const shown = new Set<Branch>();
    for (const branch of forest) {
      const { parent } = branch;
      if (kept?.has(branch) !== false && (parent === undefined || (shown.has(parent) && !isFolded(parent))))
        shown.add(branch);
    }
    return [...shown];
  }, [forest, kept, isFolded, firstFolds]);

  const foldAll = (folded: boolean): void =>
    setChosenFolds(new Map(forest.map((branch) => [branch.node.id, folded && branch.depth > 0])));
  // No earlier fold may hide what a filter finds.
  const filterBy = <Value,>(set: (value: Value) => void, value: Value): void => {
    set(value);
    setChosenFolds(new Map());
  };
  const hasEdge = (test: (edge: LifecycleGraph["edges"][number]) => boolean): boolean => graph.edges.some(test);
  const tools = (
    <>
      <ul className="chart-legend">
        {hasEdge((edge) => edge.kind === "asks") && <Key line="asks" text="Asks a person" />}
        {hasEdge((edge) => edge.method === "inferred") && <Key line="inferred" text="Inferred" />}
        {hasEdge((edge) => edge.isRecovered) && <Key line="recovered" text="From before the range" />}
      </ul>
      {(forest.length >= TOOLS_FROM_AGENTS || kept !== undefined) && (
        <div className="graph-tools">
          <SearchField label="Find an agent" value={text} onChange={(typed) => filterBy(setText, typed)} />
          <CheckButton
            label="Failures"
            checked={failuresOnly}
            onChange={(checked) => filterBy(setFailuresOnly, checked)}
          />
          <IconButton icon={ChevronsUpDown} label="Expand all agents" onClick={() => foldAll(false)} />
          <IconButton icon={ChevronsDownUp} label="Fold all subagents" onClick={() => foldAll(true)} />
        </div>
      )}
    </>
  );
  const note =
    graph.omittedAgents > 0
      ? `${plural(graph.omittedAgents, "more agent")} not drawn. A subagent's page or a shorter range shows them`
      : "Repeated work is grouped under the agent that did it";
  return (
    <>
      <ChartPanel
        title="Lifecycle"
        note={note}
        tools={tools}
        empty={forest.length === 0 && <p className="panel-foot">{NO_DATA}: no agent has worked here yet.</p>}
        table={<GraphTable graph={graph} nodes={nodes} onOpen={setOpenedId} />}
      >
        {branches.length === 0 ? (
          <p className="panel-foot">No agent matches.</p>
        ) : (
          <GraphCanvas
            {...{ branches, nodes, isFolded }}
            onFold={({ node }, folded) => setChosenFolds(new Map(chosenFolds).set(node.id, folded))}
            onOpen={setOpenedId}
          />
        )}
      </ChartPanel>
      {openedId !== undefined && <Evidence id={openedId} graph={graph} nodes={nodes} onOpen={setOpenedId} />}
    </>
  );
}

function Key({ line, text }: { line: string; text: string }): ReactElement {
  return (
    <li>
      <svg width={20} height={4} aria-hidden="true">
        <path d="M1 2H20" className={`edge ${line}`} />
      </svg>
      {text}
    </li>
  );
}
