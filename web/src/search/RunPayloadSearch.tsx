import type { ReactElement } from "react";

export function RunPayloadSearch(_props: {
  runId: string;
  query: string;
  onSelect: (spanId: string, tab?: "input" | "output" | "error" | "attributes" | "events") => void;
}): ReactElement | null {
  return null;
}
