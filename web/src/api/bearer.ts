// The token lives in this origin's storage. A cookie would also reach every other server on localhost.

import { ROOT } from "./root";

const STORAGE_KEY = `runtower.bearer${ROOT}`;
const listeners = new Set<() => void>();

export function readBearer(): string | null {
  return localStorage.getItem(STORAGE_KEY);
}

/** `null` signs out. */
export function writeBearer(token: string | null): void {
  if (token === null) localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, token);
  for (const listener of listeners) listener();
}

/** Also reports signing in or out in another tab. */
export function subscribeToBearer(listener: () => void): () => void {
  listeners.add(listener);
  window.addEventListener("storage", listener);
  return () => {
    listeners.delete(listener);
    window.removeEventListener("storage", listener);
  };
}
