import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import {
  announcements,
  expectOutline,
  figure,
  inspector,
  row,
  rows,
  scrollTreeTo,
  sendRefundRun,
} from "./support/run-page";
import { type OtlpSpan, spanId, Trace } from "./support/spans";

test("a completed run opens on its first failure, with honest totals", async ({ server, open, page }) => {
  const trace = await sendRefundRun(server);
  await open(`/runs/${trace.id}`);
  await expect(page.locator(".run-title")).toContainText("Completed, 2 errors");
  await expect(row(page, 6)).toHaveAttribute("aria-selected", "true");
  await expect(inspector(page)).toContainText("503 Unavailable");
  await expect(figure(page, "Tokens")).toHaveText("33.7k");
  await expect(row(page, 1).locator(".tokens-cell")).toHaveText("33.7k");
  await expect(row(page, 3).locator(".tokens-cell")).toHaveText("9.3k");
  await expect(figure(page, "Cost")).toHaveText(`${await row(page, 1).locator(".cost-cell").innerText()} estimated`);
  await expect(row(page, 7).getByRole("gridcell", { name: "on the critical path" })).toBeVisible();
  await expect(row(page, 10).locator(".critical")).toHaveCount(0);
  await expectAccessible(page, "completed");

  await row(page, 3).locator(".fold-toggle").click();
  await expect(row(page, 3)).toContainText("2 errors inside");
  await page.getByRole("button", { name: "Jump to error" }).click();
  await expect(row(page, 6)).toBeFocused();
  await page.getByRole("button", { name: "Jump to next" }).click();
  await expect(row(page, 7)).toBeFocused();
  await expect(page).toHaveURL(`${server.url}/runs/${trace.id}?span=${spanId(7)}`);
  await page.getByRole("link", { name: "Runs in this session" }).click();
  await expect(page).toHaveURL(/\/runs\?sessionId=ticket-48213/);
  await page.goBack();
  await expect(row(page, 7)).toHaveAttribute("aria-selected", "true");
});

test("search keeps ancestors, counts and steps, and leads on to payloads", async ({ server, open, page }) => {
  const trace = await sendRefundRun(server);
  await open(`/runs/${trace.id}`);
  const search = page.getByLabel("Search spans");
  await search.fill("carrier.");
  await expectOutline(page, ["support-refund", "  order-lookup", ...Array(3).fill("    carrier.track")]);
  await expect(announcements(page)).toHaveText(["3 spans match"]);
  await expectAccessible(page, "search");
  for (const [key, id, place] of [
    ["Enter", 6, 1],
    ["Enter", 7, 2],
    ["Shift+Enter", 6, 1],
    ["Shift+Enter", 8, 3],
  ] as const) {
    await search.press(key);
    await expect(row(page, id)).toHaveAttribute("aria-selected", "true");
    await expect(page.getByText(`${place} of 3 matches`)).toBeVisible();
  }
  await expect(search).toBeFocused();
  expect(page.url()).not.toContain("carrier");

  await search.fill("Damage scan");
  await expect(page.getByRole("heading", { name: "No span matches" })).toBeVisible();
  await expectAccessible(page, "no-match");
  await page.getByRole("button", { name: "Search in payloads" }).click();
  await expect(page.getByRole("tabpanel", { name: "Tree" }).locator("mark")).toHaveText("Damage scan");
  await page.getByRole("button", { name: "Clear filters" }).click();
  await expect(row(page, 8)).toBeFocused();
});

test("a filter that hides the active row moves it to its ancestor, and says so once", async ({
  server,
  open,
  page,
}) => {
  const trace = await sendRefundRun(server);
  await open(`/runs/${trace.id}`);
  await row(page, 5).click();
  await page.keyboard.press("o");
  await expectOutline(page, ["support-refund", "  order-lookup", "    carrier.track", "    carrier.track"]);
  await expect(row(page, 3)).toBeFocused();
  await page.getByLabel("Errors only").uncheck();
  await page.getByRole("button", { name: "Kind" }).click();
  await page.getByRole("menuitemcheckbox", { name: "Agent" }).click();
  await expectOutline(page, ["support-refund", "  order-lookup", "  payments"]);
  await expectAccessible(page, "filter-menu");
  await page.getByRole("menuitemradio", { name: "Any" }).click();
  await page.getByRole("button", { name: "Status" }).click();
  await page.getByRole("menuitemcheckbox", { name: "Failed" }).click();
  await expect(rows(page)).toHaveCount(4);
  await expect(announcements(page)).toHaveText(["The filter hid the active row. Moved to order-lookup"]);
});

test("the minimap and the keys zoom the time axis", async ({ server, open, page }) => {
  const trace = await sendRefundRun(server);
  await open(`/runs/${trace.id}`);
  await expect(row(page, 14).locator(".bar")).toBeVisible();
  const minimap = page.getByRole("img", { name: "Overview of the run" });
  await minimap.dragTo(minimap, { sourcePosition: { x: 60, y: 15 }, targetPosition: { x: 340, y: 15 } });
  await expect(row(page, 14).locator(".bar")).toHaveCount(0);
  await expectAccessible(page, "zoomed");
  await page.getByRole("button", { name: "Whole run" }).click();
  await row(page, 5).click();
  await page.keyboard.press("f");
  await expect(row(page, 5).locator(".bar")).toHaveAttribute("style", /width: 90\.9/);
  await page.keyboard.press("0");
  await expect(row(page, 14).locator(".bar")).toBeVisible();
});

test("names are text: NUL is visible, markup is not run, and an input method can search", async ({
  server,
  open,
  page,
  context,
}) => {
  const trace = new Trace();
  await server.send([
    trace.span("a\u0000b", { id: 1 }),
    trace.tool("<img src=x onerror=alert(1)>", { id: 2, parent: 1 }),
    trace.tool("lookup", { id: 3, parent: 1, input: '{"q":"\\u4f60\\u597d"}' }),
  ]);
  await open(`/runs/${trace.id}`);
  const everything = ["a␀b", "  <img src=x onerror=alert(1)>", "  lookup"];
  await expectOutline(page, everything);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("a␀b");
  await page.getByLabel("Search spans").focus();
  const input = await context.newCDPSession(page);
  await input.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await expect(page.getByLabel("Search spans")).toHaveValue("nihao");
  await expectOutline(page, everything);
  await input.send("Input.insertText", { text: "你好" });
  await expect(page.getByText("1 of 1 match")).toBeVisible();
  await expect(row(page, 3).locator("mark")).toHaveText("你好");
});

test("no cap hides the last of 1,001 children", async ({ server, open, page }) => {
  const trace = new Trace();
  const children = Array.from({ length: 1001 }, (_, index) =>
    trace.tool("step", { id: index + 2, parent: 1, error: index === 1000 ? "The last one broke" : undefined }),
  );
  await server.send([trace.agent("root", { id: 1, end: 2000 }), ...children]);
  await open(`/runs/${trace.id}`);
  await expect(figure(page, "Spans")).toHaveText("1,002");
  await expect(page.locator(".run-title")).toContainText("Completed, 1 error");
  await page.getByRole("button", { name: "Jump to error" }).click();
  await expect(row(page, 1002)).toBeInViewport();
  await expect(row(page, 1002)).toHaveAttribute("aria-posinset", "1001");
  await expect(inspector(page)).toContainText("The last one broke");
});

test("45,000 rows load without their payloads, mount only a screenful, and hold still in a storm", async ({
  server,
  open,
  page,
}) => {
  const trace = new Trace();
  const input = { path: "notes.txt", content: `${"filler ".repeat(2900)}the-very-end` };
  // The first 10,000 are one chain. Every hundredth span carries the 20 KB, which keeps the test's upload small.
  await server.send(
    Array.from({ length: 45_000 }, (_, index) =>
      trace.tool(`step-${index + 1}`, {
        id: index + 1,
        parent: Math.min(index, 10_000) || undefined,
        input: index % 100 === 99 ? input : undefined,
      }),
    ),
  );
  const snapshot = page.waitForResponse(/encoding=compact/);
  await open(`/runs/${trace.id}`);
  expect(await (await snapshot).text()).not.toContain("the-very-end");
  await expect(figure(page, "Spans")).toHaveText("45,000");
  await scrollTreeTo(page, 1e9);
  await expect(row(page, 45_000)).toBeInViewport({ ratio: 1 });
  await expect(row(page, 45_000)).toHaveAttribute("aria-level", "10001");
  expect(await rows(page).count()).toBeLessThan(50);
  const payload = page.waitForResponse((response) => response.url().includes(`${spanId(45_000)}/payload`));
  await row(page, 45_000).click();
  expect(await (await payload).text()).toContain("the-very-end");

  // A storm of 3,000 spans, each of which starts and then ends, all above the row that is being read.
  await expect(row(page, 45_000)).toBeFocused();
  const before = await row(page, 45_000).boundingBox();
  const batch = (first: number, end: number | null): OtlpSpan[] =>
    Array.from({ length: 100 }, (_, index) => trace.tool("late", { id: first + index, parent: 1, start: 1.5, end }));
  for (let first = 50_000; first < 53_000; first += 100) await server.send(batch(first, null));
  for (let first = 50_000; first < 53_000; first += 100) await server.send(batch(first, 1.6));
  await expect(figure(page, "Spans")).toHaveText("48,000");
  await expect(row(page, 45_000)).toHaveAttribute("aria-rowindex", "48001");
  await expect(row(page, 45_000)).toBeFocused();
  expect(await row(page, 45_000).boundingBox()).toEqual(before);
  expect(await rows(page).count()).toBeLessThan(50);
  await page.getByLabel("Search spans").fill("running");
  await expect(rows(page)).toHaveCount(0);
});

test("loading, a failed snapshot and an unknown run each have their state, and no stream opens before a snapshot", async ({
  server,
  open,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/404|net::ERR_/);
  const sockets: string[] = [];
  page.on("websocket", (socket) => sockets.push(socket.url()));
  const trace = new Trace();
  let fail = (): void => {};
  await page.route(
    /encoding=compact/,
    (route) => {
      fail = () => void route.abort();
    },
    { times: 1 },
  );
  await open(`/runs/${trace.id}`);
  await expect(page.getByRole("status", { name: "Loading the run" })).toBeVisible();
  await expectAccessible(page, "loading");
  fail();
  await expect(page.getByRole("heading", { name: "The run could not be loaded" })).toBeVisible();
  await expectAccessible(page, "load-failed");
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(page.getByRole("heading", { name: "There is no such run" })).toBeVisible();
  await expectAccessible(page, "not-found");
  expect(sockets.filter((url) => url.includes(trace.id))).toEqual([]);
  await server.send([trace.agent("at-last", { id: 1 })], { "runtower.source": "demo" });
  await expectOutline(page, ["at-last"]);
  await expect(page.locator(".run-title").getByText("Demo")).toBeVisible();
});
