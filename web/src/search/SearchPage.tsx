import type { ReactElement } from "react";

export function SearchPage(): ReactElement | null {
  return null;
}
