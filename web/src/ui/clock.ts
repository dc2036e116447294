import { useSyncExternalStore } from "react";

// One timer for every elapsed-time label. It tells the server's time, as the viewer's clock may be wrong.

const TICK_MS = 500;
const listeners = new Set<() => void>();
let offsetMs = 0;
let stoppedAtMs: number | undefined;
let tickedAtMs = Date.now();
let timer: ReturnType<typeof setInterval> | undefined;

/** Unix milliseconds by the server's clock. */
export function serverNow(): number {
  return stoppedAtMs ?? Date.now() + offsetMs;
}

/** For an exported file, in which what was running must not seem to go on. */
export function stopClock(serverTime: string): void {
  stoppedAtMs = Date.parse(serverTime);
}

export function correctClock(serverTime: string): void {
  const measuredMs = Date.parse(serverTime) - Date.now();
  // A smaller difference is the message's travel time, and following it would make timers jitter.
  if (!(Math.abs(measuredMs - offsetMs) > 1000)) return;
  offsetMs = measuredMs;
  tick();
}

/** The server's time in Unix milliseconds. The caller renders again twice a second while `ticking`. */
export function useNow(ticking = true): number {
  useSyncExternalStore(ticking ? subscribe : ignore, () => (ticking ? tickedAtMs : 0));
  return serverNow();
}

function tick(): void {
  if (document.hidden) return;
  tickedAtMs = serverNow();
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  timer ??= setInterval(tick, TICK_MS);
  return () => {
    listeners.delete(listener);
    if (listeners.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}

function ignore(): () => void {
  return () => {};
}
