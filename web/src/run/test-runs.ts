// Builds wire data for tests, and turns a document into text that is easy to compare.

import type { AgentRun, ApprovalRequest, Span, SpanColumns } from "../api/schema.gen";
import { NONE } from "./columns";
import { RunDocument } from "./document";
import { SpanTree } from "./span-tree";
import { TraceView } from "./trace-view";
import { type Frame, readFrame, readSnapshot, type Snapshot } from "./validation";

export const RUN_ID = "42".padStart(32, "0");
const START = "2027-01-02T10:00:00.000000000Z";
const NO_USAGE = {
  inputTokens: null,
  outputTokens: null,
  cacheReadTokens: null,
  cacheWriteTokens: null,
  reasoningTokens: null,
};

export function idOf(number: number): string {
  return number.toString(16).padStart(16, "0");
}

/** A completed tool span that starts as many nanoseconds into the run as its number says. */
export function span(
  number: number,
  parent: number | undefined,
  fields: Partial<Span> & { startNs?: number; tokens?: number } = {},
): Span {
  const { startNs = number, tokens, ...rest } = fields;
  return {
    id: idOf(number),
    runId: RUN_ID,
    parentSpanId: parent === undefined ? undefined : idOf(parent),
    kind: "tool",
    name: `s${number}`,
    label: `s${number}`,
    status: "completed",
    startedAt: `${START.slice(0, 20)}${String(startNs).padStart(9, "0")}Z`,
    durationMs: 1,
    attributes: {},
    usage: tokens === undefined ? undefined : { ...NO_USAGE, inputTokens: tokens },
    plumbing: false,
    revision: 0,
    ...rest,
  };
}

export function run(fields: Partial<AgentRun> = {}): AgentRun {
  return {
    id: RUN_ID,
    projectId: "default",
    workflowName: "refund",
    status: "running",
    startedAt: START,
    lastReceivedAt: START,
    version: 1,
    rootSpanIds: [],
    counts: {
      spans: 0,
      errors: 0,
      pendingApprovals: 0,
      modelCalls: 0,
      callsWithoutUsage: 0,

      toolCalls: 0,
      failedTools: 0,
      agents: 0,
      logs: 0,
      missingParents: 0,
    },
    usage: NO_USAGE,
    cost: { reportedUsd: null, estimatedUsd: null, unpricedCalls: 0 },
    capabilities: { canStop: false, canRetry: false, canApprove: false, canReadPayloads: false },
    source: "opentelemetry",
    sessionId: null,
    models: [],
    ...fields,
  };
}

export function approval(version: number, status: ApprovalRequest["status"]): ApprovalRequest {
  const text = { prompt: "Send the reply?", action: "{}", safeActionSummary: "{}" };
  const capabilities = { canApprove: true, canDeny: true };
  return {
    id: "approval_9",
    runId: RUN_ID,
    spanId: idOf(17),
    rowId: idOf(9),
    status,
    version,
    requestedAt: START,
    expiresAt: START,
    capabilities,
    ...text,
  };
}

export function envelope(sequence: number, type: string, data: unknown): Record<string, unknown> {
  return {
    schemaVersion: 1,
    eventId: `e${sequence}`,
    runId: RUN_ID,
    sequence,
    cursor: `c${sequence}`,
    occurredAt: START,
    type,
    data,
  };
}

export function event(sequence: number, type: string, data: unknown): Frame {
  return readFrame(envelope(sequence, type, data), RUN_ID);
}

export function snapshotBody(spans: readonly Span[], sequence = 0): Record<string, unknown> & { columns: SpanColumns } {
  const cursor = { latestContiguousSequence: sequence, resumeCursor: `c${sequence}` };
  return {
    schemaVersion: 1,
    serverTime: START,
    run: run(),
    columns: columnsOf(spans),
    approvals: [],
    redactionVersion: 1,
    ...cursor,
  };
}

export function snapshot(spans: readonly Span[], sequence = 0): Snapshot {
  const read = readSnapshot(snapshotBody(spans, sequence));
  if (read === undefined) throw new Error("The test's snapshot is not valid.");
  return read;
}

export function viewOf(spans: readonly Span[], onDisplaced: (to: number) => void = () => {}): TraceView {
  return new TraceView(new RunDocument(snapshot(spans)), { onChange: () => {}, onDisplaced });
}

/** One line for each visible row, indented by depth. A missing parent is `?` and its number. */
export function outline({ rows, tree: { spans } }: TraceView): string[] {
  return Array.from(
    rows.slots,
    (slot) =>
      "  ".repeat(rows.depth[slot]) +
      (spans.has(slot) ? spans.shapeOf(slot).label : `?${Number.parseInt(spans.ids.text(slot), 16)}`),
  );
}

/** Everything that the page can show of a document, in a form that does not depend on slots. */
export function contentsOf(document: RunDocument): unknown {
  const { spans } = document;
  const tree = new SpanTree(spans);
  tree.update();
  const rows = Array.from(tree.order, (slot) => {
    const place = [
      spans.ids.text(slot),
      tree.parent[slot] === NONE ? null : spans.ids.text(tree.parent[slot]),
      tree.size[slot],
      tree.errors[slot],
      tree.tokens[slot],
    ];
    if (!spans.has(slot)) return place;
    const { kind, originalKind, name, label, status } = spans.shapeOf(slot);
    const figures = [spans.flags, spans.startMs, spans.startNs, spans.durationMs, spans.tokens, spans.costUsd].map(
      (column) => column[slot],
    );
    return [
      ...place,
      kind,
      originalKind ?? null,
      name,
      label,
      status,
      ...figures,
      spans.summary[slot],
      spans.errors.get(slot),
    ];
  });
  const { sequence, cursor, hasGap } = document;
  return {
    rows,
    run: { ...document.run, capabilities: null },
    approvals: Object.fromEntries(document.approvals),
    sequence,
    cursor,
    hasGap,
  };
}

function columnsOf(unsorted: readonly Span[]): SpanColumns {
  const spans = unsorted.toSorted((left, right) => (left.startedAt + left.id < right.startedAt + right.id ? -1 : 1));
  const rowOf = new Map(spans.map(({ id }, row) => [id, row]));
  const missingParents = [...new Set(spans.flatMap(({ parentSpanId: id }) => (id && !rowOf.has(id) ? [id] : [])))];
  const startsMs = spans.map(({ startedAt }) => Date.parse(startedAt));
  return {
    ids: spans.map(({ id }) => id).join(""),
    parent: spans.map(({ parentSpanId: id }) => (id ? (rowOf.get(id) ?? -2 - missingParents.indexOf(id)) : NONE)),
    missingParents,
    shape: spans.map((_, row) => row),
    shapes: spans.map(({ kind, name, label, status, plumbing, cost }) => ({
      kind,
      name,
      label,
      status,
      plumbing,
      costEstimated: cost?.estimated ?? false,
    })),
    startStepMs: startsMs.map((startMs, row) => startMs - (startsMs[row - 1] ?? 0)),
    startNs: spans.map(({ startedAt }) => Number(startedAt.slice(23, 29))),
    durationMs: spans.map(({ durationMs }) => durationMs ?? NONE),
    summary: spans.map(({ safeSummary }) => safeSummary ?? ""),
    tokens: spans.map(({ usage }) => (usage ? (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0) : NONE)),
    costUsd: spans.map(({ cost }) => cost?.usd ?? NONE),
    errors: spans.flatMap(({ error }, row) => (error ? [{ row, error }] : [])),
  };
}
