import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { RunPage, RunSnapshot } from "../src/api/schema.gen";
import { expect, test } from "./support/fixtures";
import { FIXTURES, sendExports } from "./support/recordings";
import { inspector } from "./support/run-page";

const RECORDINGS = join(FIXTURES, "frameworks");
const folders = readdirSync(RECORDINGS, { withFileTypes: true }).filter((entry) => entry.isDirectory());

for (const { name } of folders) {
  test(`${name} shows readable chats and tool arguments, with its secret masked`, async ({ page, server, open }) => {
    await sendExports(server, join(RECORDINGS, name));
    const run = (await server.get<RunPage>("/agent-runs?order=asc")).items.find(({ counts }) => counts.modelCalls > 0);
    const { spans } = await server.get<RunSnapshot>(`/agent-runs/${run?.id}`);
    await open(`/runs/${run?.id}?span=${spans.find((span) => span.kind === "model")?.id}`);
    const masked = /KYUSU-7.*Masked: /s;
    await expect(inspector(page).locator(".message", { hasText: /^User/ })).toContainText(
      run?.firstPrompt?.slice(0, 20) ?? "a prompt",
    );
    await expect(inspector(page).locator(".tool-card", { hasText: "check_stock" })).toContainText(masked);

    await page.getByRole("tab", { name: "Conversation" }).click();
    const call = page
      .getByRole("region", { name: "Conversation" })
      .locator(".tool-card", { hasText: "check_stock" })
      .first();
    await expect(call).toContainText(masked);
    await expect(page.locator("main")).not.toContainText("planted-secret");
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });

    // Some instrumentations see only model calls, and some leave out a tool's arguments.
    const tool = spans.find((span) => span.kind === "tool" && span.label === "check_stock");
    expect(tool !== undefined).toBe(spans.some((span) => span.kind !== "model"));
    if (tool?.inputRef) {
      await page.getByRole("button", { name: /^First failure/ }).click();
      await expect(page).toHaveURL(new RegExp(`span=${tool.id}`));
      await expect(inspector(page).getByRole("tree", { name: "Arguments" })).toContainText(/KYUSU-7/);
      await expect(inspector(page)).not.toContainText("planted-secret");
    }
  });
}
