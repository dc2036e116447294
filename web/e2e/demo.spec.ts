import { type ChildProcess, spawn } from "node:child_process";
import type { Page } from "@playwright/test";
import { cards, decide, message } from "./support/agent";
import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { BINARY } from "./support/server";

let demo: ChildProcess;

test.beforeEach(async ({ server, open }) => {
  const env = { HOME: server.dataDir, RUNTOWER_URL: server.url, RUNTOWER_TOKEN: server.token };
  demo = spawn(BINARY, ["demo", "--no-open"], { env, stdio: "ignore" });
  await open("/runs");
});
test.afterEach(() => void demo.kill("SIGKILL"));

function expectStatus(page: Page, status: string): Promise<void> {
  return expect(page.locator(".run-title .badge").first()).toContainText(status, { timeout: 60_000 });
}

test("the demo's failed run is retried, and its refund approved", async ({ page }) => {
  await page.getByRole("link", { name: "demo-catalogue" }).click();
  await expectStatus(page, "Failed");
  const failedPath = new URL(page.url()).pathname;
  await page.getByRole("button", { name: "Retry", exact: true }).click();
  await page.getByRole("button", { name: "Retry the run" }).click();
  await page.getByRole("link", { name: "Open the retry" }).click();
  await expectStatus(page, "Completed");
  await page.getByRole("link", { name: /^Retry of/ }).click();
  await expect(page).toHaveURL(failedPath.replace(/^/, new URL(page.url()).origin));
  await expect(page.getByRole("link", { name: /^Retried as/ })).toBeVisible();

  await page.getByRole("link", { name: /^Approvals/ }).click();
  await page.getByRole("link", { name: "Review" }).click({ timeout: 60_000 });
  await expect(cards(page)).toContainText("Refund $249.00 on order 48213?");
  await expectAccessible(page, "approval");
  await decide(cards(page), "Approve");
  await expect(message(cards(page))).toContainText("Delivered to the agent.");
  await expectStatus(page, "Completed");
});

test("the demo is stopped", async ({ page }) => {
  await page.getByRole("link", { name: /^demo-(?!catalogue)/ }).click();
  await page.getByRole("button", { name: "Stop", exact: true }).click();
  await page.getByRole("button", { name: "Stop the run" }).click();
  await expectStatus(page, "Stopped");
  await expect(page.getByRole("region", { name: "Stop and retry" })).toHaveText(/^Stopped\. Asked by/);
});
