import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type Locator, type Page } from "@playwright/test";
import type { AgentDirectory } from "../../src/api/schema.gen";
import type { Server } from "./server";
import { type OtlpSpan, Trace } from "./spans";

/** A support agent with two subagents. `orders` has one slow call and one that fails; `writer` spends the tokens. */
export function supportRun(trace: Trace, writerTokens = 400): OtlpSpan[] {
  return [
    trace.agent("support", { id: 1, start: 0, end: 14_000 }),
    trace.model("claude-sonnet-4-5", {
      id: 2,
      parent: 1,
      start: 10,
      end: 900,
      tokens: [900, 100],
      input: "Where is my parcel?",
    }),
    trace.agent("orders", { id: 3, parent: 1, start: 1000, end: 11_000 }),
    trace.tool("orders.get", { id: 4, parent: 3, start: 1010, end: 1050 }),
    trace.tool("orders.get", { id: 5, parent: 3, start: 1060, end: 1100 }),
    trace.tool("carrier.track", { id: 6, parent: 3, start: 1200, end: 1500, error: "The carrier is down" }),
    trace.tool("carrier.track", {
      id: 7,
      parent: 3,
      start: 1600,
      end: 10_600,
      input: { url: "https://carrier.example/7" },
    }),
    trace.agent("writer", { id: 8, parent: 1, start: 11_100, end: 13_900 }),
    trace.model("claude-haiku-4-5", { id: 9, parent: 8, start: 11_200, end: 13_800, tokens: [writerTokens, 50] }),
  ];
}

export async function sendSupportRun(server: Server): Promise<Trace> {
  const trace = new Trace();
  await server.send(supportRun(trace));
  return trace;
}

/** A coding session in which the policy blocks two calls. Another tool follows the first, and nothing the second. */
export async function sendBlockedSession(server: Server): Promise<void> {
  const rule =
    'id = "no-force-push"\ntool = "Bash"\narguments = "--force"\naction = "block"\nreason = "No force pushes."';
  writeFileSync(join(server.dataDir, "policy.toml"), `mode = "enforce"\n[[rule]]\n${rule}\n`);
  const call = (id: string, tool_name: string, tool_input: object) => ({ tool_use_id: id, tool_name, tool_input });
  const read = call("t2", "Read", { file_path: "CONTRIBUTING.md" });
  const hooks: [string, object][] = [
    ["SessionStart", {}],
    ["UserPromptSubmit", { prompt: "Publish the fix" }],
    ["PreToolUse", call("t1", "Bash", { command: "git push --force origin main" })],
    ["PreToolUse", read],
    ["PostToolUse", read],
    ["PreToolUse", call("t3", "Bash", { command: "git push --force origin release" })],
  ];
  for (const [index, [hook_event_name, fields]] of hooks.entries()) {
    const headers = { "x-runtower-observed-at": new Date(Date.now() - 30_000 + index * 1000).toISOString() };
    const body = JSON.stringify({ session_id: "s-1", cwd: "/srv/shop", hook_event_name, ...fields });
    await server.fetch("/api/v1/hooks/claude-code", { method: "POST", headers, body });
  }
}

/** The page of the agent that has this name, or else of the first that the text finds. */
export async function agentPage(server: Server, text: string): Promise<string> {
  const { items } = await server.get<AgentDirectory>(`/agents?q=${encodeURIComponent(text)}`);
  const { agent } = items.find((item) => item.agent.name === text) ?? items[0];
  return `/agents/${encodeURIComponent(agent.id)}`;
}

export function panel(page: Page, title: string): Locator {
  return page.getByRole("region", { name: title, exact: true });
}

/** The value of one of the large figures. */
export function total(page: Page, name: string): Locator {
  return page.locator(`.headline dt:text-is("${name}") + dd`);
}

export function graphNode(page: Page, name: string | RegExp): Locator {
  return page.getByRole("treeitem", { name });
}

export function steps(page: Page): Locator {
  return page.getByRole("listbox", { name: "Steps" }).getByRole("option");
}

export function tableRow(table: Locator, text: string | RegExp): Locator {
  return table.locator("tbody tr").filter({ hasText: text });
}

export function cell(row: Locator, column: string): Locator {
  return row.locator(`[data-label="${column}"]`);
}

export function fact(within: Locator, name: string): Locator {
  return within.locator(`.fact-list dt:text-is("${name}") + dd`);
}

export async function showSection(page: Page, name: string): Promise<void> {
  await page.getByRole("tablist", { name: "Sections" }).getByRole("tab", { name }).click();
}

/** The row that the waterfall has selected. */
export function selectedSpan(page: Page): Locator {
  return page.getByRole("treegrid", { name: "Spans" }).getByRole("row", { selected: true });
}

export async function expectLoaded(page: Page): Promise<void> {
  await expect(page.locator("main h1")).toBeVisible();
  await expect(page.locator("main .skeleton")).toHaveCount(0);
}
