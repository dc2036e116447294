// A run is kept as one typed array per field, indexed by slot. A million rows then cost no objects for the garbage
// collector to trace, and a pass over all of them takes milliseconds.

/** A span's index in every column. It never changes while the run is open, not even with a new snapshot. */
export type Slot = number;

/** No slot, no row, or no figure. */
export const NONE = -1;
/** In the cost column: another row reports a cost that includes this one's. */
export const COUNTED_ELSEWHERE = -2;

type Column = Uint8Array | Int32Array | Uint32Array | Float64Array;

/** The column itself if it has room, or else a longer copy. */
export function withRoom<Kind extends Column>(column: Kind, length: number): Kind {
  if (length <= column.length) return column;
  const longer = new (column.constructor as new (length: number) => Kind)(Math.ceil(length * 1.25) + 64);
  longer.set(column);
  return longer;
}
