import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import type { RunSnapshot } from "../src/api/schema.gen";
import { banner, cards, decide, holdCommand, message } from "./support/agent";
import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { seededRandom, shuffled } from "./support/random";
import { randomBatches } from "./support/random-run";
import {
  announcements,
  expectOutline,
  figure,
  freshness,
  requestApproval,
  row,
  rows,
  sendWideRun,
} from "./support/run-page";
import { spanId, Trace } from "./support/spans";
import { StreamProxy, stallDeltaPages, tamperWithDeltaPages, type WireFrame } from "./support/stream-proxy";

const SERVER_AWAY = /net::ERR_|WebSocket connection/;

/** The inspector's code arrives after the stream opens, and cannot be fetched once the server is away. */
async function expectLiveAndLoaded(page: Page): Promise<void> {
  await expect(freshness(page)).toHaveText("Live");
  await expect(page.getByRole("tab", { name: "Overview" })).toBeVisible();
}

test("the specification's worked example", async ({ server, open, page, expectedErrors }) => {
  expectedErrors.push(/status of 409/);
  const trace = new Trace();
  await server.send([trace.agent("triage", { id: 10, end: null })]);
  const proxy = await StreamProxy.install(page);
  await stallDeltaPages(page);
  await open(`/runs/${trace.id}`);
  await expect(freshness(page)).toHaveText("Live");

  const held: WireFrame[] = [];
  proxy.tamper = (frames) => {
    held.push(...frames.filter((frame) => frame.sequence !== undefined));
    return [];
  };
  await server.send([trace.agent("handoff", { id: 12, parent: 10, end: null })]);
  await server.send([trace.tool("send_reply", { id: 17, parent: 12, end: null })]);
  const { latestContiguousSequence } = await server.get<RunSnapshot>(`/agent-runs/${trace.id}`);
  await expect.poll(() => held.at(-1)?.sequence).toBe(latestContiguousSequence);
  const tool = held.filter((frame) => frame.data?.id === spanId(17));
  proxy.send(tool);
  await expectOutline(page, ["triage", "Parent not received yet", "  send_reply"]);
  await expect(freshness(page)).toHaveText("Catching up");
  await row(page, 17).click();
  await expectAccessible(page, "gap");

  proxy.send(held.filter((frame) => !tool.includes(frame)));
  await expectOutline(page, ["triage", "  handoff", "    send_reply"]);
  await expect(freshness(page)).toHaveText("Live");
  await expect(row(page, 17)).toHaveAttribute("aria-selected", "true");
  await expect(row(page, 17)).toBeFocused();

  proxy.tamper = (frames) => [...tool, ...frames, ...frames];
  proxy.cut();
  await expect(announcements(page)).toHaveText(["Connection lost. Reconnecting", "Caught up"]);
  expect(proxy.resumedAfter.at(-1)).toBe(held.at(-1)?.cursor);
  await expect(rows(page)).toHaveCount(3);
  await expect(figure(page, "Spans")).toHaveText("3");

  await server.fetch("/api/v1/control/leases/agent-process-0001", { method: "PUT", body: "{}" });
  const approvalId = await requestApproval(server, trace, 17);
  await expect(page.getByText("Waiting for approval")).toBeVisible();
  const waiting = server.fetch(`/api/v1/control/runs/${trace.id}/approvals/${approvalId}?wait=60`);
  const snapshot = (): Promise<RunSnapshot> => server.get(`/agent-runs/${trace.id}`);
  await expect.poll(async () => (await snapshot()).run.capabilities.canApprove).toBe(true);
  const release = await holdCommand(page);
  await decide(cards(page), "Approve");
  await expect(banner(cards(page))).toHaveText("Submitting");
  const decision = {
    decision: "deny",
    idempotencyKey: crypto.randomUUID(),
    expectedApprovalVersion: (await snapshot()).approvals[0].version,
  };
  await server.post(`/api/v1/agent-runs/${trace.id}/approvals/${approvalId}/decision`, decision);
  await waiting;
  await expect(banner(cards(page))).toHaveText("Denied");
  await expect(message(cards(page))).toBeFocused();
  await expect(cards(page).getByRole("textbox")).toBeDisabled();
  await release();
  await expect(message(cards(page))).toContainText("Your approval was not applied. Denied elsewhere by");
  await expect(rows(page).last()).toContainText("Denied");
  await expect(page.getByText("Waiting for approval")).toBeHidden();

  await server.send([trace.agent("triage", { id: 10, error: "Reply was not sent" })]);
  await expect(announcements(page)).toHaveText([
    "Connection lost. Reconnecting",
    "Caught up",
    "Approval requested: Refund $249.00?",
    "Approval denied: Refund $249.00?",
    "Run failed",
  ]);
  expect(proxy.snapshots).toBe(1);
});

function shownOn(page: Page): Promise<string[]> {
  const describe = (elements: Element[]): string[] =>
    elements.map((element) =>
      [
        element.getAttribute("data-span-id"),
        element.ariaLevel,
        element.ariaPosInSet,
        element.ariaSetSize,
        element.textContent?.replace("Jump to next", "Jump to error"),
        element.querySelector(".bar")?.getAttribute("style"),
      ].join(" "),
    );
  return page.locator("[data-span-id][role=row], .run-header").evaluateAll(describe);
}

for (const seed of [11, 222]) {
  test(`after a stream that drops, repeats, reorders and cuts, the page equals a fresh one (seed ${seed})`, async ({
    server,
    open,
    page,
    context,
  }) => {
    const trace = new Trace();
    const [first, ...batches] = randomBatches(trace, 22, seededRandom(seed));
    await server.send(first);
    const proxy = await StreamProxy.install(page);
    await open(`/runs/${trace.id}`);
    await expect(freshness(page)).toHaveText(/Live|Up to date/);

    const random = seededRandom(seed + 1);
    let late: WireFrame[] = [];
    proxy.tamper = (frames) => {
      const kept = shuffled([...late, ...frames.flatMap((frame) => Array<WireFrame>(random(3)).fill(frame))], random);
      late = kept.splice(0, random(3));
      return kept;
    };
    for (const [index, batch] of batches.entries()) {
      await server.send(batch);
      if (index % 5 !== 2) continue;
      proxy.cut();
      await expect.poll(() => proxy.isOpen).toBe(true);
    }

    const fresh = await context.newPage();
    await open(`/runs/${trace.id}`, fresh);
    await expect(freshness(fresh)).toHaveText("Up to date");
    const expected = await shownOn(fresh);
    expect(expected.length).toBeGreaterThan(15);
    // Only now: a dropped last event comes to light with the next heartbeat that gets through.
    proxy.tamper = (frames) => frames;
    await expect.poll(() => shownOn(page)).toEqual(expected);
  });
}

test("a lost event is fetched as a delta page, without a new snapshot", async ({ server, open, page }) => {
  const trace = await sendWideRun(server, 1);
  const proxy = await StreamProxy.install(page);
  await open(`/runs/${trace.id}`);
  await expect(freshness(page)).toHaveText("Live");
  proxy.tamper = (frames) => frames.filter((frame) => frame.data?.id !== spanId(3));
  await server.send([trace.tool("lost", { id: 3, parent: 1 })]);
  await expectOutline(page, ["batch", "  step-2", "  lost"]);
  await expect(freshness(page)).toHaveText("Live");
  expect([proxy.snapshots, proxy.deltaPages]).toEqual([1, 1]);
});

test("events of an unknown version are set aside, and a snapshot fills the hole", async ({ server, open, page }) => {
  const trace = await sendWideRun(server, 1);
  const proxy = await StreamProxy.install(page);
  const fromTheFuture = (frame: WireFrame): unknown =>
    frame.data?.id === spanId(3) ? { ...frame, schemaVersion: 2, data: { ...frame.data, label: "misread" } } : frame;
  proxy.tamper = (frames) => frames.map(fromTheFuture);
  await tamperWithDeltaPages(page, fromTheFuture);
  await open(`/runs/${trace.id}`);
  await expect(freshness(page)).toHaveText("Live");
  await server.send([trace.tool("true-name", { id: 3, parent: 1 })]);
  await expectOutline(page, ["batch", "  step-2", "  true-name"]);
  await expect(page.getByRole("region", { name: "The server is newer than this page" })).toBeVisible();
  expect(proxy.snapshots).toBe(2);
  await expectAccessible(page, "quarantine");
});

test("an expired cursor brings a new snapshot, and the selection stays", async ({
  server,
  open,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(SERVER_AWAY, /410/);
  const trace = await sendWideRun(server, 2);
  const proxy = await StreamProxy.install(page);
  await open(`/runs/${trace.id}?span=${spanId(3)}`);
  await expectLiveAndLoaded(page);
  // Other redaction rules begin another epoch.
  writeFileSync(join(server.dataDir, "runtower.toml"), "[redaction]\npersonal-data = true\n");
  await server.restart();
  await server.send([trace.tool("afterwards", { id: 4, parent: 1 })]);
  await expect(row(page, 4)).toBeVisible();
  await expect(freshness(page)).toHaveText("Live");
  await expect(row(page, 3)).toHaveAttribute("aria-selected", "true");
  expect(proxy.snapshots).toBe(2);
});

test("the run stays readable while the server is away, and resumes after a restart", async ({
  server,
  open,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(SERVER_AWAY);
  const trace = await sendWideRun(server, 2);
  const proxy = await StreamProxy.install(page);
  await open(`/runs/${trace.id}`);
  await expectLiveAndLoaded(page);
  await server.stop();
  await expect(freshness(page)).toHaveText("Offline");
  await expect(page.getByRole("region", { name: "Offline" })).toContainText("This is the run as of");
  await expect(rows(page)).toHaveCount(3);
  await expectAccessible(page, "offline");
  await server.start();
  await server.send([trace.tool("afterwards", { id: 4, parent: 1 })]);
  await expect(row(page, 4)).toBeVisible();
  await expect(announcements(page)).toHaveText(["Connection lost. Reconnecting", "Caught up"]);
  expect(proxy.snapshots).toBe(1);
});

test("Retry now does not wait for the backoff", async ({ server, open, page }) => {
  const trace = await sendWideRun(server, 1);
  const proxy = await StreamProxy.install(page);
  await page.clock.install();
  await open(`/runs/${trace.id}`);
  await expect(freshness(page)).toHaveText("Live");
  // With time stopped no backoff can end, so only the button can reconnect.
  await page.clock.pauseAt(await page.evaluate(() => Date.now() + 6000));
  proxy.cut();
  await expect(freshness(page)).toHaveText("Reconnecting");
  await page.getByRole("button", { name: "Retry now" }).click();
  await expect.poll(() => proxy.isOpen).toBe(true);
  await page.clock.resume();
  await expect(freshness(page)).toHaveText("Live");
});

test("a hidden page lets go of its stream, and catches up when shown", async ({ server, open, page }) => {
  const setHidden = (hidden: boolean): Promise<void> =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  const trace = await sendWideRun(server, 1);
  const proxy = await StreamProxy.install(page);
  await open(`/runs/${trace.id}`);
  await expect(freshness(page)).toHaveText("Live");
  await setHidden(true);
  await expect(freshness(page)).toHaveText("Paused");
  await expect.poll(() => proxy.isOpen).toBe(false);
  await server.send([trace.tool("meanwhile", { id: 3, parent: 1 })]);
  await expect(rows(page)).toHaveCount(2);
  await setHidden(false);
  await expect(row(page, 3)).toBeVisible();
  await expect(freshness(page)).toHaveText("Live");
  await expect(announcements(page)).toHaveCount(0);
  expect([proxy.snapshots, proxy.resumedAfter.length]).toEqual([1, 2]);
});

test("twelve tabs all follow one run", async ({ server, open, page, context }) => {
  const trace = await sendWideRun(server, 1);
  const tabs = [page];
  await open(`/runs/${trace.id}`);
  while (tabs.length < 12) {
    const tab = await context.newPage();
    await tab.goto(`${server.url}/runs/${trace.id}`);
    await expect(freshness(tab)).toHaveText("Live");
    tabs.push(tab);
  }
  await server.send([trace.tool("everywhere", { id: 3, parent: 1 })]);
  for (const tab of tabs) await expect(row(tab, 3)).toBeVisible();
});
