import {
  type CSSProperties,
  Fragment,
  type KeyboardEvent,
  type MouseEvent,
  type ReactElement,
  useId,
  useMemo,
  useState,
} from "react";
import { usePlace } from "../agents/place";
import { capitalised } from "../agents/wording";
import type { GraphEdge, GraphNode } from "../api/schema.gen";
import { useWidth } from "../ui/use-width";
import type { Branch } from "./forest";
import { describeEdge, describeItem } from "./graph-wording";
import { type Box, type Item, layOut, NODE_PX } from "./layout";
import { AnnexContent, NodeContent } from "./NodeView";

interface GraphCanvasProps {
  /** Those that show, depth first. */
  readonly branches: readonly Branch[];
  readonly nodes: ReadonlyMap<string, GraphNode>;
  readonly isFolded: (branch: Branch) => boolean;
  readonly onFold: (branch: Branch, folded: boolean) => void;
  /** With the id of a node or an edge. */
  readonly onOpen: (id: string) => void;
}

/** The drawing. To a keyboard and a screen reader it is a tree: each agent, then what it owns, then its subagents. */
export function GraphCanvas({ branches, nodes, isFolded, onFold, onOpen }: GraphCanvasProps): ReactElement {
  const id = useId();
  const { agentId } = usePlace();
  const [widthPx, ref] = useWidth();
  const [activeId, setActiveId] = useState<string>();
  const { items, routes, headings, heightPx } = useMemo(
    () => layOut(branches, isFolded, widthPx),
    [branches, isFolded, widthPx],
  );
  const active = Math.max(
    0,
    items.findIndex((item) => item.id === activeId),
  );

  const onKeyDown = (event: KeyboardEvent): void => {
    const item = items[active];
    const focus = (index: number): void => document.getElementById(`${id}-${index}`)?.focus();
    const isAgent = (other: Item): boolean => other.id === other.branch.node.id;
    const above = isAgent(item) ? item.branch.parent : item.branch;
    const action = {
      ArrowDown: () => focus(active + 1),
      ArrowUp: () => focus(active - 1),
      ArrowRight: () => (item.isFolded ? onFold(item.branch, false) : isAgent(item) && focus(active + 1)),
      ArrowLeft: () =>
        item.isFolded === false ? onFold(item.branch, true) : focus(items.findIndex((other) => other.branch === above)),
      PageDown: () => focus(items.findIndex((other, index) => index > active && isAgent(other))),
      PageUp: () => focus(items.findLastIndex((other, index) => index < active && isAgent(other))),
      Home: () => focus(0),
      End: () => focus(items.length - 1),
      Enter: () => onOpen(item.id),
      " ": () => onOpen(item.id),
    }[event.key];
    if (action === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
  const onClick = (event: MouseEvent, item: Item): void => {
    if ((event.target as Element).closest(".node-fold")) onFold(item.branch, !item.isFolded);
    else onOpen(item.id);
  };
  const hitArea = (edge: GraphEdge, path: string): ReactElement => (
    // biome-ignore lint/a11y/noStaticElementInteractions: a node's details and the table form list the edges as buttons.
    <path key={edge.id} d={path} className="edge-hit" data-edge={edge.id} onClick={() => onOpen(edge.id)}>
      <title>{describeEdge(edge, nodes)}</title>
    </path>
  );

  return (
    <div className="graph-scroller">
      {headings.length > 0 && (
        <div className="graph-headings" aria-hidden>
          {headings.map(([text, x]) => (
            <span key={text} style={{ left: x }}>
              {capitalised(text)}
            </span>
          ))}
        </div>
      )}
      <div ref={ref} className="graph-canvas" style={{ height: heightPx }}>
        <svg aria-hidden="true" height={heightPx}>
          <marker
            id={`${id}-arrow`}
            viewBox="0 0 6 6"
            refX={6}
            refY={3}
            markerWidth={6}
            markerHeight={6}
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0L6 3L0 6z" className="edge-arrow" />
          </marker>
          {routes.map(({ edge, path }) => (
            <g key={edge.id} className="edge-group">
              <path d={path} className={`edge ${edgeClass(edge)}`} markerEnd={`url(#${id}-arrow)`} />
              {hitArea(edge, path)}
            </g>
          ))}
          {/* Over the shared trunks, so that every edge has a stretch where it is the one that a click finds. */}
          <g className="edge-tips">{routes.map(({ edge, tip }) => hitArea(edge, tip))}</g>
        </svg>
        <div role="tree" aria-label="Lifecycle graph" onKeyDown={onKeyDown}>
          {widthPx > 0 &&
            items.map((item, index) => {
              const isAgent = item.id === item.branch.node.id;
              const kind = item.crossLink ? "cross-link" : item.node.kind;
              const isChosen = isAgent && item.node.agentId === agentId;
              return (
                <Fragment key={item.id}>
                  {/* biome-ignore lint/a11y/useKeyWithClickEvents: the tree takes the keys. */}
                  <div
                    id={`${id}-${index}`}
                    role="treeitem"
                    aria-label={describeItem(item)}
                    aria-level={item.branch.depth + (isAgent ? 1 : 2)}
                    aria-expanded={item.isFolded === undefined ? undefined : !item.isFolded}
                    tabIndex={index === active ? 0 : -1}
                    title={describeItem(item)}
                    className={`node node-is-${kind} ${isChosen ? "chosen" : ""} ${item.node.isRecovered && !item.crossLink ? "recovered" : ""}`}
                    style={styleOf(item)}
                    onFocus={() => setActiveId(item.id)}
                    onClick={(event) => onClick(event, item)}
                  >
                    <NodeContent item={item} />
                  </div>
                  {item.annex && (
                    <div
                      aria-hidden
                      className={`node annex annex-of-${kind}`}
                      style={styleOf(item.annex)}
                      onClick={() => (isAgent ? onFold(item.branch, false) : onOpen(item.id))}
                    >
                      <AnnexContent item={item} />
                    </div>
                  )}
                </Fragment>
              );
            })}
        </div>
      </div>
    </div>
  );
}

function styleOf({ x, y, width }: Box): CSSProperties {
  return { left: x, top: y, width, height: NODE_PX };
}

function edgeClass({ kind, isRecovered, method }: GraphEdge): string {
  return kind === "asks" ? "asks" : isRecovered ? "recovered" : method === "inferred" ? "inferred" : "";
}
