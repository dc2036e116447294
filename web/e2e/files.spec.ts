import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Page } from "@playwright/test";
import { graphNode, supportRun } from "./support/agents";
import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { exportRequest, spanId, Trace } from "./support/spans";

const HOSTILE = `</script><!--<script>document.title="owned"</script><img src="x" onerror="document.title='owned'">`;

async function exportAs(page: Page, title: RegExp): Promise<string> {
  await page.getByRole("button", { name: "Export" }).click();
  const downloading = page.waitForEvent("download");
  await page.getByRole("menuitem", { name: title }).click();
  const download = await downloading;
  const path = test.info().outputPath(download.suggestedFilename());
  await download.saveAs(path);
  return path;
}

/** Gives every request and socket other than the file's own, as they are made. */
async function openFile(page: Page, path: string, query = ""): Promise<string[]> {
  const [url, requests] = [pathToFileURL(path).href + query, [] as string[]];
  await page.goto("about:blank");
  page.on(
    "request",
    (request) => /^(data|blob):/.test(request.url()) || request.url() === url || requests.push(request.url()),
  );
  page.on("websocket", (socket) => requests.push(socket.url()));
  await page.goto(url);
  return requests;
}

async function drag(page: Page, type: string, files: Record<string, string>): Promise<void> {
  const dataTransfer = await page.evaluateHandle((files) => {
    const transfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
    return transfer;
  }, files);
  await page.dispatchEvent("main", type, { dataTransfer });
}

test("an exported page opens 10,000 spans from disk, with no server and no request", async ({ server, page, open }) => {
  const trace = new Trace();
  const tools = Array.from({ length: 9_997 }, (_, index) =>
    trace.tool("look_up", { id: index + 3, parent: 1, input: { shelf: index }, output: "In stock" }),
  );
  await server.send([
    trace.agent(HOSTILE, { id: 1, end: 11_000 }),
    trace.model("gpt-4o", { id: 2, parent: 1, tokens: [900, 40], input: "Where is the 你好 tea?", output: HOSTILE }),
    ...tools,
    trace.tool("refund", { id: 10_000, parent: 1, input: '{"id":9007199254740993}', error: "Card declined" }),
  ]);
  await open(`/runs/${trace.id}`);
  const file = await exportAs(page, /^HTML page This/);
  const requests = await openFile(page, file);
  await server.stop();

  await expect(page.getByRole("heading", { level: 1 })).toHaveText(HOSTILE);
  await expect(page.getByRole("treegrid")).toHaveAttribute("aria-rowcount", "10001");
  await page.getByRole("button", { name: /First failure/ }).click();
  await expect(page.locator(".inspector")).toContainText("Card declined");
  await page.getByRole("tab", { name: "Input" }).click();
  await expect(page.locator(".inspector")).toContainText("9007199254740993");
  await page.reload();
  await expect(page.locator(".inspector")).toContainText("9007199254740993");
  await expectAccessible(page, "exported");
  await page.getByRole("tab", { name: "Conversation" }).click();
  const conversation = page.getByRole("region", { name: "Conversation" });
  await expect(conversation).toContainText("Where is the 你好 tea?");
  await expect(conversation).toContainText("onerror");
  await page.getByRole("tab", { name: "Breakdown" }).click();
  await expect(page.getByRole("row", { name: /look_up/ })).toContainText("9,997");
  await expect(page.getByRole("button", { name: /^(Export|Stop|Retry)$/ })).toHaveCount(0);
  expect(await page.title()).toContain(HOSTILE);
  expect(requests.filter((url) => !url.startsWith(pathToFileURL(file).href))).toEqual([]);
});

test("an exported page draws its graph, with evidence and no link out of the file", async ({ server, page, open }) => {
  const trace = new Trace();
  await server.send(supportRun(trace));
  await open(`/runs/${trace.id}`);
  const file = await exportAs(page, /^HTML page This/);
  const requests = await openFile(page, file);
  await server.stop();

  await page.getByRole("tab", { name: "Graph" }).click();
  await graphNode(page, "Model claude-haiku-4-5, 1 call, 1 completed").click();
  await expectAccessible(page, "exported-graph");
  await page.getByRole("button", { name: "writer calls claude-haiku-4-5" }).click();
  await expect(page.getByRole("dialog", { name: "writer calls claude-haiku-4-5" })).toContainText("1 source record");
  await expect(page.getByRole("dialog").getByRole("link")).toHaveCount(0);
  expect(requests.filter((url) => !url.startsWith(pathToFileURL(file).href))).toEqual([]);
});

test("the menu saves each format, and a page without payloads says so", async ({ server, page, open }) => {
  const trace = new Trace();
  await server.send([
    trace.agent("support", { id: 1, end: null }),
    trace.model("gpt-4o", { id: 2, parent: 1, tokens: [900, 40], input: "Private words", output: "Private reply" }),
  ]);
  await server.post(`/api/v1/control/runs/${trace.id}/approvals`, {
    id: "a",
    spanId: spanId(1),
    prompt: "Private question",
    action: { usd: 5 },
  });
  await open(`/runs/${trace.id}`);
  await expect(page.getByRole("button", { name: "Approve", exact: true })).toBeEnabled();
  await page.getByRole("button", { name: "Export" }).click();
  await expectAccessible(page, "export-menu");
  await page.keyboard.press("Escape");
  expect(readFileSync(await exportAs(page, /^Markdown/), "utf8")).toContain("Private reply");
  expect(JSON.parse(readFileSync(await exportAs(page, /^OTLP/), "utf8")).resourceSpans).toHaveLength(1);
  expect(await exportAs(page, /bundle/)).toMatch(/run-\w{8}\.runtower$/);

  const requests = await openFile(page, await exportAs(page, /without payloads/), `?span=${spanId(2)}&tab=input`);
  await expect(page.getByText("This export does not include inputs and outputs.")).toBeVisible();
  await expect(page.locator("body")).not.toContainText("Private");
  await expect(page.getByRole("button", { name: "Approve", exact: true, disabled: false })).toHaveCount(0);
  await expectAccessible(page, "exported-bare");
  expect(requests).toEqual([]);
});

test("a dropped file opens as a run, and one that cannot be read says why", async ({ page, open, expectedErrors }) => {
  const trace = new Trace();
  const large = trace.tool("read", { id: 2, parent: 1, output: "tea ".repeat(200_000) });
  const good = JSON.stringify(exportRequest([trace.agent("support", { id: 1 }), large]), null, 2);
  await open("/runs");
  await drag(page, "dragenter", { "trace.json": good });
  await expect(page.getByText("Drop to import")).toBeVisible();
  await expectAccessible(page, "drop-target");
  await drag(page, "drop", { "trace.json": `\ufeff${good}` });
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("support");

  expectedErrors.push(/status of 400/);
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  const choosing = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Import" }).click();
  const file = (name: string, text: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  await (await choosing).setFiles([file("trace.json", good), file("notes.txt", "\nDear diary")]);
  const report = page.getByRole("dialog", { name: "Imported 1 file" });
  await expect(report).toContainText("notes.txt, line 2: this is not a JSON object");
  await expectAccessible(page, "import-report");
});
