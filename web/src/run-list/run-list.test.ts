import fc from "fast-check";
import { expect, test } from "vitest";
import type { AgentRun } from "../api/schema.gen";
import { axisTop, timeTicks } from "./activity";
import { isNarrowed, readFilters, readOrder } from "./filters";
import { firstListing, withNextPage, withUpdates } from "./listing";
import { setupSteps } from "./snippets";

function runs(ids: readonly number[], version = 0): AgentRun[] {
  return ids.map((id) => ({ id: String(id), projectId: "default", version }) as AgentRun);
}

test("later pages and updates never move or repeat a row", () => {
  const ids = fc.uniqueArray(fc.nat(20));
  const holdsStill = (first: number[], second: number[], head: number[]): void => {
    const paged = withNextPage(firstListing({ items: runs(first), nextCursor: "c" }), {
      items: runs(second),
      nextCursor: null,
    });
    const { rows, heldBack } = withUpdates(paged, runs(head, 1), []);
    const expected = [...new Set([...first, ...second])];
    expect(rows.map(({ run }) => [Number(run.id), run.version])).toEqual(
      expected.map((id) => [id, +head.includes(id)]),
    );
    expect(heldBack).toBe(head.filter((id) => !expected.includes(id)).length);
  };
  fc.assert(fc.property(ids, ids, ids, holdsStill), { seed: 5 });
});

test("the address gives filters, but never the free text", () => {
  const address = new URLSearchParams("sessionId=s1&q=secret&status=&sort=nonsense&order=asc");
  expect(readFilters(address, "")).toEqual({ sessionId: "s1" });
  expect(readOrder(address)).toEqual({ sort: "started", order: "asc" });
  expect(isNarrowed(readFilters(new URLSearchParams("projectId=p"), " "))).toBe(false);
});

test("the chart's axes fit any data", () => {
  expect([0, 1, 3, 9, 11, 375].map(axisTop)).toEqual([2, 2, 4, 10, 20, 400]);
  const fits = (fromMs: number, lengthMs: number): void => {
    const ticks = timeTicks(fromMs, fromMs + lengthMs, 8);
    expect(ticks.length).toBeLessThanOrEqual(8);
    expect(ticks.filter(({ atMs }) => atMs < fromMs || atMs >= fromMs + lengthMs)).toEqual([]);
  };
  fc.assert(fc.property(fc.integer({ min: 0, max: 2e12 }), fc.integer({ min: 1, max: 1e11 }), fits), { seed: 9 });
});

test.each(["environment", "python", "node"] as const)("the %s set-up shortens the delay and adds a key", (kind) => {
  const code = (needsIngestKey: boolean, project?: string): string =>
    setupSteps(kind, { endpoint: "http://tower:4318", needsIngestKey }, project)
      .map((step) => step.code)
      .join("\n");
  expect(code(false)).toMatch(/ENDPOINT='http:\/\/tower:4318'.*OTEL_BSP_SCHEDULE_DELAY=200/s);
  expect(code(false, "$(reboot)")).not.toContain("HEADERS");
  expect(code(true, "shop")).toContain('HEADERS="Authorization=Bearer%20$RUNTOWER_KEY,x-runtower-project=shop"');
});
