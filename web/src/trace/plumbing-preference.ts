import type { TraceView } from "../run/trace-view";

// Remembered across runs, as it follows from the framework that a person uses.
const STORAGE_KEY = "runtower.hide-plumbing";

export function prefersPlumbingHidden(): boolean {
  return localStorage.getItem(STORAGE_KEY) === "true";
}

export function choosePlumbing(view: TraceView, hidden: boolean): void {
  localStorage.setItem(STORAGE_KEY, String(hidden));
  view.setHidePlumbing(hidden);
}
