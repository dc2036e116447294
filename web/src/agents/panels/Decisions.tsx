import type { ReactElement } from "react";
import type { AgentView, Outcome } from "../../api/schema.gen";
import { formatCount } from "../../ui/format";
import { type Figure, FigureRow } from "../Headline";
import { describeOutcomes, totalOf } from "../wording";
import { RecoveryPath } from "./RecoveryPath";
import { ApprovalOutcomes, HookOutcomes } from "./time-charts";

export function Decisions({ view }: { view: AgentView }): ReactElement {
  const { hooks, approvals } = view.overview;
  const ofHooks = (name: string, outcome: Outcome, note: string): Figure => ({
    name,
    value: hooks && formatCount(hooks[outcome] ?? 0),
    note: hooks ? note : "No source in scope has hooks",
  });
  const figures: Figure[] = [
    ofHooks("Enforced blocks", "blocked", "The agent was told to stop"),
    ofHooks("Would block", "wouldBlock", "A block that was softened"),
    ofHooks("Alerts", "alerted", "Recorded, and let through"),
    { name: "Approvals", value: formatCount(totalOf(approvals)), note: describeOutcomes(approvals, "approval") },
  ];
  return (
    <>
      <FigureRow label="Enforcement" figures={figures} />
      <div className="panel-pair">
        <div className="panels">
          <HookOutcomes view={view} />
          <ApprovalOutcomes view={view} />
        </div>
        <RecoveryPath view={view} firstRows={20} />
      </div>
    </>
  );
}
