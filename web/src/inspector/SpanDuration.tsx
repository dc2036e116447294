import { type ReactElement, use } from "react";
import type { Span } from "../api/schema.gen";
import { useNow } from "../ui/clock";
import { formatDuration, NOT_REPORTED } from "../ui/format";
import { RestingSince } from "./resting";

export function SpanDuration({ span }: { span: Span }): ReactElement {
  const isOpen = span.status === "running" || span.status === "pending";
  const restingSinceMs = use(RestingSince);
  const nowMs = useNow(isOpen && restingSinceMs === undefined);
  const ms = isOpen ? (restingSinceMs ?? nowMs) - Date.parse(span.startedAt) : span.durationMs;
  return (
    <span className="figure">
      {ms == null ? NOT_REPORTED : formatDuration(ms)}
      {isOpen && " so far"}
    </span>
  );
}
