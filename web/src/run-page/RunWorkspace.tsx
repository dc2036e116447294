import { ChartBar, ListFilter, ListTree, MessagesSquare, Workflow } from "lucide-react";
import { lazy, memo, type ReactElement, Suspense, useCallback, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { PinnedApproval } from "../approvals/PinnedApproval";
import { useCommands } from "../commands/registry";
import { FindingsBar } from "../insights/FindingsBar";
import type { RunFeed } from "../run/feed";
import type { TraceView } from "../run/trace-view";
import { RowWindow } from "../trace/row-window";
import { TracePanel } from "../trace/TracePanel";
import { TraceTools } from "../trace/TraceTools";
import { timelineOf } from "../trace/timeline";
import { IconButton } from "../ui/Button";
import { useNow } from "../ui/clock";
import { lowerBoundsOf } from "../ui/coding-session";
import { ErrorBoundary } from "../ui/ErrorBoundary";
import { SkeletonLines } from "../ui/Skeleton";
import { type Tab, Tabs, tabPanelProps } from "../ui/Tabs";
import { PHONE, useMediaQuery } from "../ui/use-media-query";
import { useThrottled } from "../ui/use-throttled";
import { InspectorPane } from "./InspectorPane";
import { RunHeader } from "./RunHeader";
import { RunNotices } from "./RunNotices";
import { type RunViewName, runCommands } from "./run-commands";
import { SplitView } from "./SplitView";
import { useRunMetrics } from "./use-run-metrics";
import { useSpanLink } from "./use-span-link";

const Findings = memo(FindingsBar);
const Conversation = lazy(async () => ({
  default: memo((await import("../conversation/ConversationView")).ConversationView),
}));
const Graph = lazy(async () => ({ default: memo((await import("../graph/RunGraph")).RunGraph) }));
const Breakdown = lazy(async () => ({ default: memo((await import("../insights/BreakdownView")).BreakdownView) }));

const VIEWS: readonly Tab<RunViewName>[] = [
  { id: "tree", label: "Tree", icon: ListTree },
  { id: "conversation", label: "Conversation", icon: MessagesSquare },
  { id: "graph", label: "Graph", icon: Workflow },
  { id: "breakdown", label: "Breakdown", icon: ChartBar },
];

export function RunWorkspace({
  feed,
  view,
  openedAtMs,
}: {
  feed: RunFeed;
  view: TraceView;
  openedAtMs: number;
}): ReactElement {
  const { run } = view.document;
  const isPhone = useMediaQuery(PHONE);
  const timeline = timelineOf(view, useNow(run.status === "running"));
  // What depends on this is computed over the whole run, so a larger run asks less often.
  const sequence = useThrottled(view.document.sequence, 700 + view.tree.order.length / 40);
  const [shown, setShown] = useState<RunViewName>("tree");
  const [toolsOpen, setToolsOpen] = useState(false);
  const [rowWindow] = useState(() => new RowWindow(view));
  const searchRef = useRef<HTMLInputElement>(null);
  const link = useSpanLink(view);
  useRunMetrics(view, openedAtMs);

  const commands = useMemo(() => {
    const focusSearch = (): void => {
      flushSync(() => {
        setShown("tree");
        setToolsOpen(true);
      });
      searchRef.current?.focus();
      searchRef.current?.select();
    };
    return runCommands({ feed, view, rowWindow, showView: setShown, focusSearch });
  }, [feed, view, rowWindow]);
  useCommands(commands);

  const showTree = useCallback(() => setShown("tree"), []);
  const jumpToError = (): void => {
    setShown("tree");
    view.jumpToFailure(1);
  };
  // A window that narrows must not throw a drawer over the tree for a span that nobody chose. Nor may that
  // span take room from the graph.
  const isInspecting = view.inspecting && (view.hasChosen || (!isPhone && shown !== "graph"));
  const derived = { runId: run.id, sequence, onSelect: link.onSelect };
  return (
    <div className="run-page">
      <div className="run-head">
        <RunHeader view={view} timeline={timeline} connection={feed.connection} onJumpToError={jumpToError} />
        <Findings {...derived} />
      </div>
      <SplitView
        side={
          isInspecting &&
          view.selectedId !== undefined && (
            <InspectorPane {...{ view, timeline, link }} isDrawer={isPhone} isTreeShown={shown === "tree"} />
          )
        }
      >
        <div className="run-toolbar">
          <Tabs
            label="Views of the run"
            tabs={VIEWS}
            selected={shown}
            onSelect={setShown}
            panelId="run-view"
            variant={isPhone ? "underlined" : "segmented"}
          />
          {shown === "tree" && isPhone && (
            <IconButton
              icon={ListFilter}
              label="Search and filter"
              aria-expanded={toolsOpen}
              onClick={() => setToolsOpen(!toolsOpen)}
            />
          )}
          {shown === "tree" && (toolsOpen || !isPhone) && <TraceTools view={view} searchRef={searchRef} />}
        </div>
        <div className={`run-view ${shown}-shown`} {...tabPanelProps("run-view", shown)}>
          <ErrorBoundary key={shown}>
            <Suspense fallback={<SkeletonLines label="Loading the view" />}>
              {shown === "tree" && (
                <TracePanel
                  view={view}
                  rowWindow={rowWindow}
                  timeline={timeline}
                  sequence={sequence}
                  onSelect={link.onSelect}
                />
              )}
              {shown === "conversation" && <Conversation {...derived} spans={view.tree.spans} />}
              {shown === "graph" && <Graph runId={run.id} sequence={sequence} onShowTree={showTree} />}
              {shown === "breakdown" && <Breakdown {...derived} {...lowerBoundsOf(run)} />}
            </Suspense>
          </ErrorBoundary>
        </div>
        <PinnedApproval view={view} besideTree={isInspecting && !isPhone ? view.selectedId : undefined} />
      </SplitView>
      <RunNotices feed={feed} view={view} status={timeline.status} />
    </div>
  );
}
