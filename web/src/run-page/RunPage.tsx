import type { ReactElement } from "react";

export function RunPage(_props: { runId: string }): ReactElement | null {
  return null;
}
