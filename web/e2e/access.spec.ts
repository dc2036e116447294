import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expectAccessible } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { inspector, row, sendRefundRun } from "./support/run-page";

test("a visitor without a sign-in is told what to run, and is sent no data", async ({
  server,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/40[13]/);
  const trace = await sendRefundRun(server);
  await page.goto(`${server.url}/runs/${trace.id}#code=not-the-code`);
  await expect(page.getByText("runtower open")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveText("That sign-in link no longer works.");
  await expectAccessible(page, "signed-out");
  expect(await page.evaluate(async (id) => (await fetch(`/api/v1/agent-runs/${id}`)).status, trace.id)).toBe(401);
});

test("signing in leaves no code in the address or content in storage, and signing out reaches every tab", async ({
  server,
  open,
  page,
  context,
}) => {
  const trace = await sendRefundRun(server);
  await open(`/runs/${trace.id}`);
  expect(page.url()).toBe(`${server.url}/runs/${trace.id}`);
  await row(page, 5).click();
  await expect(inspector(page)).toContainText("ord_7Q2M");
  expect(await page.evaluate(() => [Object.keys(localStorage), sessionStorage.length, document.cookie])).toEqual([
    ["runtower.bearer"],
    0,
    "",
  ]);

  const other = await context.newPage();
  await other.goto(page.url());
  await other.getByRole("button", { name: "Settings" }).click();
  await other.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(page.getByText("runtower open")).toBeVisible();
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
});

test("another site's page can read nothing, even while the user is signed in", async ({
  server,
  open,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/CORS|net::ERR_|WebSocket|40[13]|[Ff]ram/);
  const trace = await sendRefundRun(server);
  await open(`/runs/${trace.id}`);
  await expect(row(page, 1)).toBeVisible();
  const site = createServer((_, response) =>
    response.setHeader("Content-Type", "text/html").end("<title>Another site</title>"),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  try {
    await page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}/`);
    // It is even given the token: the origin alone must be enough to refuse it.
    const outcomes = await page.evaluate(
      async ({ url, token }) => {
        const read = (init: RequestInit): Promise<string> =>
          fetch(`${url}/api/v1/agent-runs`, init).then(
            () => "read",
            () => "refused",
          );
        const socket = new WebSocket(`${url.replace("http", "ws")}/api/v1/changes`, [
          "runtower",
          `bearer.${btoa(token).replaceAll("=", "")}`,
        ]);
        const streamed = new Promise((resolve) => {
          socket.onmessage = () => resolve("read");
          socket.onclose = () => resolve("refused");
        });
        return [
          localStorage.length,
          await read({ credentials: "include" }),
          await read({ headers: { Authorization: `Bearer ${token}` } }),
          await streamed,
        ];
      },
      { url: server.url, token: server.token },
    );
    expect(outcomes).toEqual([0, "refused", "refused", "refused"]);
  } finally {
    site.close();
    site.closeAllConnections();
  }
});
