import { request } from "../api/client";
import { record, takeUnsent } from "./metrics";

const REPORT_EVERY_MS = 15_000;
const FRAME_MS = 1000 / 60;

/** Watches the browser's own health figures, and sends all measurements to this server's `/metrics` in batches. */
export function startReporting(): void {
  observe("longtask", (entry) => record("long_task_ms", entry.duration));
  observe("long-animation-frame", (entry) => record("dropped_frames", Math.floor(entry.duration / FRAME_MS) - 1));
  observe("event", (entry) => {
    if ("interactionId" in entry && entry.interactionId !== 0) record("interaction_ms", entry.duration);
  });
  setInterval(() => document.hidden || report(), REPORT_EVERY_MS);
  document.addEventListener("visibilitychange", () => document.hidden && report());
}

export function report(): void {
  const overflowing = [...document.querySelectorAll("html, main")].some(
    (element) => element.scrollWidth > element.clientWidth,
  );
  if (overflowing) record("horizontal_overflows", 1);
  const samples = takeUnsent();
  if (samples.length === 0) return;
  // A lost report is not worth a message or a second try.
  request("/client-metrics", { method: "POST", body: { samples }, keepalive: true }).catch(() => {});
}

function observe(type: string, note: (entry: PerformanceEntry) => void): void {
  if (!PerformanceObserver.supportedEntryTypes.includes(type)) return;
  new PerformanceObserver((entries) => entries.getEntries().forEach(note)).observe({ type, buffered: true });
}
