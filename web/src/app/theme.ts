import { useSyncExternalStore } from "react";

export type Theme = "system" | "light" | "dark";

const STORAGE_KEY = "runtower.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();
let shown: "light" | "dark" = "light";

export function followTheme(): void {
  applyTheme();
  prefersDark.addEventListener("change", applyTheme);
  window.addEventListener("storage", applyTheme);
}

export function chooseTheme(theme: Theme): void {
  localStorage.setItem(STORAGE_KEY, theme);
  applyTheme();
}

export function useChosenTheme(): Theme {
  return useSyncExternalStore(subscribe, chosenTheme);
}

/** What is on screen, for drawings that cannot use CSS colours directly. */
export function useShownTheme(): "light" | "dark" {
  return useSyncExternalStore(subscribe, () => shown);
}

function chosenTheme(): Theme {
  const stored = localStorage.getItem(STORAGE_KEY);
  return stored === "light" || stored === "dark" ? stored : "system";
}

/** Only for `applyTheme`: reading `matches` between a change and its event makes Chromium drop the event. */
function resolveTheme(): "light" | "dark" {
  const chosen = chosenTheme();
  if (chosen !== "system") return chosen;
  return prefersDark.matches ? "dark" : "light";
}

function applyTheme(): void {
  shown = resolveTheme();
  document.documentElement.dataset.theme = shown;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
