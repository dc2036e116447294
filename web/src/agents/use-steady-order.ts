import { useLayoutEffect, useRef } from "react";
import { type Hold, useHold } from "../ui/use-hold";

interface SteadyOrder<Row> {
  readonly rows: readonly Row[];
  readonly holders: Hold["holders"];
}

/**
 * While the pointer or the focus is among the rows, their figures change but their order does not, and new ones go to
 * the end. `isChanging` says that the reader has asked for other rows, whose own order must then show.
 */
export function useSteadyOrder<Row>(
  rows: readonly Row[],
  keyOf: (row: Row) => string,
  isChanging: boolean,
): SteadyOrder<Row> {
  const { isHeld, holders } = useHold();
  const places = useRef(new Map<string, number>());
  const placeOf = (row: Row): number => places.current.get(keyOf(row)) ?? places.current.size;
  const shown = isHeld ? rows.toSorted((first, second) => placeOf(first) - placeOf(second)) : rows;
  useLayoutEffect(() => {
    places.current = new Map(isChanging ? [] : shown.map((row, index) => [keyOf(row), index]));
  });
  return { rows: shown, holders };
}
