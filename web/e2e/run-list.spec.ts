import type { Locator, Page } from "@playwright/test";
import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { figure, requestApproval } from "./support/run-page";
import type { Server } from "./support/server";
import { exportRequest, type OtlpSpan, Trace } from "./support/spans";

const names = (page: Page): Locator => page.getByRole("table", { name: "Runs" }).getByRole("link");
const runRow = (page: Page, name: string): Locator =>
  page.getByRole("row").filter({ has: page.getByRole("link", { name, exact: true }) });
const minutesAgo = (minutes: number): Trace => new Trace(Date.now() - minutes * 60_000);

async function choose(page: Page, menu: RegExp, item: string): Promise<void> {
  await page.getByRole("button", { name: menu }).click();
  await page.getByRole("menu").getByText(item, { exact: true }).click();
  await page.keyboard.press("Escape");
}

/** One run in each state, newest first. */
async function sendStates(server: Server): Promise<void> {
  const [waiting, partial, flawed, failed, demo] = [
    minutesAgo(1),
    minutesAgo(2),
    minutesAgo(30),
    minutesAgo(90),
    minutesAgo(200),
  ];
  await server.send([
    waiting.agent("refund", { id: 1, end: null, attributes: { "gen_ai.conversation.id": "ticket-7" } }),
    partial.tool("orphan", { id: 2, parent: 1 }),
    flawed.agent("checkout", { id: 1, end: 9000 }),
    flawed.tool("bash", { id: 3, parent: 1, error: "exit 1" }),
    failed.agent("upgrade", { id: 1, end: 400, error: "Out of budget" }),
    failed.model("home-made", { id: 2, parent: 1, tokens: [10, 5], input: "Move to v9 of the payment client" }),
  ]);
  // As a sender that escapes all but ASCII would write it.
  const escaped = String.raw`[{"role":"user","parts":[{"type":"text","content":"\u4f60\u597d, where is my parcel?"}]}]`;
  const attributes = { "gen_ai.input.messages": escaped };
  await server.send([flawed.model("claude-sonnet-4-5", { id: 2, parent: 1, tokens: [14_000, 100], attributes })]);
  await server.send([demo.agent("scripted", { id: 1 })], { "runtower.source": "demo", "service.name": "tour" });
  await requestApproval(server, waiting, 1);
}

test("first use offers set-up snippets and notices the first span", async ({ page, context, server, open }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await open("/runs");
  await expect(page.locator("main")).toContainText(/Waiting for the first spanLive.*runtower demo/s);
  await page.getByRole("tab", { name: "Pydantic AI" }).click();
  await page.getByRole("button", { name: "Copy: Point it here" }).click();
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toMatch(new RegExp(`:${new URL(server.url).port}'.*OTEL_BSP_SCHEDULE_DELAY`, "s"));
  await expectAccessible(page, "first-use");
  await page.setViewportSize({ width: 320, height: 700 });
  await expectNoSidewaysScroll(page);
  await server.send([new Trace().agent("first", { id: 1, end: null })]);
  await expect(names(page)).toHaveText(["first"]);

  const dialog = page.getByRole("dialog", { name: "Connect an agent" });
  await page.getByRole("button", { name: "Connect an agent" }).click();
  await expect(dialog).toContainText(new RegExp(`:${new URL(server.url).port}'.*runtower connect`, "s"));
  await expectNoSidewaysScroll(page);
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+k");
  await page.getByRole("option", { name: "Connect an agent" }).click();
  await expect(dialog).toBeVisible();
  await expectAccessible(page, "connect");
});

test("each state of a run is shown honestly, at every width", async ({ page, server, open }) => {
  await sendStates(server);
  await server.send([minutesAgo(300).agent("W".repeat(200), { id: 1 })]);
  await page.clock.install();
  await open("/runs");
  await expect(runRow(page, "refund")).toContainText("Waiting");
  await expect(runRow(page, "checkout")).toContainText(/Completed.*你好.*1 error14\.1kest\. \$0\.04/);
  await expect(runRow(page, "upgrade")).toContainText(/Failed.*Unpriced/);
  await expect(runRow(page, "scripted")).toContainText(/Demo.*Not reportedNot reported/);
  const incomplete = page.getByRole("row").filter({ hasText: "Incomplete" });
  await expect(incomplete).toContainText("Running");
  await expect(page.getByRole("img", { name: /^6 runs from .*: 1 failed, 1 waiting, 4 others$/ })).toBeVisible();
  await expectAccessible(page, "run-list");
  // 720 px is a laptop at 200% zoom.
  for (const width of [1000, 770, 720, 320, 390]) {
    await page.setViewportSize({ width, height: 800 });
    await expectNoSidewaysScroll(page);
    await expect.poll(() => page.locator(".run-list").evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);
  }
  await expectAccessible(page, "run-list-phone");

  // With no stream, nothing corrects the page's clock.
  await page.routeWebSocket(/changes/, () => {});
  await page.reload();
  await expect(incomplete).toContainText("Running");
  await page.clock.fastForward("06:00");
  await expect(incomplete).toContainText("Silent");
  await expect(incomplete.locator(".run-duration")).toBeEmpty();
});

test("filters and sorting live in the address, and free text does not", async ({ page, server, open }) => {
  await sendStates(server);
  await open("/runs?sessionId=ticket-7");
  await expect(names(page)).toHaveText(["refund"]);
  const clear = (): Promise<void> => page.getByRole("button", { name: "Clear filters" }).click();
  for (const [menu, item, parameter, found] of [
    [/^Status/, "Failed", "status=failed", "upgrade"],
    [/^Service/, "tour", "service=tour", "scripted"],
    [/^Agent/, "checkout", "agent=checkout", "checkout"],
    [/^Model/, "home-made", "model=home-made", "upgrade"],
  ] as const) {
    await clear();
    await choose(page, menu, item);
    await expect(names(page)).toHaveText([found]);
    await expect(page).toHaveURL(`${server.url}/runs?${parameter}`);
  }
  await clear();
  await page.getByLabel("With errors").check();
  await expect(names(page)).toHaveText(["checkout", "upgrade"]);
  await page.getByRole("button", { name: "Tokens" }).click();
  await page.getByRole("button", { name: "Tokens" }).click();
  await expect(names(page)).toHaveText(["upgrade", "checkout"]);
  await choose(page, /^All time/, "Last hour");
  await expect(names(page)).toHaveText(["checkout"]);
  await clear();

  await page.keyboard.press("/");
  await page.keyboard.insertText("你好");
  await expect(names(page)).toHaveText(["checkout"]);
  await expect(page).toHaveURL(`${server.url}/runs?sort=tokens&order=asc`);
  await page.keyboard.insertText("nowhere");
  await expect(page.getByRole("heading", { name: "No runs match" })).toBeVisible();
  await expectAccessible(page, "run-list-no-match");
  await page.getByRole("button", { name: "Show all runs" }).click();
  await expect(page.getByText("5 in all")).toBeVisible();

  await page.getByRole("button", { name: "Show activity as a table" }).click();
  await expectAccessible(page, "run-list-activity");
  await page.getByRole("dialog").getByRole("row").last().getByRole("button").click();
  await expect(names(page)).toHaveText(["scripted"]);
  await clear();
  await expect(page.getByText("5 in all")).toBeVisible();
  await page.locator(".histogram-bars .runs-failed").click();
  await expect(names(page)).toHaveText(["upgrade"]);
});

test("a second project gets a switch, and its links name it", async ({ page, server, open }) => {
  const trace = new Trace();
  await server.send([trace.agent("ours", { id: 1 })]);
  await open("/runs");
  await expect(names(page)).toHaveText(["ours"]);
  const body = JSON.stringify(exportRequest([trace.agent("theirs", { id: 1 })]));
  await server.fetch("/v1/traces", { method: "POST", body, headers: { "x-runtower-project": "shop" } });
  await choose(page, /^Project/, "shop");
  await expect(names(page)).toHaveText(["theirs"]);
  await runRow(page, "theirs").locator(".run-started").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("theirs");
});

test("an address may end in a slash, or give the start of a run's id", async ({
  page,
  server,
  open,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 404/);
  const root = (name: string, id: string): OtlpSpan => ({
    ...new Trace().agent(name, { id: 1 }),
    traceId: id.padEnd(32, "1"),
  });
  await server.send([root("left", "8a8d13df"), root("right", "8a8d77"), root("8a8d13df in a name", "ff8a8d13df")]);
  const heading = page.getByRole("heading", { level: 1 });
  await open("/runs/8A8D13DF/?tab=raw");
  await expect(heading).toHaveText("left");
  await expect(page).toHaveURL(/\/runs\/8a8d13df1{24}\?.*tab=raw/);
  await page.goto(`${server.url}/runs/8a8d`);
  await expect(page.locator("main").getByRole("link", { name: "started" })).toHaveCount(2);
  for (const [path, text] of [
    ["/runs/13df", "No run has an id that starts with 13df."],
    ["/runs/left", "32 hexadecimal digits"],
    ["/runs/a/b/c", "There is no such page"],
    ["/approvals/", "--approvals"],
  ]) {
    await page.goto(server.url + path);
    await expect(page.locator("main")).toContainText(text);
  }
});

test("thousands of runs page cheaply, and hold still while more arrive", async ({ page, server, open }) => {
  const traces = Array.from({ length: 2000 }, (_, index) => minutesAgo(10 + index));
  const root = (index: number, end: number | null): OtlpSpan =>
    (traces[index] as Trace).agent(`run-${index}`, { id: 1, end });
  await server.send(traces.map((_, index) => root(index, index === 195 ? null : 500)));
  await open("/runs");
  await names(page).first().focus();
  for (const last of [99, 199]) {
    await page.keyboard.press("End");
    await expect(page.getByRole("link", { name: `run-${last}`, exact: true })).toBeFocused();
    await expect(runRow(page, `run-${last + 1}`)).toBeAttached();
  }
  expect(await names(page).count()).toBeLessThan(60);
  const watched = runRow(page, "run-195");
  await expect(watched).toContainText("Running");
  const place = await watched.boundingBox();

  await server.send([
    root(195, 500),
    minutesAgo(1).agent("newest", { id: 1 }),
    minutesAgo(2).agent("newer", { id: 1 }),
  ]);
  await expect(watched).toContainText("Completed");
  await expect(page.getByRole("button", { name: "2 new runs" })).toBeVisible();
  expect(await watched.boundingBox()).toEqual(place);
  await expectAccessible(page, "run-list-held");

  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("run-199");
  await page.goBack();
  await expect.poll(() => watched.boundingBox()).toEqual(place);
  await page.getByRole("button", { name: "2 new runs" }).click();
  await expect(names(page).first()).toHaveText("newest");
});

test("a part that fails says so, keeps the rest, and recovers", async ({ page, server, open, expectedErrors }) => {
  expectedErrors.push(/Failed to load resource/);
  await sendStates(server);
  const list = /\/api\/v1\/agent-runs\?/;
  await page.route(list, () => {});
  await page.route(/run-activity/, (route) => route.abort());
  await open("/runs");
  await expect(page.getByRole("status", { name: "Loading runs" })).toBeVisible();
  await expect(page.getByRole("alert")).toContainText("The activity chart could not be loaded.");
  await expectAccessible(page, "run-list-loading");
  await page.unrouteAll();
  await page.reload();
  await expect(names(page)).toHaveCount(5);

  await page.route(list, (route) => route.abort());
  await server.send([new Trace().agent("later", { id: 1 })]);
  await expect(page.getByRole("alert")).toContainText("Newer runs could not be loaded.");
  await expect(page.getByText("Not up to date")).toBeVisible();
  await expect(names(page)).toHaveCount(5);
  await expectAccessible(page, "run-list-partial");
  const retry = await page.getByRole("button", { name: "Try again" }).elementHandle();
  await page.unrouteAll();
  // Dispatched, because a refresh that was already due may remove the button first.
  await retry?.dispatchEvent("click");
  await expect(names(page)).toHaveCount(6);
  await runRow(page, "upgrade").getByText("Unpriced").click();
  await expect(figure(page, "Cost")).toHaveText("Unpriced 1 call");
});
