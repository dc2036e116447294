import { useSyncExternalStore } from "react";

const STORAGE_KEY = "runtower.markdown";
const listeners = new Set<() => void>();
let chosen = localStorage.getItem(STORAGE_KEY) === "on";

/** Off until the user asks, because Markdown does not show the exact text that a model read or wrote. */
export function useMarkdownChoice(): boolean {
  return useSyncExternalStore(subscribe, () => chosen);
}

export function chooseMarkdown(on: boolean): void {
  chosen = on;
  localStorage.setItem(STORAGE_KEY, on ? "on" : "off");
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
