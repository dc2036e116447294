import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

/** Runs axe on the page as it stands, in both themes. With `SCREENSHOTS` set to a folder, also saves each as `name`. */
export async function expectAccessible(page: Page, name?: string): Promise<void> {
  // A page's code is fetched after the shell has been drawn.
  await expect(page.locator("h1").first()).toBeAttached();
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await expect(page.locator("html")).toHaveAttribute("data-theme", colorScheme);
    const folder = process.env.SCREENSHOTS;
    if (folder && name) await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png` });
    // The page has no frames, so the mode that needs no second tab checks as much. Only colours differ by theme.
    const axe = new AxeBuilder({ page }).setLegacyMode();
    const { violations } = await (colorScheme === "dark"
      ? axe.withRules(["color-contrast", "link-in-text-block"])
      : axe
    ).analyze();
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary}`),
    );
    expect(found, `axe, ${colorScheme} theme`).toEqual([]);
  }
}

/** Neither the document nor the page inside it is wider than the window. */
export async function expectNoSidewaysScroll(page: Page): Promise<void> {
  const overflows = (): number[] =>
    [...document.querySelectorAll("html, main, dialog[open]")].map(
      (element) => element.scrollWidth - element.clientWidth,
    );
  await expect.poll(async () => Math.max(...(await page.evaluate(overflows)))).toBe(0);
}
