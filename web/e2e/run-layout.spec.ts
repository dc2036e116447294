import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { announcements, inspector, requestApproval, row, scrollTreeTo, sendRefundRun } from "./support/run-page";
import { Trace } from "./support/spans";

test("on a phone the inspector is a drawer that takes focus, hears announcements, and gives focus back", async ({
  server,
  open,
  page,
}) => {
  await page.setViewportSize({ width: 390, height: 844 });
  const trace = await sendRefundRun(server, true);
  await open(`/runs/${trace.id}`);
  await row(page, 5).click();
  const drawer = page.getByRole("dialog", { name: "Span inspector" });
  await expect(drawer.getByRole("heading", { name: "orders.get" })).toBeFocused();
  await requestApproval(server, trace, 13);
  await expect(drawer.getByRole("log")).toContainText("Approval requested");
  await expectAccessible(page, "phone-drawer");
  await page.keyboard.press("Escape");
  await expect(row(page, 5)).toBeFocused();
  await expect(announcements(page)).toHaveCount(1);
  await row(page, 3).locator(".fold-toggle").click();
  await expect(drawer).toBeHidden();
  await expectAccessible(page, "phone");
});

// The last is a 1440 by 900 window at 200% zoom.
for (const [width, height] of [
  [320, 640],
  [390, 844],
  [720, 450],
]) {
  test(`nothing scrolls sideways at ${width} px with a 200-character name and 150 levels`, async ({
    server,
    open,
    page,
  }) => {
    await page.setViewportSize({ width, height });
    const long = "x7".repeat(100);
    const trace = new Trace();
    const attributes = { "gen_ai.conversation.id": long };
    await server.send(
      Array.from({ length: 150 }, (_, index) =>
        trace.tool(long, {
          id: index + 1,
          parent: index || undefined,
          input: { [long]: long },
          attributes,
          error: index === 149 ? long : undefined,
        }),
      ),
      { "service.name": long },
    );
    await open(`/runs/${trace.id}`);
    await expect(row(page, 1)).toBeVisible();
    await page.getByRole("button", { name: "Search and filter" }).click();
    await page.getByLabel("Search spans").fill("x7");
    await scrollTreeTo(page, 1e6);
    await row(page, 150).scrollIntoViewIfNeeded();
    await expect(row(page, 150).getByText("Failed")).toBeInViewport({ ratio: 1 });
    await expectNoSidewaysScroll(page);
    await expectAccessible(page, `narrow-${width}`);
    await row(page, 150).click();
    await expect(inspector(page).getByRole("tab").first()).toBeVisible();
    await expectNoSidewaysScroll(page);
  });
}

test("a chosen theme outlives a reload, and reduced motion stops every animation", async ({ server, open, page }) => {
  const trace = await sendRefundRun(server, true);
  await open(`/runs/${trace.id}`);
  await page.getByRole("button", { name: "Settings" }).click();
  await page.getByRole("menuitemradio", { name: "Dark theme" }).click();
  await page.reload();
  await expect(row(page, 1)).toContainText("Running");
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  const animations = (): Promise<number> => page.evaluate(() => document.getAnimations().length);
  await page.emulateMedia({ reducedMotion: "no-preference" });
  await expect.poll(animations).toBeGreaterThan(0);
  await page.emulateMedia({ reducedMotion: "reduce" });
  await expect.poll(animations).toBe(0);
});
