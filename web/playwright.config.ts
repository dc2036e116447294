import { defineConfig } from "@playwright/test";
import { chromiumOptions } from "./e2e/support/chromium";

export default defineConfig({
  testDir: "e2e",
  workers: 1,
  // Generous, because they only bound a failure: no test waits for time to pass.
  timeout: 120_000,
  expect: { timeout: 20_000 },
  forbidOnly: true,
  reporter: "list",
  use: {
    viewport: { width: 1440, height: 900 },
    locale: "en-US",
    timezoneId: "UTC",
    // Without a GPU, a spinner costs more than the test around it.
    contextOptions: { reducedMotion: "reduce" },
    launchOptions: chromiumOptions(),
  },
});
