import type { SpanDetail } from "../api/schema.gen";
import type { InspectorTab } from "./SpanInspector";

export const TAB_LABELS: Readonly<Record<InspectorTab, string>> = {
  overview: "Overview",
  input: "Input",
  output: "Output",
  error: "Error",
  attributes: "Attributes",
  events: "Events",
  raw: "Raw",
};

/** Error and Events appear only on spans that have some. */
export function availableTabs({ span, events }: SpanDetail): InspectorTab[] {
  const hasError = span.status === "failed" || span.error != null;
  return (Object.keys(TAB_LABELS) as InspectorTab[]).filter(
    (tab) => (tab !== "error" || hasError) && (tab !== "events" || events.length > 0),
  );
}

/** The tab that answers the likeliest question about this span. */
export function defaultTab({ span, events }: SpanDetail, canReadPayloads: boolean, isStreaming: boolean): InspectorTab {
  if (span.status === "failed") return "error";
  if (span.kind === "approval" || !canReadPayloads) return "overview";
  if (span.inputRef) return "input";
  if (span.outputRef || isStreaming) return "output";
  return span.originalKind === "log" && events.length > 0 ? "events" : "overview";
}
