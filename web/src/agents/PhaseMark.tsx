import type { ReactElement } from "react";
import type { AgentIdentity } from "../api/schema.gen";
import { useNow } from "../ui/clock";
import { SILENT_AFTER_MS, Status } from "../ui/Status";
import { PHASE_LABELS } from "./wording";

type PhaseStatus = "completed" | "failed" | "stopped" | "waiting" | "idle" | "silent" | "running";

/** An agent that was at work when it fell silent is not said to be at work still. */
export function phaseStatus({ phase }: AgentIdentity, lastHeardAt: string, nowMs: number): PhaseStatus {
  if (phase === "completed" || phase === "failed") return phase;
  if (phase === "interrupted") return "stopped";
  if (phase === "approval") return "waiting";
  if (phase === "waiting") return "idle";
  return nowMs - Date.parse(lastHeardAt) > SILENT_AFTER_MS ? "silent" : "running";
}

interface PhaseMarkProps {
  readonly agent: AgentIdentity;
  /** When anything last came from its run, where that is known. Its subagents may be the ones at work. */
  readonly lastHeardAt?: string;
  readonly badge?: boolean;
}

export function PhaseMark({ agent, lastHeardAt, badge }: PhaseMarkProps): ReactElement {
  const status = phaseStatus(agent, lastHeardAt ?? agent.lastSeenAt, useNow());
  const phase = PHASE_LABELS[agent.phase];
  if (status !== "silent") return <Status {...{ status, badge }}>{phase}</Status>;
  return <Status {...{ status, badge }}>{lastHeardAt ? undefined : `Last: ${phase.toLowerCase()}`}</Status>;
}
