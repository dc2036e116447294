import {
  Ban,
  Check,
  CirclePause,
  CircleX,
  LoaderCircle,
  type LucideIcon,
  MessageCircleQuestion,
  Moon,
  RadioOff,
  SquareStop,
} from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { AgentRun, RunStatus, SpanStatus } from "../api/schema.gen";

/** All but the run's own status are derived for display. The server never stores them. */
export type RunViewStatus = RunStatus | "waiting" | "silent" | "idle" | "needs-user";
type ShownStatus = RunViewStatus | Exclude<SpanStatus, "pending">;

export const SILENT_AFTER_MS = 5 * 60_000;

export function lastHeardOf(run: AgentRun): string;
export function lastHeardOf(run: AgentRun | undefined): string | undefined;
export function lastHeardOf(run: AgentRun | undefined): string | undefined {
  return run?.session?.transcriptEndsAt ?? run?.lastReceivedAt;
}

const APPEARANCES: Readonly<Record<ShownStatus, readonly [string, LucideIcon, string?]>> = {
  running: ["Running", LoaderCircle, "spinning"],
  waiting: ["Waiting", CirclePause],
  silent: ["No longer reporting", RadioOff],
  idle: ["Idle", Moon],
  "needs-user": ["Needs you", MessageCircleQuestion],
  completed: ["Completed", Check],
  failed: ["Failed", CircleX, "failure-mark"],
  stopped: ["Stopped", SquareStop],
  cancelled: ["Cancelled", Ban],
};

export function runViewStatus(
  run: AgentRun,
  nowMs: number,
  pendingApprovals: number = run.counts.pendingApprovals,
): RunViewStatus {
  if (run.status !== "running") return run.status;
  if (pendingApprovals > 0) return "waiting";
  if (run.session?.needsUser) return "needs-user";
  if (run.session?.idle) return "idle";
  return nowMs - Date.parse(lastHeardOf(run)) > SILENT_AFTER_MS ? "silent" : "running";
}

/** A coding agent that waits for its user is doing no work, so its timers rest. */
export function isResting(status: RunViewStatus): status is "idle" | "needs-user" {
  return status === "idle" || status === "needs-user";
}

interface StatusProps {
  readonly status: RunViewStatus | SpanStatus;
  readonly badge?: boolean;
  /** Replaces the status's own word. */
  readonly children?: ReactNode;
}

/** Always an icon and a word, never colour alone. */
export function Status({ status, badge = false, children }: StatusProps): ReactElement {
  const shown = status === "pending" ? "waiting" : status;
  const [word, Icon, iconClass] = APPEARANCES[shown];
  return (
    <span className={`status status-${shown}${badge ? " badge" : ""}`}>
      <Icon size={13} className={iconClass} aria-hidden />
      {children ?? word}
    </span>
  );
}
