import { join } from "node:path";
import type { RunPage, RunSnapshot } from "../src/api/schema.gen";
import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { FIXTURES, sendExports } from "./support/recordings";
import { freshness, inspector, row, rows, sendRefundRun } from "./support/run-page";
import { spanId, Trace } from "./support/spans";
import { StreamProxy } from "./support/stream-proxy";

test("hiding plumbing leaves a LangGraph run's model and tool calls", async ({ server, open, page }) => {
  await sendExports(server, join(FIXTURES, "frameworks/langgraph-openinference"));
  const [run] = (await server.get<RunPage>("/agent-runs?sort=spans")).items;
  const { spans } = await server.get<RunSnapshot>(`/agent-runs/${run.id}`);
  const plumbing = spans.filter((span) => span.plumbing && span.parentSpanId && span.status === "completed");
  expect(plumbing.length).toBeGreaterThan(0);
  await page.setViewportSize({ width: 1440, height: 2000 });
  await open(`/runs/${run.id}`);
  await expect(rows(page)).toHaveCount(spans.length);
  await rows(page).first().press("p");
  const shownIds = (): Promise<unknown[]> =>
    rows(page).evaluateAll((all) => all.map((one) => one.dataset.spanId).sort());
  await expect.poll(shownIds).toEqual(spans.flatMap((span) => (plumbing.includes(span) ? [] : span.id)).sort());
});

test("a kind from a newer server is a custom row with its name as text", async ({ server, open, page }) => {
  const trace = new Trace();
  await server.send([trace.agent("triage", { id: 1, end: null })]);
  const proxy = await StreamProxy.install(page);
  proxy.tamper = (frames) =>
    frames.map((frame) =>
      frame.data?.id === spanId(2) ? { ...frame, data: { ...frame.data, kind: "memory" } } : frame,
    );
  await open(`/runs/${trace.id}`);
  await expect(freshness(page)).toHaveText("Live");
  await server.send([trace.tool("<i>recall</i>", { id: 2, parent: 1 })]);
  await expect(row(page, 2)).toContainText("<i>recall</i>");
  await expect(row(page, 2).getByRole("img", { name: "Other" })).toBeVisible();
  await expect(freshness(page)).toHaveText("Live");
});

test("a payload is fetched once, and again after signing out and in", async ({ server, open, page }) => {
  const trace = await sendRefundRun(server);
  let fetches = 0;
  page.on("response", (response) => {
    if (response.url().includes(`${spanId(5)}/payload?kind=input`)) fetches += 1;
  });
  const read = async (span: number, text: string): Promise<void> => {
    await row(page, span).click();
    await expect(inspector(page).getByRole("tree", { name: "Arguments" })).toContainText(text);
  };
  await open(`/runs/${trace.id}`);
  await read(5, "ord_7Q2M");
  await read(8, "1Z999AA1");
  await read(5, "ord_7Q2M");
  expect(fetches).toBe(1);
  await page.getByRole("button", { name: "Settings" }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(page.getByText("runtower open")).toBeVisible();
  await open(`/runs/${trace.id}`);
  await read(5, "ord_7Q2M");
  expect(fetches).toBe(2);
});

test("messages that span several pages join up in order", async ({ server, open, page }) => {
  const trace = new Trace();
  const numbers = Array.from({ length: 12 }, (_, index) => index);
  const input = numbers.map((index) => ({
    role: index % 2 === 0 ? "user" : "assistant",
    parts: [{ type: "text", content: `Note ${index}. ${"more words ".repeat(5500)}` }],
  }));
  await server.send([trace.model("claude-sonnet-4-5", { id: 1, input })]);
  await open(`/runs/${trace.id}?span=${spanId(1)}&tab=input`);
  const messages = inspector(page).locator(".message");
  const more = inspector(page).getByRole("button", { name: "Load more" });
  for (let pages = 1; pages < 3; pages++) {
    await expect(more).toBeVisible();
    const loaded = await messages.count();
    await more.click();
    await expect(messages.nth(loaded)).toBeAttached();
  }
  await expect(messages).toContainText(numbers.map((index) => `Note ${index}. `));
  await expect(messages).toHaveCount(12);
  await expect(more).toBeHidden();
});

test("findings, the conversation and search say when they fail, and recover", async ({
  server,
  open,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/net::ERR_FAILED/);
  const trace = await sendRefundRun(server);
  const reads = /\/api\/v1\/.*(insights|conversation|search)/;
  await page.route(reads, (route) => route.abort());
  await open(`/runs/${trace.id}`);
  await page.getByRole("tab", { name: "Conversation" }).click();
  const findings = page.getByRole("button", { name: "Findings could not be loaded" });
  await expect(findings).toBeVisible();
  await expect(page.getByRole("alert")).toContainText("The conversation could not be loaded");
  await expectAccessible(page, "failed-reads");
  await page.unroute(reads);
  await findings.click();
  await page.getByRole("alert").getByRole("button").click();
  await expect(page.getByRole("button", { name: /^First failure/ })).toBeVisible();
  await expect(page.getByRole("region", { name: "Conversation" })).toContainText("My grinder arrived cracked");

  await page.route(reads, (route) => route.abort());
  await page.goto(`${server.url}/search`);
  await page.getByRole("searchbox").fill("grinder");
  await expect(page.getByRole("alert")).toContainText("The hits could not be loaded");
  await expectAccessible(page, "failed-search");
  await page.unroute(reads);
  await page.getByRole("alert").getByRole("button").click();
  await expect(page.locator("mark").first()).toHaveText("grinder");
});

test("a run leaves the last hour as time passes", async ({ server, open, page }) => {
  const [older, newer] = [new Trace(Date.now() - 50 * 60_000), new Trace()];
  await server.send([older.agent("older", { id: 1 }), newer.agent("newer", { id: 1 })]);
  // The page follows the server's clock, so that is the one to move.
  let aheadMs = 0;
  await page.routeWebSocket(/\/changes/, (socket) => {
    socket.connectToServer().onMessage((frames) => {
      const serverTime = new Date(Date.now() + aheadMs).toISOString();
      socket.send(JSON.stringify(JSON.parse(String(frames)).map((frame: object) => ({ ...frame, serverTime }))));
    });
  });
  await open("/runs?last=1h");
  await expect(page.getByRole("button", { name: /Last hour/ })).toBeVisible();
  await expect(page.getByRole("table").getByRole("link")).toHaveText(["newer", "older"]);
  aheadMs = 20 * 60_000;
  await expect(page.getByRole("table").getByRole("link")).toHaveText(["newer"]);
});
