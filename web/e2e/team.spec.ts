import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Page } from "@playwright/test";
import type { TokenPage } from "../src/api/schema.gen";
import { Agent, cards, decide } from "./support/agent";
import { expectAccessible, expectNoSidewaysScroll } from "./support/checks";
import { expect, test } from "./support/fixtures";
import { CLIENT_SECRET, startProvider } from "./support/identity-provider";
import { inspector, row, sendRefundRun } from "./support/run-page";
import { BINARY } from "./support/server";
import { exportRequest, Trace } from "./support/spans";
import { startTlsProxy } from "./support/tls-proxy";

test.use({ ignoreHTTPSErrors: true });

async function checkWideAndNarrow(page: Page, name: string): Promise<void> {
  await page.setViewportSize({ width: 360, height: 740 });
  await expectNoSidewaysScroll(page);
  await expectAccessible(page, `${name}-narrow`);
  await page.setViewportSize({ width: 1440, height: 900 });
  await expectAccessible(page, name);
}

async function chooseSetting(page: Page, name: string): Promise<void> {
  await page.getByRole("button", { name: "Settings" }).click();
  await page.getByRole("menuitem", { name }).click();
}

test("an admin makes a token, sees it once, and revoking it signs its holder out", async ({
  server,
  open,
  page,
  browser,
}) => {
  const trace = await sendRefundRun(server);
  const body = JSON.stringify(exportRequest([new Trace().agent("lab work", { id: 1 })]));
  await server.fetch("/v1/traces", { method: "POST", body, headers: { "x-runtower-project": "lab" } });
  await open("/runs");
  await page.getByRole("button", { name: "All projects" }).click();
  await page.getByRole("menuitemradio", { name: "lab" }).click();
  await expect(page.getByText("1 in all")).toBeVisible();
  await expect(page.getByRole("link", { name: "lab work" })).toBeVisible();

  await chooseSetting(page, "Tokens and projects");
  await page.getByRole("button", { name: "New token" }).click();
  await page.getByLabel("Name").fill("Wall screen");
  await page.getByLabel("Projects, with commas").fill("default");
  await page.getByRole("radio", { name: "Viewer" }).check();
  await page.getByLabel("Can read payloads").uncheck();
  await checkWideAndNarrow(page, "new-token");
  await page.getByRole("button", { name: "Create" }).click();
  const secret = await page.getByRole("dialog").locator("code").innerText();
  await page.getByRole("button", { name: "Done" }).click();
  await expect(page.getByRole("row", { name: /Wall screen/ })).toContainText("Viewer, no payloads");
  expect(await page.content()).not.toContain(secret);
  await checkWideAndNarrow(page, "settings");

  const wall = await browser.newPage();
  await wall.goto(`${server.url}/runs/${trace.id}`);
  await wall.getByLabel("Or use a token").fill(secret);
  await wall.getByRole("button", { name: "Sign in" }).click();
  await row(wall, 5).click();
  await expect(inspector(wall).getByRole("tablist")).toBeVisible();
  expect(await wall.content()).not.toContain("ord_7Q2M");
  await page.getByRole("button", { name: "Revoke Wall screen" }).click();
  await page.getByRole("button", { name: "Revoke", exact: true }).click();
  await expect(wall.getByRole("heading", { name: "Sign in to Runtower" })).toBeVisible();
  await wall.close();

  await page.getByRole("button", { name: "Delete lab" }).click();
  await page.getByLabel("Type its name").fill("lab");
  await page.getByRole("button", { name: "Delete", exact: true }).click();
  await expect(page.getByRole("region", { name: "Projects" }).getByRole("listitem")).toHaveText([/^default/]);
});

for (const stripsPrefix of [true, false]) {
  const kind = stripsPrefix ? "strips" : "keeps";
  test(`a person signs in and approves, behind a TLS proxy that ${kind} the prefix`, async ({
    server,
    page,
    context,
    expectedErrors,
  }) => {
    expectedErrors.push(/40[13]/);
    const proxy = await startTlsProxy(server, stripsPrefix);
    const provider = await startProvider(`${proxy.url}/sign-in`);
    const rules =
      '[{ group = "on-call", role = "operator", projects = ["default"] }, { domain = "example.test", role = "viewer" }]';
    const settings = `[oidc]\nissuer = "${provider.issuer}"\nclient-id = "runtower"\nname = "Example ID"\nallow = ${rules}`;
    writeFileSync(join(server.dataDir, "runtower.toml"), settings);
    await server.restart({ RUNTOWER_PUBLIC_URL: proxy.url, RUNTOWER_OIDC_CLIENT_SECRET: CLIENT_SECRET });
    const signInAs = async (name: string): Promise<void> => {
      await context.clearCookies();
      await page.getByRole("button", { name: "Continue with Example ID" }).click();
      await page.getByRole("link", { name, exact: true }).click();
    };
    try {
      const agent = await Agent.start(server);
      await page.goto(proxy.url + agent.page);
      await signInAs("unverified");
      await expect(page.getByRole("alert")).toContainText("no verified email");
      if (stripsPrefix) await checkWideAndNarrow(page, "sign-in");
      await signInAs("stranger");
      await expect(page.getByRole("alert")).toContainText("lets in Di (di@notexample.test)");

      await signInAs("ada");
      await expect(row(page, 1)).toBeVisible();
      expect(page.url().split("?")[0]).toBe(proxy.url + agent.page);
      // Only the WebSocket can bring this.
      await agent.ask();
      await page.getByRole("link", { name: "Approvals 1" }).waitFor();
      await row(page, 2).click();
      await decide(cards(page).first(), "Approve");
      await expect.poll(async () => (await agent.snapshot()).approvals[0]?.resolvedBy).toBe("Ada (ada@other.test)");
      await page.getByRole("link", { name: "Agents", exact: true }).click();
      await page.reload();
      await expect(page.getByRole("heading", { name: "Agents", level: 1 })).toBeVisible();
      await chooseSetting(page, "Sign out");

      await signInAs("bo");
      await page.getByRole("navigation", { name: "Main" }).waitFor();
      await page.goto(`${proxy.url}/settings`);
      await expect(page.getByText("This page is for admins")).toBeVisible();
      const env = {
        HOME: server.dataDir,
        RUNTOWER_URL: proxy.url,
        RUNTOWER_TOKEN: server.token,
        SSL_CERT_FILE: proxy.certificateFile,
      };
      const listed: TokenPage = JSON.parse(
        (await promisify(execFile)(BINARY, ["token", "list", "--json"], { env })).stdout,
      );
      expect(listed.items.map(({ name, role }) => [name, role])).toEqual([["Bo (bo@example.test)", "viewer"]]);

      const transport = join(import.meta.dirname, "../../sdk/python/src/runtower/_transport.py");
      const python = `import os, runpy, sys
transport = runpy.run_path(sys.argv[1])["Transport"](os.environ["RUNTOWER_URL"], os.environ["RUNTOWER_TOKEN"], None)
transport.export(b"")
print(transport.control("PUT", "/leases/p", {}))`;
      const sent = await promisify(execFile)("python3", ["-c", python, transport], {
        env: { ...env, PATH: process.env.PATH },
      });
      expect(sent.stdout).toBe("{'commands': []}\n");

      await page.goto(server.signInLink);
      await chooseSetting(page, "Tokens and projects");
      await expect(page).toHaveURL(`${proxy.url}/settings`);

      // An answer to a sign-in that another browser began.
      await chooseSetting(page, "Sign out");
      await page.getByRole("button", { name: "Continue with Example ID" }).waitFor();
      const theirs = await (await server.post("/api/v1/oidc/start", {})).json();
      await page.goto((theirs as { url: string }).url);
      await expect(page.getByRole("alert")).toContainText("another browser");
      const mismatched = { code: "c", state: "s", proof: "p" };
      await expect(server.post("/api/v1/oidc/finish", mismatched)).rejects.toThrow("another browser");
    } finally {
      await page.close();
      proxy.close();
      provider.close();
    }
  });
}
