import { ChevronsDownUp, ChevronsUpDown, Ellipsis } from "lucide-react";
import { type KeyboardEvent, type ReactElement, type Ref, useEffect, useState } from "react";
import type { SpanStatus } from "../api/schema.gen";
import type { TraceView } from "../run/trace-view";
import { SPAN_KINDS, SPAN_STATUSES } from "../run/validation";
import { CheckButton, IconButton } from "../ui/Button";
import { FilterMenu } from "../ui/FilterMenu";
import { KIND_LABELS, KindIcon } from "../ui/KindIcon";
import { Menu, MenuItem } from "../ui/Menu";
import { SearchField } from "../ui/SearchField";
import { choosePlumbing } from "./plumbing-preference";

const STATUS_LABELS: Readonly<Record<SpanStatus, string>> = {
  running: "Running",
  pending: "Waiting",
  completed: "Completed",
  failed: "Failed",
  cancelled: "Cancelled",
};
const KIND_OPTIONS = SPAN_KINDS.map((kind) => ({
  value: kind,
  label: KIND_LABELS[kind],
  icon: <KindIcon kind={kind} />,
}));
const STATUS_OPTIONS = SPAN_STATUSES.map((status) => ({ value: status, label: STATUS_LABELS[status] }));

/** Up to this many spans a search takes less than the time between two keys, so waiting would only slow it. */
const INSTANT_SEARCH_SPANS = 200_000;
const SEARCH_DEBOUNCE_MS = 150;

export function TraceTools({ view, searchRef }: { view: TraceView; searchRef: Ref<HTMLInputElement> }): ReactElement {
  const { filter } = view;
  return (
    <div className="trace-tools">
      <SpanSearch view={view} searchRef={searchRef} />
      <FilterMenu
        label="Kind"
        options={KIND_OPTIONS}
        selected={filter.kinds}
        onChange={(kinds) => view.setFilter({ kinds })}
      />
      <FilterMenu
        label="Status"
        options={STATUS_OPTIONS}
        selected={filter.statuses}
        onChange={(statuses) => view.setFilter({ statuses })}
      />
      <CheckButton
        label="Errors only"
        checked={filter.errorsOnly}
        onChange={(errorsOnly) => view.setFilter({ errorsOnly })}
      />
      <div className="icon-group">
        <IconButton icon={ChevronsUpDown} label="Expand all" onClick={() => view.foldAll(false)} />
        <IconButton icon={ChevronsDownUp} label="Fold all" onClick={() => view.foldAll(true)} />
        <Menu label="Tree options" icon={Ellipsis} align="end" engaged={view.hidePlumbing}>
          <MenuItem
            kind="checkbox"
            checked={view.hidePlumbing}
            onSelect={() => choosePlumbing(view, !view.hidePlumbing)}
          >
            Hide framework plumbing
          </MenuItem>
          <MenuItem kind="checkbox" checked={view.following} onSelect={() => view.setFollowing(!view.following)}>
            Follow new spans
          </MenuItem>
        </Menu>
      </div>
    </div>
  );
}

function SpanSearch({ view, searchRef }: { view: TraceView; searchRef: Ref<HTMLInputElement> }): ReactElement {
  /** Typed, and not searched for yet. */
  const [draft, setDraft] = useState<string>();
  const search = (query: string): void => {
    setDraft(undefined);
    view.setFilter({ query });
  };
  useEffect(() => {
    if (draft === undefined) return;
    const timer = setTimeout(() => {
      setDraft(undefined);
      view.setFilter({ query: draft });
    }, SEARCH_DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [draft, view]);

  const text = draft ?? view.filter.query;
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!["Enter", "ArrowDown", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Escape" && text !== "") search("");
    else {
      if (draft !== undefined) search(draft);
      if (event.key === "Enter") view.stepThroughMatches(event.shiftKey ? -1 : 1);
      else view.activate(view.active);
    }
  };
  return (
    <SearchField
      label="Search spans"
      value={text}
      inputRef={searchRef}
      onChange={view.tree.order.length > INSTANT_SEARCH_SPANS ? setDraft : search}
      onKeyDown={onKeyDown}
    >
      {text === "" && <kbd aria-hidden>/</kbd>}
    </SearchField>
  );
}
