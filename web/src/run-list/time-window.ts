import type { Query } from "../api/client";
import { serverNow } from "../ui/clock";
import type { RunFilters } from "./filters";

/** The values of `last` in the address, with their names and lengths. */
export const WINDOWS: ReadonlyMap<string, { readonly name: string; readonly minutes: number }> = new Map([
  ["15m", { name: "Last 15 minutes", minutes: 15 }],
  ["1h", { name: "Last hour", minutes: 60 }],
  ["6h", { name: "Last 6 hours", minutes: 360 }],
  ["24h", { name: "Last 24 hours", minutes: 1440 }],
  ["7d", { name: "Last 7 days", minutes: 10_080 }],
  ["30d", { name: "Last 30 days", minutes: 43_200 }],
]);

/** The filters as the API takes them: a rolling window becomes its start as of this request. */
export function filterQuery({ last = "", ...filters }: RunFilters): Query {
  const minutes = WINDOWS.get(last)?.minutes;
  return minutes === undefined ? filters : { ...filters, from: new Date(serverNow() - minutes * 60_000).toISOString() };
}
