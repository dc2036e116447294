import { useSyncExternalStore } from "react";
import { currentPath } from "../api/root";
import { navigate } from "../app/router";

// What people search for is often a piece of a payload, so it lives in memory only: never in an address or storage.
let searched = "";
const listeners = new Set<() => void>();

/** Opens the search page with this text. */
export function searchFor(text: string): void {
  setSearchText(text);
  if (currentPath() !== "/search") navigate("/search");
}

export function setSearchText(text: string): void {
  searched = text;
  for (const listener of listeners) listener();
}

export function useSearchText(): string {
  return useSyncExternalStore(subscribe, () => searched);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
