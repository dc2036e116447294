import type { ReactElement } from "react";

export function ConversationView(_props: {
  runId: string;
  sequence: number;
  onSelect: (spanId: string) => void;
}): ReactElement | null {
  return null;
}
