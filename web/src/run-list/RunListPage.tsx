import type { ReactElement } from "react";

export function RunListPage(): ReactElement | null {
  return null;
}
