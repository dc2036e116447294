import type { ReactElement } from "react";

export function BreakdownView(_props: {
  runId: string;
  sequence: number;
  onSelect: (spanId: string) => void;
}): ReactElement | null {
  return null;
}
