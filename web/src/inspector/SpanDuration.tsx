import type { ReactElement } from "react";
import type { Span } from "../api/schema.gen";
import { useNow } from "../ui/clock";
import { formatDuration, NOT_REPORTED } from "../ui/format";

export function SpanDuration({ span }: { span: Span }): ReactElement {
  const isOpen = span.status === "running" || span.status === "pending";
  const nowMs = useNow(isOpen);
  const ms = isOpen ? nowMs - Date.parse(span.startedAt) : span.durationMs;
  return (
    <span className="figure">
      {ms == null ? NOT_REPORTED : formatDuration(ms)}
      {isOpen && " so far"}
    </span>
  );
}
