import { X } from "lucide-react";
import { type ReactElement, useRef } from "react";
import type { AgentExecution } from "../api/schema.gen";
import { replaceQuery } from "../app/router";
import { LiveMark } from "../run-list/LiveMark";
import { TimeMenu } from "../run-list/TimeMenu";
import { Button } from "../ui/Button";
import { Choice } from "../ui/Choice";
import { FilterMenu, type FilterOption } from "../ui/FilterMenu";
import { formatTime, visibleText } from "../ui/format";
import { NARROWING, type Scope, usePlace } from "./place";
import { sourceLabel } from "./wording";
import "../run-list/run-list.css";

interface ScopeBarProps {
  readonly connectors: readonly string[];
  /** Without them, a lifecycle or an execution shows only while the address names one. */
  readonly executions?: readonly AgentExecution[];
  readonly isStale: boolean;
}

export function ScopeBar({ connectors, executions = [], isStale }: ScopeBarProps): ReactElement {
  const { agentId, scope } = usePlace();
  const named = ({ agent, startedAt }: AgentExecution): string =>
    `${visibleText(agent.name)}, ${formatTime(startedAt)}`;
  return (
    <div className="scope-bar" role="group" aria-label="Scope">
      <LiveMark isStale={isStale} />
      {(agentId !== undefined || scope.descendants === "false") && (
        <Choice
          label="Whose work counts"
          options={{ own: "This agent", tree: "With descendants" }}
          value={scope.descendants === "false" ? "own" : "tree"}
          onChange={(whose) => replaceQuery({ descendants: whose === "own" ? "false" : undefined })}
        />
      )}
      <ListFilter
        name="connector"
        label="Connector"
        options={connectors.map((value) => ({ value, label: sourceLabel(value) }))}
      />
      <ListFilter
        name="lifecycle"
        label="Lifecycle"
        options={executions.map((execution) => ({ value: execution.lifecycleId, label: named(execution) }))}
      />
      <ListFilter
        name="execution"
        label="Execution"
        options={executions.map((execution) => ({ value: execution.id, label: named(execution) }))}
      />
      {scope.session && <Chip name="session" text={`Session: ${scope.session.slice(0, 8)}`} />}
      {scope.projectId && <Chip name="projectId" text={`Project: ${scope.projectId}`} />}
      <TimeMenu filters={{ from: scope.from, to: scope.to, last: scope.last }} />
    </div>
  );
}

export function isNarrowed(scope: Scope): boolean {
  return NARROWING.some((name) => scope[name] !== undefined);
}

export function WidenButton(): ReactElement {
  const widen = (): void => replaceQuery(Object.fromEntries(NARROWING.map((name) => [name, undefined])));
  return <Button onClick={widen}>Clear the time range and filters</Button>;
}

/** A parameter of the address that a link set, and that a click takes away. */
export function Chip({ name, text }: { name: string | readonly string[]; text: string }): ReactElement {
  const remove = (): void => replaceQuery(Object.fromEntries([name].flat().map((each) => [each, undefined])));
  return (
    <Button className="engaged" title="Remove this filter" onClick={remove}>
      <span className="truncate">{visibleText(text)}</span>
      <X size={12} aria-hidden />
    </Button>
  );
}

interface ListFilterProps {
  readonly name: "connector" | "lifecycle" | "execution";
  readonly label: string;
  readonly options: readonly FilterOption<string>[];
}

function ListFilter({ name, label, options }: ListFilterProps): ReactElement | null {
  const selected = usePlace().scope[name]?.split(",") ?? [];
  // A filter takes the other choices out of the answer, but they must stay in its menu.
  const known = useRef(new Map<string, string>()).current;
  if (selected.length === 0 && options.length > 0) known.clear();
  for (const option of options) known.set(option.value, option.label);
  for (const value of selected) if (!known.has(value)) known.set(value, visibleText(value));
  if (known.size < 2 && selected.length === 0) return null;
  return (
    <FilterMenu
      label={label}
      options={[...known].map(([value, text]) => ({ value, label: text }))}
      selected={selected}
      onChange={(values) => replaceQuery({ [name]: values.join(",") })}
    />
  );
}
