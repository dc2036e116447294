import type { Locator, Page } from "@playwright/test";
import { Agent, banner, COMMANDS, cards, decide, holdCommand, message } from "./support/agent";
import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { announcements, freshness } from "./support/run-page";
import type { Server } from "./support/server";
import { StreamProxy } from "./support/stream-proxy";

const CONFLICT = /status of 409/;

async function command(page: Page, name: "Stop" | "Retry"): Promise<void> {
  await page.getByRole("button", { name, exact: true }).click();
  await page.getByRole("button", { name: `${name} the run` }).click();
}

function progressOn(page: Page): Locator {
  return page.getByRole("region", { name: "Stop and retry" });
}

test("two tabs decide one approval, and the loser learns it from the 409 alone", async ({
  server,
  open,
  page,
  context,
  expectedErrors,
}) => {
  expectedErrors.push(CONFLICT);
  const agent = await Agent.start(server);
  const id = await agent.ask();
  const proxy = await StreamProxy.install(page);
  await open(agent.page);
  await expect(freshness(page)).toHaveText("Live");
  proxy.tamper = () => [];
  const other = await context.newPage();
  await open(agent.page, other);
  await decide(cards(other), "Deny");
  await expect(message(cards(other))).toHaveText(/^Denied by/);
  await decide(cards(page), "Approve");
  await expect(message(cards(page))).toHaveText(/^Your approval was not applied\. Denied elsewhere by/);
  await expect(message(cards(page))).toBeFocused();
  await expect(announcements(page)).toHaveText(["Approval denied: Refund $249.00?"]);
  expect((await agent.outcome(id)).status).toBe("denied");
});

test("an accepted decision reads Submitting until its event comes", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  const id = await agent.ask();
  const proxy = await StreamProxy.install(page);
  await open(agent.page);
  await expect(freshness(page)).toHaveText("Live");
  proxy.tamper = () => [];
  const answer = page.waitForResponse(COMMANDS);
  await decide(cards(page), "Approve");
  expect((await answer).status()).toBe(202);
  await agent.outcome(id);
  await expect(banner(cards(page))).toHaveText("Submitting");
  proxy.tamper = (frames) => frames;
  proxy.send(proxy.seen);
  await expect(message(cards(page))).toHaveText(/^Approved by/);
});

test("a lost response is sent again under the same key, and takes effect once", async ({
  server,
  open,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/net::ERR_FAILED/);
  const agent = await Agent.start(server);
  await agent.ask();
  const proxy = await StreamProxy.install(page);
  const attempts: unknown[] = [];
  await page.route(COMMANDS, async (route) => {
    const response = await route.fetch();
    attempts.push([route.request().postData(), response.status(), await response.text()]);
    await (attempts.length <= 3 ? route.abort() : route.fulfill({ response }));
  });
  await open(agent.page);
  await expect(freshness(page)).toHaveText("Live");
  proxy.tamper = () => [];
  await decide(cards(page), "Approve");
  await expect(message(cards(page))).toHaveText("No answer to your approval. Sending it again is safe.");
  await decide(cards(page), "Approve");
  await expect.poll(() => attempts).toEqual(Array(4).fill(attempts[0]));
  proxy.tamper = (frames) => frames;
  proxy.send(proxy.seen);
  await expect(message(cards(page))).toHaveText(/^Approved by/);
  expect((await agent.snapshot()).approvals).toMatchObject([{ status: "approved", version: 2 }]);
});

test("an approval that closes during confirmation keeps the typed reason, and moves focus", async ({
  server,
  open,
  page,
}) => {
  const agent = await Agent.start(server);
  const id = await agent.ask();
  await open(agent.page);
  const card = cards(page);
  await card.getByRole("textbox").fill("Half a thought");
  await card.getByRole("button", { name: "Approve" }).click();
  await server.fetch(`/api/v1/control/runs/${agent.trace.id}/approvals/${id}`, { method: "DELETE" });
  await expect(message(card)).toHaveText(/^Cancelled at .*withdrew/);
  await expect(message(card)).toBeFocused();
  await expect(card.getByRole("button", { name: /^Confirm/ })).toBeHidden();
  await expect(card.getByRole("textbox")).toBeDisabled();
  await expect(card.getByRole("textbox")).toHaveValue("Half a thought");
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, history.state]))).not.toContain(
    "Half",
  );
});

test("a click that comes after the deadline is refused visibly", async ({ server, open, page, expectedErrors }) => {
  expectedErrors.push(CONFLICT);
  const agent = await Agent.start(server);
  const proxy = await StreamProxy.install(page);
  await open(agent.page);
  await expect(freshness(page)).toHaveText("Live");
  // The page hears of the request and of nothing after it, as on a stalled connection.
  let isStalled = false;
  proxy.tamper = (frames) =>
    frames.filter((frame) => {
      isStalled ||= frame.type === "approval.resolved";
      return !isStalled;
    });
  const id = await agent.ask({ expiresInSeconds: 2 });
  await page.getByRole("button", { name: "Review" }).click();
  expect(await agent.outcome(id)).toEqual({ status: "expired", reason: expect.stringContaining("expired") });
  await decide(cards(page), "Approve");
  await expect(banner(cards(page))).toHaveText("Expired");
  await expect(message(cards(page))).toHaveText(/^Your approval was not applied\. Expired at/);
});

test("a command outlives a change of route", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  const id = await agent.ask();
  const release = await holdCommand(page);
  await open(agent.page);
  await decide(cards(page), "Approve");
  const leave = async (): Promise<void> => {
    await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Runs" }).click();
    await expect(page.getByRole("table", { name: "Runs" })).toBeVisible();
  };
  await leave();
  await page.goBack();
  await expect(banner(cards(page))).toHaveText("Submitting");
  await expect(cards(page).getByRole("button", { name: "Approve" })).toBeHidden();
  await leave();
  await release();
  expect((await agent.outcome(id)).status).toBe("approved");
  await page.goBack();
  await page.getByRole("row", { name: /Approved/ }).click();
  await expect(message(cards(page))).toHaveText(/^Approved by/);
});

test("a run that completes before the stop arrives stays completed", async ({ server, open, page, expectedErrors }) => {
  expectedErrors.push(CONFLICT);
  const agent = await Agent.start(server);
  const release = await holdCommand(page);
  const proxy = await StreamProxy.install(page);
  await open(agent.page);
  await expect(freshness(page)).toHaveText("Live");
  await expect(page.getByRole("button", { name: "Stop" })).toBeHidden();
  await agent.attach("stoppable");
  await command(page, "Stop");
  const progress = progressOn(page);
  await expect(progress).toHaveText("Submitting the stop.");
  proxy.tamper = () => [];
  await agent.end("completed");
  await release();
  await expect(progress).toHaveText("The run completed before the stop took effect.");
  await expect(progress).toBeFocused();
  await expect(page.locator(".run-title")).toContainText("Completed");
  await expect(announcements(page)).toHaveText(["Run completed"]);
});

test("a run that completes after an accepted stop stays completed", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  const receive = await agent.attach("stoppable");
  await open(agent.page);
  await expect(freshness(page)).toHaveText("Live");
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill("stop the run");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("textbox", { name: "Reason" })).toBeFocused();
  await page.keyboard.type("Wrong order");
  await expectAccessible(page, "stop-confirmation");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  const progress = progressOn(page);
  await expect(progress).toContainText("Stopping. The agent has not received the stop yet.");
  expect(await receive()).toMatchObject({ type: "stop", reason: "Wrong order" });
  await expect(progress).toContainText("Stopping. The agent has received the stop.");
  await agent.end("completed");
  await expect(progress).toContainText("The run completed before the stop took effect.");
  await expect(page.locator(".run-title")).toContainText("Completed");
});

test("a run that ends while Stop is being confirmed disables the form", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  await agent.attach("stoppable");
  await open(agent.page);
  await page.getByRole("button", { name: "Stop" }).click();
  await agent.end("completed");
  await expect(page.getByText("The run has completed, so there is nothing to stop.")).toBeFocused();
  await expect(page.getByRole("button", { name: "Stop the run" })).toBeHidden();
});

for (const name of ["Stop", "Retry"] as const) {
  const verb = name.toLowerCase();

  /** A run that offers the command, open on a page that then hears no more of it. */
  const openUnheard = async (server: Server, open: (path: string) => Promise<void>, page: Page) => {
    const agent = await Agent.start(server);
    if (name === "Retry") await agent.end("failed");
    await agent.offer(name === "Stop" ? "stoppable" : "retryable");
    const proxy = await StreamProxy.install(page);
    await open(agent.page);
    await expect(freshness(page)).toHaveText(/Live|Up to date/);
    proxy.tamper = () => [];
    return agent;
  };

  test(`${name} with no answer is sent again under its key, and takes effect once`, async ({
    server,
    open,
    page,
    expectedErrors,
  }) => {
    expectedErrors.push(/net::ERR_FAILED/);
    const attempts: unknown[] = [];
    await page.route(COMMANDS, async (route) => {
      const response = await route.fetch();
      attempts.push([route.request().postData(), response.status(), await response.text()]);
      await (attempts.length <= 3 ? route.abort() : route.fulfill({ response }));
    });
    const agent = await openUnheard(server, open, page);
    const before = (await agent.snapshot()).run.version;
    await command(page, name);
    await expect(progressOn(page)).toContainText(`No answer from the server. The ${verb} may have arrived.`);
    await page.getByRole("button", { name: "Send again" }).click();
    await expect.poll(() => attempts).toEqual(Array(4).fill([expect.any(String), 202, expect.any(String)]));
    expect(attempts).toEqual(Array(4).fill(attempts[0]));
    await expect(progressOn(page)).toHaveText(`Submitting the ${verb}.`);
    await expect(progressOn(page)).toBeFocused();
    expect((await agent.snapshot()).run.version).toBe(before + 1);
  });

  test(`${name} is refused when the agent has gone, and loses to another tab's`, async ({
    server,
    open,
    page,
    expectedErrors,
  }) => {
    expectedErrors.push(CONFLICT);
    const agent = await openUnheard(server, open, page);
    const refusal = async (): Promise<string> => {
      const answer = page.waitForResponse(COMMANDS);
      await command(page, name);
      return (await (await answer).json()).code;
    };
    await agent.offer(undefined);
    expect(await refusal()).toBe("NOT_ATTACHED");
    await expect(progressOn(page)).toHaveText(new RegExp(`^The ${verb} was refused.* is connected`));
    await expect(announcements(page)).toHaveText([`The ${verb} was refused`]);

    await agent.offer(name === "Stop" ? "stoppable" : "retryable");
    const { id, version } = (await agent.snapshot()).run;
    await server.post(`/api/v1/agent-runs/${id}/${verb}`, { idempotencyKey: "other", expectedRunVersion: version });
    expect(await refusal()).toBe("VERSION_MISMATCH");
    await expect(progressOn(page)).toHaveText(name === "Stop" ? /^Stopping\. / : /^Retry requested\. Asked elsewhere/);
    await expect(page.getByRole("button", { name, exact: true })).toBeHidden();
    expect((await agent.snapshot()).run.version).toBe(version + 1);
  });
}

test("a stop that a coding session has obeyed and left behind is forgotten", async ({ server, open, page }) => {
  const hook = (name: string, fields: object = {}): Promise<Response> =>
    server.post("/api/v1/hooks/claude-code", { session_id: "s-1", hook_event_name: name, ...fields });
  await hook("UserPromptSubmit", { prompt: "Tidy up" });
  const proxy = await StreamProxy.install(page);
  await open("/runs");
  await page.getByRole("link", { name: "Tidy up" }).click();
  await expect(freshness(page)).toHaveText("Live");
  proxy.tamper = () => [];
  const answer = page.waitForResponse(COMMANDS);
  await command(page, "Stop");
  expect((await answer).status()).toBe(202);
  await page.goBack();
  await hook("PreToolUse", { tool_name: "Bash", tool_use_id: "t1", tool_input: { command: "pwd" } });
  await hook("UserPromptSubmit", { prompt: "Go on after all" });
  proxy.tamper = (frames) => frames;
  await page.goForward();
  await expect(page.getByRole("button", { name: "Stop", exact: true })).toBeVisible();
  await hook("SessionEnd", { reason: "prompt_input_exit" });
  await expect(page.locator(".run-title")).toContainText("Completed");
  await expect(progressOn(page)).toBeHidden();
});
