import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, banner, cards, decide, message } from "./support/agent";
import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { watchNotifications } from "./support/notifications";
import { inspector, requestApproval, row, rows, sendRefundRun } from "./support/run-page";
import { spanId } from "./support/spans";

test("an approval is decided by keyboard, and decided is not yet delivered", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  const id = await agent.ask();
  await open(agent.page);
  const card = cards(page);
  await expect(card).toContainText(/Expires in [45]:\d\d/);
  await row(page, 1).focus();
  await page.keyboard.press("End");
  await page.keyboard.press("i");
  await expect(page.getByRole("heading", { level: 2 })).toBeFocused();
  const reason = card.getByRole("textbox");
  while (!(await reason.evaluate((field) => field === document.activeElement))) await page.keyboard.press("Tab");
  await page.keyboard.type("Within policy");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  // A held key is one press, however often it repeats.
  await page.keyboard.down("Enter");
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await expect(card.getByRole("button", { name: "Confirm approval" })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(banner(card)).toHaveText("Approved");
  await expect(message(card)).toBeFocused();
  await expect(message(card)).toHaveText(/^Approved by .*Not yet delivered to the agent\. Reason: Within policy$/);
  expect(await agent.outcome(id)).toEqual({ status: "approved", reason: "Within policy" });
  await expect(message(card)).toContainText("Delivered to the agent.");
  await expectAccessible(page, "approval-approved");
});

test("the card shows the arguments exactly, and says what it has not shown", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  const rest = `${"x".repeat(60_000)} && reboot`;
  await agent.ask({
    prompt: "Delete \u202etxt.exe <b>now</b>?",
    tool: "sh\u200bell",
    action: `{"id":9007199254740993,"path":"/tmp","path":"/","api_key":"sk-live-0123456789abcdef","then":"a\\u2066b\\u0000c","rest":"${rest}"}`,
  });
  await open(agent.page);
  const card = cards(page);
  await expect(card.getByRole("heading")).toHaveText("Delete U+202Etxt.exe <b>now</b>?");
  await expect(card.locator("code")).toHaveText("shU+200Bell");
  const action = card.locator("pre");
  await expect(action).toContainText('"id": 9007199254740993, "path": "/tmp", "path": "/", "api_key": "Masked: ');
  await expect(action).toContainText('"then": "aU+2066b\\u0000c"');
  await expect(card).toContainText(/10,\d{3} more characters are not shown yet/);
  await card.getByRole("button", { name: "Show more" }).click();
  await expect(action).toContainText("&& reboot");
  await expect(card).not.toContainText("not shown");
});

test("three requests are three cards, which never move", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  const ids = [];
  for (const prompt of ["First?", "Second?", "Third?"]) ids.push(await agent.ask({ prompt, action: "[1]" }));
  await page.setViewportSize({ width: 1440, height: 1400 });
  await open(`${agent.page}?span=${spanId(2)}`);
  await expect(cards(page).getByRole("heading")).toHaveText(["First?", "Second?", "Third?"]);
  await expect(cards(page).getByRole("button", { name: "Approve" })).toHaveCount(3);
  const offsets = (): Promise<number[]> =>
    cards(page).evaluateAll((all) => all.slice(0, 3).map((card) => (card as HTMLElement).offsetTop));
  const before = await offsets();
  await agent.decideElsewhere(ids[0], "approve");
  await agent.ask({ prompt: "Fourth?", expiresInSeconds: 200 });
  const second = cards(page).nth(1);
  await second.getByRole("textbox").fill("Too much. ".repeat(60));
  await decide(second, "Deny");
  await cards(page).nth(2).getByRole("button", { name: "Approve" }).dblclick();
  await expect(cards(page).nth(2).getByRole("button", { name: "Confirm approval" })).toBeVisible();
  await expect(banner(cards(page))).toHaveText(["Approved", "Denied", /^Waiting/, /^Waiting/]);
  expect(await offsets()).toEqual(before);
  expect((await agent.outcome(ids[1])).status).toBe("denied");
  await rows(page).filter({ hasText: "Second?" }).click();
  await expect(inspector(page).getByRole("navigation").locator(".status")).toHaveText("Denied");
  await inspector(page).getByRole("tab", { name: "Overview" }).click();
  await expect(inspector(page)).toContainText("StatusDenied");
});

test("the wait for a person is on the critical path while it lasts", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  await agent.ask();
  await open(agent.page);
  const waiting = rows(page).last();
  await expect(waiting).toContainText("Refund $249.00?");
  const endOfPath = (line: HTMLElement): number =>
    Math.round(Number.parseFloat(line.style.left) + Number.parseFloat(line.style.width));
  await expect.poll(() => waiting.locator(".critical").evaluate(endOfPath)).toBe(100);
  await row(page, 1).locator(".fold-toggle").click();
  await expect(rows(page)).toHaveCount(1);
  await expect.poll(() => row(page, 1).locator(".critical").last().evaluate(endOfPath)).toBe(100);
});

test("a request closes when its tool's result arrives", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  const id = await agent.ask();
  await open(agent.page);
  await expect(banner(cards(page))).toHaveText("Waiting for your decision");
  await server.send([agent.trace.tool("payments.refund", { id: 2, parent: 1 })]);
  await expect(message(cards(page))).toHaveText(/^Cancelled at .*answered elsewhere/);
  await expect(cards(page).getByRole("button", { name: "Approve" })).toBeHidden();
  expect((await agent.outcome(id)).status).toBe("cancelled");
});

test("a read-only token sees the request and no controls", async ({ server, page }) => {
  const agent = await Agent.start(server);
  await agent.ask();
  await agent.attach("stoppable");
  const token = readFileSync(join(server.dataDir, "read-token"), "utf8").trim();
  await page.addInitScript((bearer) => localStorage.setItem("runtower.bearer", bearer), token);
  await page.goto(server.url + agent.page);
  await expect(cards(page)).toContainText("24900");
  await expect(message(cards(page))).toHaveText("This sign-in can read, but not decide.");
  await expect(page.getByRole("button", { name: /^(Approve|Deny|Stop)/ })).toHaveCount(0);
  await expect(cards(page).getByRole("textbox")).toHaveCount(0);
});

test("the strip, the inbox, the title and a notification follow what is pending", async ({ server, open, page }) => {
  const notifications = await watchNotifications(page);
  const agent = await Agent.start(server);
  await open("/runs");
  await expect(page.getByRole("table", { name: "Runs" })).toBeVisible();
  const first = await agent.ask();
  await requestApproval(server, await sendRefundRun(server, true), 13);
  const strip = page.getByRole("region", { name: "Pending approvals" });
  await expect(strip.getByRole("link")).toHaveText(["2 approvals pending", "Review", "Review"]);
  await expect(page).toHaveTitle("(2) Runs · Runtower");
  await expectAccessible(page, "approval-strip");

  await page.getByRole("navigation").getByRole("link", { name: "Approvals 2" }).click();
  await page.getByRole("button", { name: "Notify me" }).click();
  await expect(page.getByRole("button", { name: "Notify me" })).toHaveAttribute("aria-pressed", "true");
  await agent.decideElsewhere(first, "deny");
  await agent.ask({ prompt: "Urgent?", expiresInSeconds: 200 });
  const listed = page.getByRole("listitem");
  await expect(listed).toHaveText([/ClosedOpen$/, /support-refund.*Review$/, /Urgent\?.*Review$/]);
  expect(await notifications()).toEqual(["Runtower: An agent is waiting for approval"]);
  await expectAccessible(page, "inbox");
  await page.getByRole("button", { name: "Clear closed requests" }).click();
  await expect(listed).toHaveText([/Urgent\?/, /support-refund/]);

  await page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await agent.ask();
  await expect(page).toHaveTitle("(3) Approvals · Runtower");
});

for (const width of [320, 390]) {
  test(`a ${width} px phone decides from the inbox, and keeps a request pinned`, async ({ server, open, page }) => {
    await page.setViewportSize({ width, height: 844 });
    const agent = await Agent.start(server);
    await agent.attach("stoppable");
    const id = await agent.ask({ action: `{"order_id":"ord_7Q2M","note":"${"n".repeat(200)}"}` });
    await open("/approvals");
    await expect(page.getByRole("listitem")).toHaveCount(1);
    await expectNoSidewaysScroll(page);
    if (width === 320) await expectAccessible(page, "inbox-phone");
    await page.getByRole("link", { name: "Review" }).click();
    await expect(cards(page)).toBeVisible();
    await expectNoSidewaysScroll(page);
    await expectAccessible(page, `approval-${width}`);
    await page.getByRole("button", { name: "Close inspector" }).click();
    const pinned = page.getByRole("region", { name: "Pending approval" });
    await expect(pinned).toBeInViewport({ ratio: 1 });
    await expectNoSidewaysScroll(page);
    if (width === 390) await expectAccessible(page, "pinned");
    await pinned.getByRole("button", { name: "Review" }).click();
    await decide(cards(page), "Deny");
    expect((await agent.outcome(id)).status).toBe("denied");
    await expect(page.locator(".pinned-approval")).toHaveCount(0);
  });
}
