import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";

export const CLIENT_SECRET = "a secret: with % signs";

const PEOPLE: Readonly<Record<string, object>> = {
  ada: { name: "Ada", email: "ada@other.test", email_verified: true, groups: ["on-call"] },
  bo: { name: "Bo", email: "bo@example.test", email_verified: true },
  unverified: { name: "Cy", email: "cy@example.test", email_verified: false },
  stranger: { name: "Di", email: "di@notexample.test", email_verified: true },
};

/** A real provider on loopback. Its login page is a link for each person. */
export async function startProvider(redirectUri: string): Promise<{ issuer: string; close: () => void }> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const provider = new Provider(issuer, {
    clients: [{ client_id: "runtower", client_secret: CLIENT_SECRET, redirect_uris: [redirectUri] }],
    claims: { email: ["email", "email_verified"], profile: ["name", "groups"] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId, ...PEOPLE[accountId] }) }),
  });
  const serve = provider.callback();
  server.on("request", async (request, response) => {
    const url = new URL(request.url ?? "", issuer);
    if (!url.pathname.startsWith("/interaction/")) return serve(request, response);
    const accountId = url.searchParams.get("as");
    const links = Object.keys(PEOPLE).map((name) => `<p><a href="?as=${name}">${name}</a>`);
    if (accountId === null)
      return response.setHeader("Content-Type", "text/html").end(`<link rel="icon" href="data:,">${links.join("")}`);
    const grant = new provider.Grant({ accountId, clientId: "runtower" });
    grant.addOIDCScope("openid email profile");
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
  return { issuer, close: () => server.close().closeAllConnections() };
}
