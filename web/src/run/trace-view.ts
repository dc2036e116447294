import { record } from "../diagnostics/metrics";
import { NONE, type Slot, withRoom } from "./columns";
import type { RunDocument } from "./document";
import { adjacentFailure, firstFailure, openingSpan } from "./landmarks";
import { type Filter, isFiltering, Matches, NO_FILTER } from "./matches";
import { SpanTree, type TimeRange } from "./span-tree";
import { VisibleRows } from "./visible-rows";

/** A request to bring a row on screen. Each is a new object, so the tree can tell that it has served one. */
export interface Reveal {
  readonly slot: Slot;
  readonly focus: boolean;
  /** For a jump: put a row that is off screen in the middle, not at the nearest edge. */
  readonly centre: boolean;
}

export interface ViewListener {
  readonly onChange: () => void;
  /** A filter hid the active row, and `to` took its place. */
  readonly onDisplaced: (to: Slot) => void;
}

/** What one reader has made of a run: selection, folds, filter and zoom. Events never change these; only intent does. */
export class TraceView {
  readonly tree: SpanTree;
  readonly rows = new VisibleRows();
  filter: Filter = NO_FILTER;
  matches: Matches | undefined;
  /** The span in the inspector. */
  selected: Slot = NONE;
  /** False while `selected` is only what the run opened on. */
  hasChosen = false;
  inspecting = false;
  /** A span that was asked for and has not arrived. */
  awaitedId: string | undefined;
  /** The row that has the tree's one tab stop. */
  active: Slot = NONE;
  reveal: Reveal | undefined;
  following = false;
  hidePlumbing = false;
  /** Absent for the whole run. */
  zoom: TimeRange | undefined;

  private ownFolds = new Uint8Array(0);
  /** A filter has folds of its own, so that showing its matches leaves the reader's folds as they were. */
  private filterFolds = new Uint8Array(0);

  constructor(
    readonly document: RunDocument,
    private readonly listener: ViewListener,
  ) {
    this.tree = new SpanTree(document.spans);
    this.takeChanges();
  }

  get selectedId(): string | undefined {
    return this.selected === NONE ? undefined : this.tree.spans.ids.text(this.selected);
  }

  isFolded(slot: Slot): boolean {
    return this.folds[slot] === 1 && this.rows.childCount[slot] > 0;
  }

  /** Call after the document changed. */
  takeChanges(): void {
    const beganMs = performance.now();
    if (!this.tree.update()) return;
    if (!this.tree.contains(this.selected)) this.selected = openingSpan(this.tree);
    this.rebuildRows();
    record("row_selector_ms", performance.now() - beganMs);
    if (this.awaitedId !== undefined) this.inspectId(this.awaitedId);
    else if (this.following) this.requestReveal(this.nearestShown(this.tree.newest));
  }

  /** Moves the tab stop, and focus with it. */
  activate(slot: Slot | undefined): void {
    if (slot === undefined || slot === NONE) return;
    this.active = slot;
    this.following = false;
    this.requestReveal(slot, { focus: true });
    this.listener.onChange();
  }

  /** Selects a span and shows its row, undoing whatever fold or filter hides it. */
  select(slot: Slot, { focus = false } = {}): void {
    if (!this.tree.contains(slot)) return;
    this.selected = slot;
    this.hasChosen = true;
    this.awaitedId = undefined;
    for (let above = this.tree.parent[slot]; above !== NONE; above = this.tree.parent[above]) this.ownFolds[above] = 0;
    this.show(slot, focus);
  }

  inspect(slot: Slot, options: { focus?: boolean } = {}): void {
    if (!this.tree.contains(slot)) return;
    this.inspecting = true;
    this.select(slot, options);
  }

  /** If the span has not arrived, it is inspected when it does, unless the reader has chosen another by then. */
  inspectId(spanId: string): void {
    const slot = this.tree.spans.ids.find(spanId.toLowerCase());
    if (this.tree.contains(slot)) this.inspect(slot);
    else this.change({ awaitedId: spanId });
  }

  /** Makes a row the active one and brings it on screen. */
  show(slot: Slot, focus: boolean): void {
    if (!this.tree.contains(slot)) return;
    if (this.rows.rowOf(slot) === NONE || this.hidePlumbing) {
      this.unfoldAncestors(slot);
      if (!this.rows.includes(slot) && this.matches !== undefined) {
        this.adoptFilter(NO_FILTER);
        this.unfoldAncestors(slot);
      }
    }
    this.active = this.nearestShown(slot);
    this.following = false;
    this.requestReveal(this.active, { focus, centre: true });
    this.listener.onChange();
  }

  jumpToFailure(step: 1 | -1): void {
    this.inspect(this.hasChosen ? adjacentFailure(this.tree, this.selected, step) : firstFailure(this.tree), {
      focus: true,
    });
  }

  /** The first step selects the match that the search already stands on. */
  stepThroughMatches(step: 1 | -1): void {
    const { matches } = this.rows;
    if (matches.length === 0) return;
    const current = matches.indexOf(this.active);
    const stays = current !== NONE && step === 1 && !(this.hasChosen && this.selected === this.active);
    const next = current === NONE ? Math.min(step, 0) : stays ? current : (current + step) % matches.length;
    this.select(matches.at(next) ?? NONE);
  }

  setFolded(slot: Slot, folded: boolean): void {
    this.folds[slot] = folded ? 1 : 0;
    this.rebuildRows();
    this.activate(slot);
  }

  /** Folding leaves the roots open, as a single closed row says nothing. */
  foldAll(folded: boolean): void {
    this.folds.fill(0);
    if (folded) {
      for (const slot of this.tree.order)
        if (this.rows.parent[slot] !== NONE && this.rows.childCount[slot] > 0) this.folds[slot] = 1;
    }
    this.rebuildRows();
    this.listener.onChange();
  }

  setFilter(changes: Partial<Filter>): void {
    const before = this.rows.rowOf(this.active) === NONE ? NONE : this.active;
    const searched = changes.query !== undefined && changes.query.trim() !== "";
    this.adoptFilter({ ...this.filter, ...changes });
    this.rebuildRows();
    if (searched) this.active = this.rows.matches[0] ?? this.active;
    else if (this.matches !== undefined && before !== NONE && this.rows.rowOf(before) === NONE)
      this.listener.onDisplaced(this.nearestShown(this.active));
    this.following = false;
    this.requestReveal(this.active, { centre: true });
    this.listener.onChange();
  }

  setHidePlumbing(hidePlumbing: boolean): void {
    this.hidePlumbing = hidePlumbing;
    this.rebuildRows();
    this.listener.onChange();
  }

  setFollowing(following: boolean): void {
    if (following) this.requestReveal(this.nearestShown(this.tree.newest));
    this.change({ following });
  }

  /** For state that no row depends on. */
  change(changes: Partial<Pick<TraceView, "inspecting" | "zoom" | "following" | "awaitedId">>): void {
    Object.assign(this, changes);
    this.listener.onChange();
  }

  private get folds(): Uint8Array {
    return this.matches === undefined ? this.ownFolds : this.filterFolds;
  }

  private adoptFilter(filter: Filter): void {
    this.filter = filter;
    this.matches = isFiltering(filter) ? new Matches(this.tree.spans, filter) : undefined;
    this.filterFolds.fill(0);
  }

  private unfoldAncestors(slot: Slot): void {
    for (let above = this.tree.parent[slot]; above !== NONE; above = this.tree.parent[above]) this.folds[above] = 0;
    this.rebuildRows();
  }

  private rebuildRows(): void {
    const { count } = this.tree.spans.ids;
    this.ownFolds = withRoom(this.ownFolds, count);
    this.filterFolds = withRoom(this.filterFolds, count);
    this.matches?.update();
    const { folds: folded, hidePlumbing, selected } = this;
    this.rows.rebuild(this.tree, { folded, passes: this.matches?.passes, hidePlumbing, selected });
    // A search that finds nothing, as a typing slip does, must not lose the reader's place.
    if (this.rows.slots.length === 0) return;
    const shown = this.nearestShown(this.active);
    this.active = shown !== NONE ? shown : this.nearestShown(this.rows.matches[0] ?? this.rows.slots[0] ?? NONE);
  }

  /** The slot if it has a row, or else its nearest ancestor that does. */
  private nearestShown(slot: Slot): Slot {
    // A removed span has left the tree, but the table still knows what its parent was.
    let shown = slot === NONE || this.tree.contains(slot) ? slot : this.tree.spans.parent[slot];
    if (!this.tree.contains(shown)) return NONE;
    while (shown !== NONE && this.rows.rowOf(shown) === NONE) shown = this.tree.parent[shown];
    return shown;
  }

  private requestReveal(slot: Slot, { focus = false, centre = false } = {}): void {
    if (slot !== NONE) this.reveal = { slot, focus, centre };
  }
}
