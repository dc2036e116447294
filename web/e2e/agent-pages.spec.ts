import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { AgentView } from "../src/api/schema.gen";
import { Agent, banner, cards, decide } from "./support/agent";
import {
  agentPage,
  cell,
  expectLoaded,
  fact,
  graphNode,
  panel,
  sendBlockedSession,
  sendSupportRun,
  showSection,
  steps,
  tableRow,
  total,
} from "./support/agents";
import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { FIXTURES, sendSession } from "./support/recordings";
import { Trace } from "./support/spans";

const SECTIONS = ["Overview", "Sequence", "Decisions", "Analytics", "Traces", "Coverage"];

test("the directory sorts, searches and groups, and activity opens one root session", async ({
  server,
  open,
  page,
}) => {
  await sendSupportRun(server);
  await sendBlockedSession(server);
  await server.send([new Trace().agent("writer", { id: 1 })], { "service.name": "newsroom" });
  await open("/agents");
  const directory = page.getByRole("table", { name: "Agents" });
  const names = directory.getByRole("rowheader").getByRole("link");
  await expect(names).toHaveCount(5);
  await directory.getByRole("button", { name: "Tool calls" }).click();
  await expect(names.first()).toHaveText("orders");
  await page.getByLabel("Group by name").check();
  await expect(names).toHaveCount(4);
  await directory.getByRole("button", { name: "2 agents" }).click();
  await expect(names).toHaveText(["writer", "writer"]);

  await page.getByRole("link", { name: "Activity of all agents" }).click();
  await expect(total(page, "Runs")).toHaveText("3");
  await expect(cell(tableRow(panel(page, "Spend by model"), "claude-sonnet-4-5"), "Tokens")).toHaveText("1.0k");
  await expect(panel(page, "Spend by folder")).toContainText("/srv/shop");
  const session = tableRow(panel(page, "Root sessions"), "Publish the fix");
  await expect(cell(session, "Decisions")).toHaveText("2 blocked");
  await session.getByRole("link", { name: "Publish the fix" }).click();
  await expect(total(page, "Runs")).toHaveText("1");
  await expect(graphNode(page, /^Session Session start/)).toBeVisible();
  await expect(steps(page).first()).toContainText("Session start");

  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill("orders");
  await page.getByRole("option", { name: /Go to the agent orders/ }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("orders");
});

test("every link keeps the scope", async ({ server, open, page }) => {
  const trace = await sendSupportRun(server);
  await sendSupportRun(server);
  const path = await agentPage(server, "support");
  const { executions } = await server.get<AgentView>(`${path}?runId=${trace.id}&descendants=false`);
  const [{ id: execution, lifecycleId: lifecycle }] = executions;
  const scope = { connector: "opentelemetry", lifecycle, execution, last: "1h", trace: trace.id };
  /** A link may set the one part that it is about. Only the run's own page is outside the scope. */
  const expectScopeInLinks = async (kept: Record<string, string>): Promise<void> => {
    await expectLoaded(page);
    const hrefs = await page
      .locator("main a")
      .evaluateAll((links) => links.map((link) => (link as HTMLAnchorElement).href));
    expect(hrefs.length).toBeGreaterThan(0);
    const losing = hrefs.filter((href) => {
      const { pathname, searchParams } = new URL(href);
      const names = Object.keys(kept);
      const changed = names.filter((name) => searchParams.get(name) !== kept[name]);
      return !pathname.startsWith("/runs/") && (changed.length > 1 || names.some((name) => !searchParams.has(name)));
    });
    expect(losing).toEqual([]);
  };
  await open(`${path}?${new URLSearchParams(scope)}`);
  await expect(total(page, "Tool calls")).toHaveText("4");
  await page.getByRole("radio", { name: "This agent" }).check();
  await expect(total(page, "Tool calls")).toHaveText("0");
  for (const section of SECTIONS) {
    await showSection(page, section);
    await expectScopeInLinks({ ...scope, descendants: "false" });
  }
  await page.getByRole("radio", { name: "With descendants" }).check();
  await showSection(page, "Sequence");
  await expect(steps(page).filter({ hasText: "Agent start: orders" })).toContainText("Started by support");
  await showSection(page, "Overview");
  // The graph ignores the execution filter, and so do the records behind it.
  await graphNode(page, /^Tool orders\.get, 4 requests/).click();
  await expectScopeInLinks(scope);
  await page.getByRole("link", { name: "Exact records" }).click();
  await expect(steps(page)).toHaveCount(4);
  await page.getByRole("link", { name: "Open orders" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("orders");
  await page.reload();
  await expect(total(page, "Tool calls")).toHaveText("4");
  await page.locator("main").getByRole("link", { name: "Agents" }).click();
  await expect(page.getByRole("table", { name: "Agents" })).toBeVisible();
  await expectScopeInLinks(scope);
});

test("an approval is decided and a run stopped without leaving the page", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  await open(await agentPage(server, "support"));
  await expectLoaded(page);
  const takeCommand = await agent.attach("stoppable");
  await expect(page.getByRole("button", { name: "Stop", exact: true })).toBeVisible();
  const id = await agent.ask();
  await expect(page.locator(".agent-title .badge")).toHaveText("Waiting for a person");
  await expect(page.locator(".graph-canvas .edge.asks")).toHaveCount(1);
  await page.getByRole("button", { name: "Review" }).click();
  await expect(banner(cards(page))).toHaveText("Waiting for your decision");
  await expectAccessible(page, "agent-review");
  await decide(cards(page), "Approve");
  expect((await agent.outcome(id)).status).toBe("approved");
  await expect(banner(cards(page))).toHaveText("Approved");
  await page.keyboard.press("Escape");
  await expect(page.locator(".recovery > li")).toContainText("ApprovedRefund $249.00?");

  await agent.ask({ prompt: "And another?" });
  await page.getByRole("button", { name: "Stop", exact: true }).click();
  await page.getByRole("button", { name: "Stop the run" }).click();
  expect((await takeCommand()).runId).toBe(agent.trace.id);
  await agent.end("stopped");
  await expect(page.locator(".stoppable-runs .status")).toHaveText("Stopped");
  await expect(page.locator(".agent-title .badge")).toHaveText("Stopped");
  await expect(page.locator(".recovery > li").first()).toContainText("CancelledAnd another?");
});

test("a read-only token sees the request, and is offered no decision and no Stop", async ({ server, page }) => {
  const agent = await Agent.start(server);
  await agent.ask();
  await agent.attach("stoppable");
  const token = readFileSync(join(server.dataDir, "read-token"), "utf8").trim();
  await page.addInitScript((bearer) => localStorage.setItem("runtower.bearer", bearer), token);
  await page.goto(server.url + (await agentPage(server, "support")));
  await page.getByRole("button", { name: "Review" }).click();
  await expect(cards(page)).toContainText("This sign-in can read, but not decide.");
  await expect(page.getByRole("button", { name: /^(Approve|Deny|Stop)/, includeHidden: true })).toHaveCount(0);
});

test("a long sequence mounts few rows, pages on, and holds still as steps arrive", async ({ server, open, page }) => {
  const trace = new Trace();
  const call = (index: number) => trace.tool(`call-${index}`, { id: index + 2, parent: 1 });
  await server.send([
    trace.agent("looper", { id: 1, end: null }),
    ...Array.from({ length: 450 }, (_, index) => call(index)),
  ]);
  await open(`${await agentPage(server, "looper")}?view=sequence&only=tools&order=newest`);
  const list = page.getByRole("listbox", { name: "Steps" });
  const chosen = list.getByRole("option", { selected: true });
  await expect(chosen).toContainText("call-449");
  for (const key of ["PageDown", "PageDown", "PageDown"]) await list.press(key);
  await expect(chosen).toContainText("call-404");
  const { y } = (await chosen.boundingBox()) ?? {};
  await server.send([call(450), call(451)]);
  await expect(chosen).toHaveAttribute("aria-posinset", "48");
  await expect(chosen).toContainText("call-404");
  await expect.poll(async () => (await chosen.boundingBox())?.y).toBe(y);

  await expect(async () => {
    await list.press("End");
    await expect(chosen).toHaveAttribute("aria-posinset", "452", { timeout: 200 });
  }).toPass({ intervals: [0] });
  await expect(chosen).toContainText("call-0");
  expect(await steps(page).count()).toBeLessThan(60);
});

test("hostile names and ids stay text", async ({ server, open, page }) => {
  const name = '<img src=x onerror="alert(1)">';
  const id = "a/b?c=d#e%zz ü&<b>";
  const trace = new Trace();
  await server.send([
    trace.agent(name, { id: 1, attributes: { "gen_ai.agent.id": id } }),
    trace.tool(`<script>alert(2)</script>\u202e${"w".repeat(150)}`, { id: 2, parent: 1 }),
    trace.model("__proto__", { id: 3, parent: 1, tokens: [1, 1] }),
  ]);
  await page.setViewportSize({ width: 390, height: 844 });
  await open("/agents");
  await page.getByRole("link", { name }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  await graphNode(page, "Tool <script>alert(2)</script>\\u202e").click();
  await expect(fact(page.getByRole("dialog"), "Agent id")).toHaveText(id);
  await expectNoSidewaysScroll(page);
  await page.getByRole("link", { name: "Exact records" }).click();
  await expect(steps(page)).toHaveText([/<script>alert\(2\)<\/script>\\u202e/]);
  for (const section of SECTIONS) {
    await showSection(page, section);
    await expectLoaded(page);
    await expect(page.locator("main").locator("img, script")).toHaveCount(0);
    await expectNoSidewaysScroll(page);
  }
});

test("an agent that is not known yet opens when it arrives, and a rebuild is waited out", async ({
  server,
  open,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of (404|503)/);
  await open("/agents/late");
  await expect(page.getByRole("heading", { name: "There is no such agent" })).toBeVisible();
  await server.send([new Trace().agent("latecomer", { id: 1, attributes: { "gen_ai.agent.id": "late" } })]);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("latecomer");

  const json = { code: "UNAVAILABLE", message: "The figures are being rebuilt." };
  await page.route("**/api/v1/agent-activity?*", (route) => route.fulfill({ status: 503, json }));
  await page.goto(`${server.url}/activity`);
  await expect(page.locator("main").getByRole("alert")).toContainText(json.message);
  await page.unrouteAll();
  await expect(total(page, "Runs")).toHaveText("1");
});

test("with a recorded session, every page passes axe and fits a phone", async ({ server, open, page }) => {
  await sendSession(server, join(FIXTURES, "coding-agents", "claude-code-nested"), "claude-code");
  const { runs, overview } = await server.get<AgentView>("/agent-activity");
  const path = `/agents/${encodeURIComponent(runs[0].rootAgentId)}`;
  await sendBlockedSession(server);
  const pages = {
    directory: "/agents",
    activity: "/activity",
    overview: `${path}?view=overview`,
    sequence: `${path}?view=sequence&raw=true`,
    decisions: "/activity?view=decisions",
    analytics: `${path}?view=analytics`,
    traces: `${path}?trace=${runs[0].run.id}`,
    coverage: "/activity?view=coverage",
  };
  await open("/agents");
  for (const [name, address] of Object.entries(pages)) {
    await page.setViewportSize({ width: 1440, height: 900 });
    await page.goto(server.url + address);
    await expect(page.locator("main .panel").first()).toBeVisible();
    await expectLoaded(page);
    if (name === "sequence") {
      await expect(total(page, "Raw observations")).toHaveText(String(overview.rawObservations));
      await expect(total(page, "Logical events")).toHaveText(String(overview.logicalEvents));
      await expect(steps(page).first()).toHaveAttribute("aria-setsize", String(overview.rawObservations));
      await expect(panel(page, "Relationships and conflicts")).toContainText("Superseded");
    }
    await expectAccessible(page, `agents-${name}`);
    await page.setViewportSize({ width: 390, height: 844 });
    await expectNoSidewaysScroll(page);
    if (name === "overview") await expectAccessible(page, "agents-phone");
  }
});
