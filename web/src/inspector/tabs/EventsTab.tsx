import { CircleSlash } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { SpanDetail } from "../../api/schema.gen";
import { Button } from "../../ui/Button";
import { formatCount, formatDuration } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { ExactText } from "../text/ExactText";
import { AttributeList } from "./AttributeList";

const EVENTS_PER_STEP = 30;

export function EventsTab({ detail: { events, span } }: { detail: SpanDetail }): ReactElement {
  const [shown, setShown] = useState(EVENTS_PER_STEP);
  if (events.length === 0) return <Notice icon={CircleSlash}>This span has no events or log records.</Notice>;
  return (
    <>
      <ol className="stack events">
        {events.slice(0, shown).map(({ name, occurredAt, severity, attributes }, index) => {
          const offsetMs = Date.parse(occurredAt) - Date.parse(span.startedAt);
          return (
            <li key={index} className="tool-card">
              <div className="tool-card-head">
                <span className="tool-card-title">
                  <b>
                    <ExactText text={name || "Log record"} />
                  </b>{" "}
                  <span className="quiet">
                    <ExactText text={severity ?? ""} />
                  </span>
                </span>
                <time className="quiet figure" dateTime={occurredAt} title={occurredAt}>
                  {offsetMs < 0 ? "−" : "+"}
                  {formatDuration(Math.abs(offsetMs))}
                </time>
              </div>
              {attributes.length > 0 && <AttributeList attributes={attributes} />}
            </li>
          );
        })}
      </ol>
      {shown < events.length && (
        <Button onClick={() => setShown(shown + EVENTS_PER_STEP)}>
          Show more ({formatCount(events.length - shown)} left)
        </Button>
      )}
    </>
  );
}
