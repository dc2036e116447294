import { ArrowRightLeft, BookOpen, Bot, Box, CircleDot, Hand, type LucideIcon, Shield, Wrench } from "lucide-react";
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

/** `labelled` names the kind to a screen reader, for places where no text beside the icon does. */
export function KindIcon({
  kind,
  size = 14,
  labelled = false,
}: {
  kind: SpanKind;
  size?: number;
  labelled?: boolean;
}): ReactElement {
  const known = Object.hasOwn(KIND_ICONS, kind) ? kind : "custom";
  const Icon = KIND_ICONS[known];
  const name = labelled ? { role: "img", "aria-label": KIND_LABELS[known] } : { "aria-hidden": true };
  return <Icon size={size} className={`kind-icon kind-${known}`} {...name} />;
}
