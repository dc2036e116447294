import { NONE, type Slot } from "../run/columns";
import type { Reveal, TraceView } from "../run/trace-view";

/** Browsers cap an element's height, Firefox at about 17 million pixels. A longer list scrolls in proportion. */
const TALLEST_PX = 15_000_000;
const OVERSCAN_ROWS = 6;

/** Which rows are on screen. It holds on to a span rather than an offset, so rows that arrive above move nothing. */
export class RowWindow {
  rowHeight = 28;
  /** Of the viewport; 0 until it is measured. */
  height = 0;
  /** From the top of the whole list to the top of the viewport. */
  private top = 0;
  /** Pixels of the list for each pixel that the element scrolls. */
  private scale = 1;
  /**
   * The element's position while the reader scrolls. Setting it then would make the movement stutter, so rows that
   * arrive above are made up for in `offsetOf` until `release`.
   */
  private heldScrollTop: number | undefined;
  private anchor: { readonly slot: Slot; readonly rowsBelowTop: number } | undefined;
  private served: Reveal | undefined;
  private wantsFocus = false;

  constructor(private readonly view: Pick<TraceView, "rows" | "active" | "reveal">) {}

  get scrollHeight(): number {
    return Math.min(this.listHeight, TALLEST_PX);
  }

  get scrollTop(): number {
    return this.heldScrollTop ?? Math.round(this.top / this.scale);
  }

  get pageRows(): number {
    return Math.max(1, Math.floor(this.height / this.rowHeight) - 1);
  }

  /** Takes in changed rows and any new request to reveal one. Repeating it changes nothing. */
  settle(): void {
    const { rows, reveal } = this.view;
    this.top = this.anchoredTop;
    if (reveal !== undefined && reveal !== this.served && this.height > 0) {
      this.served = reveal;
      this.wantsFocus ||= reveal.focus;
      this.release();
      this.bringOnScreen(rows.rowOf(reveal.slot), reveal.centre);
    }
    this.moveTo(this.top);
  }

  /** `scrollTop` is within the rows as they were last drawn, which may have changed since. */
  scrolledTo(scrollTop: number): void {
    const distance = scrollTop - (this.heldScrollTop ?? this.top / this.scale);
    this.heldScrollTop = scrollTop;
    this.moveTo(scrollTop <= 0 ? 0 : this.anchoredTop + distance * this.scale);
  }

  /** Lets `scrollTop` catch up with the rows that arrived while the reader scrolled. */
  release(): void {
    this.heldScrollTop = undefined;
  }

  takeFocusRequest(): boolean {
    const wanted = this.wantsFocus;
    this.wantsFocus = false;
    return wanted;
  }

  /** In order. The active row is always among them, so that scrolling never takes focus away. */
  mountedRows(): number[] {
    const { rows, active } = this.view;
    const first = Math.max(0, Math.floor(this.top / this.rowHeight) - OVERSCAN_ROWS);
    const end = Math.min(rows.slots.length, Math.ceil((this.top + this.height) / this.rowHeight) + OVERSCAN_ROWS);
    const mounted = Array.from({ length: end - first }, (_, index) => first + index);
    const activeRow = rows.rowOf(active);
    if (activeRow !== NONE && activeRow < first) mounted.unshift(activeRow);
    if (activeRow >= end) mounted.push(activeRow);
    return mounted;
  }

  /** Within the scrolled element. */
  offsetOf(row: number): number {
    const isInStep = this.scale === 1 && this.heldScrollTop === undefined;
    return row * this.rowHeight + (isInStep ? 0 : Math.round(this.scrollTop - this.top));
  }

  private get listHeight(): number {
    return this.view.rows.slots.length * this.rowHeight;
  }

  /** Where `top` must be for the anchor to keep its place on screen. */
  private get anchoredTop(): number {
    if (this.anchor === undefined) return this.top;
    const row = this.view.rows.rowOf(this.anchor.slot);
    return row === NONE ? this.top : (row - this.anchor.rowsBelowTop) * this.rowHeight;
  }

  private isNearAnEnd(scrollTop: number): boolean {
    return scrollTop < this.height || scrollTop > this.scrollHeight - 2 * this.height;
  }

  private bringOnScreen(row: number, centre: boolean): void {
    if (row === NONE) return;
    const highest = row * this.rowHeight;
    const lowest = highest + this.rowHeight - this.height;
    const nearest = Math.min(Math.max(this.top, lowest), highest);
    this.top = centre && Math.abs(nearest - this.top) > this.rowHeight ? Math.round((lowest + highest) / 2) : nearest;
  }

  private moveTo(top: number): void {
    const { rows, active } = this.view;
    this.scale = this.listHeight <= TALLEST_PX ? 1 : (this.listHeight - this.height) / (TALLEST_PX - this.height);
    this.top = Math.max(0, Math.min(top, this.listHeight - this.height));
    // The element and the list must reach an end together.
    if (this.isNearAnEnd(this.scrollTop) || this.isNearAnEnd(this.top / this.scale)) this.release();
    const topRow = this.top / this.rowHeight;
    const activeRow = rows.rowOf(active);
    const isActiveOnScreen = activeRow >= topRow && (activeRow - topRow) * this.rowHeight < this.height;
    const row = isActiveOnScreen ? activeRow : Math.floor(topRow);
    // A reader at the very top stays there, and sees a root that arrives late.
    this.anchor = this.top < 1 ? undefined : { slot: rows.slots[row], rowsBelowTop: row - topRow };
  }
}
