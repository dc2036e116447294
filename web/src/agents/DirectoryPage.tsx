import { Bot, SearchX } from "lucide-react";
import { type ReactElement, useState } from "react";
import { getJson, type Query } from "../api/client";
import type { AgentDirectory, DirectoryItem, operations } from "../api/schema.gen";
import { replaceQuery, useAddress } from "../app/router";
import { useTitle } from "../app/title";
import { ConnectButton } from "../run-list/ConnectButton";
import { CheckButton } from "../ui/Button";
import { type DataColumn, DataTable, ShowMore } from "../ui/DataTable";
import { EmptyState } from "../ui/EmptyState";
import { CostFigure, TokenFigure } from "../ui/Figures";
import { formatCount, plural, visibleText } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { SearchField } from "../ui/SearchField";
import { useSettledText } from "../ui/use-settled-text";
import { FleetHeader } from "./FleetHeader";
import { Age, AgentLink, ErrorCount, NotReported } from "./marks";
import { PhaseMark } from "./PhaseMark";
import { PlaceContext, type Scope, scopeQuery, usePlaceInAddress } from "./place";
import { isNarrowed, ScopeBar, WidenButton } from "./ScopeBar";
import { Trouble } from "./Trouble";
import { useCurrent } from "./use-scoped";
import { useSteadyOrder } from "./use-steady-order";
import { NO_DATA, sourceLabel, typeLabel } from "./wording";
import "../ui/panel.css";

type AgentSort = NonNullable<NonNullable<operations["agent_directory"]["parameters"]["query"]>["sort"]>;

const PAGE_ROWS = 100;
const MOST_PER_REQUEST = 1000;

const COLUMNS: readonly (DataColumn<DirectoryItem> & { sort?: AgentSort })[] = [
  { name: "Connector", width: 120, isText: true, cell: ({ agent }) => sourceLabel(agent.connector) },
  { name: "Type", width: 92, isText: true, cell: ({ agent }) => visibleText(typeLabel(agent)) },
  { name: "Phase", width: 168, isText: true, cell: ({ agent }) => <PhaseMark agent={agent} /> },
  { name: "Last seen", sort: "lastSeen", width: 88, cell: ({ agent }) => <Age at={agent.lastSeenAt} /> },
  { name: "Executions", sort: "executions", width: 94, cell: (item) => formatCount(item.executions) },
  {
    name: "Model calls",
    sort: "modelCalls",
    width: 96,
    cell: (item) => (item.reportsModelCalls ? formatCount(item.figures.modelCalls) : <NotReported />),
  },
  { name: "Tool calls", sort: "toolCalls", width: 84, cell: ({ figures }) => formatCount(figures.toolCalls) },
  { name: "Errors", sort: "errors", width: 66, cell: ({ figures }) => <ErrorCount count={figures.errors} /> },
  { name: "Tokens", sort: "tokens", width: 92, cell: ({ figures }) => <TokenFigure usage={figures.usage} /> },
  { name: "Cost", sort: "cost", width: 120, cell: ({ figures }) => <CostFigure cost={figures.cost} /> },
];

export function DirectoryPage(): ReactElement {
  useTitle("Agents");
  const place = usePlaceInAddress();
  const { query: address } = useAddress();
  const [text, setText] = useState("");
  const [rows, setRows] = useState(PAGE_ROWS);
  const groupByName = address.get("groupByName") === "true";
  const sort = [...COLUMNS.map((column) => column.sort), "name"].find((by) => by === address.get("sort")) ?? "lastSeen";
  const order = address.get("order") === "asc" ? "asc" : "desc";
  const query = { q: useSettledText(text).trim(), groupByName, sort, order };
  const result = useCurrent(["directory", query, rows], place.scope, (signal) =>
    load(place.scope, query, rows, signal),
  );
  const { data } = result;
  const keyOf = ({ agent }: DirectoryItem): string =>
    groupByName && !result.isPlaceholderData ? `${agent.connector} ${agent.name}` : `${agent.projectId} ${agent.id}`;
  const steady = useSteadyOrder(data?.items ?? [], keyOf, result.isPlaceholderData);

  const sortable = (by: AgentSort | undefined): Partial<DataColumn<DirectoryItem>> => {
    if (by === undefined) return {};
    const isAscending = by === sort ? order === "desc" : by === "name";
    return {
      sorted: by === sort ? (`${order}ending` as const) : undefined,
      onSort: () => replaceQuery({ sort: by, order: isAscending ? "asc" : undefined }),
    };
  };
  const showMembers = (name: string): void => {
    setText(name);
    replaceQuery({ groupByName: undefined });
  };
  const columns: DataColumn<DirectoryItem>[] = [
    { name: "Agent", cell: (item) => <Name item={item} onShowMembers={showMembers} />, ...sortable("name") },
    ...COLUMNS.map((column) => ({ ...column, ...sortable(column.sort) })),
  ];
  return (
    <PlaceContext value={place}>
      <div className="agent-page">
        <FleetHeader on="directory">
          <ScopeBar connectors={data?.connectors ?? []} isStale={result.isRefetchError} />
        </FleetHeader>
        <div className="agent-tools">
          <SearchField
            label="Search agents"
            placeholder="Search names, ids, services"
            value={text}
            onChange={setText}
          />
          <CheckButton
            label="Group by name"
            checked={groupByName}
            onChange={(checked) => replaceQuery({ groupByName: checked ? "true" : undefined })}
          />
          {data && data.total > 0 && (
            <span className="quiet">
              {plural(data.total, groupByName ? "name" : "agent")}, {data.total > 1 && "each "}with its own work
            </span>
          )}
        </div>
        <Trouble what="The agents" result={result} />
        {data && data.total > 0 && (
          <div className="panel" {...steady.holders}>
            <DataTable label="Agents" rows={steady.rows} rowKey={keyOf} columns={columns} />
            <ShowMore left={data.total - data.items.length} onClick={() => setRows(rows + PAGE_ROWS)} />
          </div>
        )}
        {data?.total === 0 && <NoAgents isSearching={query.q !== ""} isNarrowed={isNarrowed(place.scope)} />}
      </div>
    </PlaceContext>
  );
}

/** All the shown rows are read again, because any of them may have moved. */
async function load(scope: Scope, query: Query, rows: number, signal: AbortSignal): Promise<AgentDirectory> {
  const items: DirectoryItem[] = [];
  const common = { ...scopeQuery(scope), ...query };
  for (let cursor: string | null = null; ; ) {
    const limit = Math.min(rows - items.length, MOST_PER_REQUEST);
    const page: AgentDirectory = await getJson("/agents", { query: { ...common, limit, cursor }, signal });
    items.push(...page.items);
    cursor = page.nextCursor;
    if (cursor === null || items.length >= rows) return { ...page, items };
  }
}

function Name({ item, onShowMembers }: { item: DirectoryItem; onShowMembers: (name: string) => void }): ReactElement {
  const { agent, agents } = item;
  return (
    <span className="named">
      <KindIcon kind="agent" />
      <AgentLink agent={agent} />
      {agents > 1 ? (
        <button type="button" className="tag" title="List each of them" onClick={() => onShowMembers(agent.name)}>
          {plural(agents, "agent")}
        </button>
      ) : (
        <span className="quiet">{visibleText(agent.service ?? agent.id)}</span>
      )}
    </span>
  );
}

function NoAgents({ isSearching, isNarrowed }: { isSearching: boolean; isNarrowed: boolean }): ReactElement {
  if (!isSearching && !isNarrowed)
    return (
      <EmptyState icon={Bot} title="No agents yet">
        <p>An agent appears here with its first span or hook. Nothing has to be registered.</p>
        <ConnectButton />
      </EmptyState>
    );
  return (
    <EmptyState icon={SearchX} title={isSearching ? "No agent matches" : NO_DATA}>
      <p>
        {isSearching
          ? "The search looks at names, types, ids, services and connectors."
          : "No agent worked within this time range and these filters."}
      </p>
      {isNarrowed && <WidenButton />}
    </EmptyState>
  );
}
