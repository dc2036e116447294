import { useQuery } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import { request, runPath } from "../../api/client";
import type { Step } from "../../api/schema.gen";
import { Link } from "../../app/router";
import { ValueView } from "../../inspector/ValueView";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Facts } from "../../ui/Facts";
import { plural, visibleText } from "../../ui/format";
import { CLASSES, ClassIcon, OutcomeMark, WaterfallLink } from "../marks";
import { agentHref, usePlace } from "../place";
import { Trouble } from "../Trouble";
import { hasOutcome, stepTitle } from "./StepSummary";
import { identityFacts, workFacts } from "./step-facts";
import "./sequence.css";

export function StepDialog({ step, onClose }: { step: Step; onClose: () => void }): ReactElement {
  return (
    <Dialog label={CLASSES[step.class][0]} onClose={onClose}>
      <StepDetails step={step} isRaw={false} />
    </Dialog>
  );
}

/** In the raw stream a step is one record, which then shows at once. */
export function StepDetails({ step, isRaw }: { step: Step; isRaw: boolean }): ReactElement {
  const place = usePlace();
  const [shown, setShown] = useState(isRaw ? step.records.at(0) : undefined);
  const unlisted = step.recordCount - step.records.length;
  return (
    <div className="step-details">
      <div className="named">
        <ClassIcon of={step.class} />
        <h3>{stepTitle(step)}</h3>
        {hasOutcome(step) && <OutcomeMark outcome={step.outcome} of={step.class} />}
      </div>
      {step.summary && <p>{visibleText(step.summary)}</p>}
      <div className="link-row">
        <WaterfallLink className="button" runId={step.runId} rowId={step.rowId}>
          Show in the waterfall
        </WaterfallLink>
        {step.ids.agentId !== place.agentId && (
          <Link className="button" href={agentHref(place, step.ids.agentId)}>
            <span className="truncate">Open {visibleText(step.ids.agentName)}</span>
          </Link>
        )}
      </div>
      <Facts facts={workFacts(step)} />
      <h4>{plural(step.recordCount, "source record")}</h4>
      {step.records.length > 0 && (
        <div className="link-row">
          {step.records.map((number) => (
            <Button
              key={number}
              aria-pressed={number === shown}
              onClick={() => setShown(number === shown ? undefined : number)}
            >
              Record {number}
            </Button>
          ))}
        </div>
      )}
      {unlisted > 0 && <p className="quiet">The raw record stream has the other {unlisted}.</p>}
      {shown !== undefined && <SourceRecord step={step} number={shown} />}
      <h4>Identities</h4>
      <Facts facts={identityFacts(step)} />
    </div>
  );
}

function SourceRecord({ step: { runId, projectId }, number }: { step: Step; number: number }): ReactElement {
  const result = useQuery({
    queryKey: ["record", projectId, runId, number],
    // As text, because parsing would round integers above 2^53.
    queryFn: async ({ signal }) =>
      (await request(runPath(runId, `/records/${number}`), { query: { projectId }, signal })).text(),
    gcTime: 0,
  });
  if (result.data === undefined) return <Trouble what="The record" result={result} />;
  return <ValueView text={result.data} label={`Record ${number}`} />;
}
