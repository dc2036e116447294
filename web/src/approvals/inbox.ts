import { useEffect, useRef } from "react";
import { useChanges } from "../api/changes";
import { getJson } from "../api/client";
import type { ApprovalInbox, InboxItem } from "../api/schema.gen";
import { setTitleCount } from "../app/title";
import { notify } from "../notifications/notify";
import { Store } from "../ui/store";
import { useLiveQuery } from "../ui/use-live-query";

interface InboxState {
  readonly page?: ApprovalInbox;
  readonly error?: unknown;
  readonly refetch?: () => unknown;
}

const MOST_LISTED = 200;

/** Pending approvals across runs. The top bar, the tab's title, the strip and the inbox all read this one copy. */
export const inbox = new Store<InboxState>({});

export function itemKey({ projectId, approval }: InboxItem): string {
  return `${projectId}/${approval.runId}/${approval.rowId}`;
}

/** Keeps `inbox` current for as long as it is mounted. */
export function InboxWatcher(): null {
  const { data, error, refetch } = useLiveQuery({
    queryKey: ["approvals"],
    version: useChanges().approvalsVersion,
    intervalMs: 200,
    load: (signal) => getJson<ApprovalInbox>("/approvals", { query: { limit: MOST_LISTED }, signal }),
  });
  useEffect(() => inbox.set({ page: data, error: error ?? undefined, refetch }), [data, error, refetch]);

  const known = useRef<ReadonlySet<string>>(undefined);
  useEffect(() => {
    if (data === undefined) return;
    setTitleCount(data.total);
    // What was waiting when the page opened is on the page, and is no news.
    const arrived = data.items.find((item) => known.current?.has(itemKey(item)) === false);
    if (arrived) notify("An agent is waiting for approval", { tag: itemKey(arrived), href: "/approvals" });
    known.current = new Set(data.items.map(itemKey));
  }, [data]);
  return null;
}
