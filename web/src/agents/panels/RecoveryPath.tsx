import { CornerDownRight } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { AgentView, Step } from "../../api/schema.gen";
import { Expiry } from "../../approvals/Expiry";
import { Button } from "../../ui/Button";
import { formatTime, visibleText } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { Empty } from "../Empty";
import { AgentLink, OutcomeMark, WaterfallLink } from "../marks";
import { StepDialog } from "../sequence/StepDetails";
import { StepFeed } from "../sequence/StepFeed";
import { StepSummary } from "../sequence/StepSummary";

export function RecoveryPath({ view, firstRows }: { view: AgentView; firstRows: number }): ReactElement {
  const [opened, setOpened] = useState<Step>();
  return (
    <Panel title="Decision → recovery path" note="What the agent was seen to do next">
      <StepFeed
        what="The decisions"
        only="decisions"
        firstRows={firstRows}
        empty={<Empty view={view} what="blocks, alerts or approvals" needs="hooks" />}
        draw={(steps) => (
          <ol className="recovery">
            {steps.map((step) => (
              <Decision key={step.key} step={step} onOpen={() => setOpened(step)} />
            ))}
          </ol>
        )}
      />
      {opened && <StepDialog step={opened} onClose={() => setOpened(undefined)} />}
    </Panel>
  );
}

function Decision({ step, onOpen }: { step: Step; onOpen: () => void }): ReactElement {
  const { approval, decision, ids, runId } = step;
  const following = step.followedBy ?? [];
  const grounds = [
    decision?.rule_id && `Rule ${decision.rule_id}`,
    approval?.resolvedBy && `Decided by ${approval.resolvedBy}`,
    decision?.reason ?? approval?.reason,
  ].filter(Boolean);
  return (
    <li>
      <div className="named">
        <OutcomeMark outcome={step.outcome} of={step.class} />
        <WaterfallLink runId={runId} rowId={step.rowId}>
          {visibleText(approval?.prompt || step.label)}
        </WaterfallLink>
        <span className="quiet">{visibleText(approval?.safeActionSummary ?? step.summary ?? "")}</span>
        <Button variant="plain" onClick={onOpen}>
          Details
        </Button>
      </div>
      <p className="quiet">
        {formatTime(step.at)} · <AgentLink agent={{ id: ids.agentId, name: ids.agentName }} />
        {grounds.length > 0 && ` · ${visibleText(grounds.join(": "))}`}
      </p>
      <ul>
        {following.map((line) => (
          <li key={`${line.at} ${line.class} ${line.rowId}`}>
            <CornerDownRight size={13} aria-hidden />
            <StepSummary line={line} runId={runId} />
          </li>
        ))}
        {following.length === 0 && (
          <li>
            <CornerDownRight size={13} aria-hidden />
            {step.outcome === "waiting" ? "No decision yet" : "Nothing further was seen"}
            {approval?.status === "pending" && <Expiry at={approval.expiresAt} />}
          </li>
        )}
      </ul>
    </li>
  );
}
