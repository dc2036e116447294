import type { ReactElement } from "react";
import type { RunCost, Usage } from "../api/schema.gen";
import {
  formatCost,
  formatCount,
  formatTokens,
  NOT_REPORTED,
  plural,
  totalCost,
  totalTokens,
  UNPRICED_NOTE,
} from "./format";

export function TokenFigure({ usage, atLeast }: { usage: Usage; atLeast?: boolean }): ReactElement {
  const tokens = totalTokens(usage);
  if (tokens === null) return <span className="quiet">{NOT_REPORTED}</span>;
  return (
    <span title={`${formatCount(tokens)} tokens`}>
      {atLeast && "≥ "}
      {formatTokens(tokens)}
    </span>
  );
}

/** Says when a cost is an estimate, and when it is only a lower bound. */
export function CostFigure({ cost, atLeast }: { cost: RunCost; atLeast?: boolean }): ReactElement {
  const usd = totalCost(cost);
  if (usd === null && cost.unpricedCalls > 0)
    return (
      <span className="quiet" title={UNPRICED_NOTE}>
        Unpriced
      </span>
    );
  if (usd === null) return <span className="quiet">{NOT_REPORTED}</span>;
  const parts = [
    cost.reportedUsd !== null && `${formatCost(cost.reportedUsd)} reported`,
    cost.estimatedUsd !== null && `${formatCost(cost.estimatedUsd)} estimated at list prices`,
    cost.unpricedCalls > 0 && `${plural(cost.unpricedCalls, "call")} unpriced`,
  ];
  return (
    <span title={parts.filter(Boolean).join(", ")}>
      {cost.estimatedUsd !== null && <span className="quiet">est. </span>}
      {(atLeast || cost.unpricedCalls > 0) && "≥ "}
      {formatCost(usd)}
    </span>
  );
}
