import { ChevronDown, ChevronUp } from "lucide-react";
import { type ReactElement, useEffect } from "react";
import { savedRun } from "../api/saved-run";
import { NO_FILTER } from "../run/matches";
import type { TraceView } from "../run/trace-view";
import { announce } from "../ui/announcer";
import { IconButton } from "../ui/Button";
import { formatCount, plural } from "../ui/format";

const TYPING_PAUSE_MS = 600;

interface MatchBarProps {
  readonly view: TraceView;
  readonly inPayloads: boolean;
  readonly onInPayloadsChange: (inPayloads: boolean) => void;
}

/** Shown while a filter is in force: how many spans pass, and the ways on from there. */
export function MatchBar({ view, inPayloads, onInPayloadsChange }: MatchBarProps): ReactElement {
  const { matches } = view.rows;
  const query = view.filter.query.trim();
  const current = matches.indexOf(view.active) + 1;
  const total = plural(matches.length, "match", "matches");
  useEffect(() => {
    if (query === "") return;
    // Once for each search, and not as spans arrive.
    const timer = setTimeout(
      () => announce(plural(view.rows.matches.length, "span matches", "spans match")),
      TYPING_PAUSE_MS,
    );
    return () => clearTimeout(timer);
  }, [query, view]);
  const clear = (): void => {
    view.setFilter(NO_FILTER);
    view.activate(view.active);
  };
  return (
    <div className="match-bar">
      {inPayloads ? (
        <span>In payloads</span>
      ) : (
        <>
          <span className="figure">{current > 0 ? `${formatCount(current)} of ${total}` : total}</span>
          <div className="icon-group">
            <IconButton
              className="small"
              icon={ChevronUp}
              label="Previous match"
              disabled={matches.length === 0}
              onClick={() => view.stepThroughMatches(-1)}
            />
            <IconButton
              className="small"
              icon={ChevronDown}
              label="Next match"
              disabled={matches.length === 0}
              onClick={() => view.stepThroughMatches(1)}
            />
          </div>
        </>
      )}
      {query !== "" && view.document.capabilities.canReadPayloads && savedRun === undefined && (
        <button type="button" className="link-button" onClick={() => onInPayloadsChange(!inPayloads)}>
          {inPayloads ? "Back to the tree" : "Search in payloads"}
        </button>
      )}
      <button type="button" className="link-button clear-filters" onClick={clear}>
        Clear filters
      </button>
    </div>
  );
}
