import { type PointerEvent, type ReactElement, useState } from "react";
import { formatCount, formatTime, formatTokens, plural } from "../ui/format";
import { PHONE, useMediaQuery } from "../ui/use-media-query";
import { axisTop, describeCounts, sumBuckets, type TimedBucket, timeTicks } from "./activity";
import { filterByTime } from "./TimeMenu";
import "./histogram.css";

/** Runs by start time. A click or a drag narrows the list to that time; `ActivityTable` does so for a keyboard. */
export function Histogram({ buckets }: { buckets: readonly TimedBucket[] }): ReactElement {
  const [pointed, setPointed] = useState<number>();
  const [anchor, setAnchor] = useState<number>();
  const mostTicks = useMediaQuery(PHONE) ? 4 : 10;
  const [fromMs, toMs] = [buckets[0]?.fromMs ?? 0, buckets.at(-1)?.toMs ?? 0];
  const top = axisTop(Math.max(0, ...buckets.map((bucket) => bucket.total)));
  const ends = pointed === undefined ? [] : [pointed, anchor ?? pointed];
  const chosen = buckets.slice(Math.min(...ends), Math.max(...ends) + 1);
  const [first, last] = [chosen[0], chosen.at(-1)];
  const share = (atMs: number): number => (100 * (atMs - fromMs)) / (toMs - fromMs);

  const indexAt = ({ clientX, currentTarget }: PointerEvent): number => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return Math.max(0, Math.min(buckets.length - 1, Math.floor(((clientX - left) / width) * buckets.length)));
  };
  const leave = (): void => {
    setAnchor(undefined);
    setPointed(undefined);
  };
  const total = buckets.reduce((sum, bucket) => sum + bucket.total, 0);
  const period = buckets.length === 0 ? "" : ` from ${formatTime(fromMs)} to ${formatTime(toMs)}`;
  return (
    <div
      className="histogram"
      role="img"
      aria-label={`${plural(total, "run")}${period}: ${describeCounts(sumBuckets(buckets))}`}
    >
      <div className="histogram-scale">
        {[top, top / 2, 0].map((count) => (
          <span key={count}>{count < 10_000 ? formatCount(count) : formatTokens(count)}</span>
        ))}
      </div>
      <div
        className="histogram-bars"
        onPointerMove={(event) => setPointed(indexAt(event))}
        onPointerDown={(event) => {
          if (event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          setAnchor(indexAt(event));
          setPointed(indexAt(event));
        }}
        onPointerUp={() => {
          if (anchor !== undefined && chosen.some((bucket) => bucket.total > 0))
            filterByTime(first?.fromMs, last?.toMs);
          leave();
        }}
        onPointerLeave={leave}
        onPointerCancel={leave}
      >
        {buckets.map((bucket) => (
          <div key={bucket.fromMs} className={chosen.includes(bucket) ? "chosen" : undefined}>
            {(["waiting", "others", "failed"] as const).map(
              (part) =>
                bucket[part] > 0 && (
                  <span key={part} className={`runs-${part}`} style={{ height: `${(100 * bucket[part]) / top}%` }} />
                ),
            )}
          </div>
        ))}
        {first && last && (
          <p
            className="histogram-tip"
            style={
              share(first.fromMs) < 50 ? { left: `${share(last.toMs)}%` } : { right: `${100 - share(first.fromMs)}%` }
            }
          >
            <b>
              {formatTime(first.fromMs)} to {formatTime(last.toMs)}
            </b>
            {describeCounts(sumBuckets(chosen))}
          </p>
        )}
      </div>
      <div className="histogram-times">
        {timeTicks(fromMs, toMs, mostTicks).map(({ atMs, label }) => (
          <span key={atMs} style={{ left: `${share(atMs)}%`, translate: `-${share(atMs) > 90 ? 100 : 50}%` }}>
            {label}
          </span>
        ))}
      </div>
    </div>
  );
}
