import type { ReactElement } from "react";
import type { InboxItem } from "../api/schema.gen";
import { useRunSession } from "../run-page/session";
import { Dialog } from "../ui/Dialog";
import { visibleText } from "../ui/format";
import { LoadFailure } from "../ui/Notice";
import { SkeletonLines } from "../ui/Skeleton";
import { ApprovalCard } from "./ApprovalCard";

/** An approval's card, away from its run's page. It follows the run, so its outcome is the server's word. */
export function ApprovalDialog({ item, onClose }: { item: InboxItem; onClose: () => void }): ReactElement {
  const { feed, view } = useRunSession(item.approval.runId);
  const approval = view?.document.approvals.get(item.approval.rowId);
  return (
    <Dialog label="Review" className="approval-dialog" onClose={onClose}>
      <p className="quiet">
        Requested by {visibleText(item.agent ?? "an agent")}
        {item.runName !== item.agent && `, in ${visibleText(item.runName)}`}
      </p>
      {view && approval ? (
        <ApprovalCard document={view.document} approval={approval} />
      ) : feed.failure ? (
        <LoadFailure what="The approval" error={feed.failure} onRetry={() => feed.retry()} />
      ) : (
        <SkeletonLines label="Loading the approval" lines={4} />
      )}
    </Dialog>
  );
}
