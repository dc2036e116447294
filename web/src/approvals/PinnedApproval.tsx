import { Hand } from "lucide-react";
import type { ReactElement } from "react";
import { ExactText } from "../inspector/text/ExactText";
import type { TraceView } from "../run/trace-view";
import { focusInspector } from "../run-page/InspectorPane";
import { Button } from "../ui/Button";
import { Expiry } from "./Expiry";
import "./approvals.css";

/** Keeps the oldest pending request in sight, unless the card of one is open beside the tree. */
export function PinnedApproval({ view, besideTree }: { view: TraceView; besideTree?: string }): ReactElement | null {
  const pending = view.document.pendingApprovals;
  const unseen = pending.filter(({ rowId, spanId }) => rowId !== besideTree && spanId !== besideTree);
  if (unseen.length === 0) return null;
  const [{ rowId, prompt, expiresAt }] = unseen;
  const review = (): void => {
    view.inspectId(rowId);
    focusInspector();
  };
  return (
    <section className="pinned-approval" aria-label="Pending approval">
      <Hand size={18} aria-hidden />
      <div>
        <b className="truncate">
          <ExactText text={prompt || "Allow this call?"} />
        </b>
        <span>
          <Expiry at={expiresAt} />
          {unseen.length > 1 && <span>{unseen.length - 1} more waiting</span>}
        </span>
      </div>
      <Button variant={unseen.length === pending.length ? "primary" : "outlined"} onClick={review}>
        Review
      </Button>
    </section>
  );
}
