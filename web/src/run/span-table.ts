import type { RowShape, Span, SpanColumns } from "../api/schema.gen";
import { COUNTED_ELSEWHERE, NONE, type Slot, withRoom } from "./columns";
import { ID_LENGTH, SpanIds } from "./span-ids";

/** Facts about a row that whole-run passes need. A slot without `PRESENT` is an id that was only named, or removed. */
export const PRESENT = 1;
export const FAILED = 2;
export const WAITING = 4;
export const OPEN = 8;
export const PLUMBING = 16;
export const ESTIMATED = 32;

/** Every span of a run, once, with what the tree draws of it. Payloads and attributes are never here. */
export class SpanTable {
  readonly ids = new SpanIds();
  /** Moves with each change. */
  version = 0;
  flags = new Uint8Array(0);
  parent = new Int32Array(0);
  shape = new Int32Array(0);
  /** Whole Unix milliseconds, and the nanoseconds within: one double could not hold both. */
  startMs = new Float64Array(0);
  startNs = new Int32Array(0);
  durationMs = new Float64Array(0);
  tokens = new Float64Array(0);
  costUsd = new Float64Array(0);
  /** The sequence as of which the slot is known. A removed span keeps it, so an older event cannot bring it back. */
  revision = new Float64Array(0);
  /** The `version` at which the slot last changed. */
  changedAt = new Float64Array(0);
  readonly summary: string[] = [];
  readonly errors = new Map<Slot, string>();
  readonly shapes: RowShape[] = [];

  private readonly shapeIndexes = new Map<string, number>();
  private sorted = new Int32Array(0);
  private sortedCount = 0;
  private readonly entering = new Set<Slot>();
  private readonly leaving = new Set<Slot>();

  has(slot: Slot): boolean {
    return (this.flags[slot] & PRESENT) !== 0;
  }

  shapeOf(slot: Slot): RowShape {
    return this.shapes[this.shape[slot]];
  }

  /** Replaces every row. Ids that were known keep their slots, so selection and folds survive. */
  load(columns: SpanColumns, sequence: number): void {
    const count = columns.parent.length;
    this.ids.reserve(count + columns.missingParents.length);
    const slots = withRoom(new Int32Array(0), count);
    for (let row = 0; row < count; row++) slots[row] = this.ids.intern(columns.ids, row * ID_LENGTH);
    const missing = columns.missingParents.map((id) => this.ids.intern(id));
    const shapes = columns.shapes.map((shape) => this.internShape(shape));
    const shapeFlags = columns.shapes.map(flagsOf);
    this.makeRoom();
    this.flags.fill(0);
    this.revision.fill(sequence);
    this.changedAt.fill(++this.version);
    let startMs = 0;
    for (let row = 0; row < count; row++) {
      const slot = slots[row];
      const parent = columns.parent[row];
      startMs += columns.startStepMs[row];
      this.parent[slot] = parent >= 0 ? slots[parent] : parent === NONE ? NONE : missing[-2 - parent];
      this.flags[slot] = shapeFlags[columns.shape[row]];
      this.shape[slot] = shapes[columns.shape[row]];
      this.startMs[slot] = startMs;
      this.startNs[slot] = columns.startNs[row];
      this.durationMs[slot] = columns.durationMs[row];
      this.tokens[slot] = columns.tokens[row];
      this.costUsd[slot] = columns.costUsd[row];
      this.summary[slot] = columns.summary[row];
    }
    this.errors.clear();
    for (const { row, error } of columns.errors) this.errors.set(slots[row], error.message);
    this.sorted = slots;
    this.sortedCount = count;
    this.entering.clear();
    this.leaving.clear();
  }

  /** Does nothing if the span is already known as of a later sequence. */
  put(span: SpanRecord, sequence: number): void {
    const slot = this.claim(span.id, sequence);
    if (slot === NONE) return;
    const parent = span.parentSpanId ? this.slotFor(span.parentSpanId) : NONE;
    const startMs = Date.parse(`${span.startedAt.slice(0, 23)}Z`);
    const startNs = Number(span.startedAt.slice(23, 29));
    if (!this.has(slot) || startMs !== this.startMs[slot] || startNs !== this.startNs[slot]) {
      if (this.has(slot)) this.leaving.add(slot);
      this.entering.add(slot);
    }
    const { kind, originalKind, name, label, status, plumbing, usage } = span;
    const shape = { kind, originalKind, name, label, status, plumbing, costEstimated: span.cost?.estimated ?? false };
    this.parent[slot] = parent;
    this.flags[slot] = flagsOf(shape);
    this.shape[slot] = this.internShape(shape);
    this.startMs[slot] = startMs;
    this.startNs[slot] = startNs;
    this.durationMs[slot] = span.durationMs ?? NONE;
    this.tokens[slot] = usage ? (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0) : NONE;
    this.costUsd[slot] = span.cost?.usd ?? (span.costCountedElsewhere ? COUNTED_ELSEWHERE : NONE);
    this.summary[slot] = span.safeSummary ?? "";
    if (span.error) this.errors.set(slot, span.error.message);
    else this.errors.delete(slot);
  }

  remove(id: string, sequence: number): void {
    const slot = this.claim(id, sequence);
    if (slot === NONE || !this.has(slot)) return;
    this.flags[slot] = 0;
    this.errors.delete(slot);
    this.entering.delete(slot);
    this.leaving.add(slot);
  }

  /** The present slots by start, then id. Only those that moved since the last call are sorted. */
  inStartOrder(): Int32Array {
    if (this.leaving.size > 0) {
      this.sorted = this.sorted.subarray(0, this.sortedCount).filter((slot) => !this.leaving.has(slot));
      this.sortedCount = this.sorted.length;
      this.leaving.clear();
    }
    const entering = [...this.entering].sort((left, right) => this.compareStarts(left, right));
    this.entering.clear();
    let end = this.sortedCount;
    this.sortedCount += entering.length;
    this.sorted = withRoom(this.sorted, this.sortedCount);
    // Merging from the back moves each old slot at most once.
    for (let index = entering.length - 1; index >= 0; index--) {
      const place = this.placeOf(entering[index], end);
      this.sorted.copyWithin(place + index + 1, place, end);
      this.sorted[place + index] = entering[index];
      end = place;
    }
    return this.sorted.subarray(0, this.sortedCount);
  }

  private placeOf(slot: Slot, end: number): number {
    let low = 0;
    let high = end;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.compareStarts(this.sorted[middle], slot) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private compareStarts(left: Slot, right: Slot): number {
    return (
      this.startMs[left] - this.startMs[right] ||
      this.startNs[left] - this.startNs[right] ||
      this.ids.compare(left, right)
    );
  }

  private claim(id: string, sequence: number): Slot {
    const slot = this.slotFor(id);
    if (this.revision[slot] >= sequence) return NONE;
    this.revision[slot] = sequence;
    this.changedAt[slot] = ++this.version;
    return slot;
  }

  private slotFor(id: string): Slot {
    const slot = this.ids.intern(id);
    if (slot >= this.summary.length) {
      this.makeRoom();
      this.revision[slot] = 0;
    }
    return slot;
  }

  private internShape(shape: RowShape): number {
    const key = JSON.stringify([shape.kind, shape.originalKind, shape.name, shape.label, shape.status, flagsOf(shape)]);
    let index = this.shapeIndexes.get(key);
    if (index === undefined) {
      index = this.shapes.push(shape) - 1;
      this.shapeIndexes.set(key, index);
    }
    return index;
  }

  private makeRoom(): void {
    const count = this.ids.count;
    while (this.summary.length < count) this.summary.push("");
    if (count <= this.flags.length) return;
    this.flags = withRoom(this.flags, count);
    this.parent = withRoom(this.parent, count);
    this.shape = withRoom(this.shape, count);
    this.startMs = withRoom(this.startMs, count);
    this.startNs = withRoom(this.startNs, count);
    this.durationMs = withRoom(this.durationMs, count);
    this.tokens = withRoom(this.tokens, count);
    this.costUsd = withRoom(this.costUsd, count);
    this.revision = withRoom(this.revision, count);
    this.changedAt = withRoom(this.changedAt, count);
  }
}

/** The part of a streamed span that the table reads, and that validation therefore checks. */
export type SpanRecord = Pick<
  Span,
  | "id"
  | "parentSpanId"
  | "kind"
  | "originalKind"
  | "name"
  | "label"
  | "status"
  | "startedAt"
  | "durationMs"
  | "safeSummary"
  | "usage"
  | "cost"
  | "costCountedElsewhere"
  | "error"
  | "plumbing"
>;

const STATUS_FLAGS = { pending: OPEN | WAITING, running: OPEN, completed: 0, failed: FAILED, cancelled: 0 };

function flagsOf(shape: RowShape): number {
  return PRESENT | STATUS_FLAGS[shape.status] | (shape.plumbing ? PLUMBING : 0) | (shape.costEstimated ? ESTIMATED : 0);
}
