import { ArrowDownUp } from "lucide-react";
import { type ReactElement, useEffect, useRef } from "react";
import { getJson } from "../api/client";
import type { RunFacets, RunSort } from "../api/schema.gen";
import { replaceQuery } from "../app/router";
import { Button, CheckButton } from "../ui/Button";
import { FilterMenu } from "../ui/FilterMenu";
import { visibleText } from "../ui/format";
import { Menu, MenuItem } from "../ui/Menu";
import { SearchField } from "../ui/SearchField";
import { useLiveQuery } from "../ui/use-live-query";
import { PHONE, useMediaQuery } from "../ui/use-media-query";
import { isNarrowed, type RunFilters, type RunOrder } from "./filters";
import type { ListedRun } from "./listing";
import { SORT_LABELS, sortBy } from "./TableHead";

const STATUSES = ["Running", "Waiting", "Completed", "Failed", "Stopped"].map((label) => ({
  label,
  value: label.toLowerCase(),
}));
const MOST_SESSIONS = 50;

interface FilterBarProps {
  readonly filters: RunFilters;
  readonly order: RunOrder;
  /** Their sessions are the ones on offer: a server has too many to list. */
  readonly rows: readonly ListedRun[];
  readonly version: number;
  readonly text: string;
  readonly onTextChange: (text: string) => void;
  readonly onClear: () => void;
}

export function FilterBar(props: FilterBarProps): ReactElement {
  const { filters, order, rows, version, text, onTextChange, onClear } = props;
  const { projectId } = filters;
  const facets = useLiveQuery({
    queryKey: ["run-facets", projectId],
    version,
    intervalMs: 3000,
    load: (signal) => getJson<RunFacets>("/run-facets", { query: { projectId }, signal }),
  }).data;
  const sessions = [...new Set(rows.flatMap((row) => row.run.sessionId ?? []))].slice(0, MOST_SESSIONS);
  const isPhone = useMediaQuery(PHONE);

  const inputRef = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focusField = (event: KeyboardEvent): void => {
      if (event.key !== "/" || (event.target as Element).closest("input, textarea, dialog")) return;
      event.preventDefault();
      inputRef.current?.focus();
    };
    document.addEventListener("keydown", focusField);
    return () => document.removeEventListener("keydown", focusField);
  }, []);

  return (
    <div className="run-filters">
      <SearchField label="Filter by name, prompt or run ID" value={text} onChange={onTextChange} inputRef={inputRef}>
        {!isPhone && <kbd>/</kbd>}
      </SearchField>
      <FilterMenu
        label="Status"
        options={STATUSES}
        selected={filters.status?.split(",") ?? []}
        onChange={(selected) => replaceQuery({ status: selected.join(",") })}
      />
      <ValueFilter label="Service" name="service" values={facets?.services} filters={filters} />
      <ValueFilter label="Agent" name="agent" values={facets?.agents} filters={filters} />
      <ValueFilter label="Model" name="model" values={facets?.models} filters={filters} />
      {((facets?.folders ?? []).length > 0 || filters.folder) && (
        <ValueFilter label="Folder" name="folder" values={facets?.folders} filters={filters} />
      )}
      {((facets?.branches ?? []).length > 0 || filters.branch) && (
        <ValueFilter label="Branch" name="branch" values={facets?.branches} filters={filters} />
      )}
      {(sessions.length > 0 || filters.sessionId) && (
        <ValueFilter label="Session" name="sessionId" values={sessions} filters={filters} />
      )}
      <CheckButton
        label="With errors"
        checked={filters.errors === "true"}
        onChange={(checked) => replaceQuery({ errors: checked ? "true" : undefined })}
      />
      {isPhone && (
        <Menu label="Sort" text={`Sort: ${SORT_LABELS[order.sort]}`} icon={ArrowDownUp}>
          {(Object.keys(SORT_LABELS) as RunSort[]).map((sort) => (
            <MenuItem key={sort} kind="radio" checked={sort === order.sort} onSelect={() => sortBy(sort, order)}>
              {SORT_LABELS[sort]}
              {sort === order.sort && (order.order === "asc" ? ", ascending" : ", descending")}
            </MenuItem>
          ))}
        </Menu>
      )}
      {isNarrowed(filters) && (
        <Button variant="plain" onClick={onClear}>
          Clear filters
        </Button>
      )}
    </div>
  );
}

interface ValueFilterProps {
  readonly label: string;
  readonly name: keyof RunFilters;
  readonly values: readonly string[] | undefined;
  readonly filters: RunFilters;
}

export function ValueFilter({ label, name, values = [], filters }: ValueFilterProps): ReactElement {
  const chosen = filters[name];
  const selected = chosen === undefined ? [] : [chosen];
  return (
    <FilterMenu
      single
      label={label}
      options={[...new Set([...values, ...selected])].map((value) => ({ value, label: visibleText(value) }))}
      selected={selected}
      onChange={([value]) => replaceQuery({ [name]: value })}
    />
  );
}
