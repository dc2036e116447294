// The spans that a reader is taken to.

import { NONE, type Slot } from "./columns";
import { FAILED, WAITING } from "./span-table";
import type { SpanTree } from "./span-tree";

/** What a run opens on: where it waits, else where it first failed, else its first span. */
export function openingSpan(tree: SpanTree): Slot {
  const { flags } = tree.spans;
  const waiting = tree.runHolds & WAITING ? tree.order.find((slot) => (flags[slot] & WAITING) !== 0) : undefined;
  if (waiting !== undefined) return waiting;
  const failure = firstFailure(tree);
  return failure !== NONE ? failure : (tree.order.find((slot) => tree.spans.has(slot)) ?? NONE);
}

/** The earliest failure that has none beneath it: the cause, rather than an ancestor that it brought down. */
export function firstFailure(tree: SpanTree): Slot {
  const { flags } = tree.spans;
  return tree.spans.inStartOrder().find((slot) => (flags[slot] & FAILED) !== 0 && tree.errors[slot] === 1) ?? NONE;
}

/** The next or previous failure in tree order, wrapping around. */
export function adjacentFailure(tree: SpanTree, from: Slot, step: 1 | -1): Slot {
  const { order } = tree;
  const start = Math.max(order.indexOf(from), 0) + order.length;
  for (let distance = 1; distance <= order.length; distance++) {
    const slot = order[(start + distance * step) % order.length];
    if (tree.spans.flags[slot] & FAILED) return slot;
  }
  return NONE;
}
