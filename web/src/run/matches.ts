import type { SpanKind, SpanStatus } from "../api/schema.gen";
import { NONE, withRoom } from "./columns";
import { FAILED, PRESENT, type SpanTable } from "./span-table";

export interface Filter {
  readonly query: string;
  /** Empty means any. */
  readonly kinds: readonly SpanKind[];
  readonly statuses: readonly SpanStatus[];
  readonly errorsOnly: boolean;
}

export const NO_FILTER: Filter = { query: "", kinds: [], statuses: [], errorsOnly: false };

export function isFiltering(filter: Filter): boolean {
  return filter.query.trim() !== "" || filter.kinds.length > 0 || filter.statuses.length > 0 || filter.errorsOnly;
}

/** Finds the text in any letter case, without a lower-case copy of every summary. */
export function queryPattern(query: string): RegExp | undefined {
  const text = query.trim();
  return text === "" ? undefined : new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
}

/** Fewer digits would match the ids of a large run by chance. */
const ID_PREFIX = /^[0-9a-f]{6,16}$/;

const EXCLUDED = 0;
const BY_SHAPE = 1;
const IF_TEXT_MATCHES = 2;

/** Which spans pass one filter. Each span is tested once, and again only when it changes. */
export class Matches {
  /** 1 for each slot that passes. */
  passes = new Uint8Array(0);
  readonly pattern: RegExp | undefined;
  private readonly shapeVerdicts: number[] = [];
  private testedVersion = NONE;

  constructor(
    private readonly spans: SpanTable,
    private readonly filter: Filter,
  ) {
    this.pattern = queryPattern(filter.query);
  }

  update(): void {
    const { spans, shapeVerdicts, pattern, testedVersion } = this;
    if (testedVersion === spans.version) return;
    this.judgeNewShapes();
    this.passes = withRoom(this.passes, spans.ids.count);
    const prefix = this.filter.query.trim().toLowerCase();
    const hasIdPrefix = ID_PREFIX.test(prefix) ? spans.ids.prefixTest(prefix) : undefined;
    for (let slot = 0; slot < spans.ids.count; slot++) {
      if (spans.changedAt[slot] <= testedVersion) continue;
      const verdict = spans.flags[slot] & PRESENT ? shapeVerdicts[spans.shape[slot]] : EXCLUDED;
      const passes =
        verdict === IF_TEXT_MATCHES
          ? pattern?.test(spans.summary[slot]) ||
            hasIdPrefix?.(slot) ||
            (spans.flags[slot] & FAILED && pattern?.test(spans.errors.get(slot) ?? ""))
          : verdict === BY_SHAPE;
      this.passes[slot] = passes ? 1 : 0;
    }
    this.testedVersion = spans.version;
  }

  private judgeNewShapes(): void {
    const { kinds, statuses, errorsOnly, query } = this.filter;
    const word = query.trim().toLowerCase();
    for (const { kind, status, label, name, originalKind } of this.spans.shapes.slice(this.shapeVerdicts.length)) {
      const allowed =
        (kinds.length === 0 || kinds.includes(kind)) &&
        (statuses.length === 0 || statuses.includes(status)) &&
        (!errorsOnly || status === "failed");
      // Kinds and statuses count only as whole words, or "e" would find every completed span.
      const named =
        this.pattern === undefined ||
        this.pattern.test(label) ||
        this.pattern.test(name) ||
        [kind, status, originalKind?.toLowerCase()].includes(word);
      this.shapeVerdicts.push(!allowed ? EXCLUDED : named ? BY_SHAPE : IF_TEXT_MATCHES);
    }
  }
}
