import { agentPage, fact, graphNode, selectedSpan, sendSupportRun, steps, supportRun } from "./support/agents";
import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { Trace } from "./support/spans";

test("a new subagent appears live, and the focus stays where it was", async ({ server, open, page }) => {
  const trace = new Trace();
  await server.send([trace.agent("planner", { id: 1, end: null }), trace.tool("search", { id: 2, parent: 1 })]);
  await open(await agentPage(server, "planner"));
  await graphNode(page, /^Tool search/).focus();
  await server.send([trace.model("m-1", { id: 3, parent: 1 }), trace.agent("scout", { id: 4, parent: 1, end: null })]);
  await expect(graphNode(page, "Agent scout, 1 execution, 1 running")).toBeVisible();
  await expect(page.locator(".agent-identity")).toContainText("with 1 descendant");
  await expect(graphNode(page, /^Tool search/)).toBeFocused();
});

test("the keyboard reaches every node and edge, and the pointer an edge", async ({ server, open, page }) => {
  await sendSupportRun(server);
  await open(await agentPage(server, "support"));
  const focused = page.locator("[role=treeitem]:focus");
  const press = async (key: string, name: RegExp): Promise<void> => {
    await page.keyboard.press(key);
    await expect(focused).toHaveAccessibleName(name);
  };
  await graphNode(page, /^Agent support/).focus();
  await press("PageDown", /^Agent orders/);
  await expect(focused).toHaveAttribute("aria-level", "2");
  await press("ArrowDown", /^Tool carrier\.track/);
  await press("ArrowLeft", /^Agent orders/);
  await press("ArrowLeft", /^Agent orders.*holds 4 calls, 1 failed inside$/);
  await expect(graphNode(page, /^Tool carrier/)).toHaveCount(0);
  await press("ArrowRight", /^Agent orders, 1 execution, 1 completed$/);
  await press("End", /^Outcome/);
  await press("Home", /^Agent support/);
  await press("PageDown", /^Agent orders/);

  await page.keyboard.press("Enter");
  await page.getByRole("dialog").getByRole("button", { name: "support delegates to orders" }).press("Enter");
  const edge = page.getByRole("dialog", { name: "support delegates to orders" });
  await expect(fact(edge, "Method")).toHaveText("Derived");
  await expect(fact(edge, "Count")).toHaveText("1 time");
  await expect(edge.getByRole("link", { name: "Agent start: orders" })).toBeVisible();
  await expectAccessible(page, "graph-evidence");
  await press("Escape", /^Agent orders/);

  const box = await graphNode(page, /^Tool orders\.get/).boundingBox();
  await page.mouse.click((box?.x ?? 0) - 8, (box?.y ?? 0) + 14);
  await expect(fact(page.getByRole("dialog", { name: "orders calls orders.get" }), "Count")).toHaveText("2 times");
});

test("200 agents fold, a search and a failure find one, and depth 64 fits", async ({ server, open, page }) => {
  const [wide, deep] = [new Trace(), new Trace()];
  const workers = Array.from({ length: 200 }, (_, index) => [
    wide.agent(`worker-${index}`, { id: 10 + index, parent: 1 }),
    wide.model("m-1", { id: 1000 + index, parent: 10 + index }),
    wide.tool("fetch", { id: 2000 + index, parent: 10 + index, error: index === 137 ? "Timed out" : undefined }),
  ]);
  const levels = Array.from({ length: 65 }, (_, level) =>
    deep.agent(`level-${level}`, { id: level + 1, parent: level || undefined }),
  );
  await server.send([wide.agent("swarm", { id: 1, end: 3000 }), ...workers.flat(), ...levels]);
  await open(await agentPage(server, "swarm"));
  const agents = page.locator(".node-is-agent");
  await expect(agents).toHaveCount(201);
  await expect(page.locator(".node-is-tool")).toHaveCount(0);
  await expect(agents.nth(138)).toHaveAccessibleName(/^Agent worker-137.*1 failed inside$/);
  if (process.env.SCREENSHOTS)
    await page.locator(".graph-scroller").screenshot({ path: `${process.env.SCREENSHOTS}/graph-200.png` });
  await page.getByLabel("Failures").check();
  await expect(agents).toHaveText([/^swarm/, /^worker-137/]);
  await expect(graphNode(page, "Tool fetch, 1 request, 1 failed")).toBeVisible();
  await page.getByLabel("Failures").uncheck();
  await page.getByLabel("Find an agent").fill("worker-199");
  await expect(agents).toHaveText([/^swarm/, /^worker-199/]);

  await page.goto(server.url + (await agentPage(server, "level-0")));
  await page.getByLabel("Expand all agents").click();
  await expect(agents).toHaveCount(65);
  await expect(agents.last()).toHaveAttribute("aria-level", "65");
  if (process.env.SCREENSHOTS)
    await page.locator(".graph-scroller").screenshot({ path: `${process.env.SCREENSHOTS}/graph-64.png` });
  for (const width of [1440, 390]) {
    await page.setViewportSize({ width, height: 900 });
    await expectNoSidewaysScroll(page);
    const cutPx = () =>
      agents
        .last()
        .locator(".node-label")
        .evaluate((label) => label.scrollWidth - label.clientWidth);
    await expect.poll(cutPx).toBe(0);
  }
});

test("self-calls and cycles are named, and what began before the range is marked", async ({ server, open, page }) => {
  const trace = new Trace(Date.now() - 2 * 3_600_000);
  const lateMs = 2 * 3_600_000 - 60_000;
  const names = ["ping", "pong", "ping", "ping"];
  await server.send([
    ...names.map((name, index) => trace.agent(name, { id: index + 1, parent: index || undefined, end: lateMs + 500 })),
    trace.tool("serve", { id: 9, parent: 4, start: lateMs }),
  ]);
  await open(`${await agentPage(server, "ping")}?last=15m`);
  await expect(page.locator(".node-is-agent")).toHaveCount(2);
  await expect(page.locator(".node-is-cross-link")).toHaveText(["delegates to itself×1", "delegates to ping×1"]);
  await graphNode(page, /^Agent pong.*from before the range/).click();
  await page.getByRole("dialog").getByRole("button", { name: "ping delegates to pong" }).click();
  await expect(page.getByRole("dialog")).toContainText("It began before the time range");
  await page.getByRole("dialog").getByRole("link", { name: "Exact records" }).click();
  await expect(steps(page)).toHaveText([/Agent start: pong/]);
});

test("the run page's Graph view leads to a span and to an agent's page", async ({ server, open, page }) => {
  const trace = new Trace();
  await server.send([...supportRun(trace), ...supportRun(new Trace())]);
  const scripts: string[] = [];
  page.on("request", (request) => scripts.push(request.url()));
  await open(`/runs/${trace.id}`);
  await expect(selectedSpan(page)).toBeVisible();
  expect(scripts.filter((url) => /Graph|Agent/.test(url))).toEqual([]);
  await page.getByRole("tab", { name: "Graph" }).click();
  const haiku = graphNode(page, "Model claude-haiku-4-5, 1 call, 1 completed");
  await expect(haiku).toBeVisible();
  await expectAccessible(page, "run-graph");
  await haiku.click();
  await page.getByRole("dialog").getByRole("link", { name: "claude-haiku-4-5" }).click();
  await expect(selectedSpan(page)).toContainText("claude-haiku-4-5");
  await page.getByRole("tab", { name: "Graph" }).click();
  await haiku.click();
  await page.getByRole("dialog").getByRole("link", { name: "Open writer" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("writer");
  await expect(graphNode(page, "Model claude-haiku-4-5, 2 calls, 2 completed")).toBeVisible();
});
