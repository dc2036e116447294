// The network edge: nothing reaches the reducer unless it passed here whole.

import * as v from "valibot";
import type { AgentRun, ApprovalRequest, SpanKind, SpanStatus } from "../api/schema.gen";
import { record } from "../diagnostics/metrics";
import { ID_LENGTH } from "./span-ids";

const SCHEMA_VERSION = 1;

export const SPAN_KINDS: readonly SpanKind[] = [
  "agent",
  "model",
  "tool",
  "retrieval",
  "handoff",
  "guardrail",
  "approval",
  "custom",
];
export const SPAN_STATUSES: readonly SpanStatus[] = ["running", "pending", "completed", "failed", "cancelled"];

export type Snapshot = v.InferOutput<typeof SnapshotSchema>;
export type RunEvent = v.InferOutput<typeof EventSchema>;
export type Notice = v.InferOutput<typeof NoticeSchema>;

/** A frame that must not be applied. Its sequence, if it has one, is a hole in the history. */
export interface Rejected {
  readonly type: "rejected";
  readonly reason: "newer-version" | "malformed" | "other-run";
  readonly sequence?: number;
}

export type Frame = RunEvent | Notice | Rejected;

export function readFrame(frame: unknown, runId: string): Frame {
  if (!v.is(v.object({ sequence: Count }), frame)) {
    const notice = v.safeParse(NoticeSchema, frame);
    return notice.success ? notice.output : reject("malformed");
  }
  const header: { sequence: number; runId?: unknown; schemaVersion?: unknown } = frame;
  if (header.runId !== runId) return reject("other-run");
  if (header.schemaVersion !== SCHEMA_VERSION) return reject("newer-version", frame.sequence);
  const event = v.safeParse(EventSchema, frame);
  return event.success ? event.output : reject("malformed", frame.sequence);
}

/** `undefined` if this page cannot read it. */
export function readSnapshot(body: unknown): Snapshot | undefined {
  const snapshot = v.safeParse(SnapshotSchema, body);
  if (snapshot.success) return snapshot.output;
  record("schema_rejections", 1);
  return undefined;
}

export type Conflict = v.InferOutput<typeof ConflictSchema>;

/** The newer facts in a command's 409 body. */
export function readConflict(body: unknown): Conflict | undefined {
  const conflict = v.safeParse(ConflictSchema, body);
  return conflict.success ? conflict.output : undefined;
}

export function readEventPage(body: unknown): { items: unknown[]; latestSequence: number } {
  return v.parse(v.object({ items: v.array(v.unknown()), latestSequence: Count }), body);
}

function reject(reason: Rejected["reason"], sequence?: number): Rejected {
  record("schema_rejections", 1);
  return { type: "rejected", reason, sequence };
}

/** A kind from a newer server becomes a custom row that keeps its word. */
function withKnownKind<Row extends { kind: string; originalKind?: string | null }>(row: Row): Row & { kind: SpanKind } {
  if ((SPAN_KINDS as readonly string[]).includes(row.kind)) return row as Row & { kind: SpanKind };
  record("unknown_span_kinds", 1);
  return { ...row, kind: "custom", originalKind: row.originalKind ?? row.kind };
}

const Count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const SpanId = v.pipe(v.string(), v.regex(/^[0-9a-f]{16}$/));
const Time = v.pipe(v.string(), v.regex(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z$/));
const Text = v.nullish(v.string());
const Figure = v.nullable(v.number());
const Usage = v.object({
  inputTokens: Figure,
  outputTokens: Figure,
  cacheReadTokens: Figure,
  cacheWriteTokens: Figure,
  reasoningTokens: Figure,
});
const SpanError = v.object({ message: v.string(), retryable: v.boolean() });
const Capabilities = v.object({
  canStop: v.boolean(),
  canRetry: v.boolean(),
  canApprove: v.boolean(),
  canReadPayloads: v.boolean(),
});

const shapeEntries = {
  kind: v.string(),
  originalKind: Text,
  name: v.string(),
  label: v.string(),
  status: v.picklist(SPAN_STATUSES),
  plumbing: v.boolean(),
};

const Span = v.pipe(
  v.object({
    ...shapeEntries,
    id: SpanId,
    parentSpanId: v.nullish(SpanId),
    startedAt: Time,
    durationMs: v.nullish(v.number()),
    safeSummary: Text,
    usage: v.nullish(Usage),
    cost: v.nullish(v.object({ usd: v.number(), estimated: v.boolean() })),
    costCountedElsewhere: v.optional(v.boolean()),
    error: v.nullish(SpanError),
  }),
  v.transform((span) => withKnownKind(span)),
);

/** Keeps the whole entity, having checked the fields that decisions rest on. */
function entity<Entity>(entries: v.ObjectEntries): v.GenericSchema<unknown, Entity> {
  const schema = v.object(entries);
  return v.custom<Entity>((value) => v.is(schema, value));
}

const Run = entity<AgentRun>({
  id: v.string(),
  workflowName: v.string(),
  status: v.picklist(["running", "completed", "failed", "stopped"]),
  startedAt: Time,
  lastReceivedAt: Time,
  version: Count,
  counts: v.object({ spans: Count, errors: Count, pendingApprovals: Count, missingParents: Count }),
  usage: Usage,
  cost: v.object({ reportedUsd: Figure, estimatedUsd: Figure, unpricedCalls: Count }),
  sessionId: Text,
  service: Text,
  agent: Text,
  firstPrompt: Text,
  session: v.nullish(
    v.object({ folder: Text, branch: Text, lowerBounds: v.array(v.string()), transcriptEndsAt: v.nullish(Time) }),
  ),
});

const Approval = entity<ApprovalRequest>({
  id: v.string(),
  spanId: SpanId,
  rowId: SpanId,
  status: v.picklist(["pending", "approved", "denied", "expired", "cancelled"]),
  prompt: v.string(),
  action: v.string(),
  expiresAt: Time,
  version: Count,
});

const ConflictSchema = v.object({ currentRun: v.nullish(Run), currentApproval: v.nullish(Approval) });

// Columns are checked in place: a schema for each element would copy a million values.
const Numbers = v.custom<number[]>((column) => Array.isArray(column) && column.every(Number.isFinite));
const Texts = v.custom<string[]>((column) => Array.isArray(column) && column.every((text) => typeof text === "string"));

const Columns = v.pipe(
  v.object({
    ids: v.string(),
    parent: Numbers,
    missingParents: v.array(SpanId),
    shape: Numbers,
    shapes: v.array(
      v.pipe(
        v.object({ ...shapeEntries, costEstimated: v.boolean() }),
        v.transform((shape) => withKnownKind(shape)),
      ),
    ),
    startStepMs: Numbers,
    startNs: Numbers,
    durationMs: Numbers,
    summary: Texts,
    tokens: Numbers,
    costUsd: Numbers,
    errors: v.array(v.object({ row: Count, error: SpanError })),
  }),
  v.check((columns) => {
    const { ids, parent, shape, startStepMs, startNs, durationMs, summary, tokens, costUsd } = columns;
    const count = parent.length;
    return (
      ids.length === count * ID_LENGTH &&
      [shape, startStepMs, startNs, durationMs, summary, tokens, costUsd].every((column) => column.length === count) &&
      parent.every((row) => row < count && row >= -1 - columns.missingParents.length) &&
      shape.every((index) => index >= 0 && index < columns.shapes.length)
    );
  }),
);

const SnapshotSchema = v.object({
  schemaVersion: v.literal(SCHEMA_VERSION),
  serverTime: Time,
  run: Run,
  columns: Columns,
  approvals: v.array(Approval),
  latestContiguousSequence: Count,
  resumeCursor: v.string(),
  redactionVersion: Count,
});

const envelope = { eventId: v.string(), runId: v.string(), sequence: Count, cursor: v.string() };

const EventSchema = v.variant("type", [
  v.object({ type: v.picklist(["span.started", "span.completed"]), ...envelope, data: Span }),
  v.object({ type: v.picklist(["run.updated", "run.completed", "run.failed", "run.stopped"]), ...envelope, data: Run }),
  v.object({ type: v.picklist(["approval.requested", "approval.resolved"]), ...envelope, data: Approval }),
  v.object({ type: v.literal("span.removed"), ...envelope, data: v.object({ spanId: SpanId }) }),
]);

const NoticeSchema = v.variant("type", [
  v.object({
    type: v.literal("stream.heartbeat"),
    latestSequence: Count,
    serverTime: Time,
    capabilities: Capabilities,
  }),
  v.object({ type: v.literal("stream.expired") }),
  v.object({ type: v.literal("text.chunk"), spanId: SpanId, chunkIndex: Count, text: v.string() }),
]);
