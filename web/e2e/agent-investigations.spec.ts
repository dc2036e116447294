import { Agent } from "./support/agent";
import {
  agentPage,
  cell,
  fact,
  graphNode,
  panel,
  selectedSpan,
  sendBlockedSession,
  sendSupportRun,
  showSection,
  steps,
  supportRun,
  tableRow,
  total,
} from "./support/agents";
import { expect, test } from "./support/fixtures";
import { Trace } from "./support/spans";

test("an agent that is still running: its phase, its last steps, its newest trace", async ({ server, open, page }) => {
  const agent = await Agent.start(server);
  await open("/runs");
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Agents" }).click();
  const row = tableRow(page.getByRole("table", { name: "Agents" }), "support");
  await expect(cell(row, "Phase")).toHaveText("Running a tool");
  await row.getByRole("link", { name: "support" }).click();
  await expect(page.locator(".agent-title .badge")).toHaveText("Running a tool");
  await expect(page.locator(".agent-identity")).toContainText(/Last seen\s(just now|\d+[sm] ago)/);
  const phases = panel(page, "Execution phases");
  await expect(phases.locator(".phase-rows")).toContainText("Running");
  await expect(phases.locator(".stretch.open")).toHaveAttribute("title", /^Tool, .* so far$/);

  await showSection(page, "Sequence");
  await expect(steps(page).last()).toContainText(/payments\.refund.*Running/);
  await showSection(page, "Traces");
  await page.getByRole("table", { name: "Traces" }).getByRole("rowheader").getByRole("link").click();
  await expect(page).toHaveURL(new RegExp(`trace=${agent.trace.id}`));
  const tool = page.getByRole("treegrid", { name: "Spans" }).getByRole("row", { name: /payments\.refund/ });
  await expect(tool).toContainText("Running");
  await agent.end("completed");
  await expect(page.locator(".agent-title .badge")).toHaveText("Completed");
  await expect(tool).not.toContainText("Running");
  await page.getByRole("link", { name: "Open the run page" }).click();
  await expect(page).toHaveURL(`${server.url}/runs/${agent.trace.id}`);
});

test("a slow tool: its p95, its slowest call, that call in the waterfall", async ({ server, open, page }) => {
  await sendSupportRun(server);
  await open(await agentPage(server, "support"));
  const tools = page.getByRole("table", { name: "Tools and retrieval" });
  await expect(cell(tableRow(tools, "carrier.track"), "p95")).toHaveText(/^(8\.9|9\.0|9\.1)s$/);
  await expect(cell(tableRow(tools, "orders.get"), "p95")).toHaveText("40ms");
  await tools.getByRole("link", { name: "carrier.track" }).click();
  await expect(steps(page)).toHaveText([/carrier\.track.*9\.0s$/, /carrier\.track.*Failed300ms$/]);
  const chosen = page.getByRole("region", { name: "The chosen step" });
  await expect(fact(chosen, "Span")).toHaveText("0000000000000007");
  await chosen.getByRole("button", { name: /^Record \d+$/ }).click();
  await expect(chosen.getByRole("tree")).toContainText("resourceSpans");
  await chosen.getByRole("link", { name: "Show in the waterfall" }).click();
  await expect(selectedSpan(page)).toContainText(/carrier\.track.*9\.0s/);
});

test("a subagent at fault: from the graph to its records, its errors and its trace", async ({ server, open, page }) => {
  await sendSupportRun(server);
  await open(await agentPage(server, "support"));
  await expect(total(page, "Errors")).toHaveText("1");
  await page.getByRole("radio", { name: "This agent" }).check();
  await expect(total(page, "Errors")).toHaveText("0");
  await expect(graphNode(page, /^Agent orders/)).toHaveCount(0);
  await page.getByRole("radio", { name: "With descendants" }).check();

  await graphNode(page, "Tool carrier.track, 2 requests, 1 completed, 1 failed").click();
  const evidence = page.getByRole("dialog");
  await expect(fact(evidence, "Grouping key")).toHaveText(/^tool:.+:carrier\.track$/);
  await evidence.getByRole("link", { name: "Exact records" }).click();
  await expect(steps(page)).toHaveText([/orders.*carrier\.track.*Failed/, /orders.*carrier\.track/]);
  await page.getByRole("link", { name: "Open orders" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("orders");
  await expect(total(page, "Tool calls")).toHaveText("4");
  await page.getByRole("link", { name: "Errors: 1" }).click();
  await expect(steps(page)).toHaveCount(1);
  await page.getByRole("link", { name: "Show in the waterfall" }).click();
  await expect(selectedSpan(page)).toContainText("The carrier is down");
});

test("a token spike: its step in time, the model behind it, the call", async ({ server, open, page }) => {
  await server.send([...supportRun(new Trace(Date.now() - 5 * 3_600_000), 180_000), ...supportRun(new Trace())]);
  await open(`${await agentPage(server, "support")}?view=analytics`);
  await expect(total(page, "Tokens")).toHaveText("182.5k");
  const tokens = panel(page, "Tokens over time");
  await tokens.getByRole("radio", { name: "Table" }).check();
  await tableRow(tokens, /18\d\.\dk/)
    .getByRole("link")
    .click();
  await expect(page).toHaveURL(/from=.*to=/);
  await expect(total(page, "Runs")).toHaveText("1");
  const haiku = tableRow(page.getByRole("table", { name: "Models" }), "claude-haiku-4-5");
  await expect(cell(haiku, "Tokens")).toHaveText("180.1k");
  await expect(cell(haiku, "Cost")).toHaveText(/^est\. \$0\.18/);
  await haiku.getByRole("link").click();
  await expect(steps(page)).toHaveText([/writer.*claude-haiku-4-5/]);
  await expect(fact(page.locator("main"), "Input tokens")).toHaveText("180,000");
});

test("a block, and then what: the rule, what followed, and silence as silence", async ({ server, open, page }) => {
  await sendBlockedSession(server);
  await open(`${await agentPage(server, "claude")}?view=decisions`);
  await expect(total(page, "Enforced blocks")).toHaveText("2");
  await expect(total(page, "Would block")).toHaveText("0");
  const outcomes = panel(page, "Hook outcomes");
  await outcomes.getByRole("radio", { name: "Table" }).check();
  const blockedByStep = await cell(outcomes, "Blocked").allTextContents();
  expect(blockedByStep.reduce((sum, count) => sum + Number(count), 0)).toBe(2);

  const decisions = page.locator(".recovery > li");
  await expect(decisions).toHaveText([/Blocked.*origin release/, /Blocked.*origin main/]);
  await expect(decisions.first().getByRole("listitem")).toHaveText(["Nothing further was seen"]);
  await expect(decisions.last().getByRole("listitem").first()).toContainText(/Read.*CONTRIBUTING\.md/);
  await decisions.last().getByRole("button", { name: "Details" }).click();
  await expect(fact(page.getByRole("dialog"), "Rule")).toHaveText("no-force-push");
  await expect(fact(page.getByRole("dialog"), "Enforced")).toHaveText("Yes");
  await page.getByRole("dialog").getByRole("link", { name: "Show in the waterfall" }).click();
  await expect(selectedSpan(page)).toContainText("origin main");
});

test("an empty panel: No data, 0 and Not reported differ, and coverage names the fix", async ({
  server,
  open,
  page,
}) => {
  await sendBlockedSession(server);
  await open(`${await agentPage(server, "claude")}?to=2020-01-01T00:00:00Z`);
  await expect(total(page, "Tool calls")).toHaveText("No data");
  await expect(page.getByRole("heading", { name: "No data" })).toBeVisible();
  await page.getByRole("button", { name: "Clear the time range and filters" }).click();

  await expect(total(page, "Tool calls")).toHaveText("3");
  await expect(total(page, "Turns")).toHaveText("0");
  await expect(total(page, "Model calls")).toHaveText("Not reported");
  await expect(total(page, "Tokens")).toHaveText("Not reported");
  await expect(panel(page, "Models")).toContainText(
    /Not reported.*has sent no model calls.*runtower connect claude-code/,
  );
  await panel(page, "Models").getByRole("link", { name: "See the coverage" }).click();
  const signals = page.locator(".signals li");
  await expect(signals.filter({ hasText: /^Hooks/ })).toContainText("In every run");
  await expect(signals.filter({ hasText: /^Token counts/ })).toContainText(/Never sent.*runtower connect claude-code/);
});
