import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import {
  announcements,
  expectOutline,
  figure,
  freshness,
  inspector,
  requestApproval,
  row,
  rows,
  scrollTreeTo,
  sendRefundRun,
  sendWideRun,
} from "./support/run-page";
import { spanId, Trace } from "./support/spans";
import { StreamProxy } from "./support/stream-proxy";

test("a child whose parent has not come opens at once, under a gap that the parent then fills", async ({
  server,
  open,
  page,
}) => {
  const trace = new Trace();
  await server.send([trace.tool("C", { id: 3, parent: 2 })]);
  await open(`/runs/${trace.id}`);
  await expectOutline(page, ["Parent not received yet", "  C"]);
  await expect(page.locator(".run-title")).toContainText("Incomplete");
  await expect(figure(page, "Tokens")).toHaveText("Not reported");
  await row(page, 2).click();
  await expect(inspector(page).getByRole("heading", { name: "Parent not received" })).toBeVisible();
  await expectAccessible(page, "incomplete");

  await server.send([trace.agent("A", { id: 1 })]);
  await expectOutline(page, ["A", "Parent not received", "  C"]);
  await server.send([trace.agent("B", { id: 2, parent: 1 })]);
  await expectOutline(page, ["A", "  B", "    C"]);
  await expect(inspector(page).getByRole("heading", { name: "B", exact: true })).toBeVisible();
  await expect(row(page, 2)).toBeFocused();
  await expect(page.locator(".run-title")).not.toContainText("Incomplete");
  await expect(announcements(page)).toHaveText(["Run completed"]);
});

test("all six orders of arrival end in the same tree", async ({ server, open, page }) => {
  for (const order of ["123", "132", "213", "231", "312", "321"]) {
    const trace = new Trace();
    const [first, ...rest] = [...order]
      .map(Number)
      .map((id) => trace.agent("ABC"[id - 1], { id, parent: id - 1 || undefined }));
    await server.send([first]);
    await open(`/runs/${trace.id}`);
    await expect(freshness(page)).toHaveText(/Live|Up to date/);
    for (const span of rest) await server.send([span]);
    await expectOutline(page, ["A", "  B", "    C"]);
  }
});

test("a live run shows what is running, what waits for a person, and text as it streams", async ({
  server,
  open,
  page,
}) => {
  const trace = await sendRefundRun(server, true);
  await open(`/runs/${trace.id}?span=${spanId(14)}`);
  await expect(freshness(page)).toHaveText("Live");
  await expect(row(page, 13)).toContainText(/\$249\.00.*Running/);
  const timer = row(page, 13).locator(".duration-cell");
  await expect(timer).not.toHaveText(await timer.innerText());

  const chunks = ["Your refund ", "is on its way. "].map((text, index) => ({ spanId: spanId(14), index, text }));
  await server.post(`/api/v1/control/runs/${trace.id}/text`, { chunks });
  await expect(row(page, 14)).toContainText("Your refund is on its");
  await expect(inspector(page)).toContainText("Your refund is on its");

  await requestApproval(server, trace, 13);
  await expect(page.getByText("Waiting for approval")).toBeVisible();
  await expect(page.locator(".tree-row .bar.hatched")).toBeVisible();
  await row(page, 3).locator(".fold-toggle").click();
  await expectAccessible(page, "live");
  await row(page, 12).locator(".fold-toggle").click();
  await expect(row(page, 12)).toContainText("Waiting inside");
  await expect(announcements(page)).toHaveText(["Approval requested: Refund $249.00?"]);
});

test("silence is marked and is not an ending; scroll and selection hold; a late end is taken", async ({
  server,
  open,
  page,
}) => {
  const trace = await sendWideRun(server, 200);
  const proxy = await StreamProxy.install(page);
  await open(`/runs/${trace.id}?span=${spanId(120)}`);
  await expect(freshness(page)).toHaveText("Live");
  const place = await row(page, 120).boundingBox();
  const sixMinutesOn = new Date(Date.now() + 6 * 60_000).toISOString().replace("Z", "000000Z");
  proxy.tamper = (frames) => frames.map((frame) => (frame.serverTime ? { ...frame, serverTime: sixMinutesOn } : frame));
  proxy.send(proxy.tamper(proxy.seen));
  await expect(page.locator(".run-title")).toContainText("No longer reporting");
  await expectAccessible(page, "silent");
  await server.send([trace.agent("batch", { id: 1, start: 0, end: 400 })]);
  await expect(page.locator(".run-title")).toContainText("Completed");
  await expect(row(page, 120)).toHaveAttribute("aria-selected", "true");
  expect(await row(page, 120).boundingBox()).toEqual(place);
});

test("spans that arrive above move nothing, and are summed up only on request", async ({ server, open, page }) => {
  const trace = await sendWideRun(server, 300);
  await open(`/runs/${trace.id}`);
  await expect(freshness(page)).toHaveText("Live");
  await scrollTreeTo(page, 28 * 150 + 9);
  await expect(row(page, 160)).toBeInViewport();
  const topOf = async (): Promise<number> =>
    ((await row(page, 160).boundingBox())?.y ?? 0) - ((await page.locator(".tree-scroller").boundingBox())?.y ?? 0);
  const top = await topOf();
  await server.send(
    Array.from({ length: 80 }, (_, index) =>
      trace.tool("early", { id: 1000 + index, parent: 1, start: 1, error: index === 0 ? "No" : undefined }),
    ),
  );
  await expect(row(page, 160)).toHaveAttribute("aria-rowindex", "241");
  expect(await topOf()).toBe(top);
  await expect(announcements(page)).toHaveCount(0);
  await page.getByRole("button", { name: "80 new spans, 1 new error" }).click();
  await expect(announcements(page)).toHaveText(["80 new spans, 1 new error"]);
  await expect(row(page, 301)).toBeFocused();
});

test("the scrollbar catches up with spans that arrived above while scrolling", async ({ server, open, page }) => {
  const trace = await sendWideRun(server, 300);
  await open(`/runs/${trace.id}`);
  await expect(freshness(page)).toHaveText("Live");
  const scroller = page.locator(".tree-scroller");
  await scrollTreeTo(page, 28 * 150);
  await expect(row(page, 160)).toBeInViewport();
  const topOf = async (): Promise<number> =>
    ((await row(page, 160).boundingBox())?.y ?? 0) - ((await scroller.boundingBox())?.y ?? 0);
  // A pixel in each frame, until the new rows are drawn.
  const scrolling = scroller.evaluate(async (element) => {
    while (element.scrollHeight < 28 * 381) {
      element.scrollTop += 1;
      await new Promise(requestAnimationFrame);
    }
  });
  await server.send(
    Array.from({ length: 80 }, (_, index) => trace.tool("early", { id: 1000 + index, parent: 1, start: 1 })),
  );
  await scrolling;
  const top = await topOf();
  await expect(scroller).toHaveJSProperty("scrollTop", 28 * 239 - top);
  expect(await topOf()).toBe(top);
});

test("follow mode keeps the newest span on screen until the reader scrolls up", async ({ server, open, page }) => {
  const trace = await sendWideRun(server, 100);
  await open(`/runs/${trace.id}`);
  const follow = page.getByRole("button", { name: "Follow", exact: true });
  await follow.click();
  await server.send(Array.from({ length: 50 }, (_, index) => trace.tool("later", { id: 200 + index, parent: 1 })));
  await expect(row(page, 249)).toBeInViewport();
  await expect(row(page, 1)).toHaveAttribute("aria-selected", "true");
  await scrollTreeTo(page, 500);
  await expect(follow).toHaveAttribute("aria-pressed", "false");
});

test("a linked span that has not arrived is selected when it does", async ({ server, open, page }) => {
  const trace = await sendWideRun(server, 100);
  await open(`/runs/${trace.id}?span=${spanId(500)}`);
  await expect(page.getByRole("region", { name: "The linked span has not arrived" })).toBeVisible();
  await expect(row(page, 1)).toHaveAttribute("aria-selected", "true");
  await server.send([trace.tool("awaited", { id: 500, parent: 1 })]);
  await expect(row(page, 500)).toHaveAttribute("aria-selected", "true");
  await expect(row(page, 500)).toBeInViewport();
  await expect(page.getByRole("region", { name: "The linked span has not arrived" })).toBeHidden();
});

test("a running span has the same duration in any time zone and with a wrong clock", async ({
  server,
  open,
  browser,
}) => {
  const trace = new Trace(Date.now() - 10.5 * 3_600_000);
  await server.send([trace.agent("long", { id: 1, start: 0, end: null })]);
  const context = await browser.newContext({ timezoneId: "America/Phoenix" });
  const page = await context.newPage();
  await page.clock.setSystemTime(Date.now() + 3 * 3_600_000);
  await open(`/runs/${trace.id}`, page);
  await expect(rows(page).locator(".duration-cell")).toHaveText(/^10h 3\dm$/);
  await expect(figure(page, "Duration")).toHaveText(/^10h 3\dm/);
  await context.close();
});
