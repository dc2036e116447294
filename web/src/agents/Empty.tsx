import { Fragment, type ReactElement } from "react";
import type { AgentView, Signal } from "../api/schema.gen";
import { Link } from "../app/router";
import { NOT_REPORTED, visibleText } from "../ui/format";
import { hereHref, usePlace } from "./place";
import { sourceLabel } from "./wording";

interface EmptyProps {
  readonly view: AgentView;
  /** What there is none of, in the plural. */
  readonly what: string;
  /** False if the sources leave it out, so that "0" would be a claim. */
  readonly isReported?: boolean;
  /** The signal that the panel is drawn from. */
  readonly needs?: Signal;
}

const MOST_SOURCES = 3;

/** Says which kind of nothing a panel has, and what would fill it. */
export function Empty({ view, what, isReported = true, needs }: EmptyProps): ReactElement {
  const place = usePlace();
  const gaps = view.coverage.flatMap((source) =>
    source.signals.flatMap(({ signal, label, fix }) => (signal === needs && fix ? [{ source, label, fix }] : [])),
  );
  return (
    <div className="panel-empty">
      <b>{isReported ? `0 ${what}` : NOT_REPORTED}</b>
      {gaps.length === 0 && (
        <p>{isReported ? "None was seen in this scope." : `No source in scope reports ${what}.`}</p>
      )}
      {gaps.slice(0, MOST_SOURCES).map(({ source, label, fix }) => (
        <p key={`${source.connector} ${source.service}`}>
          {visibleText(source.service ?? sourceLabel(source.connector))} has sent no {label.toLowerCase()}.{" "}
          <Fix text={fix} />
        </p>
      ))}
      {(gaps.length > 0 || !isReported) && <Link href={hereHref(place, { view: "coverage" })}>See the coverage</Link>}
    </div>
  );
}

/** The server marks commands and settings with backticks. */
export function Fix({ text }: { text: string }): ReactElement {
  return (
    <>
      {text.split("`").map((part, index) => (
        <Fragment key={index}>{index % 2 === 1 ? <code>{part}</code> : part}</Fragment>
      ))}
    </>
  );
}
