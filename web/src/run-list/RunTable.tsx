import { defaultRangeExtractor, useVirtualizer } from "@tanstack/react-virtual";
import { ArrowUp } from "lucide-react";
import { type KeyboardEvent, type ReactElement, useEffect, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useSession } from "../api/queries";
import { runHref } from "../app/router";
import { Button } from "../ui/Button";
import { plural } from "../ui/format";
import { projectInLink } from "../ui/project-query";
import { PHONE, useMediaQuery } from "../ui/use-media-query";
import type { RunOrder } from "./filters";
import type { Listing } from "./listing";
import { RunRow } from "./RunRow";
import { PAGE_SIZE, type RunFeed } from "./run-feed";
import { TableHead } from "./TableHead";
import "./run-table.css";

const ROW_PX = { wide: 36, phone: 72 };
const LOAD_AHEAD_ROWS = 20;

interface RunTableProps {
  readonly feed: RunFeed;
  readonly listing: Listing;
  readonly order: RunOrder;
  /** The rows belong to earlier filters, and are about to be replaced. */
  readonly isOutdated: boolean;
  readonly scroller: HTMLElement;
  /** The height of all that stands above the table in the scroller. */
  readonly offsetPx: number;
}

export function RunTable({ feed, listing, order, isOutdated, scroller, offsetPx }: RunTableProps): ReactElement {
  const { rows, nextCursor, heldBack } = listing;
  const projects = useSession()?.projects;
  const rowPx = useMediaQuery(PHONE) ? ROW_PX.phone : ROW_PX.wide;
  const hasPlaces = rows.some(({ run }) => run.session?.folder || run.session?.branch);
  const bodyRef = useRef<HTMLDivElement>(null);
  const [activeKey, setActiveKey] = useState<string>();
  const activeIndex = Math.max(
    0,
    rows.findIndex((row) => row.key === activeKey),
  );
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller,
    estimateSize: () => rowPx,
    scrollMargin: offsetPx,
    initialOffset: feed.scrollTop,
    overscan: 8,
    // The row that holds the focus stays mounted wherever the list is scrolled.
    rangeExtractor: (range) => [...new Set([...defaultRangeExtractor(range), activeIndex])].sort((a, b) => a - b),
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: the virtualizer caches the row height.
  useLayoutEffect(() => virtualizer.measure(), [virtualizer, rowPx]);
  // Another order starts from its first row, although its heading may have been clicked far down the old one.
  useLayoutEffect(() => {
    if (isOutdated) scroller.scrollTop = Math.min(scroller.scrollTop, offsetPx);
  }, [isOutdated, scroller, offsetPx]);
  const items = virtualizer.getVirtualItems();
  const { startIndex = 0, endIndex = 0 } = virtualizer.range ?? {};

  const isScrolled = startIndex > 0;
  useLayoutEffect(() => {
    if (!isOutdated) feed.reading = isScrolled ? rows.slice(startIndex, endIndex + 1) : [];
  }, [feed, isOutdated, isScrolled, rows, startIndex, endIndex]);
  // Rows off screen are not kept up to date, so those that scroll into view are fetched when scrolling rests.
  const { isScrolling } = virtualizer;
  const hasScrolled = useRef(false);
  useEffect(() => {
    if (hasScrolled.current && !isScrolling) feed.refresh();
    hasScrolled.current = isScrolling;
  }, [feed, isScrolling]);
  const wantedCursor = !isOutdated && endIndex + LOAD_AHEAD_ROWS >= rows.length ? nextCursor : null;
  useEffect(() => {
    if (wantedCursor !== null) feed.loadMore();
  }, [feed, wantedCursor]);

  const move = (event: KeyboardEvent): void => {
    const page = Math.max(1, endIndex - startIndex - 1);
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    const step = steps[event.key as keyof typeof steps];
    if (step === undefined || event.altKey) return;
    event.preventDefault();
    const index = Math.max(0, Math.min(rows.length - 1, activeIndex + step));
    flushSync(() => setActiveKey(rows[index]?.key));
    const row = bodyRef.current?.querySelector(`[data-index="${index}"]`);
    row?.querySelector("a")?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: "nearest" });
  };

  return (
    <>
      <div className="new-runs">
        {heldBack > 0 && isScrolled && (
          <Button variant="primary" icon={ArrowUp} onClick={() => scroller.scrollTo({ top: 0 })}>
            {heldBack >= PAGE_SIZE ? `${PAGE_SIZE} or more new runs` : plural(heldBack, "new run")}
          </Button>
        )}
      </div>
      <div
        role="table"
        aria-label="Runs"
        aria-rowcount={nextCursor === null ? rows.length + 1 : -1}
        aria-busy={isOutdated}
        className={hasPlaces ? "run-table with-places" : "run-table"}
      >
        <TableHead order={order} hasPlaces={hasPlaces} />
        <div
          ref={bodyRef}
          role="rowgroup"
          style={{ height: rows.length * rowPx }}
          onKeyDown={move}
          onFocus={({ target }) =>
            setActiveKey(rows[Number(target.closest("[data-index]")?.getAttribute("data-index"))]?.key)
          }
        >
          {items.map(({ index }) => {
            const row = rows[index];
            if (row === undefined) return null;
            const { key, run } = row;
            const href = runHref(run.id, { projectId: projectInLink(run.projectId, projects) });
            return (
              <RunRow
                key={key}
                {...{ run, href, index, hasPlaces }}
                top={index * rowPx}
                isTabStop={index === activeIndex}
              />
            );
          })}
        </div>
      </div>
    </>
  );
}
