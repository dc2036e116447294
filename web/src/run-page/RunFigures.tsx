import { ArrowDown } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { RunCost, Usage } from "../api/schema.gen";
import type { TraceView } from "../run/trace-view";
import type { Timeline } from "../trace/timeline";
import { LOWER_BOUND_NOTE, lowerBoundsOf } from "../ui/coding-session";
import {
  formatCost,
  formatCount,
  formatDuration,
  formatTokens,
  NOT_REPORTED,
  plural,
  totalCost,
  totalTokens,
  UNPRICED_NOTE,
} from "../ui/format";
import { isResting } from "../ui/Status";

export function RunFigures({
  view,
  timeline,
  onJumpToError,
}: {
  view: TraceView;
  timeline: Timeline;
  onJumpToError: () => void;
}): ReactElement {
  const { counts, usage, cost } = view.document.run;
  const bounds = lowerBoundsOf(view.document.run);
  const errors = `${bounds.errors ? "≥" : ""}${formatCount(counts.errors)}`;
  return (
    <dl className="run-figures">
      <Figure label="Duration" value={durationOf(view, timeline)} />
      <Figure
        label="Spans"
        value={formatCount(counts.spans)}
        title={`${bounds.spending ? "At least " : ""}${plural(counts.modelCalls, "model call")}, ${plural(counts.toolCalls, "tool call")}`}
      />
      <div title={bounds.errors ? LOWER_BOUND_NOTE : undefined}>
        <dt>Errors</dt>
        <dd>
          {counts.errors === 0 ? (
            <b>{errors}</b>
          ) : (
            <button type="button" className="jump-to-error" onClick={onJumpToError}>
              <b>{errors}</b>{" "}
              <span className="link-button">
                {view.hasChosen && counts.errors > 1 ? "Jump to next" : "Jump to error"}
                <ArrowDown size={12} aria-hidden />
              </span>
            </button>
          )}
        </dd>
      </div>
      <TokenFigure usage={usage} atLeast={bounds.spending} />
      <CostFigure cost={cost} atLeast={bounds.spending} />
    </dl>
  );
}

function durationOf({ document: { run }, tree }: TraceView, { status, nowMs }: Timeline): string | undefined {
  // Nobody knows whether a silent run is still going, so only the time that it was seen to last is claimed.
  if (status === "silent") return `≥${formatDuration(tree.endMs)}`;
  if (isResting(status)) return formatDuration(tree.endMs);
  if (run.status === "running")
    return formatDuration(Math.max(tree.endMs, nowMs + tree.originMs - Date.parse(run.startedAt)));
  return run.durationMs == null ? undefined : formatDuration(run.durationMs);
}

function TokenFigure({ usage, atLeast }: { usage: Usage; atLeast: boolean }): ReactElement {
  const { inputTokens, outputTokens, cacheReadTokens } = usage;
  const total = totalTokens(usage);
  if (total === null) return <Figure label="Tokens" value={undefined} />;
  const exact = (tokens: number | null): string => (tokens === null ? "not reported" : formatCount(tokens));
  const bound = atLeast || inputTokens === null || outputTokens === null ? "≥" : "";
  const cached =
    inputTokens && cacheReadTokens
      ? `${Math.floor((cacheReadTokens / inputTokens) * 100)}% of input cached`
      : undefined;
  return (
    <Figure
      label="Tokens"
      value={bound + formatTokens(total)}
      note={cached}
      title={`Input ${exact(inputTokens)}, output ${exact(outputTokens)}`}
    />
  );
}

function CostFigure({ cost, atLeast }: { cost: RunCost; atLeast: boolean }): ReactElement {
  const total = totalCost(cost);
  const unpriced = cost.unpricedCalls > 0 ? plural(cost.unpricedCalls, "call") : undefined;
  const title = unpriced && UNPRICED_NOTE;
  if (total === null)
    return <Figure label="Cost" value={undefined} absence={unpriced && "Unpriced"} note={unpriced} title={title} />;
  const source = cost.estimatedUsd === null ? "reported" : cost.reportedUsd === null ? "estimated" : "partly estimated";
  const label = (
    <>
      <span className="on-wide">Cost</span>
      <span className="on-phone">{cost.estimatedUsd === null ? "Cost" : "Est. cost"}</span>
    </>
  );
  return (
    <Figure
      label={label}
      value={(unpriced || atLeast ? "≥" : "") + formatCost(total)}
      note={unpriced ? `${source}, ${unpriced} unpriced` : source}
      title={title}
    />
  );
}

function Figure({
  label,
  value,
  absence = NOT_REPORTED,
  note,
  title,
}: {
  label: ReactNode;
  value: string | undefined;
  /** What stands in for a missing value. */
  absence?: string;
  note?: string;
  title?: string;
}): ReactElement {
  return (
    <div title={title}>
      <dt>{label}</dt>
      <dd>
        {value === undefined ? <span className="not-reported">{absence}</span> : <b>{value}</b>}{" "}
        {note && <span className="on-wide">{note}</span>}
      </dd>
    </div>
  );
}
