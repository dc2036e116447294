import { useLayoutEffect, useRef } from "react";
import type { InboxItem } from "../api/schema.gen";
import { itemKey } from "./inbox";

export interface SteadyRow {
  readonly key: string;
  readonly item: InboxItem;
  readonly isPending: boolean;
}

/** While `held`, no row moves: one that has closed keeps its place, and new ones go to the end. */
export function useSteadyRows(items: readonly InboxItem[], held: boolean): readonly SteadyRow[] {
  const shown = useRef<readonly SteadyRow[]>([]);
  const pending = new Map(items.map((item) => [itemKey(item), item]));
  const kept = held ? shown.current.map((row) => ({ ...row, isPending: pending.delete(row.key) })) : [];
  const rows = [...kept, ...[...pending].map(([key, item]) => ({ key, item, isPending: true }))];
  useLayoutEffect(() => {
    shown.current = rows;
  });
  return rows;
}
