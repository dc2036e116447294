import { Hourglass, type LucideIcon, MessageCircleQuestion, RefreshCw, TriangleAlert, WifiOff } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { savedRun } from "../api/saved-run";
import { RunProgress } from "../control/RunProgress";
import type { RunFeed } from "../run/feed";
import type { TraceView } from "../run/trace-view";
import { Button } from "../ui/Button";
import { canForwardPrompts } from "../ui/coding-session";
import { formatTime, plural } from "../ui/format";
import type { RunViewStatus } from "../ui/Status";

/** What stands between the page and the truth. Notices sit under the rows, so that no row moves when one appears. */
export function RunNotices({
  feed,
  view,
  status,
}: {
  feed: RunFeed;
  view: TraceView;
  status: RunViewStatus;
}): ReactElement {
  const { connection, failure, quarantined } = feed;
  const { session } = view.document.run;
  const retry = <Button onClick={() => feed.retry()}>Retry now</Button>;
  const asOf = `This is the run as of ${formatTime(feed.freshAtMs)}.`;
  return (
    <div className="run-notices">
      <RunProgress document={view.document} />
      {status === "needs-user" && session && savedRun === undefined && (
        <Notice icon={MessageCircleQuestion} title="Answer in the agent's terminal">
          {canForwardPrompts(session.connector) && (
            <>
              To decide its permission prompts here in later sessions, run{" "}
              <code>runtower connect {session.connector} --approvals</code>.
            </>
          )}
        </Notice>
      )}
      {connection === "stale" && (
        <Notice icon={RefreshCw} title="Reconnecting" action={retry}>
          {asOf}
        </Notice>
      )}
      {connection === "offline" && (
        <Notice icon={WifiOff} title="Offline" action={retry}>
          {failure?.message ?? "The live stream cannot be reached."} {asOf}
        </Notice>
      )}
      {connection === "gap" && (
        <Notice icon={RefreshCw} title="Catching up" action={retry}>
          Some events are missing, so the run may be incomplete.
        </Notice>
      )}
      {quarantined > 0 && (
        <Notice
          icon={TriangleAlert}
          title="The server is newer than this page"
          action={<Button onClick={() => location.reload()}>Reload</Button>}
        >
          {plural(quarantined, "event was", "events were")} set aside unread.
        </Notice>
      )}
      {view.awaitedId !== undefined && (
        <Notice
          icon={Hourglass}
          title="The linked span has not arrived"
          action={<Button onClick={() => view.change({ awaitedId: undefined })}>Stop waiting</Button>}
        >
          It will open when it does.
        </Notice>
      )}
    </div>
  );
}

function Notice({
  icon: Icon,
  title,
  action,
  children,
}: {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children: ReactNode;
}): ReactElement {
  return (
    <section className="run-notice" aria-label={title}>
      <Icon size={14} aria-hidden />
      <p>
        <b>{title}.</b> {children}
      </p>
      {action}
    </section>
  );
}
