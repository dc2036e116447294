import { MessagesSquare } from "lucide-react";
import { memo, type ReactElement, useEffect, useRef, useState } from "react";
import { ApiError, getJson, runPath } from "../api/client";
import type { ConversationPage, ConversationStep, SpanKind } from "../api/schema.gen";
import { Chat } from "../inspector/chat/Chat";
import { NotPermitted } from "../inspector/payload/NotPermitted";
import { ExactText } from "../inspector/text/ExactText";
import { MarkdownToggle } from "../inspector/text/MarkdownToggle";
import type { SpanTable } from "../run/span-table";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { formatTime } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { LoadFailure } from "../ui/Notice";
import { SkeletonLines } from "../ui/Skeleton";
import { useLiveQuery } from "../ui/use-live-query";
import "./conversation.css";

const STEPS_PER_PAGE = 25;
/** New calls land on the last page. Earlier ones change only when a span is late, so they are asked less often. */
const REFRESH_MS = { last: 500, earlier: 10_000 };

interface ConversationViewProps {
  readonly runId: string;
  readonly sequence: number;
  /** A coding session's steps are also turns, tools and subagents. Their rows say which. */
  readonly spans: SpanTable;
  readonly onSelect: (spanId: string) => void;
}

export function ConversationView(props: ConversationViewProps): ReactElement {
  return (
    <section className="conversation" aria-label="Conversation">
      <PagesFrom key={props.runId} {...props} cursor={undefined} />
    </section>
  );
}

/** One page, and then those after it. Each takes its cursor from the page before, so a late span leaves no gap. */
function PagesFrom({ cursor, ...props }: ConversationViewProps & { cursor: string | undefined }): ReactElement {
  const { runId, sequence, spans, onSelect } = props;
  const [goesOn, setGoesOn] = useState(false);
  const path = runPath(runId, "/conversation");
  const { data, error, refetch } = useLiveQuery({
    queryKey: ["conversation", path, cursor],
    version: sequence,
    intervalMs: goesOn ? REFRESH_MS.earlier : REFRESH_MS.last,
    keepPrevious: true,
    load: (signal) => getJson<ConversationPage>(path, { query: { cursor, limit: STEPS_PER_PAGE }, signal }),
  });
  if (error instanceof ApiError && error.status === 403) return <NotPermitted />;
  const failure = error && <LoadFailure what="The conversation" error={error} onRetry={refetch} />;
  if (data === undefined) return failure || <SkeletonLines label="Loading the conversation" />;
  if (cursor === undefined && data.items.length === 0 && data.nextCursor === null) {
    return (
      <EmptyState icon={MessagesSquare} title="No messages">
        <p>
          No model call in this run has sent its messages. Many instrumentations send content only when it is turned on.
        </p>
      </EmptyState>
    );
  }
  return (
    <>
      {cursor === undefined && (
        <div className="conversation-tools">
          <span className="quiet">Each step, with the messages that are new</span>
          <MarkdownToggle />
        </div>
      )}
      {data.items.map((step) => {
        const slot = spans.ids.find(step.spanId);
        const { kind = "custom", originalKind } = spans.has(slot) ? spans.shapeOf(slot) : {};
        return <Step key={step.spanId} {...{ step, kind, originalKind, onSelect }} />;
      })}
      {failure}
      {data.nextCursor !== null &&
        (goesOn ? <PagesFrom {...props} cursor={data.nextCursor} /> : <LaterSteps onReach={setGoesOn} />)}
    </>
  );
}

interface StepProps {
  readonly step: ConversationStep;
  readonly kind: SpanKind;
  readonly originalKind: string | null | undefined;
  readonly onSelect: (spanId: string) => void;
}

const Step = memo(function Step(props: StepProps): ReactElement {
  const { step, kind, originalKind, onSelect } = props;
  return (
    <article className="conversation-step">
      {step.input.length > 0 && <Chat messages={step.input} onSelect={onSelect} />}
      <button type="button" className="conversation-call" title="Go to span" onClick={() => onSelect(step.spanId)}>
        <KindIcon kind={kind} originalKind={originalKind} size={12} />
        <span className="truncate">
          <ExactText text={describeStep(props)} />
        </span>
        <span className="conversation-rule" />
        <span className="figure">{formatTime(step.startedAt)}</span>
      </button>
      {step.output.length > 0 && <Chat messages={step.output} onSelect={onSelect} />}
    </article>
  );
});

function describeStep({ step: { agent, label }, kind, originalKind }: StepProps): string {
  if (kind === "agent") return `${label} starts`;
  if (!agent) return label;
  if (kind === "model") return `${agent} calls ${label}`;
  if (kind === "tool") return `${agent} uses ${label}`;
  return originalKind === "turn" ? `${agent} starts a turn` : label;
}

function LaterSteps({ onReach }: { onReach: (reached: true) => void }): ReactElement {
  const buttonRef = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && onReach(true),
    );
    if (buttonRef.current) observer.observe(buttonRef.current);
    return () => observer.disconnect();
  }, [onReach]);
  return (
    <Button ref={buttonRef} onClick={() => onReach(true)}>
      Show later steps
    </Button>
  );
}
