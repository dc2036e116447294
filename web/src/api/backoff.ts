const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 10_000;

/** Doubles with each failure. Half is random, so that tabs which lost one server do not all return at once. */
export function backoffMs(failures: number, random: number = Math.random()): number {
  const ceiling = Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** failures);
  return (ceiling * (1 + random)) / 2;
}
