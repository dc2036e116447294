// A person at the real page, in Chromium. Each line of input is one step; "did STEP" follows when the page confirms it.

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const playwright = createRequire(new URL("../../web/", import.meta.url))("@playwright/test");

const timeout = Number(process.env.PATIENCE_SECONDS) * 1000;
const expect = playwright.expect.configure({ timeout });
const browser = await playwright.chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce" });
page.setDefaultTimeout(timeout);
const card = page.getByRole("group", { name: "Approval" });
const press = (name) => page.getByRole("button", { name, exact: true }).click();

async function decide(button, confirmation, order, reason) {
  await expect(card).toContainText(`"order_id": "${order}"`);
  await card.getByRole("textbox").fill(reason);
  await press(button);
  await press(confirmation);
  await expect(card).toContainText("Delivered to the agent.");
}

const steps = {
  open: (url) => page.goto(url),
  async review(order) {
    await page.getByRole("link", { name: /^Approvals/ }).click();
    await page.getByRole("listitem").filter({ hasText: order }).getByRole("link", { name: "Review" }).click();
  },
  approve: (order) => decide("Approve", "Confirm approval", order, ""),
  deny: (order, reason) => decide("Deny", "Confirm denial", order, reason),
  async stop() {
    await press("Stop");
    await press("Stop the run");
  },
  async retry() {
    await press("Retry");
    await press("Retry the run");
    await page.getByRole("link", { name: "Open the retry" }).click();
  },
  async see(status) {
    await expect(page.locator(".run-title .badge").first()).toHaveText(status);
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/example-${Date.now()}-${status.split(" ")[0]}.png` });
  },
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const [step, ...details] = JSON.parse(line);
    await steps[step](...details);
    console.log("did", step);
  }
} finally {
  await browser.close();
}
