// Places the forest in pixels: a band of rows for each agent, and a column for each kind of node.

import type { GraphEdge, GraphNode } from "../api/schema.gen";
import { type Branch, canFold, type Owned } from "./forest";

export const NODE_PX = 28;
const ROW_PX = 36;
const BAND_GAP_PX = 12;
const INDENT_PX = 22;
const CORNER_PX = 6;
/** Below this the columns would cut every name short, so each node gets a row of its own. */
const COLUMNS_FROM_PX = 820;
/** Below this, subagents are indented under the root, in its column. */
const SUBAGENT_COLUMN_FROM_PX = 1260;

export interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
}

/** A node, or a cross link, which stands for its edge. */
export interface Item extends Box {
  readonly id: string;
  readonly node: GraphNode;
  readonly crossLink?: GraphEdge;
  readonly branch: Branch;
  /** Set on an agent that has something to fold. */
  readonly isFolded?: boolean;
  /** It is too deep to indent further, so it shows its level. */
  readonly isTooDeep?: boolean;
  /** Where a folded agent's sums, or an approval's outcomes, go. */
  readonly annex?: Box;
}

export interface Route {
  readonly edge: GraphEdge;
  readonly path: string;
  /** The stretch at the end that no other edge shares. */
  readonly tip: string;
}

export interface Layout {
  readonly items: Item[];
  readonly routes: Route[];
  readonly headings: readonly (readonly [text: string, x: number])[];
  readonly heightPx: number;
}

type Point = readonly [x: number, y: number];

/** `branches` are those that show, depth first. */
export function layOut(branches: readonly Branch[], isFolded: (branch: Branch) => boolean, widthPx: number): Layout {
  const columns = widthPx >= COLUMNS_FROM_PX ? columnsFor(branches, widthPx) : undefined;
  const deepest = widthPx >= SUBAGENT_COLUMN_FROM_PX ? 5 : 3;
  const items: Item[] = [];
  const routes: Route[] = [];
  const agentBoxes = new Map<Branch | undefined, Box>();
  const connect = (edge: GraphEdge | undefined, points: readonly Point[]): void => {
    if (edge !== undefined) routes.push({ edge, path: rounded(points), tip: tipOf(edge, points) });
  };
  let top = BAND_GAP_PX;
  for (const branch of branches) {
    const folded = canFold(branch) ? isFolded(branch) : undefined;
    const links = branch.crossLinks.map(({ edge, target }) => ({ node: target, edge, crossLink: edge }));
    const work: (Owned & Pick<Item, "crossLink">)[] = folded ? [] : [...links, ...branch.work];
    const at = (column: Column, row: number): Box => ({ ...column, y: top + row * ROW_PX });
    const add = ({ node, crossLink }: (typeof work)[number], box: Box, more: Partial<Item> = {}): void => {
      items.push({ id: crossLink?.id ?? node.id, node, crossLink, branch, ...box, ...more });
    };

    const level = Math.min(branch.depth, deepest);
    const hasOwnColumn = level > 0 && columns !== undefined && columns.subagents.width > 0;
    const lane = hasOwnColumn ? columns.subagents : (columns?.agent ?? { x: 0, width: widthPx });
    const agent = at(indented(lane, (hasOwnColumn ? level - 1 : level) * INDENT_PX), 0);
    const sums = columns === undefined ? indented(agent, INDENT_PX) : columns.work;
    const annex = folded ? at(sums, columns === undefined ? 1 : 0) : undefined;
    add(branch, agent, { isFolded: folded, isTooDeep: branch.depth > deepest, annex });
    agentBoxes.set(branch, agent);
    const parent = agentBoxes.get(branch.parent);
    if (parent !== undefined) connect(branch.edge, hanging(parent, agent));

    let rows = 1;
    if (columns === undefined) {
      rows += Number(folded === true);
      for (const owned of [...branch.sources, ...work, ...branch.outcomes]) {
        const box = at(indented(agent, INDENT_PX), rows++);
        add(owned, box);
        const points = hanging(agent, box);
        connect(owned.edge, owned.edge?.kind === "starts" ? points.toReversed() : points);
      }
    } else {
      const fork = columns.work.x - 20;
      const take = (column: Column, row: number): Box => {
        rows = Math.max(rows, row + 1);
        return at(column, row);
      };
      branch.sources.forEach((owned, row) => {
        const box = take(columns.prompt, row);
        add(owned, box);
        connect(owned.edge, across(box, columns.agent.x - 18, agent));
      });
      work.forEach((owned, row) => {
        // An approval is the last of the work, and needs the outcome column beside it for itself.
        const isApproval = owned.node.kind === "approval";
        const box = take(columns.work, isApproval ? Math.max(row, branch.outcomes.length) : row);
        add(owned, box, { annex: isApproval ? { ...columns.outcomes, y: box.y } : undefined });
        // Its dashes leave the agent by a way of their own, or they would colour the trunk that the calls share.
        const corner = { ...agent, x: agent.x + agent.width - 48, width: 48 };
        connect(owned.edge, isApproval && box.y > agent.y ? hanging(corner, box) : across(agent, fork, box));
      });
      branch.outcomes.forEach((owned, row) => {
        const box = take(columns.outcomes, row);
        add(owned, box);
        // An outcome is the agent's, not its work's, so its edge passes over the work.
        const points = across(agent, box.x - 20, box);
        const over: Point[] = [
          [fork, middle(agent)],
          [fork, top - 7],
          [box.x - 20, top - 7],
        ];
        connect(owned.edge, work.length > 0 ? [points[0], ...over, ...points.slice(2)] : points);
      });
    }
    top += rows * ROW_PX + (columns === undefined ? 0 : BAND_GAP_PX);
  }
  const headings = Object.entries(columns ?? {}).filter(([, column]) => column.width > 0);
  return { items, routes, heightPx: top, headings: headings.map(([name, { x }]) => [name, x]) };
}

type Column = Omit<Box, "y">;
type Columns = Record<"prompt" | "agent" | "subagents" | "work" | "outcomes", Column>;

function columnsFor(branches: readonly Branch[], widthPx: number): Columns {
  const hasSubagents = branches.some((branch) => branch.depth > 0);
  const isRoomy = widthPx >= SUBAGENT_COLUMN_FROM_PX;
  const shares = [
    branches.some((branch) => branch.sources.length > 0) ? (isRoomy ? 12 : 18) : 0,
    isRoomy ? 15 : 29,
    hasSubagents && isRoomy ? 22 : 0,
    isRoomy ? 23 : 28,
    isRoomy ? 22 : 25,
  ];
  const gaps = [shares[0] && 36, shares[2] ? 0 : 56, shares[2] && 44, 44, 0];
  const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
  const widths = shares.map((share) => Math.floor(((widthPx - sum(gaps)) * share) / sum(shares)));
  const [prompt, agent, subagents, work, outcomes] = widths.map((width, index) => ({
    x: sum(widths.slice(0, index)) + sum(gaps.slice(0, index)),
    width,
  }));
  return { prompt, agent, subagents, work, outcomes };
}

function indented({ x, width }: Column, byPx: number): Column {
  return { x: x + byPx, width: width - byPx };
}

function middle({ y }: Box): number {
  return y + NODE_PX / 2;
}

function across(from: Box, turnX: number, to: Box): Point[] {
  return [
    [from.x + from.width, middle(from)],
    [turnX, middle(from)],
    [turnX, middle(to)],
    [to.x, middle(to)],
  ];
}

/** From under one box to the side of another. Where the second is not indented, around the outside. */
function hanging(from: Box, to: Box): Point[] {
  if (to.x <= from.x) return across({ ...from, width: 0 }, to.x - 13, to);
  const x = to.x - from.x > INDENT_PX ? from.x + from.width / 2 : from.x + 8;
  return [
    [x, from.y + NODE_PX],
    [x, middle(to)],
    [to.x, middle(to)],
  ];
}

function rounded(points: readonly Point[]): string {
  const parts = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (before === undefined) return `M${point}`;
    return after === undefined ? `L${point}` : `L${toward(point, before)}Q${point} ${toward(point, after)}`;
  });
  return parts.join("");
}

function toward([x, y]: Point, [toX, toY]: Point): Point {
  const step = (distance: number): number => Math.sign(distance) * Math.min(CORNER_PX, Math.abs(distance) / 2);
  return [x + step(toX - x), y + step(toY - y)];
}

function tipOf({ kind }: GraphEdge, points: readonly Point[]): string {
  const [from, to] = kind === "starts" ? points : points.slice(-2);
  return `M${from}L${to}`;
}
