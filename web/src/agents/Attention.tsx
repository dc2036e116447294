import { Hand } from "lucide-react";
import { type ReactElement, useEffect, useState } from "react";
import type { AgentRun, InboxItem, ScopedRun } from "../api/schema.gen";
import { Link } from "../app/router";
import { ApprovalDialog } from "../approvals/ApprovalDialog";
import { ApprovalRows } from "../approvals/ApprovalRows";
import { useSteadyRows } from "../approvals/use-steady-rows";
import { localCommands, runCommandIn, settleRunCommand, useLocalCommand } from "../control/coordinator";
import { RunControls } from "../control/RunControls";
import { RunProgress } from "../control/RunProgress";
import { useNow } from "../ui/clock";
import { ShowMore } from "../ui/DataTable";
import { formatTime, visibleText } from "../ui/format";
import { runViewStatus, Status } from "../ui/Status";
import { useStore } from "../ui/store";
import { useHold } from "../ui/use-hold";
import { WaterfallLink } from "./marks";
import { hereHref, usePlace } from "./place";
import { useSteps } from "./use-scoped";

const FIRST_ROWS = 3;
const MOST_APPROVALS = 5;

/** What a person can act on now: approvals that wait, and runs that can be stopped. */
export function Attention({ runs }: { runs: readonly ScopedRun[] }): ReactElement {
  return (
    <>
      <PendingApprovals />
      <StoppableRuns runs={runs.map(({ run }) => run)} />
    </>
  );
}

function PendingApprovals(): ReactElement {
  const place = usePlace();
  const page = useSteps(place, { only: "waiting", limit: MOST_APPROVALS }).data;
  const { isHeld, holders } = useHold();
  const [reviewed, setReviewed] = useState<InboxItem>();
  const items = (page?.items ?? []).flatMap(({ approval, projectId, runName, ids }) =>
    approval ? [{ approval, projectId, runName, agent: ids.agentName }] : [],
  );
  const rows = useSteadyRows(items, isHeld || reviewed !== undefined);
  return (
    <>
      {rows.length > 0 && (
        <section className="approval-strip" aria-label="Pending approvals" {...holders}>
          <Link href={hereHref(place, { view: "sequence", only: "waiting" })}>
            <Hand size={14} aria-hidden />
            {page?.nextCursor ? `Over ${items.length}` : items.length} pending
          </Link>
          <ApprovalRows rows={rows} onReview={setReviewed} />
        </section>
      )}
      {reviewed && <ApprovalDialog item={reviewed} onClose={() => setReviewed(undefined)} />}
    </>
  );
}

function StoppableRuns({ runs }: { runs: readonly AgentRun[] }): ReactElement | null {
  const commands = useStore(localCommands);
  const [shown, setShown] = useState(FIRST_ROWS);
  // By start, so that no Stop button takes another's place when a run reports something.
  const listed = runs
    .filter(
      (run) => (run.status === "running" && (run.capabilities.canStop || run.stop)) || runCommandIn(commands, run),
    )
    .sort((first, second) => Date.parse(first.startedAt) - Date.parse(second.startedAt));
  if (listed.length === 0) return null;
  return (
    <section className="panel stoppable-runs" aria-label="Runs that can be stopped">
      {listed.slice(0, shown).map((run) => (
        <StoppableRun key={`${run.projectId}/${run.id}`} run={run} isAlone={listed.length === 1} />
      ))}
      <ShowMore left={listed.length - shown} onClick={() => setShown(runs.length)} />
    </section>
  );
}

function StoppableRun({ run, isAlone }: { run: AgentRun; isAlone: boolean }): ReactElement {
  const command = useLocalCommand(run);
  useEffect(() => {
    if (command !== undefined) settleRunCommand(run);
  }, [run, command]);
  const subject = { run, capabilities: run.capabilities };
  return (
    <div>
      <div className="named">
        <Status status={runViewStatus(run, useNow())} />
        <WaterfallLink runId={run.id}>{visibleText(run.workflowName)}</WaterfallLink>
        <span className="quiet">Started {formatTime(run.startedAt)}</span>
        <RunControls document={subject} inPalette={isAlone} />
      </div>
      <RunProgress document={subject} />
    </div>
  );
}
