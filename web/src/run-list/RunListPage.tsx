import { SearchX } from "lucide-react";
import { type ReactElement, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { useChanges } from "../api/changes";
import { queryClient, useSession } from "../api/queries";
import { replaceQuery, useAddress } from "../app/router";
import { useTitle } from "../app/title";
import { searchFor } from "../search/search-for";
import { announce } from "../ui/announcer";
import { Button } from "../ui/Button";
import { useNow } from "../ui/clock";
import { EmptyState } from "../ui/EmptyState";
import { LoadFailure } from "../ui/Notice";
import { SkeletonLines } from "../ui/Skeleton";
import { useSettledText } from "../ui/use-settled-text";
import { useThrottled } from "../ui/use-throttled";
import { ActivityHeader } from "./ActivityHeader";
import { FilterBar } from "./FilterBar";
import { FirstUse } from "./FirstUse";
import { isNarrowed, NO_FILTERS, readFilters, readOrder } from "./filters";
import { RunTable } from "./RunTable";
import { useRunFeed } from "./use-run-feed";
import "./run-list.css";

const REFRESH_MS = 500;
const WINDOW_STEP_MS = 30_000;

/** Free text may quote a prompt, so it survives a visit to a run in memory only. */
let rememberedText = "";

/** `children` stand between the chart and the filters, for what needs attention first. */
export function RunListPage({ children }: { children?: ReactNode }): ReactElement {
  useTitle("Runs");
  const { query: address } = useAddress();
  const [text, setText] = useState(rememberedText);
  const filters = readFilters(address, useSettledText(text));
  const order = readOrder(address);
  // Runs leave a rolling window with no word from the server.
  const windowStep = Math.floor(useNow(filters.last !== undefined) / WINDOW_STEP_MS);
  const version = useThrottled(useChanges().runsVersion, REFRESH_MS) + (filters.last ? windowStep : 0);
  const { feed, listing, isOutdated, refreshError, moreError } = useRunFeed(filters, order, version);
  const rows = listing?.rows ?? [];
  const projects = useProjects(rows.map((row) => row.run.projectId));
  const [scroller, setScroller] = useState<HTMLElement | null>(null);
  const [head, setHead] = useState<HTMLElement | null>(null);
  const headPx = useHeight(head);

  const isEmpty = listing !== undefined && rows.length === 0 && !isOutdated;
  const isFirstUse = isEmpty && !isNarrowed(filters) && text === "" && projects.length <= 1;
  const wasFirstUse = useRef(false);
  useEffect(() => {
    if (wasFirstUse.current && rows.length > 0) announce("The first run has arrived");
    wasFirstUse.current = isFirstUse;
  }, [isFirstUse, rows.length]);
  if (isFirstUse) return <FirstUse projectId={filters.projectId} />;

  const changeText = (typed: string): void => {
    rememberedText = typed;
    setText(typed);
  };
  const clear = (): void => {
    changeText("");
    replaceQuery(NO_FILTERS);
  };
  const noteScroll = (): void => {
    feed.scrollTop = scroller?.scrollTop ?? 0;
  };
  return (
    <div ref={setScroller} className="run-list" onScroll={noteScroll}>
      <div ref={setHead} className="run-list-head">
        <ActivityHeader {...{ filters, projects, version }} isStale={refreshError !== undefined} />
        {children}
        <FilterBar {...{ filters, order, rows, version, text }} onTextChange={changeText} onClear={clear} />
        {refreshError !== undefined && (
          <LoadFailure what={listing ? "Newer runs" : "The runs"} error={refreshError} onRetry={feed.refresh} />
        )}
      </div>
      {rows.length === 0 && isOutdated && <SkeletonLines label="Loading runs" lines={12} />}
      {listing && rows.length > 0 && scroller && (
        <RunTable {...{ feed, listing, order, isOutdated, scroller }} offsetPx={headPx} />
      )}
      {isEmpty && (
        <EmptyState icon={SearchX} title="No runs match">
          {filters.q && <p>The text filter looks at names, first prompts, services, agents, sessions and IDs.</p>}
          {filters.q && <Button onClick={() => searchFor(text)}>Search inside payloads instead</Button>}
          {isNarrowed(filters) && <Button onClick={clear}>Show all runs</Button>}
        </EmptyState>
      )}
      {listing?.nextCursor && (
        <div className="run-list-foot">
          {moreError === undefined ? (
            <span className="quiet">Loading more runs…</span>
          ) : (
            <LoadFailure what="More runs" error={moreError} onRetry={feed.loadMore} />
          )}
        </div>
      )}
    </div>
  );
}

/** The server's projects. A run from one that is not among them is the sign to ask again. */
function useProjects(seen: readonly string[]): readonly string[] {
  const projects = useSession()?.projects;
  const unknown = projects && seen.find((project) => !projects.includes(project));
  useEffect(() => {
    if (unknown !== undefined) void queryClient.invalidateQueries({ queryKey: ["session"] });
  }, [unknown]);
  return projects ?? [];
}

function useHeight(element: HTMLElement | null): number {
  const [height, setHeight] = useState(0);
  useLayoutEffect(() => {
    if (element === null) return;
    const observer = new ResizeObserver(() => setHeight(element.offsetHeight));
    setHeight(element.offsetHeight);
    observer.observe(element);
    return () => observer.disconnect();
  }, [element]);
  return height;
}
