import type { ReactElement } from "react";
import type { StepLine } from "../../api/schema.gen";
import { visibleText } from "../../ui/format";
import { CLASSES, ClassIcon, OutcomeMark, WaterfallLink } from "../marks";

/** These mark a moment, and have no outcome of their own to tell. */
const MOMENTS: readonly StepLine["class"][] = ["sessionStart", "agentStart", "relationship", "prompt", "turn"];

export function hasOutcome(line: StepLine): boolean {
  return !MOMENTS.includes(line.class);
}

/** A start or an end is labelled with its agent's name, which alone would not say what happened. */
export function stepTitle({ class: work, label }: StepLine): string {
  const name = CLASSES[work][0];
  if (work === "turnEnd") return name;
  const isOfAgent = work === "sessionStart" || work === "agentStart" || work === "agentEnd" || work === "relationship";
  return isOfAgent ? `${name}: ${visibleText(label)}` : visibleText(label) || name;
}

/** One step on one line, as a link to its row in the waterfall. */
export function StepSummary({ line, runId }: { line: StepLine; runId: string }): ReactElement {
  return (
    <span className="named">
      <ClassIcon of={line.class} />
      <WaterfallLink runId={runId} rowId={line.rowId}>
        {stepTitle(line)}
      </WaterfallLink>
      <span className="quiet">{visibleText(line.summary ?? "")}</span>
      {hasOutcome(line) && <OutcomeMark outcome={line.outcome} of={line.class} />}
    </span>
  );
}
