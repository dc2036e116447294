import fc from "fast-check";
import { expect, test } from "vitest";
import { RunDocument } from "./document";
import { SpanTree } from "./span-tree";
import { event, idOf, snapshot, span } from "./test-runs";
import { SPAN_STATUSES } from "./validation";

// So few ids that spans often move, lose their parent or close a cycle.
const number = fc.integer({ min: 1, max: 8 });
const anySpan = fc
  .record({
    id: number,
    parent: fc.option(number, { nil: undefined }),
    startNs: fc.nat(9),
    status: fc.constantFrom(...SPAN_STATUSES),
    tokens: fc.option(fc.nat(50), { nil: undefined }),
    cents: fc.nat(3),
  })
  .map(({ id, parent, cents, ...fields }) =>
    span(id, parent, { ...fields, cost: cents === 0 ? undefined : { usd: cents / 100, estimated: cents === 1 } }),
  );
const change = fc.oneof(
  { weight: 8, arbitrary: fc.record({ put: anySpan }) },
  { weight: 3, arbitrary: fc.record({ remove: number }) },
  { weight: 1, arbitrary: fc.record({ rebase: fc.uniqueArray(anySpan, { selector: ({ id }) => id }) }) },
);

function totalsOf({ order, size, errors, tokens, costUsd, holds, runHolds }: SpanTree): unknown {
  const columns = [size, errors, tokens, costUsd, holds];
  return { runHolds, nodes: Array.from(order, (slot) => [slot, ...columns.map((column) => column[slot])]) };
}

test("totals that were updated batch by batch equal those of a new tree", () => {
  const property = fc.property(fc.array(fc.array(change, { maxLength: 3 }), { minLength: 10 }), (batches) => {
    const document = new RunDocument(snapshot([]));
    const updated = new SpanTree(document.spans);
    for (const batch of batches) {
      for (const next of batch) {
        const sequence = document.sequence + 1;
        if ("put" in next) document.apply(event(sequence, "span.completed", next.put));
        else if ("remove" in next) document.apply(event(sequence, "span.removed", { spanId: idOf(next.remove) }));
        else document.rebase(snapshot(next.rebase, sequence));
      }
      const fresh = new SpanTree(document.spans);
      fresh.update();
      updated.update();
      expect(totalsOf(updated)).toEqual(totalsOf(fresh));
    }
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});
