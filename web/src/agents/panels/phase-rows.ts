import type { AgentExecution, AgentRun, AgentView, PhaseSegment } from "../../api/schema.gen";
import { isResting, type RunViewStatus, runViewStatus } from "../../ui/Status";
import { byStart } from "./Executions";

/** What a stretch of an execution is drawn as, in the order of the legend. */
export const STRETCHES = {
  model: "Model",
  tool: "Tool",
  retrieval: "Retrieval",
  guardrail: "Guardrail",
  approval: "Waiting for a person",
  failed: "Failed",
  neutral: "Other work",
  faint: "Idle",
} as const;

export type StretchKind = keyof typeof STRETCHES;

export interface Stretch {
  readonly kind: StretchKind;
  /** After the execution's start. */
  readonly startMs: number;
  readonly endMs: number;
  readonly isOpen: boolean;
}

export interface PhaseRow {
  readonly execution: AgentExecution;
  readonly run: AgentRun | undefined;
  /** Set where an execution that has not ended is not at work either. */
  readonly pause: RunViewStatus | undefined;
  readonly startedAtMs: number;
  readonly durationMs: number;
  readonly stretches: readonly Stretch[];
}

/** An execution that has not ended grows with the clock, unless it is idle or its run has fallen silent. */
export function phaseRows(view: AgentView, nowMs: number): PhaseRow[] {
  return byStart(view.executions).map((execution) => {
    const run = view.runs.find((scoped) => scoped.run.id === execution.runId)?.run;
    const status = run && execution.endedAt === null ? runViewStatus(run, nowMs) : undefined;
    const pause = status && (status === "silent" || isResting(status)) ? status : undefined;
    const startedAtMs = Date.parse(execution.startedAt);
    const isAtWork = status === "running" || status === "waiting";
    const untilMs = isAtWork ? nowMs : Date.parse(execution.endedAt ?? execution.agent.lastSeenAt);
    const durationMs = Math.max(
      0,
      untilMs - startedAtMs,
      ...execution.phases.map((phase) => phase.endMs ?? phase.startMs),
    );
    const stretches = execution.phases.map((segment) => ({
      kind: kindOf(segment),
      startMs: segment.startMs,
      endMs: segment.endMs ?? durationMs,
      isOpen: segment.endMs === null && isAtWork,
    }));
    return { execution, run, pause, startedAtMs, durationMs, stretches };
  });
}

export function timeIn({ stretches }: PhaseRow, kind: StretchKind): number {
  return stretches.reduce((sum, stretch) => sum + (stretch.kind === kind ? stretch.endMs - stretch.startMs : 0), 0);
}

function kindOf({ phase, class: work }: PhaseSegment): StretchKind {
  if (phase === "failed" || phase === "approval") return phase;
  if (work === "model" || work === "tool" || work === "retrieval" || work === "guardrail") return work;
  return phase === "waiting" ? "faint" : "neutral";
}
