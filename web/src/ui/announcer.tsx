import { type ReactElement, useSyncExternalStore } from "react";

interface Announcement {
  readonly key: number;
  readonly text: string;
}

const KEPT = 8;
const listeners = new Set<() => void>();
let announcements: readonly Announcement[] = [];

/** Says something once to a screen reader. It is for transitions, never for timers, counts or each new span. */
export function announce(text: string): void {
  announcements = [...announcements.slice(1 - KEPT), { key: (announcements.at(-1)?.key ?? 0) + 1, text }];
  for (const listener of listeners) listener();
}

export function Announcements(): ReactElement {
  const shown = useSyncExternalStore(subscribe, () => announcements);
  return (
    <div className="visually-hidden" role="log" aria-live="polite" aria-label="Announcements">
      {shown.map(({ key, text }) => (
        <p key={key}>{text}</p>
      ))}
    </div>
  );
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
