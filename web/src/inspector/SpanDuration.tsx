import type { ReactElement } from "react";
import type { Span } from "../api/schema.gen";
import { useNow } from "../ui/clock";
import { formatDuration, NOT_REPORTED } from "../ui/format";
import type { SpanState } from "../ui/SpanState";

/** What the span's row knows and its details do not. */
export interface SpanProgress {
  readonly state: SpanState | undefined;
  /** Set while the run does no work: the Unix millisecond of its last, at which open spans' timers stop. */
  readonly lastWorkAtMs: number | undefined;
}

export function SpanDuration({ span, state, lastWorkAtMs }: SpanProgress & { span: Span }): ReactElement {
  const isOpen = span.status === "running" || span.status === "pending";
  const nowMs = useNow(isOpen && lastWorkAtMs === undefined);
  const ms = isOpen ? Math.max(0, (lastWorkAtMs ?? nowMs) - Date.parse(span.startedAt)) : span.durationMs;
  const text = ms == null ? NOT_REPORTED : formatDuration(ms);
  return <span className="figure">{!isOpen ? text : state === "unended" ? `≥${text}` : `${text} so far`}</span>;
}
