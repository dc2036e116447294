import { Ban, Check, Clock, type LucideIcon, RadioOff } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { ApprovalStatus } from "../api/schema.gen";
import { Status } from "./Status";

/** How a span stands, given its run and its approval. One that simply completed has no state. */
export type SpanState =
  | "running"
  | "waiting"
  | "failed"
  | "cancelled"
  | "unended"
  | "idle"
  | "needs-user"
  | Exclude<ApprovalStatus, "pending">;

export function StateMark({ state }: { state: SpanState }): ReactElement {
  switch (state) {
    case "unended":
      return <Mark icon={RadioOff}>No end received</Mark>;
    case "approved":
      return <Mark icon={Check}>Approved</Mark>;
    case "denied":
      return <Mark icon={Ban}>Denied</Mark>;
    case "expired":
      return <Mark icon={Clock}>Expired</Mark>;
    default:
      return <Status status={state} />;
  }
}

export function Mark({
  icon: Icon,
  tone = "plain",
  children,
}: {
  icon: LucideIcon;
  tone?: string;
  children: ReactNode;
}): ReactElement {
  return (
    <span className={`status status-${tone}`}>
      <Icon size={13} aria-hidden />
      {children}
    </span>
  );
}
