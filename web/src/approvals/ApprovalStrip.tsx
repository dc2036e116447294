import { Hand } from "lucide-react";
import type { ReactElement } from "react";
import { Link } from "../app/router";
import { plural } from "../ui/format";
import { useStore } from "../ui/store";
import { useHold } from "../ui/use-hold";
import { ApprovalRows } from "./ApprovalRows";
import { inbox } from "./inbox";
import { useSteadyRows } from "./use-steady-rows";

const MOST_ROWS = 3;

/** The most urgent approvals, above the run list. */
export function ApprovalStrip(): ReactElement | null {
  const { page } = useStore(inbox);
  const { isHeld, holders } = useHold();
  const rows = useSteadyRows(page?.items ?? [], isHeld).slice(0, MOST_ROWS);
  if (page === undefined || rows.length === 0) return null;
  return (
    <section className="approval-strip" aria-label="Pending approvals" {...holders}>
      <Link href="/approvals">
        <Hand size={14} aria-hidden />
        {plural(page.total, "approval")} pending
      </Link>
      <ApprovalRows rows={rows} />
    </section>
  );
}
