import { ArrowDown, ArrowUp } from "lucide-react";
import type { ReactElement } from "react";
import type { RunSort } from "../api/schema.gen";
import { replaceQuery } from "../app/router";
import type { RunOrder } from "./filters";

const TEXT_COLUMNS = { status: "Status", name: "Run", prompt: "First prompt", agent: "Agent", origin: "Service" };

const SESSION_COLUMNS = { ...TEXT_COLUMNS, origin: "Source", folder: "Folder", branch: "Branch" };

export const SORT_LABELS: Readonly<Record<RunSort, string>> = {
  started: "Started",
  duration: "Duration",
  spans: "Spans",
  errors: "Errors",
  tokens: "Tokens",
  cost: "Cost",
};

/** Sorts by a figure, largest first, or turns the order round if it is sorted by that already. */
export function sortBy(sort: RunSort, current: RunOrder): void {
  const order = sort === current.sort && current.order === "desc" ? "asc" : undefined;
  replaceQuery({ sort: sort === "started" ? undefined : sort, order });
}

export function TableHead({ order, hasPlaces }: { order: RunOrder; hasPlaces: boolean }): ReactElement {
  const Arrow = order.order === "asc" ? ArrowUp : ArrowDown;
  const direction = order.order === "asc" ? "ascending" : "descending";
  return (
    // biome-ignore-start lint/a11y/useFocusableInteractive: this is a table, not a grid, and its buttons take the focus.
    <div role="row" aria-rowindex={1} className="run-row run-columns">
      {Object.entries(hasPlaces ? SESSION_COLUMNS : TEXT_COLUMNS).map(([column, label]) => (
        <span key={column} role="columnheader" className={`run-${column}`}>
          {label}
        </span>
      ))}
      {(Object.keys(SORT_LABELS) as RunSort[]).map((sort) => (
        <span
          key={sort}
          role="columnheader"
          className={`run-${sort} numeric`}
          aria-sort={sort === order.sort ? direction : undefined}
        >
          <button type="button" onClick={() => sortBy(sort, order)}>
            {sort === order.sort && <Arrow size={12} aria-hidden />}
            {SORT_LABELS[sort]}
          </button>
        </span>
      ))}
    </div>
    // biome-ignore-end lint/a11y/useFocusableInteractive: as above.
  );
}
