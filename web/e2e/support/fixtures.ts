import { test as base, expect, type Page } from "@playwright/test";
import { Server } from "./server";

export { expect };

interface Fixtures {
  /** A fresh server for each test. */
  server: Server;
  /** Signs in through the server's link, and goes to a path. */
  open: (path: string, page?: Page) => Promise<void>;
  /** Push a pattern for each console error that the test causes on purpose. Any other fails it. */
  expectedErrors: RegExp[];
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  server: async ({}, use) => {
    const server = new Server();
    await server.start();
    await use(server);
    await server.dispose();
  },
  // biome-ignore lint/correctness/noEmptyPattern: as above.
  expectedErrors: async ({}, use) => use([]),
  // It needs the server so that the pages close before the server does.
  context: async ({ server: _server, context, expectedErrors }, use) => {
    const errors: string[] = [];
    context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    context.on("weberror", (error) => errors.push(String(error.error().stack)));
    await use(context);
    expect(errors.filter((error) => !expectedErrors.some((pattern) => pattern.test(error)))).toEqual([]);
  },
  open: async ({ server, page: firstPage }, use) => {
    await use(async (path, page = firstPage) => {
      await page.goto(server.url + path + new URL(server.signInLink).hash);
      await expect(page.getByRole("navigation", { name: "Main" })).toBeVisible();
    });
  },
});
