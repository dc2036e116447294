import type { ReactElement, ReactNode } from "react";
import type { SpanDetail } from "../../api/schema.gen";
import { Link, runHref } from "../../app/router";
import { CopyButton } from "../../ui/CopyButton";
import { formatDuration, formatTime, NOT_REPORTED } from "../../ui/format";
import { KIND_LABELS, KindIcon } from "../../ui/KindIcon";
import { StateMark } from "../../ui/SpanState";
import { Status } from "../../ui/Status";
import { PanelSection } from "../PanelSection";
import { SpanDuration, type SpanProgress } from "../SpanDuration";
import { ExactText } from "../text/ExactText";
import { AttributeList } from "./AttributeList";

export function OverviewTab({ detail, state, lastWorkAtMs }: SpanProgress & { detail: SpanDetail }): ReactElement {
  const { span, firstTokenMs, links, observations } = detail;
  const { agent, model, provider, tool, toolCallId, family, target, destination } = span.attributes;
  return (
    <>
      <dl className="facts">
        <Fact name="Status">{state ? <StateMark state={state} /> : <Status status="completed" />}</Fact>
        <Fact name="Kind">
          <KindIcon kind={span.kind} originalKind={span.originalKind} /> {KIND_LABELS[span.kind] ?? KIND_LABELS.custom}{" "}
          <span className="quiet">
            <ExactText text={span.originalKind === span.kind ? "" : (span.originalKind ?? "")} />
          </span>
        </Fact>
        <TextFact name="Name" text={span.name} />
        <TextFact name="Summary" text={span.safeSummary} />
        <TextFact name="Agent" text={agent} />
        <TextFact name="Model" text={model} />
        <TextFact name="Provider" text={provider} />
        <TextFact name="Tool" text={tool} />
        <TextFact name="Family" text={family} />
        <TextFact name="Target" text={target} />
        <TextFact name="Destination" text={destination} />
        <TimeFact name="Started" time={span.startedAt} />
        {span.endedAt && <TimeFact name="Ended" time={span.endedAt} />}
        <Fact name="Duration">
          <SpanDuration {...{ span, state, lastWorkAtMs }} />
        </Fact>
        {firstTokenMs != null && <Fact name="First token">after {formatDuration(firstTokenMs)}</Fact>}
        {span.kind === "model" && !span.usage && !detail.reportedUsage && <Fact name="Tokens">{NOT_REPORTED}</Fact>}
        <IdFact name="Span ID" id={span.id} />
        <IdFact name="Parent ID" id={span.parentSpanId} />
        <IdFact name="Tool call ID" id={toolCallId} />
        <TextFact name="Sent by" text={detail.scope} />
        <TextFact name="Read as" text={detail.conventions.join(", ")} />
        <TextFact name="Received" text={describeObservations(observations)} />
      </dl>
      {links.length > 0 && (
        <PanelSection title="Links">
          {links.map(({ runId, spanId, attributes }, index) => (
            <div key={index}>
              {runId ? (
                <Link className="mono exact-block" href={runHref(runId, { span: spanId ?? undefined })}>
                  {runId === span.runId ? `Span ${spanId} of this run` : `Run ${runId}`}
                </Link>
              ) : (
                <span className="quiet">A link that names no run</span>
              )}
              {attributes.length > 0 && <AttributeList attributes={attributes} />}
            </div>
          ))}
        </PanelSection>
      )}
    </>
  );
}

function Fact({ name, children }: { name: string; children: ReactNode }): ReactElement {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function TextFact({ name, text }: { name: string; text?: string | null }): ReactElement | null {
  return text ? (
    <Fact name={name}>
      <ExactText text={text} />
    </Fact>
  ) : null;
}

function TimeFact({ name, time }: { name: string; time: string }): ReactElement {
  return (
    <Fact name={name}>
      <time className="figure" dateTime={time} title={time}>
        {formatTime(time)}
        <span className="quiet">{/\.\d{3}/.exec(time)?.[0]}</span>
      </time>
    </Fact>
  );
}

function IdFact({ name, id }: { name: string; id?: string | null }): ReactElement | null {
  return id ? (
    <Fact name={name}>
      <code>
        <ExactText text={id} />
      </code>
      <CopyButton label={`Copy ${name}`} text={id} />
    </Fact>
  ) : null;
}

/** `span at 10:36:02; log record ×5 at 10:36:03`, each with its last arrival. */
function describeObservations(observations: SpanDetail["observations"]): string {
  const sources = new Map<string, { count: number; last: string }>();
  for (const { source, receivedAt } of observations) {
    sources.set(source, { count: (sources.get(source)?.count ?? 0) + 1, last: receivedAt });
  }
  return [...sources]
    .map(([source, { count, last }]) => `${source}${count > 1 ? ` ×${count}` : ""} at ${formatTime(last)}`)
    .join("; ");
}
