import { readFile } from "node:fs/promises";
import type { Locator, Page } from "@playwright/test";
import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { noisePng } from "./support/png";
import { inspector, row } from "./support/run-page";
import { spanId, Trace } from "./support/spans";

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

const at = (trace: Trace, id: number): string => `/runs/${trace.id}?span=${spanId(id)}`;
const tab = (page: Page, name: string): Locator => inspector(page).getByRole("tab", { name });
const button = (page: Page, name: string | RegExp): Locator => inspector(page).getByRole("button", { name });
const clipboard = (page: Page): Promise<string> => page.evaluate(() => navigator.clipboard.readText());
const said = (role: string, content: string): unknown => ({ role, parts: [{ type: "text", content }] });

test("a model call reads as a chat, with its history folded, its edit as a diff and its tokens by class", async ({
  page,
  server,
  open,
}) => {
  const trace = new Trace();
  const history = [said("system", "You fix tests."), said("user", "Fix the flaky checkout test")];
  const call = (id: string, name: string, text: string, input: unknown): unknown => ({
    role: "assistant",
    finish_reason: "tool_call",
    parts: [
      { type: "text", content: text },
      { type: "tool_call", id, name, arguments: input },
    ],
  });
  const run = call("c1", "bash", "Running the test again.", { command: "npm test checkout" });
  const failure = 'FAIL tests/checkout.test.ts:42\n  expected "$53.90", received "$49.00"';
  const edit = {
    file_path: "checkout.test.ts",
    old_string: "read(cart.total);",
    new_string: "await cart.settled();\nread(cart.sum);",
  };
  const exception = {
    "exception.type": "ExitCode",
    "exception.message": "exit 1",
    "exception.stacktrace": "at run (shell.ts:9)",
  };
  await server.send([
    trace.agent("coding-agent", { id: 1, start: 0, end: 9000 }),
    trace.model("claude-sonnet-4-5", { id: 2, parent: 1, start: 10, input: history, output: [run], tokens: [900, 40] }),
    trace.tool("bash", {
      id: 3,
      parent: 1,
      start: 200,
      input: { command: "npm test checkout" },
      error: "exit 1",
      attributes: { "gen_ai.tool.call.id": "c1" },
      events: [{ name: "exception", at: 250, attributes: exception }],
    }),
    trace.model("claude-sonnet-4-5", {
      id: 4,
      parent: 1,
      start: 400,
      end: 7200,
      tokens: [130_213, 412],
      input: [...history, run, { role: "tool", parts: [{ type: "tool_call_response", id: "c1", response: failure }] }],
      output: [call("c2", "edit_file", "The test reads the total before tax arrives.", edit)],
      attributes: { "gen_ai.usage.cache_read.input_tokens": 128_955, "gen_ai.usage.cache_creation.input_tokens": 1253 },
    }),
    trace.tool("edit_file", {
      id: 5,
      parent: 1,
      start: 7300,
      input: edit,
      attributes: { "gen_ai.tool.call.id": "c2" },
    }),
  ]);
  await open(at(trace, 4));
  const panel = inspector(page);
  await expect(panel.locator(".usage-card")).toContainText(
    /Uncached input5 .*Cache read128,955 .*Cache write1,253 .*est\. cost130,625/,
  );
  await expect(panel).toContainText('expected "$53.90"');
  await expect(panel.locator("ins")).toHaveText(["+await cart.settled();", "+read(cart.sum);"]);
  await expect(panel).not.toContainText("You fix tests.");
  await expectAccessible(page, "inspector-chat");
  await button(page, "3 messages unchanged since the previous call").click();
  await expect(panel).toContainText("You fix tests.");

  await button(page, "Go to span").last().click();
  await expect(panel.getByRole("heading", { level: 2 })).toHaveText("edit_file");
  await expect(panel).toContainText("No output was sent.");
  await button(page, "Show as sent").click();
  await expect(panel.getByRole("tree")).toContainText('"old_string"');
  await button(page, "Previous span").click();
  await expect(row(page, 4)).toHaveAttribute("aria-selected", "true");

  await row(page, 3).click();
  await expect(tab(page, "Error")).toHaveAttribute("aria-selected", "true");
  await expect(panel.getByRole("tabpanel")).toContainText(/exit 1.*npm test checkout.*shell\.ts:9/s);
  await expectAccessible(page, "inspector-error");
  for (const [name, text] of [
    ["Overview", spanId(3)],
    ["Attributes", "gen_ai.tool.name"],
    ["Events", "exception.type"],
    ["Raw", "execute_tool bash"],
  ] as const) {
    await tab(page, name).click();
    await expect(panel.getByRole("tabpanel")).toContainText(text);
    await expectAccessible(page, `inspector-${name.toLowerCase()}`);
  }
  await button(page, "Copy link to span").click();
  await expect.poll(() => clipboard(page)).toBe(`${server.url}${at(trace, 3)}&tab=raw`);
  await panel.getByRole("navigation", { name: "Ancestors" }).getByRole("button", { name: "coding-agent" }).click();
  await expect(panel.getByRole("heading", { level: 2 })).toHaveText("coding-agent");
});

test("text arrives exactly, secrets are masked, and nothing of it leaves the view", async ({ page, server, open }) => {
  const trace = new Trace();
  const secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYfakefake01";
  const input = String.raw`{"q":"\u4f60\u597d","id":9007199254740993,"nul":"a\u0000b","file":"txt.\u202eexe","aws_secret_access_key":"${secret}","auth_types":["BASIC"],"max_tokens":5}`;
  await server.send([
    trace.tool("a\0b", { id: 1, input, attributes: { big: 9_007_199_254_740_993n } }),
    trace.model("m", { id: 2, parent: 1, input: "hi", output: [{ voice: "unknown shape" }] }),
  ]);
  const leaks: string[] = [];
  page.on("console", (message) => leaks.push(message.text()));
  page.on("request", (request) => leaks.push(decodeURIComponent(request.url())));
  await open(at(trace, 1));
  const panel = inspector(page);
  await expect(panel.getByRole("heading", { level: 2 })).toHaveText("aNULb");
  await expect(panel.getByRole("treeitem")).toHaveText([
    "{",
    '"q": "你好",',
    '"id": 9007199254740993,',
    '"nul": "aNULb",',
    '"file": "txt.U+202Eexe",',
    /^"aws_secret_access_key": Masked: [\w-]+,$/,
    '"auth_types": [',
    '"BASIC"',
    '"max_tokens": 5',
  ]);
  await expectAccessible(page, "inspector-exact");
  await button(page, "Copy input").click();
  await expect.poll(() => clipboard(page)).toMatch(/"q": "你好",\n {2}"id": 9007199254740993,.*\[REDACTED:/s);
  await tab(page, "Attributes").click();
  await expect(panel.locator(".attribute", { hasText: /^big/ })).toHaveText("big9007199254740993");
  await expect(panel).not.toContainText(secret);

  await row(page, 2).click();
  await tab(page, "Input").click();
  await expect(panel.locator(".message-parts").first()).toHaveText("hi");
  await expect(panel.getByRole("tree")).toContainText('"voice": "unknown shape"');
  const kept = await page.evaluate(() =>
    JSON.stringify([{ ...localStorage }, { ...sessionStorage }, history.state, location.href, document.cookie]),
  );
  expect([kept, ...leaks].join()).not.toMatch(/你好|9007199254740993|unknown shape|fakefake/);
});

test("200 KB of JSON opens folded, and can be searched and walked by keyboard", async ({ page, server, open }) => {
  const trace = new Trace();
  const orders = Array.from({ length: 2500 }, (_, index) => ({
    order: { lines: [{ sku: `sku-${index}.`, note: "x".repeat(32) }] },
  }));
  await server.send([trace.tool("load", { id: 1, input: { orders, done: true } })]);
  await open(at(trace, 1));
  const tree = inspector(page).getByRole("tree");
  const active = tree.getByRole("treeitem", { selected: true });
  await expect(tree.getByRole("treeitem")).toHaveText(["{", '"orders": […] 2,500 items,', '"done": true']);
  await tree.focus();
  for (const key of ["ArrowDown", "ArrowRight", "End", "ArrowUp"]) await page.keyboard.press(key);
  await expect(active).toHaveText("Show later (2,400 more)");
  for (const key of ["ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
  await expect(tree.getByRole("treeitem")).toHaveCount(3);

  await page.getByRole("searchbox", { name: "Find in JSON" }).fill("SKU-234");
  await page.keyboard.press("Shift+Enter");
  await expect(inspector(page)).toContainText("11 of 11");
  await expect(active).toHaveText('"sku": "sku-2349.",');
  await expect(active).toBeInViewport();
  expect(await tree.getByRole("treeitem").count()).toBeLessThan(130);
  await expectAccessible(page, "inspector-json");
  await tree.press("c");
  await expect.poll(() => clipboard(page)).toBe("sku-2349.");
});

test("a long payload says that it is truncated, pages, and downloads whole; a 6 MB image shows", async ({
  page,
  server,
  open,
}) => {
  const trace = new Trace();
  const log = Array.from({ length: 30_000 }, (_, line) => `line ${line} 你好`).join("\n");
  const image = `data:image/png;base64,${noisePng(1230).toString("base64")}`;
  expect(image.length).toBeGreaterThan(6_000_000);
  await server.send([
    trace.tool("tail", { id: 1, output: log }),
    trace.tool("screenshot", { id: 2, parent: 1, output: { image } }),
  ]);
  await open(at(trace, 1));
  await expect(inspector(page)).toContainText(/Truncated: only the first 26\d\.\d KB of 5\d\d\.\d KB loaded/);
  await expectAccessible(page, "inspector-truncated");
  await button(page, "Load more").click();
  await expect(inspector(page)).toContainText(/only the first 52\d\.\d KB/);
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download all").click()]);
  expect(await readFile(await download.path(), "utf8")).toBe(log);

  await row(page, 2).click();
  await expect(inspector(page).getByRole("img", { name: "Stored PNG" })).toHaveJSProperty("naturalWidth", 1230);
  expect(await page.locator("main").innerText()).not.toContain("iVBOR");
  await expectAccessible(page, "inspector-image");
});

test("hostile HTML and Markdown stay text and fetch nothing", async ({ page, server, open }) => {
  const trace = new Trace();
  const text = `# Plan\n\n**Bold** <img src="/planted/a" onerror="document.title='run'"> ![pixel](${server.url}/planted/b)\n\n<script>document.title='run'</script>\n\n[bad](javascript:alert(1)) [here](/planted/c) [good](${server.url}/healthz)\n\n- [x] done\n\n| a | b |\n|---|---|\n| 1 | x\u202ey |`;
  await server.send([trace.model("m", { id: 1, output: text })]);
  const requested: string[] = [];
  page.on("request", (request) => requested.push(request.url()));
  await open(at(trace, 1));
  const message = inspector(page).locator(".message-parts");
  await expect(message).toContainText("**Bold** <img");
  await button(page, "Markdown").click();
  await expect(message.locator("strong")).toHaveText("Bold");
  await expect(message).toContainText(/<img src=.*Image not fetched: pixel.*<script>.*xU\+202Ey/s);
  await expect(message.locator("img, script")).toHaveCount(0);
  await expect(message.getByRole("link")).toHaveText(["good"]);
  await expectAccessible(page, "inspector-markdown");
  expect(requested.filter((url) => url.includes("planted"))).toEqual([]);
});

test("loading, failure, refusal and absence are told apart; pages are cached and obsolete requests aborted", async ({
  page,
  server,
  open,
  expectedErrors,
}) => {
  expectedErrors.push(/Failed to load resource/);
  const trace = new Trace();
  const documents = JSON.stringify([{ id: "kb-7", score: 0.92, content: "Refunds take five days." }]);
  await server.send([
    trace.tool("first", { id: 1, input: { city: "Oslo" } }),
    trace.span("hidden", {
      id: 2,
      parent: 1,
      attributes: { "openinference.span.kind": "CHAIN", "input.value": "__REDACTED__" },
    }),
    trace.span("kb", {
      id: 3,
      parent: 1,
      attributes: { "gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents },
    }),
  ]);
  const payload = `**/spans/${spanId(1)}/payload?*`;
  const panel = inspector(page);
  await page.route(payload, () => {});
  const asked = page.waitForRequest(payload);
  await open(at(trace, 1));
  const request = await asked;
  await expect(panel.getByRole("status", { name: "Loading the input" })).toBeVisible();
  await Promise.all([page.waitForEvent("requestfailed", (failed) => failed === request), row(page, 2).click()]);
  await expect(panel).toContainText("The sender hid this input.");

  await page.route(payload, (route) => route.fulfill({ status: 403, json: { code: "FORBIDDEN", message: "No." } }));
  await row(page, 1).click();
  await expect(panel).toContainText("Your access does not include inputs and outputs.");
  await row(page, 3).click();
  await expect(panel.getByRole("listitem")).toHaveText(/kb-7Score 0.92Refunds take five days\./);
  await expectAccessible(page, "inspector-documents");

  await page.route(payload, (route) => route.abort());
  await row(page, 1).click();
  await expect(panel.getByRole("alert")).toContainText("The input could not be loaded.");
  await expectAccessible(page, "inspector-failure");
  await page.unroute(payload);
  await button(page, "Try again").click();
  await expect(panel).toContainText("Oslo");

  await page.route(payload, (route) => route.abort());
  await row(page, 3).click();
  await expect(panel).toContainText("kb-7");
  await row(page, 1).click();
  await expect(panel).toContainText("Oslo");
});

test("streamed text gives way to the final output", async ({ page, server, open }) => {
  const trace = new Trace();
  await server.send([trace.model("m", { id: 1, end: null, input: "Status?" })]);
  await open(at(trace, 1));
  await expect(inspector(page)).toContainText("No output yet.");
  await server.post(`/api/v1/control/runs/${trace.id}/text`, {
    chunks: [{ spanId: spanId(1), index: 0, text: "On its way. " }],
  });
  await expect(inspector(page).locator(".streamed-text")).toContainText("On its");
  await server.send([trace.model("m", { id: 1, input: "Status?", output: "Delivered." })]);
  await expect(inspector(page).locator(".message-parts")).toHaveText(["Status?", "Delivered."]);
  await expect(inspector(page).locator(".streamed-text")).toHaveCount(0);
});

test("long ids and wide keys fit a 320 px drawer", async ({ page, server, open }) => {
  const trace = new Trace();
  const long = "W".repeat(200);
  const input = { [long]: { [long]: long } };
  const output = [{ role: "assistant", parts: [{ type: "tool_call", id: long, name: long, arguments: input }] }];
  await server.send([
    trace.agent(long, { id: 1 }),
    trace.model(long, {
      id: 2,
      parent: 1,
      input: long,
      output,
      tokens: [1200, 30],
      error: long,
      attributes: { [long]: long },
    }),
  ]);
  await page.setViewportSize({ width: 320, height: 700 });
  await open(at(trace, 2));
  for (const name of ["Overview", "Error", "Attributes", "Raw", "Input"]) {
    await tab(page, name).click();
    await expect(inspector(page).getByRole("tabpanel")).toContainText(long);
    await expectNoSidewaysScroll(page);
    expect(await page.locator(".inspector-scroll").evaluate((box) => box.scrollWidth - box.clientWidth), name).toBe(0);
  }
  await expectAccessible(page, "inspector-320");
});
