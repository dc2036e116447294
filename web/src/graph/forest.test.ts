import { expect, test } from "vitest";
import type { GraphEdge, GraphNode, LifecycleGraph } from "../api/schema.gen";
import { foldNewcomers, forestOf } from "./forest";
import { layOut, NODE_PX } from "./layout";

/** Each link is "parent>child". Every agent calls one tool, which fails once. */
function graphOf(links: readonly string[]): LifecycleGraph {
  const pairs = links.map((link) => link.split(">"));
  const names = [...new Set(pairs.flat())];
  const node = (kind: string, name: string, outcomes: object) =>
    ({ id: `${kind}:${name}`, kind, label: name, agentId: name, count: 2, outcomes }) as GraphNode;
  const edge = (from: string, to: string, kind: string) => ({ id: `${from} > ${to}`, from, to, kind }) as GraphEdge;
  return {
    nodes: names.flatMap((name) => [
      node("agent", name, {}),
      node("tool", name, { failed: 1 }),
      node("outcome", name, {}),
    ]),
    edges: [
      ...names.flatMap((name) => [
        edge(`agent:${name}`, `tool:${name}`, "calls"),
        edge(`agent:${name}`, `outcome:${name}`, "ends"),
      ]),
      ...pairs.map(([from, to]) => edge(`agent:${from}`, `agent:${to}`, "delegates")),
    ],
    omittedAgents: 0,
  };
}

const TANGLE = ["a>a", "a>b", "b>c", "c>a", "a>c", "x>y"];

test("self-calls, cycles and second parents become cross links", () => {
  const lines = forestOf(graphOf(TANGLE)).map(
    ({ node, depth, crossLinks }) => `${depth} ${node.label} [${crossLinks.map(({ target }) => target.label)}]`,
  );
  expect(lines).toEqual(["0 a [a,c]", "1 b []", "2 c [a]", "0 x []", "1 y []"]);
});

test("a branch sums what lies beneath it once", () => {
  expect(forestOf(graphOf(TANGLE))[0].inside).toEqual({ agents: 2, calls: 6, failed: 3, waiting: 0 });
});

test("a fold that was decided stands when the graph outgrows its budget", () => {
  const folds = new Map<string, boolean>();
  foldNewcomers(forestOf(graphOf(["root>0"])), folds);
  foldNewcomers(forestOf(graphOf(Array.from({ length: 200 }, (_, child) => `root>${child}`))), folds);
  expect([folds.get("agent:root"), folds.get("agent:0"), folds.get("agent:199")]).toEqual([false, false, true]);
});

test.each([326, 820, 1366])(
  "at %i px every edge has a route, and no box overlaps another or leaves the canvas",
  (widthPx) => {
    const graph = graphOf([...TANGLE, ...Array.from({ length: 64 }, (_, level) => `${level}>${level + 1}`)]);
    const { items, routes } = layOut(forestOf(graph), () => false, widthPx);
    expect(routes.map(({ edge }) => edge.id).sort()).toEqual(graph.edges.map(({ id }) => id).sort());
    expect(items.filter(({ x, width }) => x < 0 || x + width > widthPx || width < 90)).toEqual([]);
    const overlapping = items.filter((box) =>
      items.some(
        (other) =>
          other !== box &&
          Math.abs(other.y - box.y) < NODE_PX &&
          other.x < box.x + box.width &&
          box.x < other.x + other.width,
      ),
    );
    expect(overlapping).toEqual([]);
  },
);
