import type { RunSort, SortOrder } from "../api/schema.gen";

/** All but `last` have the same names in the address and in the API. Free text stays out of addresses. */
const NARROWING = [
  "status",
  "errors",
  "service",
  "agent",
  "sessionId",
  "model",
  "folder",
  "branch",
  "from",
  "to",
  "last",
] as const;
const SORTS: readonly RunSort[] = ["started", "duration", "spans", "errors", "tokens", "cost"];

export type RunFilters = Readonly<Partial<Record<(typeof NARROWING)[number] | "projectId" | "q", string>>>;

export interface RunOrder {
  readonly sort: RunSort;
  readonly order: SortOrder;
}

export const NO_FILTERS: RunFilters = Object.fromEntries(NARROWING.map((name) => [name, undefined]));

export function readFilters(address: URLSearchParams, text: string): RunFilters {
  const entries = [...NARROWING, "projectId"].map((name) => [name, address.get(name)]);
  return Object.fromEntries([...entries, ["q", text.trim()]].filter(([, value]) => value));
}

export function readOrder(address: URLSearchParams): RunOrder {
  return {
    sort: SORTS.find((sort) => sort === address.get("sort")) ?? "started",
    order: address.get("order") === "asc" ? "asc" : "desc",
  };
}

/** Whether anything but the project narrows the list. */
export function isNarrowed(filters: RunFilters): boolean {
  return filters.q !== undefined || NARROWING.some((name) => filters[name] !== undefined);
}
