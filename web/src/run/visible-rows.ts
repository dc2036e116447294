import { NONE, type Slot, withRoom } from "./columns";
import { FAILED, PLUMBING } from "./span-table";
import type { SpanTree } from "./span-tree";

export interface RowOptions {
  /** 1 for each slot whose children are hidden. */
  readonly folded: Uint8Array;
  /** 1 for each slot that passes the filter; absent without a filter. */
  readonly passes: Uint8Array | undefined;
  readonly hidePlumbing: boolean;
  /** Shown even if it is plumbing. */
  readonly selected: Slot;
}

/** The tree flattened into the rows to draw. It is derived, and rebuilt in place. */
export class VisibleRows {
  /** The slot on each row. */
  slots = new Int32Array(0);
  /** The slots that pass the filter, in tree order, folded away or not. */
  matches = new Int32Array(0);
  rootCount = 0;
  /** Spans that are hidden only by a fold. */
  foldedCount = 0;
  /** The rest are by slot. This is the nearest ancestor that filters leave in. */
  parent = new Int32Array(0);
  depth = new Int32Array(0);
  /** Among its siblings, from 1. */
  position = new Int32Array(0);
  childCount = new Int32Array(0);

  private row = new Int32Array(0);
  private included = new Uint8Array(0);
  private slotBuffer = new Int32Array(0);
  private matchBuffer = new Int32Array(0);

  /** `NONE` if the slot is not shown. */
  rowOf(slot: Slot): number {
    return this.row[slot] ?? NONE;
  }

  /** Whether the filters leave it in, even if a fold hides it. */
  includes(slot: Slot): boolean {
    return this.included[slot] === 1;
  }

  rebuild(tree: SpanTree, { folded, passes, hidePlumbing, selected }: RowOptions): void {
    this.makeRoom(tree.spans.ids.count);
    const { parent, depth, position, childCount, row, included, slotBuffer, matchBuffer } = this;
    const { order, parent: treeParent } = tree;
    const { flags } = tree.spans;
    row.fill(NONE);
    childCount.fill(0);
    included.fill(0);
    if (passes !== undefined) this.includeMatchesAndAncestors(tree, passes);
    let rowCount = 0;
    let matchCount = 0;
    let rootCount = 0;
    let foldedCount = 0;
    for (let index = 0; index < order.length; index++) {
      const slot = order[index];
      const direct = treeParent[slot];
      const above = direct === NONE || included[direct] ? direct : parent[direct];
      const matched = passes !== undefined && passes[slot] === 1;
      parent[slot] = above;
      if (passes === undefined) included[slot] = 1;
      // Plumbing gives its place to its children, unless it is a root, failed, or is what the reader looks for.
      if (hidePlumbing && (flags[slot] & (PLUMBING | FAILED)) === PLUMBING) {
        if (above !== NONE && !matched && slot !== selected) included[slot] = 0;
      }
      if (!included[slot]) continue;
      if (matched) matchBuffer[matchCount++] = slot;
      depth[slot] = above === NONE ? 0 : depth[above] + 1;
      position[slot] = above === NONE ? ++rootCount : ++childCount[above];
      if (above !== NONE && (row[above] === NONE || folded[above])) foldedCount++;
      else {
        row[slot] = rowCount;
        slotBuffer[rowCount++] = slot;
      }
    }
    this.slots = slotBuffer.subarray(0, rowCount);
    this.matches = matchBuffer.subarray(0, matchCount);
    this.rootCount = rootCount;
    this.foldedCount = foldedCount;
  }

  private includeMatchesAndAncestors({ order, parent }: SpanTree, passes: Uint8Array): void {
    const { included } = this;
    for (let index = order.length - 1; index >= 0; index--) {
      const slot = order[index];
      if (passes[slot]) included[slot] = 1;
      if (included[slot] && parent[slot] !== NONE) included[parent[slot]] = 1;
    }
  }

  private makeRoom(count: number): void {
    this.parent = withRoom(this.parent, count);
    this.depth = withRoom(this.depth, count);
    this.position = withRoom(this.position, count);
    this.childCount = withRoom(this.childCount, count);
    this.row = withRoom(this.row, count);
    this.included = withRoom(this.included, count);
    this.slotBuffer = withRoom(this.slotBuffer, count);
    this.matchBuffer = withRoom(this.matchBuffer, count);
  }
}
