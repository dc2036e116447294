import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { NO_FILTER } from "./matches";
import { event, idOf, outline, span, viewOf } from "./test-runs";
import type { TraceView } from "./trace-view";

const failure = { status: "failed", error: { message: "Carrier unavailable", retryable: true } } as const;
const SAMPLE = [
  span(1, undefined, { kind: "agent" }),
  span(2, 1, { kind: "custom", plumbing: true }),
  span(3, 2, { kind: "model", tokens: 10, safeSummary: "Where is order (7)?" }),
  span(4, 1, { kind: "agent", ...failure }),
  span(5, 4, failure),
  span(6, 4, { kind: "model", tokens: 20, safeSummary: "你好 ORDER" }),
];
const slotOf = (view: TraceView, number: number): number => view.tree.spans.ids.find(idOf(number));

test("a run opens on the cause of its failure, and jumps through errors in tree order", () => {
  const view = viewOf(SAMPLE);
  expect(view.selectedId).toBe(idOf(5));
  view.foldAll(true);
  const jumps = [1, 1, 1].map(() => {
    view.jumpToFailure(1);
    return view.selectedId;
  });
  expect(jumps).toEqual([5, 4, 5].map(idOf));
  expect(outline(view)).toEqual(["s1", "  s2", "  s4", "    s5", "    s6"]);
});

test.each([
  [{ query: "order" }, [3, 6]],
  [{ query: "(7)?" }, [3]],
  [{ query: "你好" }, [6]],
  [{ query: "unavailable" }, [4, 5]],
  [{ query: "model" }, [3, 6]],
  [{ query: idOf(5) }, [5]],
  [{ query: "plet" }, []],
  [{ kinds: ["agent" as const], errorsOnly: true }, [4]],
  [{ statuses: ["completed" as const], query: "s" }, [1, 2, 3, 6]],
])("the filter %j matches %j", (filter, numbers) => {
  const view = viewOf(SAMPLE);
  view.setFilter(filter);
  expect(Array.from(view.rows.matches, (slot) => view.tree.spans.ids.text(slot))).toEqual(numbers.map(idOf));
});

test("a search shows ancestors, takes in new spans, and leaves the reader's folds alone", () => {
  const view = viewOf(SAMPLE);
  view.foldAll(true);
  view.setFilter({ query: "你好" });
  expect(outline(view)).toEqual(["s1", "  s4", "    s6"]);
  view.document.apply(event(1, "span.completed", span(7, 2, { safeSummary: "你好" })));
  view.takeChanges();
  expect(outline(view)).toEqual(["s1", "  s2", "    s7", "  s4", "    s6"]);
  view.setFilter(NO_FILTER);
  expect(outline(view)).toEqual(["s1", "  s2", "  s4"]);
});

test("a filter that hides the active row moves it to its nearest ancestor, once", () => {
  const onDisplaced = vi.fn();
  const view = viewOf(SAMPLE, onDisplaced);
  view.activate(slotOf(view, 6));
  view.setFilter({ errorsOnly: true });
  view.setFilter({ kinds: ["agent"] });
  expect(onDisplaced.mock.calls).toEqual([[slotOf(view, 4)]]);
});

test("selecting a span that the filter hides clears the filter", () => {
  const view = viewOf(SAMPLE);
  view.setFilter({ errorsOnly: true });
  view.inspectId(idOf(3));
  expect([view.filter, view.active]).toEqual([NO_FILTER, slotOf(view, 3)]);
});

test("hidden plumbing gives its place to its children, unless it is selected", () => {
  const view = viewOf(SAMPLE);
  view.setHidePlumbing(true);
  expect(outline(view)).toEqual(["s1", "  s3", "  s4", "    s5", "    s6"]);
  expect([view.rows.position[slotOf(view, 4)], view.rows.childCount[slotOf(view, 1)]]).toEqual([2, 2]);
  view.inspectId(idOf(2));
  expect(outline(view)).toContain("  s2");
});

test("a linked span is selected when it arrives, unless the reader chose another", () => {
  const [patient, impatient] = [viewOf(SAMPLE), viewOf(SAMPLE)];
  for (const view of [patient, impatient]) view.inspectId(idOf(9));
  impatient.inspectId(idOf(3));
  for (const view of [patient, impatient]) {
    view.document.apply(event(1, "span.completed", span(9, 1)));
    view.takeChanges();
  }
  expect([patient.selectedId, impatient.selectedId]).toEqual([idOf(9), idOf(3)]);
});

test("a 100,000-deep chain and a parent with 100,000 children need no stack", () => {
  const count = 100_000;
  const deep = viewOf(Array.from({ length: count }, (_, index) => span(index + 1, index || undefined, { tokens: 1 })));
  expect([deep.rows.depth[slotOf(deep, count)], deep.tree.tokens[slotOf(deep, 1)]]).toEqual([count - 1, count]);
  const wide = viewOf(Array.from({ length: count + 1 }, (_, index) => span(index + 1, index ? 1 : undefined)));
  expect(wide.rows.position[slotOf(wide, count + 1)]).toBe(count);
});

test("rows and totals agree with a plain recursive model", () => {
  const node = fc.record({ parent: fc.nat(), tokens: fc.nat(50), failed: fc.boolean(), folded: fc.boolean() });
  const property = fc.property(
    fc.array(node, { minLength: 1, maxLength: 40, size: "max" }),
    fc.boolean(),
    (nodes, errorsOnly) => {
      const parentOf = (number: number): number => nodes[number - 1].parent % number;
      const numbers = nodes.map((_, index) => index + 1);
      const childrenOf = (number: number): number[] => numbers.filter((child) => parentOf(child) === number);
      const subtree = (number: number): typeof nodes => [nodes[number - 1], ...childrenOf(number).flatMap(subtree)];
      const expected = (number: number, indent: string): string[] => {
        if (errorsOnly && !subtree(number).some(({ failed }) => failed)) return [];
        const below = !errorsOnly && nodes[number - 1].folded ? [] : childrenOf(number);
        return [`${indent}s${number}`, ...below.flatMap((child) => expected(child, `${indent}  `))];
      };

      const view = viewOf(
        nodes.map(({ tokens, failed }, index) =>
          span(index + 1, parentOf(index + 1) || undefined, { tokens, status: failed ? "failed" : "completed" }),
        ),
      );
      for (const number of numbers) view.setFolded(slotOf(view, number), nodes[number - 1].folded);
      view.setFilter({ errorsOnly });
      expect(outline(view)).toEqual(childrenOf(0).flatMap((root) => expected(root, "")));
      expect(numbers.map((number) => view.tree.tokens[slotOf(view, number)])).toEqual(
        numbers.map((number) => subtree(number).reduce((sum, { tokens }) => sum + tokens, 0)),
      );
    },
  );
  fc.assert(property, { seed: 7, numRuns: 300 });
});
