import { readBearer, subscribeToBearer, writeBearer } from "../api/bearer";
import { chooseProject } from "../api/chosen-project";
import { ApiError, errorMessage, postJson, request } from "../api/client";
import { currentPath, ROOT } from "../api/root";
import type { Bearer, OidcStart } from "../api/schema.gen";

const ATTEMPT_KEY = `runtower.sign-in${ROOT}`;

/** Trades what a sign-in link or the provider put in the address for a bearer. Gives the reason if that failed. */
export async function signInFromAddress(): Promise<string | undefined> {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const answer = [fragment, new URLSearchParams(location.search)].find((parameters) => parameters.has("state"));
  if (currentPath() === "/sign-in" && answer) return finishWithProvider(answer);
  const code = fragment.get("code");
  if (code === null) return undefined;
  // Removed first, so that the code stays out of the history whatever the answer.
  history.replaceState(null, "", location.href.split("#")[0]);
  try {
    writeBearer((await postJson<Bearer>("/sign-in", { code })).token);
    return undefined;
  } catch (error) {
    return error instanceof ApiError && !error.isPassing ? "That sign-in link no longer works." : errorMessage(error);
  }
}

export async function startWithProvider(): Promise<void> {
  const { url, proof } = await postJson<OidcStart>("/oidc/start", {});
  sessionStorage.setItem(ATTEMPT_KEY, JSON.stringify({ proof, from: location.href.split("#")[0] }));
  location.assign(url);
}

export async function signInWithToken(token: string): Promise<void> {
  await request("/session", { bearer: token });
  writeBearer(token);
}

/** A reload is the one sure way to drop every run and payload from memory. */
export function reloadWhenBearerChanges(): void {
  const bearer = readBearer();
  subscribeToBearer(() => {
    if (readBearer() === bearer) return;
    chooseProject(null);
    location.reload();
  });
  // A link pasted into an open tab changes only the fragment, which loads nothing.
  window.addEventListener("hashchange", () => {
    if (location.hash.includes("code=")) location.reload();
  });
}

export async function signOut(): Promise<void> {
  // The page forgets the bearer even if the server cannot be told.
  await request("/session", { method: "DELETE", signal: AbortSignal.timeout(3000) }).catch(() => {});
  writeBearer(null);
}

async function finishWithProvider(answer: URLSearchParams): Promise<string | undefined> {
  const attempt: { proof: string; from: string } | null = JSON.parse(sessionStorage.getItem(ATTEMPT_KEY) ?? "null");
  sessionStorage.removeItem(ATTEMPT_KEY);
  history.replaceState(null, "", attempt?.from ?? `${ROOT}/runs`);
  if (attempt === null) return "That sign-in was begun in another browser or tab. Start again here.";
  const code = answer.get("code");
  if (code === null) return `The provider did not sign you in (${answer.get("error")?.slice(0, 60) ?? "no reason"}).`;
  try {
    const body = { code, state: answer.get("state"), proof: attempt.proof };
    writeBearer((await postJson<Bearer>("/oidc/finish", body)).token);
    return undefined;
  } catch (error) {
    return `You were not signed in: ${errorMessage(error)}`;
  }
}
