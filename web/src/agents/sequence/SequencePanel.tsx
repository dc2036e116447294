import type { ReactElement } from "react";
import { queryString } from "../../api/client";
import type { AgentView } from "../../api/schema.gen";
import { replaceQuery, useAddress } from "../../app/router";
import { Choice } from "../../ui/Choice";
import { FilterMenu } from "../../ui/FilterMenu";
import { Panel } from "../../ui/Panel";
import { usePlace } from "../place";
import { Chip } from "../ScopeBar";
import { StepList } from "./StepList";
import "./sequence.css";

const SELECTIONS = [
  { value: "models", label: "Model calls" },
  { value: "tools", label: "Tools and retrieval" },
  { value: "errors", label: "Errors, blocks and approvals" },
  { value: "decisions", label: "Decisions" },
  { value: "waiting", label: "Pending approvals" },
  { value: "relationships", label: "Relationships" },
];
const ORDERS = { oldest: "Oldest", newest: "Newest", slowest: "Slowest" };

/** The ordered sequence, or the raw record stream. What narrows it is in the address, under the API's names. */
export function SequencePanel({ view }: { view: AgentView }): ReactElement {
  const { scope } = usePlace();
  const { query: address } = useAddress();
  const only = SELECTIONS.find(({ value }) => value === address.get("only"))?.value;
  const order = (["newest", "slowest"] as const).find((value) => value === address.get("order")) ?? "oldest";
  const raw = address.get("raw") === "true";
  const [owner, group, name] = ["owner", "group", "name"].map((parameter) => address.get(parameter));
  const query = { only, order, raw, owner, group, name };
  const tools = (
    <>
      {owner && <Chip name={["owner", "group"]} text={group ? `Node: ${group}` : `Agent: ${owner}`} />}
      {name && <Chip name="name" text={`Name: ${name}`} />}
      <FilterMenu
        label="Only"
        single
        options={SELECTIONS}
        selected={only ? [only] : []}
        onChange={([value]) => replaceQuery({ only: value })}
      />
      <Choice label="Order" options={ORDERS} value={order} onChange={(value) => replaceQuery({ order: value })} />
      <Choice
        label="Lines"
        options={{ events: "Logical events", raw: "Raw records" }}
        value={raw ? "raw" : "events"}
        onChange={(value) => replaceQuery({ raw: value === "raw" ? "true" : undefined })}
      />
    </>
  );
  const ignoresFilters = owner && (scope.lifecycle || scope.execution);
  return (
    <Panel
      title={raw ? "Raw record stream" : "Ordered sequence"}
      note={ignoresFilters && "Like the graph, a node's records ignore the lifecycle and execution filters"}
      tools={tools}
    >
      <StepList key={queryString({ ...scope, ...query })} query={query} graph={view.graph} />
    </Panel>
  );
}
