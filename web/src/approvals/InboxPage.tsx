import { Hand } from "lucide-react";
import { type ReactElement, useRef, useState } from "react";
import type { ApprovalInbox } from "../api/schema.gen";
import { useTitle } from "../app/title";
import { NotifyButton } from "../notifications/NotifyButton";
import { LiveMark } from "../run-list/LiveMark";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { formatCount } from "../ui/format";
import { LoadFailure } from "../ui/Notice";
import { SkeletonLines } from "../ui/Skeleton";
import { useStore } from "../ui/store";
import { ApprovalRows } from "./ApprovalRows";
import { inbox } from "./inbox";
import { useSteadyRows } from "./use-steady-rows";

export function InboxPage(): ReactElement {
  useTitle("Approvals");
  const { page, error, refetch } = useStore(inbox);
  const [clearings, setClearings] = useState(0);
  const headingRef = useRef<HTMLHeadingElement>(null);
  const clear = (): void => {
    setClearings(clearings + 1);
    headingRef.current?.focus();
  };
  return (
    <div className="inbox">
      <div className="inbox-head">
        <h1 ref={headingRef} tabIndex={-1}>
          Approvals
        </h1>
        <LiveMark />
        <NotifyButton />
      </div>
      {page && <InboxList key={clearings} page={page} onClear={clear} />}
      {error !== undefined && <LoadFailure what="The approvals" error={error} onRetry={() => refetch?.()} />}
      {page === undefined && error === undefined && <SkeletonLines label="Loading the approvals" />}
    </div>
  );
}

/** A finger gives no warning before it lands, so these rows are held for as long as the page is open. */
function InboxList({ page, onClear }: { page: ApprovalInbox; onClear: () => void }): ReactElement {
  const rows = useSteadyRows(page.items, true);
  if (rows.length === 0)
    return (
      <EmptyState icon={Hand} title="Nothing is waiting for you">
        <p>When an agent asks before it calls a tool, its request appears here.</p>
        <p>
          The permission prompts of Claude Code and Codex do too, after <code>runtower connect AGENT --approvals</code>.
        </p>
      </EmptyState>
    );
  const unlisted = page.total - page.items.length;
  return (
    <>
      <ApprovalRows rows={rows} />
      <div className="inbox-foot">
        <span className="quiet">
          {formatCount(page.total)} pending
          {unlisted > 0 && `, of which ${formatCount(unlisted)} expire later and are not listed`}
        </span>
        {rows.some((row) => !row.isPending) && <Button onClick={onClear}>Clear closed requests</Button>}
      </div>
    </>
  );
}
