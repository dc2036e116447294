import { type RefObject, type UIEvent, useLayoutEffect, useReducer, useRef } from "react";
import { flushSync } from "react-dom";
import type { RowWindow } from "./row-window";

interface Scroller {
  readonly ref: RefObject<HTMLDivElement | null>;
  readonly onScroll: (event: UIEvent<HTMLElement>) => void;
}

/** Scrolling has ended after this long a pause. `scrollend` would not do: it can follow each notch of a wheel. */
const REST_MS = 200;

/** Keeps a scrolling element and its `RowWindow` in step, and keeps focus on the active row. */
export function useScroller(rowWindow: RowWindow, onScrollUp: () => void): Scroller {
  const ref = useRef<HTMLDivElement>(null);
  /** Where the element was when we last looked. It tells the reader's scrolling from the echo of our own. */
  const knownTop = useRef(0);
  const restTimer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const [, render] = useReducer((renders: number) => renders + 1, 0);
  // Read before the commit, which may remove the row that has focus.
  const hadFocus = ref.current?.contains(document.activeElement) ?? false;

  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const measure = (): void => {
      if (element.clientHeight === rowWindow.height) return;
      rowWindow.height = element.clientHeight;
      render();
    };
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    return () => observer.disconnect();
  }, [rowWindow]);

  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    if (Math.abs(rowWindow.scrollTop - knownTop.current) >= 1) {
      element.scrollTop = rowWindow.scrollTop;
      knownTop.current = element.scrollTop;
    }
    if (rowWindow.takeFocusRequest() || hadFocus) {
      const active = element.querySelector<HTMLElement>('[tabindex="0"]');
      if (active !== document.activeElement) active?.focus({ preventScroll: true });
    }
  });

  const onScroll = ({ currentTarget: { scrollTop } }: UIEvent<HTMLElement>): void => {
    if (scrollTop === knownTop.current) return;
    const wentUp = scrollTop < knownTop.current;
    knownTop.current = scrollTop;
    rowWindow.scrolledTo(scrollTop);
    clearTimeout(restTimer.current);
    restTimer.current = setTimeout(() => {
      rowWindow.release();
      render();
    }, REST_MS);
    if (wentUp) onScrollUp();
    // Rendered within this frame, or a fast scroll would show blank rows.
    flushSync(render);
  };
  return { ref, onScroll };
}
