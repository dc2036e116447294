import type { Locator } from "@playwright/test";
import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { inspector, row, sendRefundRun } from "./support/run-page";
import { type OtlpSpan, Trace } from "./support/spans";

test("findings arrive without moving the tree, and step through their spans", async ({ page, server, open }) => {
  const trace = await sendRefundRun(server);
  const input = { parcel: "1Z999AA1" };
  await server.send([trace.tool("carrier.track", { id: 15, parent: 3, start: 18_700, input, error: "Timed out" })]);
  let release = (): void => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route(/\/insights/, (route) => released.then(() => route.continue()));
  await open(`/runs/${trace.id}`);
  await expect(row(page, 1)).toBeVisible();
  const top = (await row(page, 1).boundingBox())?.y;
  release();
  const findings = page.getByRole("region", { name: "Findings" });
  await findings.getByRole("button", { name: /^First failure/ }).click();
  await expect(inspector(page)).toContainText("503 Unavailable");
  expect((await row(page, 1).boundingBox())?.y).toBe(top);

  await findings.getByRole("button", { name: /^Retr/ }).click();
  await expect(findings.getByRole("status")).toHaveText("1 of 3");
  await findings.getByRole("button", { name: "Next span of this finding" }).click();
  await expect(findings.getByRole("status")).toHaveText("2 of 3");
  await expect(row(page, 7)).toHaveAttribute("aria-selected", "true");
  await expectAccessible(page, "findings");
});

test("the breakdown tells an agent's own work from its descendants'", async ({ page, server, open }) => {
  const trace = new Trace();
  await server.send([
    trace.agent("parent", { id: 1, end: 900 }),
    trace.model("gpt-4.1", { id: 2, parent: 1, tokens: [90, 10] }),
    trace.agent("helper", { id: 3, parent: 1, start: 200, end: 800 }),
    trace.model("gpt-4.1", { id: 4, parent: 3, start: 210, tokens: [30, 10] }),
    trace.tool("W".repeat(200), { id: 5, parent: 3, start: 400, error: "No" }),
  ]);
  await open(`/runs/${trace.id}`);
  await page.getByRole("tab", { name: "Breakdown" }).click();
  const cells = (table: string, column: number): Locator =>
    page.getByRole("table", { name: table }).locator(`tbody td:nth-child(${column})`);
  await expect(cells("Agents, own work", 2)).toHaveText(["100", "40"]);
  await expect(cells("Agents, with descendants", 2)).toHaveText(["140", "40"]);
  await expect(cells("Models", 7)).toHaveText(["Not reported"]);
  await expect(cells("Tools", 3)).toHaveText(["1"]);
  await page.getByRole("table", { name: "Agents, own work" }).getByRole("button", { name: "helper" }).click();
  await expect(inspector(page).getByRole("heading", { level: 2 })).toHaveText("helper");
  await expectAccessible(page, "breakdown");
  await page.getByRole("button", { name: "Close inspector" }).click();
  await page.setViewportSize({ width: 320, height: 700 });
  await expectNoSidewaysScroll(page);
  await expectAccessible(page, "breakdown-320");
});

test("the conversation starts empty, follows the run and pages", async ({ page, server, open }) => {
  const trace = new Trace();
  const call = (id: number): OtlpSpan =>
    trace.model("gpt-4.1", { id, parent: 1, start: id * 200, input: `Question ${id}`, output: `Answer ${id}` });
  await server.send([trace.agent("chat", { id: 1, end: null })]);
  await open(`/runs/${trace.id}`);
  await page.getByRole("tab", { name: "Conversation" }).click();
  const conversation = page.getByRole("region", { name: "Conversation" });
  await expect(conversation).toContainText("No messages");
  await server.send([call(2)]);
  await expect(conversation.locator(".message-parts")).toHaveText(["Question 2", "Answer 2"]);
  await expectAccessible(page, "conversation");

  await server.send(Array.from({ length: 30 }, (_, index) => call(index + 3)));
  await expect(conversation.getByRole("article")).toHaveCount(25);
  await conversation.getByRole("button", { name: "Show later steps" }).evaluate((later) => later.scrollIntoView());
  await expect(conversation.getByRole("article")).toHaveCount(31);
  await server.send([call(33)]);
  await expect(conversation.getByRole("article").last()).toContainText("Answer 33");
  await conversation
    .getByRole("button", { name: /gpt-4\.1/ })
    .last()
    .click();
  await expect(inspector(page)).toContainText("Question 33");
});
