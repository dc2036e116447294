import { type ComponentProps, type MouseEvent, type ReactElement, useMemo, useSyncExternalStore } from "react";
import { queryString } from "../api/client";
import { currentPath, ROOT } from "../api/root";
import { savedRun } from "../api/saved-run";

export interface Address {
  readonly path: string;
  readonly query: URLSearchParams;
}

const listeners = new Set<() => void>();

export function useAddress(): Address {
  const href = useSyncExternalStore(subscribe, () => currentPath() + location.search);
  return useMemo(() => {
    // Not parsed as a URL, in which a path that starts with two slashes would name a host.
    const [path] = href.split("?");
    return { path, query: new URLSearchParams(href.slice(path.length)) };
  }, [href]);
}

/** `state` is kept in the history entry, for what should survive Back but must not be in a URL. */
export function navigate(href: string, options: { replace?: boolean; state?: unknown } = {}): void {
  if (options.replace) history.replaceState(options.state ?? history.state, "", ROOT + href);
  else history.pushState(options.state ?? null, "", ROOT + href);
  for (const listener of listeners) listener();
}

/** Changes some query parameters in place. An empty value removes its parameter. */
export function replaceQuery(changes: Readonly<Record<string, string | undefined>>): void {
  const current = Object.fromEntries(new URLSearchParams(location.search));
  navigate(currentPath() + queryString({ ...current, ...changes }), { replace: true });
}

export function runHref(runId: string, query: { span?: string; tab?: string; projectId?: string } = {}): string {
  if (runId === savedRun?.runId) return location.pathname + queryString(query);
  return `/runs/${encodeURIComponent(runId)}${queryString(query)}`;
}

export function Link({ href, onClick, ...rest }: ComponentProps<"a"> & { href: string }): ReactElement {
  const follow = (event: MouseEvent<HTMLAnchorElement>): void => {
    onClick?.(event);
    const opensElsewhere = event.button !== 0 || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (event.defaultPrevented || opensElsewhere) return;
    event.preventDefault();
    navigate(href);
  };
  // An exported file has no other page to lead to.
  if (savedRun !== undefined && !href.startsWith(location.pathname)) return <span>{rest.children}</span>;
  return <a href={ROOT + href} onClick={follow} {...rest} />;
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  window.addEventListener("popstate", listener);
  return () => {
    listeners.delete(listener);
    window.removeEventListener("popstate", listener);
  };
}
