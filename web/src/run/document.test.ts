import fc from "fast-check";
import { expect, test } from "vitest";
import type { Span } from "../api/schema.gen";
import { RunDocument } from "./document";
import {
  approval,
  contentsOf,
  envelope,
  event,
  idOf,
  outline,
  RUN_ID,
  run,
  snapshot,
  snapshotBody,
  span,
} from "./test-runs";
import { TraceView } from "./trace-view";
import { type Frame, readFrame, readSnapshot } from "./validation";

function open(
  spans: Span[],
  sequence: number,
): { document: RunDocument; view: TraceView; receive: (...frames: Frame[]) => void } {
  const document = new RunDocument(snapshot(spans, sequence));
  const view = new TraceView(document, { onChange: () => {}, onDisplaced: () => {} });
  const receive = (...frames: Frame[]): void => {
    for (const frame of frames) document.apply(frame);
    view.takeChanges();
  };
  return { document, view, receive };
}

test("the specification's worked example", () => {
  const { document, view, receive } = open([span(10, undefined, { status: "running" })], 40);
  const tool = event(42, "span.started", span(17, 12, { status: "running" }));
  receive(tool);
  expect(outline(view)).toEqual(["s10", "?12", "  s17"]);
  expect([document.cursor, document.hasGap]).toEqual(["c40", true]);

  view.inspectId(idOf(17));
  receive(event(41, "span.started", span(12, 10, { status: "running" })));
  expect(outline(view)).toEqual(["s10", "  s12", "    s17"]);
  expect([document.cursor, document.hasGap, view.selectedId]).toEqual(["c42", false, idOf(17)]);

  const before = contentsOf(document);
  receive(readFrame({ ...envelope(42, "span.started", span(17, 12)), cursor: "another" }, RUN_ID));
  expect(contentsOf(document)).toEqual(before);

  receive(event(43, "approval.requested", approval(3, "pending")));
  expect(document.pendingApprovals).toHaveLength(1);
  receive(event(44, "approval.resolved", approval(4, "denied")));
  document.mergeApproval(approval(3, "pending"));
  expect(document.approvals.get(idOf(9))?.status).toBe("denied");
});

test("a late start revives neither a span, a removed row nor a run", () => {
  const { document, view, receive } = open([], 0);
  receive(
    event(4, "span.completed", span(1, undefined, { status: "failed" })),
    event(5, "span.removed", { spanId: idOf(2) }),
    event(6, "run.failed", run({ status: "failed" })),
  );
  receive(
    event(1, "span.started", span(1, undefined, { status: "running" })),
    event(2, "span.completed", span(2, 1)),
    event(3, "run.updated", run()),
  );
  expect(outline(view)).toEqual(["s1"]);
  expect([document.spans.shapeOf(view.selected).status, document.run.status, document.cursor]).toEqual([
    "failed",
    "failed",
    "c6",
  ]);
});

test("a heartbeat reveals a lost last event, and its capabilities outlive run events", () => {
  const { document, receive } = open([], 0);
  const capabilities = { canStop: true, canRetry: false, canApprove: true, canReadPayloads: true };
  receive(
    readFrame({ type: "stream.heartbeat", latestSequence: 1, serverTime: run().startedAt, capabilities }, RUN_ID),
  );
  expect(document.hasGap).toBe(true);
  receive(event(1, "run.updated", run()));
  expect([document.hasGap, document.capabilities]).toEqual([false, capabilities]);
});

test.each([
  ["a newer version", { schemaVersion: 2 }, "newer-version", true],
  ["an unknown type", { type: "span.teleported" }, "malformed", true],
  ["a bad id", { data: { ...span(1, undefined), id: "<script>" } }, "malformed", true],
  ["another run", { runId: "other" }, "other-run", false],
])("an event with %s is not applied", (_, change, reason, leavesGap) => {
  const { document, view, receive } = open([], 0);
  const frame = readFrame({ ...envelope(1, "span.completed", span(1, undefined)), ...change }, RUN_ID);
  receive(frame);
  expect(frame).toMatchObject({ type: "rejected", reason });
  expect([outline(view), document.cursor, document.hasGap]).toEqual([[], "c0", leavesGap]);
});

test("an unknown kind becomes a custom row, in events and in snapshots", () => {
  const strange = (number: number): Span => ({ ...span(number, undefined), kind: "memory" as Span["kind"] });
  const { document, view, receive } = open([strange(1)], 0);
  receive(event(1, "span.completed", strange(2)));
  const custom = { kind: "custom", originalKind: "memory" };
  expect(Array.from(view.rows.slots, (slot) => document.spans.shapeOf(slot))).toMatchObject([custom, custom]);
});

test("a snapshot of another version, or with columns that disagree, is refused", () => {
  const body = snapshotBody([span(1, undefined)]);
  expect(readSnapshot({ ...body, schemaVersion: 2 })).toBeUndefined();
  for (const change of [{ parent: [1] }, { parent: [-2] }, { shape: [1] }, { summary: [] }, { tokens: ["1"] }]) {
    expect(readSnapshot({ ...body, columns: { ...body.columns, ...change } })).toBeUndefined();
  }
});

test("streamed text joins by index, once, and gives way to the span's end", () => {
  const { document, receive } = open([span(1, undefined, { status: "running" })], 0);
  const chunk = (chunkIndex: number, text: string): Frame => ({
    type: "text.chunk",
    spanId: idOf(1),
    chunkIndex,
    text,
  });
  receive(chunk(0, "a"), chunk(2, "c"));
  expect(document.streamedText.textOf(idOf(1))).toBe("a");
  receive(chunk(0, "a"), chunk(1, "b"), chunk(2, "c"));
  expect(document.streamedText.textOf(idOf(1))).toBe("abc");
  receive(event(1, "span.completed", span(1, undefined)), chunk(0, "a"));
  expect(document.streamedText.textOf(idOf(1))).toBeUndefined();
});

test("a new snapshot keeps selection and folds, even if its sequences start again", () => {
  const { document, view, receive } = open([span(5, undefined), span(6, 5), span(7, 6), span(8, 5)], 90);
  view.inspectId(idOf(6));
  view.setFolded(view.selected, true);
  document.rebase(snapshot([span(1, undefined), span(5, 1), span(6, 5), span(7, 6)], 3));
  receive(event(4, "span.completed", span(8, 1)));
  expect(outline(view)).toEqual(["s1", "  s5", "    s6", "  s8"]);
  expect(view.selectedId).toBe(idOf(6));
});

// Any span may name any parent, so these logs are full of orphans, moves and cycles.
const number = fc.integer({ min: 1, max: 12 });
const change = fc.record({
  number,
  parent: fc.option(number, { nil: undefined }),
  startNs: fc.constantFrom(0, 1, 999_999, 1_000_000, 5_000_000),
  status: fc.constantFrom("running", "completed", "failed", "removed"),
  tokens: fc.option(fc.nat(100), { nil: undefined }),
});

test("a snapshot and the later events, in any order and with repeats, equal a later snapshot", () => {
  const delivery = fc.array(fc.tuple(fc.nat(), fc.boolean()), { maxLength: 60 });
  const property = fc.property(
    fc.array(change, { minLength: 1, maxLength: 40, size: "max" }),
    fc.nat(),
    delivery,
    (changes, cut, picks) => {
      const state = new Map<number, Span>();
      const snapshots = [snapshot([], 0)];
      const log = changes.map(({ number, parent, status, ...fields }, index) => {
        if (status === "removed") state.delete(number);
        else state.set(number, span(number, parent, { status, ...fields }));
        snapshots.push(snapshot([...state.values()], index + 1));
        return status === "removed"
          ? event(index + 1, "span.removed", { spanId: idOf(number) })
          : event(index + 1, "span.completed", state.get(number));
      });
      const document = new RunDocument(snapshots[cut % log.length]);
      const view = new TraceView(document, { onChange: () => {}, onDisplaced: () => {} });
      for (const [pick, draws] of picks) {
        document.apply(log[pick % log.length]);
        if (draws) view.takeChanges();
      }
      for (const frame of log.toReversed()) document.apply(frame);
      view.takeChanges();
      const later = new RunDocument(snapshots[log.length]);
      expect(contentsOf(document)).toEqual(contentsOf(later));
      expect(outline(view)).toEqual(outline(new TraceView(later, { onChange: () => {}, onDisplaced: () => {} })));
      expect(outline(view).filter((line) => !line.includes("?"))).toHaveLength(state.size);
    },
  );
  fc.assert(property, { seed: 20_270_102, numRuns: 400 });
});
