import {
  ArrowRightLeft,
  BookOpen,
  Bot,
  Box,
  CircleDot,
  Hand,
  type LucideIcon,
  MessageSquare,
  Shield,
  SquareTerminal,
  Wrench,
} from "lucide-react";
import type { ReactElement } from "react";
import type { SpanKind } from "../api/schema.gen";

export const KIND_LABELS: Readonly<Record<SpanKind, string>> = {
  agent: "Agent",
  model: "Model",
  tool: "Tool",
  retrieval: "Retrieval",
  handoff: "Handoff",
  guardrail: "Guardrail",
  approval: "Approval",
  custom: "Other",
};

const KIND_ICONS: Readonly<Record<SpanKind, LucideIcon>> = {
  agent: Bot,
  model: Box,
  tool: Wrench,
  retrieval: BookOpen,
  handoff: ArrowRightLeft,
  guardrail: Shield,
  approval: Hand,
  custom: CircleDot,
};

/** The two levels between a coding agent and its work. They are custom rows, known by their `originalKind`. */
const SESSION_LEVELS: ReadonlyMap<unknown, readonly [string, LucideIcon]> = new Map([
  ["execution", ["Execution", SquareTerminal]],
  ["turn", ["Turn", MessageSquare]],
]);

export function isSessionLevel(originalKind: string | null | undefined): boolean {
  return SESSION_LEVELS.has(originalKind);
}

/** `labelled` names the kind to a screen reader, for places where no text beside the icon does. */
export function KindIcon({
  kind,
  originalKind,
  size = 14,
  labelled = false,
}: {
  kind: SpanKind;
  originalKind?: string | null;
  size?: number;
  labelled?: boolean;
}): ReactElement {
  const known = Object.hasOwn(KIND_ICONS, kind) ? kind : "custom";
  const level = known === "custom" ? SESSION_LEVELS.get(originalKind) : undefined;
  const [label, Icon] = level ?? [KIND_LABELS[known], KIND_ICONS[known]];
  const name = labelled ? { role: "img", "aria-label": label } : { "aria-hidden": true };
  return <Icon size={size} className={`kind-icon kind-${known}`} {...name} />;
}
