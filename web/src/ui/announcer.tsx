import { type ReactElement, useSyncExternalStore } from "react";
import { createPortal } from "react-dom";

interface Announcement {
  readonly key: number;
  readonly text: string;
}

const KEPT = 8;
const listeners = new Set<() => void>();
let announcements: readonly Announcement[] = [];
let host: HTMLElement | undefined;

/** Says something once to a screen reader. It is for transitions, never for timers, counts or each new span. */
export function announce(text: string): void {
  announcements = [...announcements.slice(1 - KEPT), { key: (announcements.at(-1)?.key ?? 0) + 1, text }];
  for (const listener of listeners) listener();
}

/** All outside a modal dialog is inert, live regions included, so announcements move into it. Returns the undo. */
export function announceWithin(dialog: HTMLElement): () => void {
  const outer = host;
  const moveTo = (next: HTMLElement | undefined): void => {
    host = next;
    for (const listener of listeners) listener();
  };
  moveTo(dialog);
  return () => moveTo(outer?.isConnected ? outer : undefined);
}

export function Announcements(): ReactElement {
  const shown = useSyncExternalStore(subscribe, () => announcements);
  const within = useSyncExternalStore(subscribe, () => host);
  const log = (
    <div className="visually-hidden" role="log" aria-live="polite" aria-label="Announcements">
      {shown.map(({ key, text }) => (
        <p key={key}>{text}</p>
      ))}
    </div>
  );
  return within === undefined ? log : createPortal(log, within);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
