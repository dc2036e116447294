import type { Relationship, Step } from "../../api/schema.gen";
import { type Fact, idFact } from "../../ui/Facts";
import { formatCost, formatCount, formatDuration, visibleText } from "../../ui/format";
import { capitalised, METHOD_LABELS } from "../wording";

export function describeLink({ from_kind, from_id, type, to_kind, to_id }: Relationship): string {
  return visibleText(`${from_kind} ${from_id} ${type.replaceAll("_", " ")} ${to_kind} ${to_id}`);
}

/** A step's relationship is always to its agent's parent, which it gives only by id. */
export function describeParent({ from_id, status }: Relationship, names: ReadonlyMap<string, string>): string {
  const parent = names.get(from_id) ?? "another agent";
  return status === "active" ? `Started by ${parent}` : `${capitalised(status)}: started by ${parent}`;
}

/** What happened. */
export function workFacts(step: Step): Fact[] {
  const { usage, cost, decision, approval, relationship } = step;
  const count = (tokens: number | null | undefined): string | false => tokens != null && formatCount(tokens);
  return [
    ["Time", step.at],
    ["Duration", step.durationMs != null && formatDuration(step.durationMs)],
    ["Provider", step.provider],
    ["Destination", step.destination],
    ["Input tokens", count(usage?.inputTokens)],
    ["Output tokens", count(usage?.outputTokens)],
    ["Cost", cost && `${formatCost(cost.usd)}, ${cost.estimated ? "estimated" : "reported"}`],
    ["The rule said", decision && `${decision.raw_action}, in ${decision.mode} mode`],
    ["The agent was told", decision?.effective_action],
    ["Enforced", decision && (decision.enforced ? "Yes" : decision.would_block ? "No, but it would block" : "No")],
    ["Question", approval?.prompt],
    ["Decided by", approval?.resolvedBy],
    ["Reason", decision?.reason ?? approval?.reason],
    ["Relationship", relationship && describeLink(relationship)],
    ["Status", relationship && capitalised(relationship.status)],
    ["Method", relationship && `${METHOD_LABELS[relationship.method]}, ${relationship.confidence}% confidence`],
    ["Rule", decision?.rule_id ?? (relationship && `${relationship.rule_id} v${relationship.rule_version}`)],
    ["Evidence", relationship && formatCount(relationship.evidence_count)],
  ];
}

/** Every identity that its sources reported. */
export function identityFacts({ ids, correlation, approval, runId, sequence }: Step): Fact[] {
  const [event, observed] = [correlation?.event, correlation?.observation];
  return [
    idFact("Agent id", ids.agentId),
    idFact("Parent agent", ids.parentAgentId),
    idFact("Root agent", ids.rootAgentId),
    ["Depth", ids.depth ?? "Unresolved"],
    ["Lineage", ids.lineageMethod && METHOD_LABELS[ids.lineageMethod]],
    idFact("Session", ids.sessionId),
    idFact("Parent session", ids.parentSessionId),
    idFact("Root session", ids.rootSessionId),
    idFact("Lifecycle", ids.lifecycleId),
    idFact("Execution", ids.executionId),
    ["Sequence", `${sequence}, within its execution`],
    idFact("Turn", observed?.turn_id),
    idFact("Model request", observed?.model_request_id),
    idFact("Model response", observed?.model_response_id),
    idFact("Tool call", ids.toolCallId ?? observed?.tool_invocation_id),
    idFact("Approval", approval?.id),
    idFact("Run", runId),
    idFact("Trace", ids.traceId),
    idFact("Span", ids.spanId),
    ["Source", event && `${event.event_name}, by ${event.source_rail}`],
    idFact("Logical event", event?.logical_event_id),
    idFact("Semantic event", event?.semantic_event_id),
    idFact("Record", observed?.record_id),
  ];
}
