import { CircleDashed } from "lucide-react";
import type { ReactElement } from "react";
import { queryString } from "../api/client";
import { savedRun } from "../api/saved-run";
import { Link } from "../app/router";
import { RunControls } from "../control/RunControls";
import { relatedRunHref } from "../control/RunProgress";
import { ExportMenu } from "../export/ExportMenu";
import type { Connection } from "../run/feed";
import type { TraceView } from "../run/trace-view";
import type { Timeline } from "../trace/timeline";
import { CopyButton } from "../ui/CopyButton";
import { lowerBoundsOf } from "../ui/coding-session";
import { formatTime, plural, SOURCE_LABELS, visibleText } from "../ui/format";
import { lastHeardOf, Status } from "../ui/Status";
import { RunFigures } from "./RunFigures";
import { SessionFacts } from "./SessionFacts";

interface RunHeaderProps {
  readonly view: TraceView;
  readonly timeline: Timeline;
  readonly connection: Connection;
  readonly onJumpToError: () => void;
}

const CONNECTION_LABELS: Readonly<Record<Connection, string>> = {
  connecting: "Connecting",
  live: "Live",
  gap: "Catching up",
  stale: "Reconnecting",
  offline: "Offline",
  paused: "Paused",
};

export function RunHeader({ view, timeline, connection, onJumpToError }: RunHeaderProps): ReactElement {
  const { run } = view.document;
  const { status } = timeline;
  const name = visibleText(run.workflowName);
  const withErrors =
    status === "completed" && run.counts.errors > 0
      ? `Completed, ${lowerBoundsOf(run).errors ? "≥" : ""}${plural(run.counts.errors, "error")}`
      : undefined;
  const missingCount = view.tree.missing.size;
  // "Live" beside a run that has ended, or fallen silent, would read as its status.
  const isLive = connection === "live" && (status === "running" || status === "waiting");
  return (
    <div className="run-header">
      <div className="run-identity">
        <div className="run-title">
          <h1 className="truncate" title={name}>
            {name}
          </h1>
          <Status status={status} badge>
            {status === "waiting" ? "Waiting for approval" : withErrors}
          </Status>
          {missingCount > 0 && (
            <span
              className="status badge"
              title={`${plural(missingCount, "parent span has", "parent spans have")} not arrived`}
            >
              <CircleDashed size={13} aria-hidden />
              Incomplete
            </span>
          )}
          {run.source === "demo" && (
            <span className="tag" title="A scripted agent. No model was called.">
              Demo
            </span>
          )}
          {savedRun === undefined && (
            <span className={`status freshness ${isLive ? "" : "quiet"}`}>
              {isLive && <span className="live-dot" />}
              {connection === "live" && !isLive ? "Up to date" : CONNECTION_LABELS[connection]}
            </span>
          )}
        </div>
        <div className="run-facts">
          {run.session ? (
            <SessionFacts session={run.session} />
          ) : (
            run.service && <span className="run-service truncate">{visibleText(run.service)}</span>
          )}
          <span>
            <code title={run.id}>{run.id.slice(0, 8)}</code>
            <CopyButton text={run.id} label="Copy the run id" />
          </span>
          <span>
            Started&nbsp;<time dateTime={run.startedAt}>{formatTime(run.startedAt)}</time>
          </span>
          {status === "silent" && <span>Last heard {formatTime(lastHeardOf(run))}</span>}
          {run.source !== "demo" && !run.session && <span className="run-source">{SOURCE_LABELS[run.source]}</span>}
          {run.retryOf && (
            <span>
              <Link href={relatedRunHref(run, run.retryOf)}>Retry of {run.retryOf.slice(0, 8)}</Link>
            </span>
          )}
          {run.retry && (
            <span>
              <Link href={relatedRunHref(run, run.retry.runId)}>Retried as {run.retry.runId.slice(0, 8)}</Link>
            </span>
          )}
          {run.sessionId && !run.session && savedRun === undefined && (
            <span>
              <Link href={`/runs${queryString({ sessionId: run.sessionId })}`}>Runs in this session</Link>
            </span>
          )}
        </div>
      </div>
      <RunFigures view={view} timeline={timeline} onJumpToError={onJumpToError} />
      {savedRun === undefined && (
        <ExportMenu runId={run.id} canReadPayloads={view.document.capabilities.canReadPayloads} />
      )}
      <RunControls document={view.document} />
    </div>
  );
}
