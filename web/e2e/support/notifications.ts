import type { Page } from "@playwright/test";

/** Allows notifications, and gives a way to read those that the page has shown. */
export async function watchNotifications(page: Page): Promise<() => Promise<string[]>> {
  await page.addInitScript(() => {
    const shown: string[] = [];
    const recording = new Proxy(Notification, {
      construct: (Real, [title, options]) => {
        shown.push(`${title}: ${options.body}`);
        return new Real(title, options);
      },
    });
    Object.assign(window, { shown, Notification: recording });
  });
  await page.context().grantPermissions(["notifications"]);
  return () => page.evaluate("window.shown");
}
