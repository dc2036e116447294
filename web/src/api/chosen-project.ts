import { ROOT } from "./root";

const STORAGE_KEY = `runtower.project${ROOT}`;

/** The project that this tab's lists are narrowed to, unless an address names another. */
export function chosenProject(): string | null {
  return globalThis.sessionStorage?.getItem(STORAGE_KEY) ?? null;
}

/** The caller reloads, which drops all that was cached under the last choice. */
export function chooseProject(project: string | null): void {
  if (project === null) sessionStorage.removeItem(STORAGE_KEY);
  else sessionStorage.setItem(STORAGE_KEY, project);
}
