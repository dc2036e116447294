import type { ReactElement } from "react";

const LINE_WIDTHS = [62, 48, 71, 39, 56, 66, 44];

export function Skeleton({ width, height = 12 }: { width: number | string; height?: number }): ReactElement {
  return <span className="skeleton" style={{ width, height }} />;
}

/** `label` says what is loading. */
export function SkeletonLines({ label, lines = 6 }: { label: string; lines?: number }): ReactElement {
  return (
    <div role="status" aria-label={label} style={{ display: "grid", gap: 16, padding: "16px var(--gutter)" }}>
      {Array.from({ length: lines }, (_, line) => line).map((line) => (
        <Skeleton key={line} width={`${LINE_WIDTHS[line % LINE_WIDTHS.length]}%`} />
      ))}
    </div>
  );
}
