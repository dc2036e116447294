import type { KeyboardEvent, ReactElement, ReactNode } from "react";
import type { SearchField, SearchHit } from "../api/schema.gen";
import { ExactText } from "../inspector/text/ExactText";
import { Button } from "../ui/Button";
import { plural } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { LoadFailure } from "../ui/Notice";
import type { HitSearch } from "./use-hits";
import "./search.css";

interface HitListProps {
  readonly search: HitSearch;
  /** Wraps a hit's content in the link or button that opens it, which takes the class `hit`. */
  readonly drawHit: (hit: SearchHit, content: ReactNode) => ReactNode;
}

/** The inspector tab that shows a hit. */
export function tabOfHit({ field }: SearchHit): Exclude<SearchField, "name"> | undefined {
  return field === "name" ? undefined : field;
}

export function HitList({ search, drawHit }: HitListProps): ReactElement {
  const { hits, isSearching, hasMore, error } = search;
  const count = hits.length === 0 && !hasMore ? "No hits" : plural(hits.length, "hit") + (hasMore ? " so far" : "");
  return (
    <div className="hits">
      <p role="status" className="quiet figure">
        {isSearching ? "Searching…" : error && hits.length === 0 ? "" : count}
      </p>
      <ol aria-label="Hits" onKeyDown={moveFocus}>
        {hits.map((hit) => (
          <li key={`${hit.projectId} ${hit.runId} ${hit.spanId} ${hit.field}`}>
            {drawHit(hit, <HitContent hit={hit} />)}
          </li>
        ))}
      </ol>
      {error ? (
        <LoadFailure what="The hits" error={error} onRetry={search.retry} />
      ) : (
        hasMore && hits.length > 0 && <Button onClick={search.findMore}>Find older hits</Button>
      )}
    </div>
  );
}

function HitContent({ hit }: { hit: SearchHit }): ReactElement {
  return (
    <>
      <span className="hit-span">
        <KindIcon kind={hit.kind} labelled />
        <b className="truncate">
          <ExactText text={hit.label} />
        </b>
        <span className="quiet">in {hit.field}</span>
      </span>
      <span className="hit-text mono">
        <ExactText text={hit.before} />
        <mark>
          <ExactText text={hit.matched} />
        </mark>
        <ExactText text={hit.after} />
      </span>
    </>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const hits = [...event.currentTarget.querySelectorAll<HTMLElement>(".hit")];
  const current = hits.indexOf(event.target as HTMLElement);
  const target = { ArrowDown: current + 1, ArrowUp: current - 1, Home: 0, End: hits.length - 1 }[event.key];
  if (target === undefined) return;
  event.preventDefault();
  hits[target]?.focus();
}
