import { afterEach, expect, test, vi } from "vitest";
import { FrameBatcher } from "./frame-batcher";
import { approval, event, run, span } from "./test-runs";
import type { Frame } from "./validation";

afterEach(() => vi.unstubAllGlobals());

function batcherWithFrames(isCostly = false): { batcher: FrameBatcher; batches: number[]; paint: () => void } {
  let pending: (() => void) | undefined;
  vi.stubGlobal("requestAnimationFrame", (callback: () => void) => {
    pending = callback;
    return 1;
  });
  vi.stubGlobal("cancelAnimationFrame", () => {
    pending = undefined;
  });
  const batches: number[] = [];
  const batcher = new FrameBatcher(
    (frames) => batches.push(frames.length),
    () => isCostly,
  );
  return { batcher, batches, paint: () => pending?.() };
}

const ordinary = (sequence: number): Frame => event(sequence, "span.completed", span(sequence, undefined));

test("ordinary events wait for the next animation frame, and go together", () => {
  const { batcher, batches, paint } = batcherWithFrames();
  batcher.add([ordinary(1)]);
  batcher.add([ordinary(2)]);
  expect(batches).toEqual([]);
  paint();
  expect(batches).toEqual([2]);
});

test("a costly batch stays out of the animation frame, and gets a task of its own", async () => {
  const { batcher, batches, paint } = batcherWithFrames(true);
  batcher.add([ordinary(1)]);
  paint();
  expect(batches).toEqual([]);
  await expect.poll(() => batches).toEqual([1]);
});

test.each([
  ["approval.requested", approval(1, "pending")],
  ["run.failed", run({ status: "failed" })],
])("%s goes at once, after what was waiting", (type, data) => {
  const { batcher, batches } = batcherWithFrames();
  batcher.add([ordinary(1)]);
  batcher.add([event(2, type, data)]);
  expect(batches).toEqual([2]);
});
