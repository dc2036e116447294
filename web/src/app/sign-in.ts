import { readBearer, subscribeToBearer, writeBearer } from "../api/bearer";
import { ApiError, errorMessage, postJson } from "../api/client";
import type { Bearer } from "../api/schema.gen";

/** Trades the code of a sign-in link for a bearer. Gives the reason if that failed. */
export async function signInFromLink(): Promise<string | undefined> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code === null) return undefined;
  // Removed first, so that the code stays out of the history whatever the answer.
  history.replaceState(null, "", location.pathname + location.search);
  try {
    writeBearer((await postJson<Bearer>("/sign-in", { code })).token);
    return undefined;
  } catch (error) {
    return error instanceof ApiError && !error.isPassing ? "That sign-in link no longer works." : errorMessage(error);
  }
}

/** A reload is the one sure way to drop every run and payload from memory. */
export function reloadWhenBearerChanges(): void {
  const bearer = readBearer();
  subscribeToBearer(() => {
    if (readBearer() !== bearer) location.reload();
  });
  // A link pasted into an open tab changes only the fragment, which loads nothing.
  window.addEventListener("hashchange", () => {
    if (location.hash.includes("code=")) location.reload();
  });
}

export function signOut(): void {
  writeBearer(null);
}
