import type { ApprovalRequest } from "../api/schema.gen";
import type { LocalCommand } from "../control/coordinator";
import { formatTime } from "../ui/format";

/** What became of a request, of this tab's decision if it lost, and whether the agent knows. */
export function describeOutcome(approval: ApprovalRequest, command: LocalCommand | undefined): string {
  const { status, resolvedAt, resolvedBy, deliveredAt, reason } = approval;
  const isDecided = status === "approved" || status === "denied";
  const word = status[0].toUpperCase() + status.slice(1);
  const lost = command !== undefined && hasLost(command, approval);
  const isElsewhere = isDecided && lost;
  return [
    lost && `Your ${command.intent.verb === "approve" ? "approval" : "denial"} was not applied.`,
    `${word}${isElsewhere ? " elsewhere" : ""}${resolvedBy ? ` by ${resolvedBy}` : ""}${resolvedAt ? ` at ${formatTime(resolvedAt)}` : ""}.`,
    isDecided && (deliveredAt ? "Delivered to the agent." : "Not yet delivered to the agent."),
    reason && (isDecided ? `Reason: ${reason}` : reason),
  ]
    .filter(Boolean)
    .join(" ");
}

/** With no answer from the server, a matching outcome may be this tab's own, so it does not count as lost. */
function hasLost({ intent, commandId, problem }: LocalCommand, approval: ApprovalRequest): boolean {
  if (commandId !== undefined) return commandId !== approval.commandId;
  return problem !== undefined || approval.status !== (intent.verb === "approve" ? "approved" : "denied");
}
