import { join } from "node:path";
import type { RunPage } from "../src/api/schema.gen";
import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { watchNotifications } from "./support/notifications";
import { FIXTURES, sendSession } from "./support/recordings";
import { announcements, figure, freshness, inspector, rows } from "./support/run-page";
import type { Server } from "./support/server";

const RECORDINGS = [
  ["claude-code", "claude-code", "Claude Code"],
  ["claude-code-nested", "claude-code", "Claude Code"],
  ["codex", "codex", "Codex"],
  ["gemini-cli", "gemini-cli", "Gemini CLI"],
];

function hook(server: Server, name: string, fields: object = {}): Promise<Response> {
  return server.post("/api/v1/hooks/claude-code", {
    session_id: "s-1",
    cwd: "/srv/shop",
    hook_event_name: name,
    ...fields,
  });
}

test("recorded sessions are listed, filtered by branch, and open under their first prompt", async ({
  server,
  open,
  page,
}) => {
  for (const [name, connector] of RECORDINGS)
    await sendSession(server, join(FIXTURES, "coding-agents", name), connector);
  const { items } = await server.get<RunPage>("/agent-runs?order=asc");
  const sessions = items.filter((run) => run.session);
  expect(sessions.map((run) => run.session?.connector)).toEqual(RECORDINGS.map(([, connector]) => connector));
  await hook(server, "UserPromptSubmit", { prompt: "Work with no branch" });
  await open("/runs");
  await expect(page.getByRole("columnheader", { name: "Branch" })).toBeVisible();
  await expectAccessible(page, "session-list");
  const branch = sessions[0].session?.branch ?? "";
  await page.getByRole("button", { name: "Branch" }).click();
  await page.getByRole("menu").getByText(branch, { exact: true }).click();
  const onBranch = sessions.filter((run) => run.session?.branch === branch);
  await expect(page.locator("[role=cell].run-branch")).toHaveText(onBranch.map(() => branch));

  for (const [index, run] of sessions.entries()) {
    const [name, , label] = RECORDINGS[index];
    await page.goto(`${server.url}/runs/${run.id}`);
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(run.workflowName);
    await expect(page).toHaveTitle(`${label} session · Runtower`);
    await expect(page.locator(".run-facts")).toContainText(`${label}/home/dev/demo`);
    await expect(rows(page).getByRole("img", { name: "Turn" }).first()).toBeVisible();
    // Codex reports only the moment at which a model call ended.
    const modelCall = rows(page)
      .filter({ has: page.getByRole("img", { name: "Model" }) })
      .first();
    await expect(modelCall.locator(".duration-cell")).toHaveText(name === "codex" ? "" : /^\d+ms$/);
    await expect(inspector(page).getByRole("tabpanel")).toBeVisible();
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/session-${name}.png` });
  }
  await expectAccessible(page);
  await page.setViewportSize({ width: 320, height: 700 });
  await expectNoSidewaysScroll(page);
  await page.goto(`${server.url}/runs`);
  await expect(page.getByRole("link", { name: "Work with no branch" })).toBeVisible();
  await expectAccessible(page, "session-list-phone");
  await expectNoSidewaysScroll(page);
});

test("a live session needs its user, goes idle, ends and resumes on an open page", async ({ server, open, page }) => {
  const notifications = await watchNotifications(page);
  await hook(server, "SessionStart", { source: "startup" });
  await hook(server, "UserPromptSubmit", { prompt: "Read the changelog" });
  await open("/runs");
  await page.getByRole("link", { name: "Read the changelog" }).click();
  const status = page.locator(".run-title .badge").first();
  await expect(status).toHaveText("Running");
  await page.getByRole("button", { name: "Settings" }).click();
  const firstLook = page.waitForResponse(/status=running/);
  await page.getByRole("menuitemcheckbox", { name: "Notifications" }).click();
  await page.keyboard.press("Escape");
  await firstLook;

  const call = { tool_name: "WebFetch", tool_use_id: "t-1", tool_input: { url: "https://docs.example/changelog" } };
  await hook(server, "PreToolUse", call);
  await hook(server, "Notification", { notification_type: "permission_prompt", message: "Allow WebFetch?" });
  await expect(status).toHaveText("Needs you");
  const notice = page.getByRole("region", { name: "Answer in the agent's terminal" });
  await expect(notice).toContainText("runtower connect claude-code --approvals");
  await inspector(page).getByRole("tab", { name: "Overview" }).click();
  await expect(inspector(page).locator(".status")).toHaveText(["Needs you", "Needs you"]);
  await expect.poll(notifications).toEqual(["Runtower: A coding agent needs you"]);
  await hook(server, "PostToolUse", { ...call, tool_response: "Version 2" });
  await hook(server, "Stop", { last_assistant_message: "It is version 2." });
  await expect(status).toHaveText("Idle");
  await expect(rows(page).first()).toContainText("Idle");
  await expect(notice).toBeHidden();
  await expect.poll(notifications).toEqual([expect.anything(), "Runtower: A coding agent has finished"]);
  await rows(page).filter({ hasText: "WebFetch" }).first().click();
  await inspector(page).getByRole("tab", { name: "Overview" }).click();
  await expect(inspector(page)).toContainText("Destinationdocs.example");
  await expectAccessible(page, "session-idle");

  await page.getByRole("tab", { name: "Conversation" }).click();
  const steps = page.locator(".conversation-call");
  await expect(steps).toContainText(["claude-code starts a turn", "claude-code uses WebFetch"]);
  await expect(steps.last().locator(".kind-tool")).toBeVisible();

  // Hooks alone do not show every model call.
  await page.getByRole("tab", { name: "Breakdown" }).click();
  await expect(page.locator(".breakdown table").first()).toContainText("≥");
  await page.getByRole("tab", { name: "Tree" }).click();

  await hook(server, "SessionEnd", { reason: "other" });
  await expect(status).toHaveText("Completed");
  await hook(server, "SessionStart", { source: "resume" });
  await hook(server, "UserPromptSubmit", { prompt: "And the date?" });
  await expect(status).toHaveText("Running");
  await expect(freshness(page)).toHaveText("Live");
  await expect(rows(page).getByRole("img", { name: "Execution" })).toHaveCount(2);
  await expect(announcements(page)).toContainText(["Run completed", "Run resumed"]);
  await expect(figure(page, "Tokens")).toHaveText("Not reported");
});

test("an open page follows its run into the session that adopts it, and marks lower bounds", async ({
  server,
  open,
  page,
}) => {
  const send = (payload: object): Promise<Response> => server.post("/api/v1/hooks/codex", payload);
  const call = { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command: "ls" } };
  await send({ ...call, session_id: "child", tool_use_id: "t-1" });
  const [child] = (await server.get<RunPage>("/agent-runs")).items;
  await open(`/runs/${child.id}`);
  await expect(freshness(page)).toHaveText("Live");
  await send({ session_id: "root", hook_event_name: "UserPromptSubmit", prompt: "Send a scout" });
  await send({ session_id: "root", hook_event_name: "SubagentStart", agent_id: "child", agent_type: "scout" });
  const { items } = await server.get<RunPage>("/agent-runs");
  expect(items).toHaveLength(1);
  expect(items[0].id).not.toBe(child.id);
  await expect(page).toHaveURL(`${server.url}/runs/${items[0].id}`);
  await send({ ...call, session_id: "root", tool_use_id: "t-2", tool_input: { command: "pwd" } });
  await expect(rows(page).filter({ hasText: "pwd" })).toBeVisible();
  await page.goto(`${server.url}/runs/${child.id}`);
  await expect(page).toHaveURL(`${server.url}/runs/${items[0].id}`);

  // Codex's hooks do not say how a tool ended.
  await expect(figure(page, "Errors")).toHaveText("≥0");
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await expect(page.locator("[role=cell].run-errors")).toContainText("≥ 0");
});
