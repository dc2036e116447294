import type {
  AgentIdentity,
  Connector,
  GraphNodeKind,
  Outcome,
  Phase,
  RelationshipMethod,
  RunSource,
  WorkClass,
} from "../api/schema.gen";
import { connectorLabel } from "../ui/coding-session";
import { formatCount, SOURCE_LABELS } from "../ui/format";

export const NO_DATA = "No data";

export type Outcomes = Readonly<Partial<Record<Outcome, number>>>;

/** What an outcome is the outcome of. */
export type Work = WorkClass | GraphNodeKind;

const REQUESTS: readonly (Work | undefined)[] = ["approval", "model", "tool", "retrieval", "guardrail", "message"];

/** In the order in which counts are listed. */
const OUTCOME_LABELS: Readonly<Record<Outcome, string>> = {
  completed: "Completed",
  approved: "Approved",
  allowed: "Allowed",
  running: "Running",
  requested: "Requested",
  waiting: "Waiting",
  asked: "Asked",
  alerted: "Alerted",
  wouldBlock: "Would block",
  blocked: "Blocked",
  denied: "Denied",
  expired: "Expired",
  interrupted: "Stopped",
  failed: "Failed",
};

export const PHASE_LABELS: Readonly<Record<Phase, string>> = {
  session: "Starting",
  planning: "Planning",
  model: "Calling a model",
  tool: "Running a tool",
  approval: "Waiting for a person",
  waiting: "Idle",
  responding: "Responding",
  maintenance: "Maintenance",
  completed: "Completed",
  failed: "Failed",
  interrupted: "Stopped",
  observed: "Observed",
};

export const METHOD_LABELS: Readonly<Record<RelationshipMethod, string>> = {
  reported: "Reported",
  trace_exact: "Exact trace match",
  derived: "Derived",
  inferred: "Inferred",
};

const TYPE_LABELS: Readonly<Record<string, string>> = {
  root: "Root agent",
  subagent: "Subagent",
  agent: "Agent",
  service: "Service",
};

export function typeLabel({ type }: AgentIdentity): string {
  return Object.hasOwn(TYPE_LABELS, type) ? TYPE_LABELS[type] : type;
}

/** A connector here is a coding agent's, or the source of a framework's runs. */
export function sourceLabel(connector: string): string {
  if (Object.hasOwn(SOURCE_LABELS, connector)) return SOURCE_LABELS[connector as RunSource];
  return connectorLabel(connector as Connector);
}

/** The API has one word for both, but on the run's page a run is stopped, and a call or an approval is cancelled. */
export function outcomeLabel(outcome: Outcome, of?: Work): string {
  return outcome === "interrupted" && REQUESTS.includes(of) ? "Cancelled" : OUTCOME_LABELS[outcome];
}

export function outcomeEntries(outcomes: Outcomes): [Outcome, number][] {
  return (Object.keys(OUTCOME_LABELS) as Outcome[]).flatMap((outcome) => {
    const count = outcomes[outcome];
    return count ? [[outcome, count] as [Outcome, number]] : [];
  });
}

/** `6 completed`. */
export function countedOutcome([outcome, count]: readonly [Outcome, number], of?: Work): string {
  return `${formatCount(count)} ${outcomeLabel(outcome, of).toLowerCase()}`;
}

/** `6 completed, 1 failed`. */
export function describeOutcomes(outcomes: Outcomes, of?: Work): string {
  return outcomeEntries(outcomes)
    .map((entry) => countedOutcome(entry, of))
    .join(", ");
}

export function totalOf(outcomes: Outcomes): number {
  return outcomeEntries(outcomes).reduce((sum, [, count]) => sum + count, 0);
}

/** A share that is neither none nor all never reads as 0% or 100%. */
export function formatShare(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  return share < 1 && share > 0.999 ? ">99.9%" : `${Number((share * 100).toFixed(1))}%`;
}

export function formatAge(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 5) return "just now";
  if (seconds < 60) return `${seconds}s ago`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ago`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h ago` : `${Math.floor(seconds / 86_400)}d ago`;
}

export function capitalised(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
