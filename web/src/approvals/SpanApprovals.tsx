import type { ReactElement } from "react";
import type { ApprovalRequest } from "../api/schema.gen";
import type { RunDocument } from "../run/document";
import { ApprovalCard } from "./ApprovalCard";

interface SpanApprovalsProps {
  readonly document: RunDocument;
  /** In the order in which they were asked, so that a new card goes under the others. */
  readonly approvals: readonly ApprovalRequest[];
}

export function SpanApprovals({ document, approvals }: SpanApprovalsProps): ReactElement {
  return (
    <>
      {approvals.map((approval) => (
        <ApprovalCard key={approval.rowId} document={document} approval={approval} />
      ))}
    </>
  );
}
