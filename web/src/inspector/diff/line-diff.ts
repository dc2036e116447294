export interface DiffLine {
  /** `@` is a line about the change, such as a hunk's position. */
  readonly sign: "+" | "-" | " " | "@";
  readonly text: string;
}

/** Above this many pairs of lines the changed middle is shown as replaced whole, which is longer but still true. */
const MOST_COMPARISONS = 1_000_000;

export function diffLines(before: string, after: string): DiffLine[] {
  const [old, fresh] = [before, after].map((text) => (text === "" ? [] : text.split("\n"))) as [string[], string[]];
  const shorter = Math.min(old.length, fresh.length);
  let head = 0;
  while (head < shorter && old[head] === fresh[head]) head += 1;
  let tail = 0;
  while (tail < shorter - head && old.at(-1 - tail) === fresh.at(-1 - tail)) tail += 1;
  return [
    ...signed(" ", old.slice(0, head)),
    ...diffMiddle(old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail)),
    ...signed(" ", old.slice(old.length - tail)),
  ];
}

function diffMiddle(old: string[], fresh: string[]): DiffLine[] {
  if (old.length * fresh.length > MOST_COMPARISONS) return [...signed("-", old), ...signed("+", fresh)];
  // The length of the longest common subsequence of the lines from each pair of positions on.
  const width = fresh.length + 1;
  const lengths = new Uint16Array((old.length + 1) * width);
  const common = (row: number, column: number): number => lengths[row * width + column] ?? 0;
  for (let row = old.length - 1; row >= 0; row--) {
    for (let column = fresh.length - 1; column >= 0; column--) {
      lengths[row * width + column] =
        old[row] === fresh[column]
          ? common(row + 1, column + 1) + 1
          : Math.max(common(row + 1, column), common(row, column + 1));
    }
  }
  const lines: DiffLine[] = [];
  let [row, column] = [0, 0];
  while (row < old.length && column < fresh.length) {
    const sign = old[row] === fresh[column] ? " " : common(row + 1, column) >= common(row, column + 1) ? "-" : "+";
    lines.push({ sign, text: (sign === "+" ? fresh[column] : old[row]) ?? "" });
    if (sign !== "+") row += 1;
    if (sign !== "-") column += 1;
  }
  return [...lines, ...signed("-", old.slice(row)), ...signed("+", fresh.slice(column))];
}

function signed(sign: DiffLine["sign"], lines: string[]): DiffLine[] {
  return lines.map((text) => ({ sign, text }));
}
