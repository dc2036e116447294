import { SearchX, TextSearch } from "lucide-react";
import { type KeyboardEvent, type ReactElement, useEffect, useRef } from "react";
import { useSession } from "../api/queries";
import { Link, runHref } from "../app/router";
import { useTitle } from "../app/title";
import { ExactText } from "../inspector/text/ExactText";
import { EmptyState } from "../ui/EmptyState";
import { formatTime } from "../ui/format";
import { projectInLink } from "../ui/project-query";
import { SearchField } from "../ui/SearchField";
import { useSettledText } from "../ui/use-settled-text";
import { HitList, tabOfHit } from "./HitList";
import { setSearchText, useSearchText } from "./search-for";
import { useHits } from "./use-hits";

export function SearchPage(): ReactElement {
  useTitle("Search");
  const text = useSearchText();
  const query = useSettledText(text.trim());
  const pageRef = useRef<HTMLDivElement>(null);
  const inputRef = useRef<HTMLInputElement>(null);
  useEffect(() => inputRef.current?.focus(), []);
  const enterHits = (event: KeyboardEvent): void => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    pageRef.current?.querySelector<HTMLElement>(".hit")?.focus();
  };
  return (
    <div ref={pageRef} className="search-page">
      <div className="search-page-head">
        <h1>Search</h1>
        <SearchField
          label="Search names, errors and payloads"
          value={text}
          onChange={setSearchText}
          onKeyDown={enterHits}
          inputRef={inputRef}
        />
      </div>
      {query === "" ? (
        <EmptyState icon={TextSearch} title="Find text in any run">
          <p>Prompts, replies, tool arguments, results and errors are searched, newest run first.</p>
        </EmptyState>
      ) : (
        <Results key={query} query={query} />
      )}
    </div>
  );
}

function Results({ query }: { query: string }): ReactElement {
  const search = useHits({ q: query });
  const projects = useSession()?.projects;
  return (
    <>
      <HitList
        search={search}
        drawHit={(hit, content) => (
          <Link
            className="hit"
            href={runHref(hit.runId, {
              span: hit.spanId,
              tab: tabOfHit(hit),
              projectId: projectInLink(hit.projectId, projects),
            })}
          >
            {content}
            <span className="hit-run quiet">
              <span className="truncate">
                <ExactText text={hit.runName} />
              </span>
              <span className="figure">{formatTime(hit.startedAt)}</span>
            </span>
          </Link>
        )}
      />
      {search.hits.length === 0 && !search.isSearching && !search.error && (
        <EmptyState icon={SearchX} title="No run holds this text">
          <p>The text is matched as a whole. Masked secrets and images are not searched.</p>
        </EmptyState>
      )}
    </>
  );
}
