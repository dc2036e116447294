import { shuffled } from "./random";
import type { OtlpSpan, Trace } from "./spans";

/** Export requests for a random tree: shuffled, with repeats, starts before or after ends, and some parents never sent. */
export function randomBatches(trace: Trace, size: number, random: (below: number) => number): OtlpSpan[][] {
  const spans: OtlpSpan[] = [];
  for (let id = 1; id <= size; id++) {
    const start = random(40) * 50 + random(3) / 1e6;
    const base = { id, parent: id === 1 ? undefined : 1 + random(id - 1), start };
    const ending = {
      ...base,
      end: start + 1 + random(900_000) / 1000,
      error: random(6) === 0 ? `failure ${id}` : undefined,
    };
    const kind = id === 1 ? 0 : random(4);
    const model = random(3) === 0 ? "home-made" : "gpt-4o";
    const build = (options: typeof base & { end: number | null }): OtlpSpan => {
      const tokens = options.end === null ? undefined : ([random(900), random(90)] as const);
      if (kind === 0) return trace.agent(`agent-${id}`, options);
      if (kind === 1) return trace.model(model, { ...options, tokens, output: `reply ${id}` });
      return kind === 2
        ? trace.tool(`tool-${id}`, { ...options, input: { query: `q${id}` } })
        : trace.span(`step-${id}`, options);
    };
    if (id > 1 && random(10) === 0) continue;
    const ended = build(ending);
    spans.push(ended);
    if (random(2) === 0) spans.push(build({ ...base, end: null }));
    if (random(5) === 0) spans.push(ended);
  }
  const arrivals = shuffled(spans, random);
  const batches: OtlpSpan[][] = [];
  while (arrivals.length > 0) batches.push(arrivals.splice(0, 1 + random(4)));
  return batches;
}
