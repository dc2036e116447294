import { ArrowRight, X } from "lucide-react";
import { type ReactElement, useEffect, useMemo, useRef, useState } from "react";
import { useSession } from "../../api/queries";
import { Link, replaceQuery, runHref, useAddress } from "../../app/router";
import { useCommands } from "../../commands/registry";
import type { TraceView } from "../../run/trace-view";
import { InspectorPane } from "../../run-page/InspectorPane";
import { SplitView } from "../../run-page/SplitView";
import { useRunSession } from "../../run-page/session";
import { useSpanLink } from "../../run-page/use-span-link";
import { RowWindow } from "../../trace/row-window";
import { TracePanel } from "../../trace/TracePanel";
import { timelineOf } from "../../trace/timeline";
import { traceCommands } from "../../trace/trace-commands";
import { IconButton } from "../../ui/Button";
import { useNow } from "../../ui/clock";
import { visibleText } from "../../ui/format";
import { LoadFailure } from "../../ui/Notice";
import { Panel } from "../../ui/Panel";
import { projectInLink } from "../../ui/project-query";
import { SkeletonLines } from "../../ui/Skeleton";
import { PHONE, useMediaQuery } from "../../ui/use-media-query";
import { useThrottled } from "../../ui/use-throttled";

/** The run page's own tree and inspector. Must be mounted anew for another run. */
export function Waterfall({ runId }: { runId: string }): ReactElement {
  const { feed, view } = useRunSession(runId);
  const run = view?.document.run;
  const projects = useSession()?.projects;
  const span = useAddress().query.get("span") ?? undefined;
  const frameRef = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // After the page's own move to the top of a new section.
    const frame = requestAnimationFrame(() => frameRef.current?.scrollIntoView({ block: "nearest" }));
    return () => cancelAnimationFrame(frame);
  }, []);
  const close = (): void => replaceQuery({ view: "traces", trace: undefined, span: undefined, tab: undefined });
  const tools = (
    <>
      <Link
        className="button"
        href={runHref(runId, { span, projectId: run && projectInLink(run.projectId, projects) })}
      >
        Open the run page
        <ArrowRight size={13} aria-hidden />
      </Link>
      <IconButton icon={X} label="Close the waterfall" onClick={close} />
    </>
  );
  return (
    <Panel title="Waterfall" note={run && visibleText(run.workflowName)} tools={tools}>
      <div ref={frameRef} className="waterfall">
        {view ? (
          <Tree view={view} />
        ) : feed.failure ? (
          <LoadFailure what="The run" error={feed.failure} onRetry={() => feed.retry()} />
        ) : (
          <SkeletonLines label="Loading the run" />
        )}
      </div>
    </Panel>
  );
}

function Tree({ view }: { view: TraceView }): ReactElement {
  const isPhone = useMediaQuery(PHONE);
  const timeline = timelineOf(view, useNow(view.document.run.status === "running"));
  const sequence = useThrottled(view.document.sequence, 700 + view.tree.order.length / 40);
  const [rowWindow] = useState(() => new RowWindow(view));
  const link = useSpanLink(view);
  useCommands(useMemo(() => traceCommands(view, rowWindow), [view, rowWindow]));
  const side = view.inspecting && view.hasChosen && view.selectedId !== undefined && (
    <InspectorPane {...{ view, timeline, link }} isDrawer={isPhone} isTreeShown />
  );
  return (
    <SplitView side={side}>
      <div className="run-view tree-shown">
        <TracePanel {...{ view, rowWindow, timeline, sequence }} onSelect={link.onSelect} />
      </div>
    </SplitView>
  );
}
