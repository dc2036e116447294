import type { ReactElement } from "react";

export function FindingsBar(_props: {
  runId: string;
  sequence: number;
  onSelect: (spanId: string) => void;
}): ReactElement | null {
  return null;
}
