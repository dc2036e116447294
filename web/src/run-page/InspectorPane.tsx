import { CircleDashed, X } from "lucide-react";
import { type KeyboardEvent, lazy, memo, type ReactElement, type Ref, Suspense, useCallback } from "react";
import { SpanApprovals } from "../approvals/SpanApprovals";
import { NONE } from "../run/columns";
import type { TraceView } from "../run/trace-view";
import { stateOf } from "../trace/row-model";
import type { Timeline } from "../trace/timeline";
import { IconButton } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { Modal } from "../ui/Dialog";
import { ErrorBoundary } from "../ui/ErrorBoundary";
import { plural } from "../ui/format";
import { SkeletonLines } from "../ui/Skeleton";
import type { SpanLink } from "./use-span-link";

const SpanInspector = lazy(async () => ({ default: memo((await import("../inspector/SpanInspector")).SpanInspector) }));

interface InspectorPaneProps {
  readonly view: TraceView;
  readonly timeline: Timeline;
  readonly link: SpanLink;
  readonly isDrawer: boolean;
  readonly isTreeShown: boolean;
}

let heading: HTMLHeadingElement | null = null;
let headingWantsFocus = false;

/** Moves focus to the inspector's heading: now, or as soon as its code has loaded. */
export function focusInspector(): void {
  headingWantsFocus = true;
  // After the render that a selection has just asked for, and after a drawer has opened.
  queueMicrotask(() => {
    if (heading === null) return;
    headingWantsFocus = false;
    heading.focus();
  });
}

/** The frame around the inspector: a side panel, or on a phone a modal drawer. */
export function InspectorPane({ view, timeline, link, isDrawer, isTreeShown }: InspectorPaneProps): ReactElement {
  const { document, rows, selected, tree } = view;
  const spanId = tree.spans.ids.text(selected);
  const headingRef = useCallback(
    (element: HTMLHeadingElement | null) => {
      heading = element;
      if (element !== null && (isDrawer || headingWantsFocus)) focusInspector();
    },
    [isDrawer],
  );
  const onClose = useCallback(() => {
    view.change({ inspecting: false });
    if (isTreeShown) view.activate(view.active);
    else if (!isDrawer)
      window.document
        .getElementById("run-view")
        ?.parentElement?.querySelector<HTMLElement>('[role="tab"][aria-selected="true"]')
        ?.focus();
  }, [view, isTreeShown, isDrawer]);
  const onPrevious = useCallback(() => view.select(view.rows.slots[view.rows.rowOf(view.selected) - 1]), [view]);
  const onNext = useCallback(() => view.select(view.rows.slots[view.rows.rowOf(view.selected) + 1]), [view]);
  const row = rows.rowOf(selected);
  const approvals = document.approvalsAt(spanId);

  const content = tree.spans.has(selected) ? (
    <ErrorBoundary>
      <Suspense fallback={<SkeletonLines label="Loading the inspector" />}>
        <SpanInspector
          runId={document.run.id}
          spanId={spanId}
          revision={tree.spans.revision[selected]}
          state={stateOf(view, selected, spanId, timeline)}
          lastWorkAtMs={timeline.reachesNow ? undefined : tree.originMs + tree.endMs}
          redactionVersion={document.redactionVersion}
          canReadPayloads={document.capabilities.canReadPayloads}
          streamedText={document.streamedText.textOf(spanId)}
          {...link}
          onPrevious={row > 0 ? onPrevious : undefined}
          onNext={row !== NONE && row < rows.slots.length - 1 ? onNext : undefined}
          onClose={onClose}
          headingRef={headingRef}
        >
          {approvals.length > 0 && <SpanApprovals document={document} approvals={approvals} />}
        </SpanInspector>
      </Suspense>
    </ErrorBoundary>
  ) : (
    <MissingParent spanId={spanId} spanCount={tree.size[selected]} headingRef={headingRef} onClose={onClose} />
  );

  if (isDrawer)
    return (
      <Modal label="Span inspector" className="drawer" onClose={onClose}>
        {content}
      </Modal>
    );
  const closeOnEscape = (event: KeyboardEvent): void => {
    if (
      event.key === "Escape" &&
      !event.defaultPrevented &&
      !(event.target as Element).closest("input, textarea, dialog")
    )
      onClose();
  };
  return (
    <section className="inspector-pane" aria-label="Span inspector" onKeyDown={closeOnEscape}>
      {content}
    </section>
  );
}

interface MissingParentProps {
  readonly spanId: string;
  readonly spanCount: number;
  readonly headingRef: Ref<HTMLHeadingElement>;
  readonly onClose: () => void;
}

function MissingParent({ spanId, spanCount, headingRef, onClose }: MissingParentProps): ReactElement {
  return (
    <div className="missing-parent">
      <div>
        <CircleDashed size={16} className="quiet" aria-hidden />
        <h2 ref={headingRef} tabIndex={-1}>
          Parent not received
        </h2>
        <IconButton icon={X} label="Close the inspector" onClick={onClose} />
      </div>
      <p>
        The server has {plural(spanCount, "span")} from under this one, but not the span itself. Most exporters send a
        span only when it ends, so it may still be running. It takes this row's place when it arrives.
      </p>
      <div>
        <code>{spanId}</code>
        <CopyButton text={spanId} label="Copy the span id" />
      </div>
    </div>
  );
}
