import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { inspector, sendRefundRun } from "./support/run-page";
import { spanId, Trace } from "./support/spans";

const FIELD = { name: "Search names, errors and payloads" };

test("an input method finds escaped text, and the query stays out of the address and storage", async ({
  page,
  context,
  server,
  open,
}) => {
  const trace = new Trace();
  await server.send([
    trace.agent("greeter", { id: 1 }),
    trace.tool("lookup", { id: 2, parent: 1, input: String.raw`{"q":"\u4f60\u597d"}` }),
  ]);
  const queries: (string | null)[] = [];
  page.on(
    "request",
    (request) => request.url().includes("/v1/search") && queries.push(new URL(request.url()).searchParams.get("q")),
  );
  await page.clock.install();
  await open("/search");
  await expect(page.getByRole("searchbox", FIELD)).toBeFocused();
  await expectAccessible(page, "search-empty");
  const session = await context.newCDPSession(page);
  await session.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await page.clock.runFor(1000);
  await session.send("Input.insertText", { text: "你好" });
  await expect(page.locator(".hit mark")).toHaveText(["你好"]);
  expect(queries).toEqual(["你好"]);
  await expect(page).toHaveURL(`${server.url}/search`);
  expect(
    await page.evaluate(() =>
      JSON.stringify([{ ...localStorage }, { ...sessionStorage }, history.state, document.title]),
    ),
  ).not.toContain("你好");

  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`${server.url}/runs/${trace.id}?span=${spanId(2)}&tab=input`);
  await expect(inspector(page)).toContainText('"q": "你好"');
  await page.goBack();
  await expect(page.locator(".hit mark")).toHaveText(["你好"]);
});

test("hits come newest first, past empty pages, and a masked secret is never found", async ({ page, server, open }) => {
  const secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYfakefake01";
  const input = { note: `a needle in ${"W".repeat(200)}`, aws_secret_access_key: secret };
  await server.send(
    Array.from({ length: 120 }, (_, age) =>
      new Trace(Date.now() - (age + 1) * 60_000).tool(`tool-${age}`, { id: 1, input }),
    ),
  );
  // A server whose scan runs out of time answers with no hits and a cursor. This makes its first answer such a page.
  await page.route(
    /v1\/search\?(?!.*cursor)/,
    async (route) => route.fulfill({ json: { ...(await (await route.fetch()).json()), items: [] } }),
    { times: 1 },
  );
  await open("/search");
  const field = page.getByRole("searchbox", FIELD);
  await field.fill("NEEDLE");
  await expect(page.locator(".hit b").first()).toHaveText("tool-50");
  await field.fill("a needle");
  await expect(page.locator(".hit b")).toHaveText(Array.from({ length: 50 }, (_, age) => `tool-${age}`));
  await expectAccessible(page, "search-hits");
  await page.getByRole("button", { name: "Find older hits" }).click();
  await expect(page.locator(".hit")).toHaveCount(100);
  await page.setViewportSize({ width: 320, height: 700 });
  await expectNoSidewaysScroll(page);
  await field.fill(secret);
  await expect(page.getByRole("heading", { name: "No run holds this text" })).toBeVisible();
});

test("a run's own payloads can be searched", async ({ page, server, open }) => {
  await sendRefundRun(server);
  const trace = await sendRefundRun(server);
  await open(`/runs/${trace.id}`);
  await page.getByRole("searchbox").first().fill("grinder arrived");
  await page.getByRole("button", { name: "Search in payloads" }).click();
  await expect(page.locator(".hit mark")).toHaveText(["grinder arrived"]);
  await page.locator(".hit").click();
  await expect(inspector(page)).toContainText("My grinder arrived cracked.");
  await expectAccessible(page, "search-in-run");
});
