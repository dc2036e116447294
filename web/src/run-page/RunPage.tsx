import { CloudOff, SearchX } from "lucide-react";
import { type ReactElement, useEffect } from "react";
import { useChanges } from "../api/changes";
import type { AgentRun } from "../api/schema.gen";
import { Link, navigate, runHref } from "../app/router";
import { useTitle } from "../app/title";
import type { RunFeed } from "../run/feed";
import { Button } from "../ui/Button";
import { connectorLabel } from "../ui/coding-session";
import { EmptyState } from "../ui/EmptyState";
import { visibleText } from "../ui/format";
import { Skeleton, SkeletonLines } from "../ui/Skeleton";
import { useThrottled } from "../ui/use-throttled";
import { RunsByPrefix } from "./RunsByPrefix";
import { RunWorkspace } from "./RunWorkspace";
import { useRunSession } from "./session";
import "./run-page.css";

/** Must be mounted anew for another run. */
export function RunPage({ runId }: { runId: string }): ReactElement {
  const { feed, view, openedAtMs } = useRunSession(runId);
  const run = view?.document.run;
  useTitle(run === undefined ? "Run" : titleOf(run));
  // Work that arrived before its link was known is adopted by another run, which the old id then answers with.
  const answeredId = run?.id ?? runId;
  useEffect(() => {
    if (answeredId !== runId) navigate(runHref(answeredId) + location.search, { replace: true });
  }, [answeredId, runId]);
  if (view !== undefined) return <RunWorkspace feed={feed} view={view} openedAtMs={openedAtMs} />;
  if (feed.failure !== undefined) return <RunUnavailable feed={feed} runId={runId} />;
  return (
    <div className="run-page">
      <div className="run-head">
        <div className="run-loading">
          <h1 className="visually-hidden">Run</h1>
          <Skeleton width={260} height={20} />
          <Skeleton width={380} />
        </div>
      </div>
      <SkeletonLines label="Loading the run" lines={14} />
    </div>
  );
}

/** A session is named by its first prompt, which must stay out of the browser's history. */
function titleOf({ session, workflowName }: AgentRun): string {
  return session ? `${connectorLabel(session.connector)} session` : visibleText(workflowName);
}

function RunUnavailable({ feed, runId }: { feed: RunFeed; runId: string }): ReactElement {
  const isUnknown = feed.failure?.status === 404 || feed.failure?.status === 400;
  // Headers and the command line show only the start of an id.
  if (isUnknown && /^[0-9a-f]{4,31}$/i.test(runId)) return <RunsByPrefix prefix={runId.toLowerCase()} />;
  const whyUnknown = /^[0-9a-f]{32}$/i.test(runId)
    ? "Nothing with this id has reached the server. If its agent has only just started, the run opens here with its first span."
    : "A run's id is 32 hexadecimal digits. Its first four or more also find it.";
  return (
    <EmptyState
      icon={isUnknown ? SearchX : CloudOff}
      title={isUnknown ? "There is no such run" : "The run could not be loaded"}
      level={1}
    >
      <p role="alert">{isUnknown ? whyUnknown : feed.failure?.message}</p>
      {feed.failure?.status === 404 && <RetryAsRunsArrive feed={feed} />}
      <div className="button-row">
        <Button variant="primary" onClick={() => feed.retry()}>
          Try again
        </Button>
        <Link href="/runs" className="button">
          See all runs
        </Link>
      </div>
    </EmptyState>
  );
}

/** An agent may print a link to its run before its exporter has sent anything. */
function RetryAsRunsArrive({ feed }: { feed: RunFeed }): null {
  const runsVersion = useThrottled(useChanges().runsVersion, 1000);
  useEffect(() => {
    if (runsVersion > 0) feed.retry();
  }, [runsVersion, feed]);
  return null;
}
