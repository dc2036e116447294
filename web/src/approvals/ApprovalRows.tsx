import { ArrowRight } from "lucide-react";
import { type ReactElement, useId } from "react";
import { useSession } from "../api/queries";
import type { InboxItem } from "../api/schema.gen";
import { Link, runHref } from "../app/router";
import { ExactText } from "../inspector/text/ExactText";
import { Button } from "../ui/Button";
import { KindIcon } from "../ui/KindIcon";
import { projectInLink } from "../ui/project-query";
import { Expiry } from "./Expiry";
import type { SteadyRow } from "./use-steady-rows";
import "./approvals.css";

interface ApprovalRowsProps {
  readonly rows: readonly SteadyRow[];
  /** Shows the card in place. Without it, Review leads to the run's page. */
  readonly onReview?: (item: InboxItem) => void;
}

/** A row cuts the arguments short, so it offers only Review: a decision is made on the card. */
export function ApprovalRows({ rows, onReview }: ApprovalRowsProps): ReactElement {
  const projects = useSession()?.projects;
  const listId = useId();
  return (
    <ul className="approval-rows">
      {rows.map(({ key, item: { approval, projectId, runName, agent }, isPending }, index) => (
        <li key={key}>
          <span className="approval-tool">
            <KindIcon kind="tool" />
            <b className="truncate">
              <ExactText text={approval.tool ?? "Approval"} />
            </b>
          </span>
          <span id={`${listId}-${index}`} className="approval-prompt truncate">
            <ExactText text={approval.prompt} />
          </span>
          <code className="truncate">
            <ExactText text={approval.safeActionSummary} />
          </code>
          <span className="approval-run truncate">
            <ExactText text={agent && agent !== runName ? `${runName} · ${agent}` : runName} />
          </span>
          {isPending ? <Expiry at={approval.expiresAt} /> : <span className="approval-expiry closed">Closed</span>}
          {onReview ? (
            <Button aria-describedby={`${listId}-${index}`} onClick={() => onReview(rows[index].item)}>
              {isPending ? "Review" : "Open"}
            </Button>
          ) : (
            <Link
              className="button"
              aria-describedby={`${listId}-${index}`}
              href={runHref(approval.runId, { span: approval.rowId, projectId: projectInLink(projectId, projects) })}
            >
              {isPending ? "Review" : "Open"}
              <ArrowRight size={13} aria-hidden />
            </Link>
          )}
        </li>
      ))}
    </ul>
  );
}
