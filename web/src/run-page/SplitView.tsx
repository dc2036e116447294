import {
  type CSSProperties,
  type KeyboardEvent,
  type PointerEvent,
  type ReactElement,
  type ReactNode,
  useState,
} from "react";

const STORAGE_KEY = "runtower.split";
const DEFAULT_PERCENT = 62;
const LEAST_PERCENT = 35;
const MOST_PERCENT = 75;

/** The main view with an optional side pane, and a divider that a pointer or the arrow keys move. */
export function SplitView({ side, children }: { side: ReactNode; children: ReactNode }): ReactElement {
  const [percent, setPercent] = useState(() => Number(localStorage.getItem(STORAGE_KEY)) || DEFAULT_PERCENT);
  const moveTo = (wanted: number): void => {
    const next = Math.max(LEAST_PERCENT, Math.min(MOST_PERCENT, Math.round(wanted * 10) / 10));
    setPercent(next);
    localStorage.setItem(STORAGE_KEY, String(next));
  };
  const onPointerMove = (event: PointerEvent): void => {
    if (event.currentTarget.hasPointerCapture(event.pointerId)) moveTo((event.clientX / innerWidth) * 100);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const wanted = { ArrowLeft: percent - 2, ArrowRight: percent + 2, Home: LEAST_PERCENT, End: MOST_PERCENT }[
      event.key
    ];
    if (wanted !== undefined) moveTo(wanted);
  };
  return (
    <div className="split" style={{ "--size-tree": `${percent}%` } as CSSProperties}>
      <div className="split-main">{children}</div>
      {side && (
        <div
          role="separator"
          className="split-divider"
          aria-label="Width of the main view"
          aria-orientation="vertical"
          aria-valuemin={LEAST_PERCENT}
          aria-valuemax={MOST_PERCENT}
          aria-valuenow={percent}
          tabIndex={0}
          onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
          onPointerMove={onPointerMove}
          onDoubleClick={() => moveTo(DEFAULT_PERCENT)}
          onKeyDown={onKeyDown}
        />
      )}
      {side}
    </div>
  );
}
