// The small parts that every panel draws with.

import {
  Ban,
  Check,
  CircleDashed,
  Clock,
  Flag,
  GitBranch,
  Hand,
  type LucideIcon,
  MessageSquare,
  Play,
  ShieldAlert,
  ShieldCheck,
  ShieldOff,
  SquareStop,
} from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { AgentIdentity, Outcome, SpanKind, WorkClass } from "../api/schema.gen";
import { Link } from "../app/router";
import { useNow } from "../ui/clock";
import { formatCount, formatDuration, formatTime, NOT_REPORTED, visibleText } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { Status } from "../ui/Status";
import { agentHref, usePlace, waterfallHref } from "./place";
import { countedOutcome, formatAge, type Outcomes, outcomeEntries, outcomeLabel, type Work } from "./wording";
import "./marks.css";

const OUTCOME_ICONS: Readonly<Record<Exclude<Outcome, "completed" | "failed" | "running" | "waiting">, LucideIcon>> = {
  interrupted: SquareStop,
  requested: CircleDashed,
  approved: Check,
  denied: Ban,
  expired: Clock,
  allowed: Check,
  alerted: ShieldAlert,
  asked: Hand,
  blocked: Ban,
  wouldBlock: ShieldOff,
};

export const CLASSES: Readonly<Record<WorkClass, readonly [label: string, icon: SpanKind | LucideIcon]>> = {
  sessionStart: ["Session start", Play],
  agentStart: ["Agent start", "agent"],
  relationship: ["Relationship", GitBranch],
  prompt: ["Prompt", MessageSquare],
  turn: ["Turn start", MessageSquare],
  model: ["Model call", "model"],
  tool: ["Tool call", "tool"],
  retrieval: ["Retrieval", "retrieval"],
  guardrail: ["Guardrail", "guardrail"],
  decision: ["Hook decision", ShieldCheck],
  approval: ["Approval", "approval"],
  other: ["Other", "custom"],
  turnEnd: ["Turn end", Flag],
  agentEnd: ["Agent end", Flag],
};

export function ClassIcon({ of }: { of: WorkClass }): ReactElement {
  const Icon = CLASSES[of][1];
  return typeof Icon === "string" ? <KindIcon kind={Icon} /> : <Icon size={14} className="quiet" aria-hidden />;
}

/** `children` replace the outcome's own word. */
export function OutcomeMark({
  outcome,
  of,
  children,
}: {
  outcome: Outcome;
  of?: Work;
  children?: ReactNode;
}): ReactElement {
  if (outcome === "completed" || outcome === "failed" || outcome === "running" || outcome === "waiting")
    return <Status status={outcome}>{children}</Status>;
  const Icon = OUTCOME_ICONS[outcome];
  return (
    <span className={`status ${outcome === "asked" ? "status-waiting" : ""}`}>
      <Icon size={13} aria-hidden />
      {children ?? outcomeLabel(outcome, of)}
    </span>
  );
}

export function OutcomeCounts({ outcomes, of }: { outcomes: Outcomes; of: Work }): ReactElement {
  return (
    <span className="outcome-counts">
      {outcomeEntries(outcomes).map((entry) => (
        <OutcomeMark key={entry[0]} outcome={entry[0]}>
          {countedOutcome(entry, of)}
        </OutcomeMark>
      ))}
    </span>
  );
}

export function NotReported(): ReactElement {
  return <span className="quiet">{NOT_REPORTED}</span>;
}

export function Duration({ ms }: { ms: number | null | undefined }): ReactNode {
  return ms == null ? <NotReported /> : formatDuration(ms);
}

export function ErrorCount({ count }: { count: number }): ReactElement {
  return <span className={count > 0 ? "status-failed" : "quiet"}>{formatCount(count)}</span>;
}

export function Age({ at }: { at: string }): ReactElement {
  return (
    <time dateTime={at} title={formatTime(at)}>
      {formatAge(useNow() - Date.parse(at))}
    </time>
  );
}

/** A bar for a figure that stands beside it as text. */
export function ShareBar({ share, tone }: { share: number; tone: string }): ReactElement {
  return (
    <span className={`share-bar tone-${tone}`} aria-hidden>
      {share > 0 && <span style={{ width: `${100 * share}%` }} />}
    </span>
  );
}

export function AgentLink({ agent }: { agent: Pick<AgentIdentity, "id" | "name"> }): ReactElement {
  return (
    <Link href={agentHref(usePlace(), agent.id)} title={visibleText(agent.id)}>
      {visibleText(agent.name)}
    </Link>
  );
}

interface WaterfallLinkProps {
  readonly runId: string;
  readonly rowId?: string;
  readonly className?: string;
  readonly children: ReactNode;
}

export function WaterfallLink({ runId, rowId, ...rest }: WaterfallLinkProps): ReactElement {
  const place = usePlace();
  return <Link href={waterfallHref(place, runId, rowId)} onClick={place.showTree} {...rest} />;
}
