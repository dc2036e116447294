import type { SpanKind } from "../api/schema.gen";
import { COUNTED_ELSEWHERE, NONE, type Slot } from "../run/columns";
import { ESTIMATED, OPEN, WAITING } from "../run/span-table";
import { HAS_COST, HAS_TOKENS, type SpanTree, UNPRICED } from "../run/span-tree";
import type { TraceView } from "../run/trace-view";
import { lowerBoundsOf } from "../ui/coding-session";
import { formatCost, formatDuration, formatTokens, plural, UNPRICED_NOTE } from "../ui/format";
import { isSessionLevel } from "../ui/KindIcon";
import type { SpanState } from "../ui/SpanState";
import { isResting } from "../ui/Status";
import type { Timeline } from "./timeline";

/** What one row says. All of it is plain values, so a row that did not change is not rendered again. */
export interface RowModel {
  readonly spanId: string;
  /** Absent for a parent that has not arrived. */
  readonly kind: SpanKind | undefined;
  readonly originalKind?: string | null;
  readonly label: string;
  readonly summary: string;
  /** Whether the summary is text being generated, whose end matters more than its start. */
  readonly streaming?: boolean;
  readonly state: SpanState | undefined;
  /** These two are for folded rows, so that folding hides no trouble. */
  readonly errorsInside: number;
  readonly waitingInside: boolean;
  readonly duration: string;
  readonly tokens: string;
  readonly cost: string;
  readonly costNote: string | undefined;
  /** Whether tokens and cost cover the whole subtree. */
  readonly totals: boolean;
}

const STREAMED_TAIL = 200;

export function rowModelOf(view: TraceView, slot: Slot, timeline: Timeline): RowModel {
  const { tree } = view;
  const { spans } = tree;
  const spanId = spans.ids.text(slot);
  const folded = view.isFolded(slot);
  const shape = spans.has(slot) ? spans.shapeOf(slot) : undefined;
  const inside = {
    spanId,
    errorsInside: folded ? tree.errors[slot] - Number(shape?.status === "failed") : 0,
    waitingInside: folded && (tree.holds[slot] & WAITING) !== 0,
  };
  const hasEnded = view.document.run.status !== "running";
  if (shape === undefined) {
    const label = hasEnded ? "Parent not received" : "Parent not received yet";
    const summary = `span ${spanId.slice(0, 4)}…${spanId.slice(-4)}`;
    return { ...inside, ...NO_FIGURES, kind: undefined, label, summary, state: undefined, duration: "", totals: false };
  }
  const isOpen = (spans.flags[slot] & OPEN) !== 0;
  const streamed = isOpen ? view.document.streamedText.textOf(spanId) : undefined;
  const summary = streamed === undefined ? spans.summary[slot] || (spans.errors.get(slot) ?? "") : tailOf(streamed);
  const totals = shape.kind === "agent" || folded || isSessionLevel(shape.originalKind);
  const untilMs = timeline.reachesNow ? timeline.nowMs : tree.endMs;
  const atLeast = isOpen && timeline.status === "silent" ? "≥" : "";
  const durationMs = isOpen && !hasEnded ? Math.max(0, untilMs - tree.startOf(slot)) : spans.durationMs[slot];
  return {
    ...inside,
    ...(totals ? subtreeFigures(tree, slot, lowerBoundsOf(view.document.run).spending) : ownFigures(tree, slot)),
    kind: shape.kind,
    originalKind: shape.originalKind,
    label: shape.label,
    streaming: streamed !== undefined,
    summary: [summary, folded && plural(tree.size[slot] - 1, "span")].filter(Boolean).join(", "),
    state: stateOf(view, slot, spanId, timeline),
    duration: durationMs < 0 ? "" : atLeast + formatDuration(durationMs),
    totals,
  };
}

export function stateOf(
  { tree, document }: TraceView,
  slot: Slot,
  spanId: string,
  timeline: Timeline,
): SpanState | undefined {
  const outcome = document.approvals.get(spanId)?.status;
  if (outcome !== undefined && outcome !== "pending") return outcome;
  const { status } = tree.spans.shapeOf(slot);
  if (status === "pending") return "waiting";
  if (status !== "running") return status === "completed" ? undefined : status;
  if (document.pendingApprovals.some((approval) => approval.spanId === spanId)) return "waiting";
  if (isResting(timeline.status)) return timeline.status;
  return document.run.status !== "running" || timeline.status === "silent" ? "unended" : "running";
}

type Figures = Pick<RowModel, "tokens" | "cost" | "costNote">;

const NO_FIGURES: Figures = { tokens: "", cost: "", costNote: undefined };

function ownFigures({ spans }: SpanTree, slot: Slot): Figures {
  const [tokens, costUsd] = [spans.tokens[slot], spans.costUsd[slot]];
  const usage = tokens === NONE ? 0 : HAS_TOKENS;
  if (costUsd === COUNTED_ELSEWHERE) return figures(tokens, 0, usage);
  return figures(
    tokens,
    costUsd,
    usage | (costUsd === NONE ? usage && UNPRICED : HAS_COST) | (spans.flags[slot] & ESTIMATED),
  );
}

function subtreeFigures(tree: SpanTree, slot: Slot, isLowerBound: boolean): Figures {
  const known = figures(tree.tokens[slot], tree.costUsd[slot], tree.holds[slot]);
  const atLeast = (figure: string): string => figure.replace(/^(?=[\d$])/, "≥");
  return isLowerBound ? { ...known, tokens: atLeast(known.tokens), cost: atLeast(known.cost) } : known;
}

function figures(tokenCount: number, costUsd: number, holds: number): Figures {
  const tokens = holds & HAS_TOKENS ? formatTokens(tokenCount) : "";
  if (!(holds & HAS_COST))
    return holds & UNPRICED ? { tokens, cost: "Unpriced", costNote: UNPRICED_NOTE } : { ...NO_FIGURES, tokens };
  const source = holds & ESTIMATED ? "Estimated from list prices" : "Reported by the sender";
  if (holds & UNPRICED)
    return { tokens, cost: `≥${formatCost(costUsd)}`, costNote: `${source}. Some calls are unpriced` };
  return { tokens, cost: formatCost(costUsd), costNote: source };
}

function tailOf(text: string): string {
  if (text.length <= STREAMED_TAIL) return text;
  return `…${text.slice(-STREAMED_TAIL).replace(/^[\udc00-\udfff]/, "")}`;
}
