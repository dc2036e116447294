import { ChevronDown, ChevronUp, CircleDashed, Link2, X } from "lucide-react";
import { lazy, type ReactElement, type ReactNode, type Ref, Suspense, useEffect } from "react";
import { ApiError, getJson, runPath } from "../api/client";
import { ROOT } from "../api/root";
import type { SpanDetail } from "../api/schema.gen";
import { runHref } from "../app/router";
import { IconButton } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { ErrorBoundary } from "../ui/ErrorBoundary";
import { KindIcon } from "../ui/KindIcon";
import { LoadFailure, Notice } from "../ui/Notice";
import { SkeletonLines } from "../ui/Skeleton";
import { useLiveQuery } from "../ui/use-live-query";
import { Breadcrumb } from "./Breadcrumb";
import type { SpanProgress } from "./SpanDuration";
import { ExactText } from "./text/ExactText";
import { UsageCard } from "./UsageCard";
import "./inspector.css";

const loadTabs = (): Promise<typeof import("./InspectorTabs")> => import("./InspectorTabs");
const InspectorTabs = lazy(async () => ({ default: (await loadTabs()).InspectorTabs }));

export type InspectorTab = "overview" | "input" | "output" | "error" | "attributes" | "events" | "raw";

export interface SpanInspectorProps extends SpanProgress {
  readonly runId: string;
  readonly spanId: string;
  readonly revision: number;
  readonly redactionVersion: number;
  readonly canReadPayloads: boolean;
  readonly streamedText: string | undefined;
  readonly tab: InspectorTab | undefined;
  readonly onTabChange: (tab: InspectorTab) => void;
  readonly onSelect: (spanId: string, tab?: InspectorTab) => void;
  /** Absent at the first row. */
  readonly onPrevious: (() => void) | undefined;
  /** Absent at the last row. */
  readonly onNext: (() => void) | undefined;
  readonly onClose: () => void;
  /** For a heading with `tabIndex={-1}` that is there from the first render, so that it can take focus. */
  readonly headingRef: Ref<HTMLHeadingElement>;
  readonly children?: ReactNode;
}

export function SpanInspector(props: SpanInspectorProps): ReactElement {
  const { runId, spanId, revision, redactionVersion, tab, onPrevious, onNext, onClose } = props;
  const path = runPath(runId, `/spans/${encodeURIComponent(spanId)}`);
  const {
    data: detail,
    error,
    refetch,
  } = useLiveQuery({
    queryKey: ["span", path, redactionVersion],
    version: revision,
    intervalMs: 200,
    load: (signal) => getJson<SpanDetail>(path, { signal }),
  });
  // The tabs' code travels beside the first span instead of after it. A failure shows when they are drawn.
  useEffect(() => void loadTabs().catch(() => {}), []);
  const link = (): string => {
    const projectId = new URLSearchParams(location.search).get("projectId") ?? undefined;
    return location.origin + ROOT + runHref(runId, { projectId, span: spanId, tab });
  };
  const isAbsent = error instanceof ApiError && error.status === 404;
  const loading = <SkeletonLines label="Loading the span" />;
  return (
    <div className="inspector">
      <div className="inspector-head">
        {detail && <KindIcon kind={detail.span.kind} originalKind={detail.span.originalKind} size={16} labelled />}
        <h2 ref={props.headingRef} tabIndex={-1}>
          {detail ? (
            <ExactText text={detail.span.label || "Unnamed span"} />
          ) : (
            <span className={error ? undefined : "visually-hidden"}>Span {spanId}</span>
          )}
        </h2>
        <IconButton icon={ChevronUp} label="Previous span" disabled={!onPrevious} onClick={onPrevious} />
        <IconButton icon={ChevronDown} label="Next span" disabled={!onNext} onClick={onNext} />
        <CopyButton icon={Link2} label="Copy link to span" text={link} />
        <IconButton icon={X} label="Close inspector" onClick={onClose} />
      </div>
      <div key={spanId} className="inspector-scroll">
        <div className="inspector-summary">
          {detail && <Breadcrumb {...props} detail={detail} />}
          {/* Not before the breadcrumb, whose arrival would move a button under the pointer. */}
          {(detail || error) && props.children}
          {isAbsent && <Notice icon={CircleDashed}>This span has not been received.</Notice>}
          {error && !isAbsent && <LoadFailure what="The span" error={error} onRetry={refetch} />}
          {detail && <UsageCard detail={detail} />}
        </div>
        <ErrorBoundary>
          <Suspense fallback={loading}>
            {detail ? <InspectorTabs {...props} detail={detail} /> : !error && loading}
          </Suspense>
        </ErrorBoundary>
      </div>
    </div>
  );
}
