import { useEffect, useState, useSyncExternalStore } from "react";
import { localCommands, reconcile } from "../control/coordinator";
import { RunFeed } from "../run/feed";
import { TraceView } from "../run/trace-view";
import { prefersPlumbingHidden } from "../trace/plumbing-preference";
import { announce } from "../ui/announcer";
import { PHONE } from "../ui/use-media-query";
import { Transitions } from "./transitions";

/** Opens a run for as long as the caller is mounted, and renders the caller after each change. */
export function useRunSession(runId: string): RunSession {
  const [session] = useState(() => new RunSession(runId));
  useEffect(() => {
    session.feed.start();
    const leaveCommands = localCommands.subscribe(() => session.takeAnswers());
    return () => {
      leaveCommands();
      session.feed.stop();
    };
  }, [session]);
  useSyncExternalStore(session.subscribe, () => session.version);
  return session;
}

/** Joins a run's feed to a reader's view of it. */
export class RunSession {
  readonly feed: RunFeed;
  /** Absent until the first snapshot. */
  view: TraceView | undefined;
  version = 0;
  /** By `performance.now()`. The first page's wait began with the navigation itself. */
  readonly openedAtMs = isFirstPage() ? 0 : performance.now();

  private readonly listeners = new Set<() => void>();
  private readonly transitions = new Transitions(announce);

  constructor(runId: string) {
    this.feed = new RunFeed(runId, () => this.takeFeed());
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  /** A command's answer may know more than the stream does yet. */
  takeAnswers(): void {
    if (this.feed.document !== undefined && reconcile(this.feed.document)) this.takeFeed();
  }

  private takeFeed(): void {
    const { document, connection, isLarge } = this.feed;
    const wasOpen = this.view !== undefined;
    if (document !== undefined) {
      reconcile(document);
      this.view ??= this.openView(document);
      this.view.takeChanges();
      this.transitions.note(document, connection);
    }
    // Taking in a large run's changes is enough for one task. Input may come before they are drawn.
    if (isLarge && wasOpen) setTimeout(() => this.notify());
    else this.notify();
  }

  private openView(document: TraceView["document"]): TraceView {
    const view: TraceView = new TraceView(document, {
      onChange: () => this.notify(),
      onDisplaced: (to) => {
        const { spans } = view.tree;
        announce(
          view.tree.contains(to)
            ? `The filter hid the active row. Moved to ${spans.has(to) ? spans.shapeOf(to).label : "its missing parent"}`
            : "No span matches",
        );
      },
    });
    if (prefersPlumbingHidden()) view.setHidePlumbing(true);
    // On a phone the inspector covers the tree, so it waits to be asked for.
    view.inspecting = !matchMedia(PHONE).matches;
    const linkedId = new URLSearchParams(location.search).get("span");
    if (linkedId !== null) view.inspectId(linkedId);
    return view;
  }

  private notify(): void {
    this.version += 1;
    for (const listener of this.listeners) listener();
  }
}

let firstPath: string | undefined = location.pathname;

function isFirstPage(): boolean {
  const isFirst = firstPath === location.pathname;
  firstPath = undefined;
  return isFirst;
}
