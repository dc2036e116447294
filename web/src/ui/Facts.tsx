import type { ReactElement, ReactNode } from "react";
import { CopyButton } from "./CopyButton";
import { visibleText } from "./format";
import "./panel.css";

export type Fact = readonly [name: string, value: ReactNode];

/** Names with their values. A fact with no value is left out. */
export function Facts({ facts }: { facts: readonly Fact[] }): ReactElement {
  return (
    <dl className="fact-list">
      {facts
        .filter(([, value]) => value != null && value !== false && value !== "")
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{typeof value === "string" ? visibleText(value) : value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** An id in full, with a button that copies it. */
export function idFact(name: string, id: string | null | undefined): Fact {
  return [
    name,
    id && (
      <span key={name} className="id-fact">
        <code>{visibleText(id)}</code>
        <CopyButton text={id} label={`Copy the ${name.toLowerCase()}`} />
      </span>
    ),
  ];
}
