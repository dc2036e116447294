import { ChevronDown, ChevronRight, CircleX, History, Repeat, Send, Unlink } from "lucide-react";
import type { ReactElement } from "react";
import { ClassIcon, OutcomeCounts, OutcomeMark } from "../agents/marks";
import { countedOutcome } from "../agents/wording";
import type { GraphNode } from "../api/schema.gen";
import { formatCount, visibleText } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { Status } from "../ui/Status";
import { describeCrossLink, describeInside } from "./graph-wording";
import type { Item } from "./layout";

export function NodeIcon({ node: { kind } }: { node: GraphNode }): ReactElement {
  if (kind === "session") return <ClassIcon of="sessionStart" />;
  if (kind === "prompts") return <ClassIcon of="prompt" />;
  if (kind === "outcome") return <ClassIcon of="agentEnd" />;
  return kind === "message" ? (
    <Send size={14} className="kind-icon kind-handoff" aria-hidden />
  ) : (
    <KindIcon kind={kind} />
  );
}

/** What is drawn inside an item's box. */
export function NodeContent({ item }: { item: Item }): ReactElement {
  const { node, crossLink, isFolded, isTooDeep, branch } = item;
  if (crossLink)
    return (
      <>
        <Repeat size={14} className="kind-icon kind-handoff" aria-hidden />
        <span className="node-label truncate">{describeCrossLink(crossLink, node)}</span>
        <span className="node-count">×{formatCount(crossLink.count)}</span>
      </>
    );
  if (node.kind === "outcome")
    return (
      <>
        <span className="node-kind truncate">{node.label}</span>
        <OutcomeCounts outcomes={node.outcomes} of={node.kind} />
      </>
    );
  // The one outcome that most needs a look. A node's details have them all.
  const notable = (["failed", "waiting", "running"] as const).find((outcome) => node.outcomes[outcome]);
  const Chevron = isFolded ? ChevronRight : ChevronDown;
  return (
    <>
      {isFolded !== undefined && (
        <span className="node-fold">
          <Chevron size={13} aria-hidden />
        </span>
      )}
      {isTooDeep ? <span className="node-level">{branch.depth}</span> : <NodeIcon node={node} />}
      <span className="node-label truncate">{visibleText(node.label)}</span>
      {node.isRecovered && <History size={13} className="quiet" aria-hidden />}
      {node.kind === "agent" && node.limitation && <Unlink size={13} className="quiet" aria-hidden />}
      {notable && !(item.annex && node.kind === "approval") && (
        <OutcomeMark outcome={notable}>
          {node.kind === "agent" ? "" : countedOutcome([notable, node.outcomes[notable] ?? 0])}
        </OutcomeMark>
      )}
      <span className="node-count">×{formatCount(node.count)}</span>
    </>
  );
}

/** An approval's outcomes, or what a folded agent holds. */
export function AnnexContent({ item: { node, branch } }: { item: Item }): ReactElement {
  if (node.kind === "approval") return <OutcomeCounts outcomes={node.outcomes} of={node.kind} />;
  const { failed, waiting } = branch.inside;
  return (
    <>
      <span className="node-label truncate">{describeInside(branch)}</span>
      {waiting > 0 && <Status status="waiting">{formatCount(waiting)} waiting</Status>}
      {failed > 0 && (
        <span className="status status-failed">
          <CircleX size={13} aria-hidden />
          {formatCount(failed)} failed inside
        </span>
      )}
    </>
  );
}
