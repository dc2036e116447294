import { Ban, Check, CirclePause, Clock, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ReactElement, useLayoutEffect, useRef, useState } from "react";
import { useSession } from "../api/queries";
import type { ApprovalRequest, ApprovalStatus, Decision } from "../api/schema.gen";
import { ConfirmButton } from "../control/ConfirmButton";
import { isInFlight, type LocalCommand, submit, useLocalCommand } from "../control/coordinator";
import { ReasonField } from "../control/ReasonField";
import { ExactText } from "../inspector/text/ExactText";
import type { RunDocument } from "../run/document";
import { Button } from "../ui/Button";
import { ExactAction } from "./ExactAction";
import { Expiry } from "./Expiry";
import { describeOutcome } from "./outcome";
import "./card.css";

type Stage = "open" | "confirming" | "submitting" | "resolved";

const BANNERS: Readonly<Record<ApprovalStatus, readonly [string, LucideIcon]>> = {
  pending: ["Waiting for your decision", CirclePause],
  approved: ["Approved", Check],
  denied: ["Denied", Ban],
  expired: ["Expired", Clock],
  cancelled: ["Cancelled", Ban],
};

/** A card that was seen pending keeps its height in every later state, so the cards under it never move. */
export function ApprovalCard({
  document,
  approval,
}: {
  document: RunDocument;
  approval: ApprovalRequest;
}): ReactElement {
  const { rowId, status } = approval;
  const command = useLocalCommand(document.run, rowId);
  const isOperator = useSession()?.canOperate ?? document.capabilities.canApprove;
  const [openedPending] = useState(status === "pending");
  const [reason, setReason] = useState(command && "reason" in command.intent ? command.intent.reason : "");
  const [chosen, setChosen] = useState<Decision>();
  const stage: Stage =
    status !== "pending" ? "resolved" : isInFlight(command) ? "submitting" : chosen ? "confirming" : "open";

  const cardRef = useRef<HTMLElement>(null);
  const messageRef = useRef<HTMLParagraphElement>(null);
  const confirmRef = useRef<HTMLButtonElement>(null);
  const shownStage = useRef(stage);
  // Read before the commit, which may remove or disable the control that has focus.
  const hadFocus = cardRef.current?.contains(window.document.activeElement) ?? false;
  useLayoutEffect(() => {
    if (shownStage.current === stage) return;
    shownStage.current = stage;
    if (stage === "confirming") confirmRef.current?.focus({ preventScroll: true });
    else if (hadFocus) messageRef.current?.focus({ preventScroll: true });
  }, [stage, hadFocus]);

  const confirm = (verb: Decision): void => {
    setChosen(undefined);
    submit(document, { verb, rowId, reason });
  };
  const [title, Icon] =
    stage === "submitting"
      ? (["Submitting", LoaderCircle] as const)
      : stage === "open" && !isOperator
        ? (["Waiting for a decision", CirclePause] as const)
        : BANNERS[status];
  const { canApprove, canDeny } = approval.capabilities;
  const isAllowed = document.capabilities.canApprove;
  const hasForm = openedPending && isOperator;
  return (
    <section ref={cardRef} role="group" aria-label="Approval" className={`approval-card ${status}`}>
      <div className="approval-banner">
        <Icon size={14} className={stage === "submitting" ? "spinning" : undefined} aria-hidden />
        <b className="truncate">{title}</b>
        {status === "pending" && <Expiry at={approval.expiresAt} />}
      </div>
      <div className="approval-body">
        <h3 className="exact-block">
          <ExactText text={approval.prompt || "Allow this call?"} />
        </h3>
        <ExactAction action={approval.action} tool={approval.tool} />
        {hasForm && (
          <ReasonField
            value={reason}
            placeholder={stage === "resolved" ? "" : "Why approve or deny?"}
            disabled={stage === "submitting" || stage === "resolved" || command?.phase === "unanswered"}
            onChange={setReason}
          />
        )}
        <div className={`approval-foot ${stage} ${hasForm ? "steady" : ""}`}>
          {/* A long outcome scrolls here, and a keyboard must be able to scroll it. */}
          <p ref={messageRef} className="approval-message" tabIndex={stage === "open" && !command ? -1 : 0}>
            <ExactText
              text={stage === "resolved" ? describeOutcome(approval, command) : guidance(chosen, command, isOperator)}
            />
          </p>
          {stage === "open" && isOperator && (
            <div className="command-buttons">
              <Button disabled={!isAllowed || !canDeny} onClick={() => setChosen("deny")}>
                Deny
              </Button>
              <Button
                variant="primary"
                icon={Check}
                disabled={!isAllowed || !canApprove}
                onClick={() => setChosen("approve")}
              >
                Approve
              </Button>
            </div>
          )}
          {stage === "confirming" && chosen && (
            <div className="command-buttons">
              <Button onClick={(event) => event.detail < 2 && setChosen(undefined)}>Back</Button>
              <ConfirmButton ref={confirmRef} onConfirm={() => confirm(chosen)}>
                {chosen === "approve" ? "Confirm approval" : "Confirm denial"}
              </ConfirmButton>
            </div>
          )}
        </div>
      </div>
    </section>
  );
}

function guidance(chosen: Decision | undefined, command: LocalCommand | undefined, isOperator: boolean): string {
  if (!isOperator) return "This sign-in can read, but not decide.";
  if (chosen) return chosen === "approve" ? "This call will run as shown." : "This call will not run.";
  const decision = command?.intent.verb === "approve" ? "approval" : "denial";
  if (isInFlight(command)) return `Submitting your ${decision}.`;
  if (command?.phase === "unanswered") return `No answer to your ${decision}. Sending it again is safe.`;
  if (command?.phase === "refused") return `Your ${decision} was refused: ${command.problem}`;
  return "This call only. Not approved on expiry.";
}
