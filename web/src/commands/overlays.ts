import { useSyncExternalStore } from "react";

export type Overlay = "palette" | "keys" | "diagnostics" | "connect";

const listeners = new Set<() => void>();
let shown: Overlay | undefined;

/** At most one is open. `undefined` closes it. */
export function showOverlay(overlay: Overlay | undefined): void {
  shown = overlay;
  for (const listener of listeners) listener();
}

export function useOverlay(): Overlay | undefined {
  return useSyncExternalStore(subscribe, () => shown);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
