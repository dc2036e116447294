import { NONE, type Slot, withRoom } from "./columns";
import { ESTIMATED, FAILED, OPEN, PRESENT, type SpanTable, WAITING } from "./span-table";

/** What a subtree holds, in `SpanTree.holds`, beside the table's `WAITING`, `OPEN` and `ESTIMATED`. */
export const HAS_TOKENS = 64;
export const HAS_COST = 128;
export const UNPRICED = 256;
/** A descendant is open. */
export const OPEN_INSIDE = 512;

export interface TimeRange {
  readonly fromMs: number;
  readonly toMs: number;
}

/**
 * The hierarchy and its totals, derived from the table in a few linear passes over reused arrays. Nothing recurses.
 * A parent that has not arrived is a node too: a root, placed where its earliest child starts.
 */
export class SpanTree {
  /** Every node, parents first and siblings by start. */
  order = new Int32Array(0);
  /** The span that started last. */
  newest: Slot = NONE;
  /** The table's parent, except where that would close a cycle. */
  parent = new Int32Array(0);
  /** These five cover the node and its descendants. */
  size = new Int32Array(0);
  errors = new Int32Array(0);
  tokens = new Float64Array(0);
  costUsd = new Float64Array(0);
  holds = new Int32Array(0);
  /** The time that each missing parent's children cover. */
  readonly missing = new Map<Slot, { fromMs: number; toMs: number }>();
  /** The Unix millisecond from which every other time here counts. */
  originMs = 0;
  /** The latest start or end. */
  endMs = 0;
  /** What the whole run holds. */
  runHolds = 0;

  private buffer = new Int32Array(0);
  private firstChild = new Int32Array(0);
  private lastChild = new Int32Array(0);
  private nextSibling = new Int32Array(0);
  /** The parent whose totals include the node's. */
  private countedUnder = new Int32Array(0);
  /** 1 for each node whose totals the current update adds up again. */
  private stale = new Uint8Array(0);
  private builtVersion = NONE;

  constructor(readonly spans: SpanTable) {}

  /** Returns whether anything had changed. */
  update(): boolean {
    if (this.builtVersion === this.spans.version) return false;
    const byStart = this.spans.inStartOrder();
    this.makeRoom(this.spans.ids.count);
    this.parent.set(this.spans.parent.subarray(0, this.spans.ids.count));
    this.newest = byStart.at(-1) ?? NONE;
    this.originMs = byStart.length === 0 ? 0 : this.spans.startMs[byStart[0]];
    this.walk(this.link(byStart));
    if (this.order.length < byStart.length + this.missing.size) {
      this.cutCycles(byStart);
      this.walk(this.link(byStart));
    }
    this.clearStaleTotals(this.builtVersion);
    this.addUp();
    this.builtVersion = this.spans.version;
    return true;
  }

  contains(slot: Slot): boolean {
    return this.spans.has(slot) || this.missing.has(slot);
  }

  startOf(slot: Slot): number {
    return this.spans.startMs[slot] - this.originMs + this.spans.startNs[slot] / 1e6;
  }

  /** Chains siblings together, and returns the first root. */
  private link(byStart: Int32Array): Slot {
    const { parent, firstChild, lastChild, nextSibling, missing } = this;
    const { flags, durationMs } = this.spans;
    firstChild.fill(NONE);
    nextSibling.fill(NONE);
    missing.clear();
    let firstRoot = NONE;
    let lastRoot = NONE;
    let endMs = 0;
    for (let index = 0; index < byStart.length; index++) {
      const slot = byStart[index];
      const above = parent[slot];
      const fromMs = this.startOf(slot);
      const toMs = durationMs[slot] > 0 ? fromMs + durationMs[slot] : fromMs;
      if (toMs > endMs) endMs = toMs;
      let root = slot;
      if (above !== NONE) {
        if (firstChild[above] === NONE) firstChild[above] = slot;
        else nextSibling[lastChild[above]] = slot;
        lastChild[above] = slot;
        if (flags[above] & PRESENT) continue;
        const covered = missing.get(above);
        if (covered !== undefined) {
          covered.toMs = Math.max(covered.toMs, toMs);
          continue;
        }
        missing.set(above, { fromMs, toMs });
        parent[above] = NONE;
        root = above;
      }
      if (lastRoot === NONE) firstRoot = root;
      else nextSibling[lastRoot] = root;
      lastRoot = root;
    }
    this.endMs = endMs;
    return firstRoot;
  }

  private walk(firstRoot: Slot): void {
    const { buffer, parent, firstChild, nextSibling } = this;
    let count = 0;
    let slot = firstRoot;
    while (slot !== NONE) {
      buffer[count++] = slot;
      if (firstChild[slot] !== NONE) {
        slot = firstChild[slot];
        continue;
      }
      while (slot !== NONE && nextSibling[slot] === NONE) slot = parent[slot];
      if (slot !== NONE) slot = nextSibling[slot];
    }
    this.order = buffer.subarray(0, count);
  }

  /** Events that overtake each other can briefly make a span its own ancestor. One span of each loop becomes a root. */
  private cutCycles(byStart: Int32Array): void {
    const climbedFrom = new Int32Array(this.parent.length).fill(NONE);
    for (const start of byStart) {
      let slot = start;
      while (slot !== NONE && climbedFrom[slot] === NONE) {
        climbedFrom[slot] = start;
        slot = this.parent[slot];
      }
      if (slot !== NONE && climbedFrom[slot] === start) this.parent[slot] = NONE;
    }
  }

  /** Clears the totals of each node that changed or moved since `version`, and of its ancestors, old and new. */
  private clearStaleTotals(version: number): void {
    const { parent, countedUnder } = this;
    const { changedAt } = this.spans;
    const { count } = this.spans.ids;
    if (version === NONE) {
      // Nothing has been added up yet, so opening a run needs no pass here.
      this.stale.fill(1);
      countedUnder.set(parent);
      return;
    }
    this.stale.fill(0);
    for (let slot = 0; slot < count; slot++) {
      if (changedAt[slot] <= version && parent[slot] === countedUnder[slot]) continue;
      this.clearUpwards(slot);
      this.clearUpwards(countedUnder[slot]);
      countedUnder[slot] = parent[slot];
    }
  }

  private clearUpwards(from: Slot): void {
    for (let slot = from; slot !== NONE && !this.stale[slot]; slot = this.parent[slot]) {
      this.stale[slot] = 1;
      this.size[slot] = this.errors[slot] = this.tokens[slot] = this.costUsd[slot] = this.holds[slot] = 0;
    }
  }

  /** Fills in the stale totals, children first. */
  private addUp(): void {
    const { order, parent, stale, holds } = this;
    let runHolds = 0;
    for (let index = order.length - 1; index >= 0; index--) {
      const slot = order[index];
      const above = parent[slot];
      if (stale[slot]) this.addOwn(slot);
      if (above === NONE) runHolds |= holds[slot];
      else if (stale[above]) this.addChild(above, slot);
    }
    this.runHolds = runHolds & ~OPEN_INSIDE;
  }

  private addOwn(slot: Slot): void {
    const { flags, tokens, costUsd } = this.spans;
    if (!(flags[slot] & PRESENT)) return;
    this.size[slot] += 1;
    this.holds[slot] |= flags[slot] & (WAITING | OPEN | ESTIMATED);
    if (flags[slot] & FAILED) this.errors[slot] += 1;
    if (tokens[slot] >= 0) {
      this.tokens[slot] += tokens[slot];
      this.holds[slot] |= costUsd[slot] === NONE ? HAS_TOKENS | UNPRICED : HAS_TOKENS;
    }
    if (costUsd[slot] >= 0) {
      this.costUsd[slot] += costUsd[slot];
      this.holds[slot] |= HAS_COST;
    }
  }

  private addChild(slot: Slot, child: Slot): void {
    const { size, errors, tokens, costUsd, holds } = this;
    size[slot] += size[child];
    errors[slot] += errors[child];
    tokens[slot] += tokens[child];
    costUsd[slot] += costUsd[child];
    holds[slot] |= holds[child] & OPEN ? holds[child] | OPEN_INSIDE : holds[child];
  }

  private makeRoom(count: number): void {
    this.buffer = withRoom(this.buffer, count);
    this.parent = withRoom(this.parent, count);
    this.firstChild = withRoom(this.firstChild, count);
    this.lastChild = withRoom(this.lastChild, count);
    this.nextSibling = withRoom(this.nextSibling, count);
    this.countedUnder = withRoom(this.countedUnder, count);
    this.stale = withRoom(this.stale, count);
    this.size = withRoom(this.size, count);
    this.errors = withRoom(this.errors, count);
    this.tokens = withRoom(this.tokens, count);
    this.costUsd = withRoom(this.costUsd, count);
    this.holds = withRoom(this.holds, count);
  }
}
