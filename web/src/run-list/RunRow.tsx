import { type MouseEvent, memo, type ReactElement } from "react";
import type { AgentRun } from "../api/schema.gen";
import { Link } from "../app/router";
import { ExactText } from "../inspector/text/ExactText";
import { useNow } from "../ui/clock";
import { connectorLabel, folderName, lowerBoundsOf } from "../ui/coding-session";
import { CostFigure, TokenFigure } from "../ui/Figures";
import {
  formatCount,
  formatDuration,
  formatTime,
  NOT_REPORTED,
  plural,
  SOURCE_LABELS,
  visibleText,
} from "../ui/format";
import { isResting, type RunViewStatus, runViewStatus, Status } from "../ui/Status";

interface RunRowProps {
  readonly run: AgentRun;
  readonly href: string;
  readonly index: number;
  readonly top: number;
  readonly isTabStop: boolean;
  /** Whether the table has the folder and branch columns. */
  readonly hasPlaces: boolean;
}

export const RunRow = memo(function RunRow({ run, href, index, top, isTabStop, hasPlaces }: RunRowProps): ReactElement {
  const nowMs = useNow(run.status === "running");
  const status = runViewStatus(run, nowMs);
  const { spans, errors, missingParents } = run.counts;
  const { session } = run;
  const bounds = lowerBoundsOf(run);
  // A session is named by its first prompt, so its name takes that column's room too.
  const isNamedByPrompt = session != null;
  const durationMs = durationOf(run, status, nowMs);
  return (
    // biome-ignore lint/a11y/useFocusableInteractive lint/a11y/useKeyWithClickEvents: the row's link takes focus and keys.
    <div
      role="row"
      aria-rowindex={index + 2}
      className={isNamedByPrompt ? "run-row named-by-prompt" : "run-row"}
      style={{ top }}
      data-index={index}
      onClick={openFromTooltip}
    >
      <span role="cell" className="run-status" title={status === "silent" ? "No longer reporting" : undefined}>
        <Status status={status}>{status === "silent" ? "Silent" : undefined}</Status>
      </span>
      <span role="cell" className="run-name">
        <Link href={href} className="truncate" tabIndex={isTabStop ? 0 : -1}>
          <ExactText text={run.workflowName || run.id} />
        </Link>
        {run.source === "demo" && <span className="tag">Demo</span>}
        {missingParents > 0 && (
          <span className="tag" title={`${plural(missingParents, "parent span")} not received`}>
            Incomplete
          </span>
        )}
      </span>
      <span role="cell" className="run-prompt truncate">
        <ExactText text={isNamedByPrompt ? "" : (run.firstPrompt ?? "")} />
      </span>
      <span role="cell" className="run-agent truncate">
        <ExactText text={run.agent ?? ""} />
      </span>
      <span role="cell" className="run-origin truncate" title={SOURCE_LABELS[run.source]}>
        <ExactText text={session ? connectorLabel(session.connector) : (run.service ?? "")} />
      </span>
      {hasPlaces && (
        <>
          <span role="cell" className="run-folder truncate" title={visibleText(session?.folder ?? "") || undefined}>
            <ExactText text={folderName(session?.folder ?? "")} />
          </span>
          <span role="cell" className="run-branch truncate">
            <ExactText text={session?.branch ?? ""} />
          </span>
        </>
      )}
      <span role="cell" className="run-started numeric" title={run.startedAt}>
        {formatTime(run.startedAt, nowMs)}
      </span>
      <span role="cell" className="run-duration numeric">
        {/* The list has only a silent run's last report, which may be an import made long after its last work. */}
        {status !== "silent" && (durationMs == null ? NOT_REPORTED : formatDuration(durationMs))}
      </span>
      <span role="cell" className="run-spans numeric">
        {formatCount(spans)}
      </span>
      <span role="cell" className={errors > 0 ? "run-errors numeric some" : "run-errors numeric"}>
        {bounds.errors && "≥ "}
        {formatCount(errors)}
        <span className="run-unit"> {errors === 1 ? "error" : "errors"}</span>
      </span>
      <span role="cell" className="run-tokens numeric">
        <TokenFigure usage={run.usage} atLeast={bounds.spending} />
      </span>
      <span role="cell" className="run-cost numeric">
        <CostFigure cost={run.cost} atLeast={bounds.spending} />
      </span>
    </div>
  );
});

function durationOf(run: AgentRun, status: RunViewStatus, nowMs: number): number | null | undefined {
  if (run.status !== "running") return run.durationMs;
  const startMs = Date.parse(run.startedAt);
  return isResting(status) ? (run.durationMs ?? Date.parse(run.lastReceivedAt) - startMs) : nowMs - startMs;
}

/** What has a tooltip lies above the row's link, so its clicks are passed on. */
function openFromTooltip({ target, currentTarget, nativeEvent }: MouseEvent): void {
  if ((target as Element).closest("a")) return;
  currentTarget.querySelector("a")?.dispatchEvent(new globalThis.MouseEvent("click", nativeEvent));
}
