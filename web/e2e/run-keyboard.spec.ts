import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { inspector, row, rows, scrollTreeTo, sendRefundRun, sendWideRun } from "./support/run-page";

test("a journey with no pointer: find a run, walk its tree, read a span, search, and come back", async ({
  server,
  open,
  page,
}) => {
  await sendRefundRun(server);
  await open("/runs");
  // The page must be listening before the first key.
  await expect(page.getByRole("link", { name: "support-refund" })).toBeVisible();
  const { keyboard } = page;
  await keyboard.press("Control+k");
  await keyboard.type("support-refund");
  await expect(page.getByRole("option").first()).toContainText("Completed");
  await keyboard.press("Enter");
  await expect(rows(page)).toHaveCount(14);

  await keyboard.press("/");
  await keyboard.press("ArrowDown");
  await expect(row(page, 1)).toBeFocused();
  const walk = [
    ["ArrowUp", 1],
    ["ArrowDown", 2],
    ["ArrowDown", 3],
    ["ArrowRight", 4],
    ["ArrowRight", 4],
    ["ArrowLeft", 3],
    ["ArrowLeft", 3],
    ["ArrowDown", 10],
    ["End", 14],
    ["ArrowLeft", 12],
    ["Home", 1],
    ["PageDown", 14],
    ["e", 6],
    ["e", 7],
    ["Shift+E", 6],
    ["ArrowUp", 5],
  ] as const;
  for (const [key, id] of walk) {
    await keyboard.press(key);
    await expect(row(page, id), `after ${key}`).toBeFocused();
  }
  await expect(page.locator('[role=treegrid] [tabindex="0"]')).toHaveCount(1);
  for (const [name, value] of Object.entries({ level: "3", posinset: "2", setsize: "6", selected: "false" }))
    await expect(row(page, 5)).toHaveAttribute(`aria-${name}`, value);

  await keyboard.press("Enter");
  const heading = inspector(page).getByRole("heading", { name: "orders.get" });
  await expect(heading).toBeVisible();
  await expect(row(page, 5)).toBeFocused();
  await keyboard.press("i");
  await expect(heading).toBeFocused();
  await keyboard.press("Escape");
  await expect(inspector(page)).toBeHidden();
  await expect(row(page, 5)).toBeFocused();

  await keyboard.press("Tab");
  await expect(page.getByRole("button", { name: "Shortcuts", exact: true })).toBeFocused();
  await keyboard.press("Shift+Tab");
  await keyboard.press("]");
  await expect(row(page, 3)).toBeFocused();
  await expect(row(page, 3)).toHaveAttribute("aria-expanded", "false");

  // Each of these is a shortcut in the tree, and must be only text here.
  await keyboard.press("/");
  await keyboard.type("[?ow/");
  await expect(page.getByLabel("Search spans")).toHaveValue("[?ow/");
  await expect(page.getByLabel("Errors only")).not.toBeChecked();
  await keyboard.press("Escape");
  await expect(row(page, 3)).toHaveAttribute("aria-expanded", "false");
});

test("the palette, the key help and the diagnostics give focus back to the row", async ({ server, open, page }) => {
  const trace = await sendRefundRun(server);
  await open(`/runs/${trace.id}`);
  await row(page, 6).click();
  const { keyboard } = page;
  await keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toContainText("Zoom to the span");
  await expectAccessible(page, "key-help");
  await keyboard.press("Escape");
  await expect(row(page, 6)).toBeFocused();

  await keyboard.press("Control+k");
  await expect(page.getByRole("option", { name: "Fold all" })).toBeAttached();
  await expectAccessible(page, "palette");
  await keyboard.type("diagnos");
  await expect(page.getByRole("option", { name: "Search payloads for “diagnos”" })).toBeVisible();
  await keyboard.press("Enter");
  const diagnostics = page.getByRole("dialog", { name: "Diagnostics" });
  await expect(diagnostics.locator("dl > div", { hasText: "Spans in memory" })).toHaveText(/14$/);
  await expect(diagnostics).not.toContainText("refund");
  await expect.poll(async () => (await server.fetch("/metrics")).text()).toMatch(/failure_discovery\w*_count\S* [1-9]/);
  await expectAccessible(page, "diagnostics");
  await keyboard.press("Escape");
  await expect(row(page, 6)).toBeFocused();
});

test("the focused row stays mounted however far the tree scrolls", async ({ server, open, page }) => {
  const trace = await sendWideRun(server, 500);
  await open(`/runs/${trace.id}`);
  await row(page, 3).click();
  await scrollTreeTo(page, 1e6);
  await expect(row(page, 501)).toBeInViewport();
  await expect(row(page, 4)).toHaveCount(0);
  await expect(row(page, 3)).toBeFocused();
  await page.keyboard.press("ArrowDown");
  await expect(row(page, 4)).toBeFocused();
  await expect(row(page, 4)).toBeInViewport();
});
