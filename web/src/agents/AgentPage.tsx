import { Bot, SearchX } from "lucide-react";
import type { ReactElement } from "react";
import { ApiError } from "../api/client";
import type { AgentIdentity, AgentView } from "../api/schema.gen";
import { Link } from "../app/router";
import { useTitle } from "../app/title";
import { CopyButton } from "../ui/CopyButton";
import { useNow } from "../ui/clock";
import { EmptyState } from "../ui/EmptyState";
import { formatDuration, plural, visibleText } from "../ui/format";
import { lastHeardOf } from "../ui/Status";
import { agentPath } from "./agent-path";
import { Dashboard } from "./Dashboard";
import { Age, WaterfallLink } from "./marks";
import { PhaseMark, phaseStatus } from "./PhaseMark";
import { AgentOverview } from "./panels/AgentOverview";
import { agentHref, directoryHref, PlaceContext, usePlace, usePlaceInAddress } from "./place";
import { ScopeBar } from "./ScopeBar";
import { Trouble } from "./Trouble";
import { useAgentView } from "./use-scoped";
import { sourceLabel, typeLabel } from "./wording";
import "./agents.css";

/** Must be mounted anew for another agent. */
export function AgentPage({ agentId }: { agentId: string }): ReactElement {
  const place = usePlaceInAddress(agentId);
  const result = useAgentView(agentPath(agentId), place.scope);
  const view = result.data;
  const agent = view?.agent;
  // A coding agent may name a subagent after its task, which must stay out of the browser's history.
  useTitle(agent?.type === "agent" ? visibleText(agent.name) : "Agent");
  if (view === undefined && result.error instanceof ApiError && result.error.status === 404)
    return (
      <EmptyState icon={SearchX} title="There is no such agent" level={1}>
        <p>
          Nothing with this id has reached the server. If it has only just started, it opens here with its first event.
        </p>
        <Link href={directoryHref(place)}>See all agents</Link>
      </EmptyState>
    );
  return (
    <PlaceContext value={place}>
      <div className="agent-page">
        <div className="agent-header">
          {view && agent ? <Identity view={view} agent={agent} /> : <h1>Agent</h1>}
          <ScopeBar
            connectors={view?.coverage.map((source) => source.connector) ?? []}
            executions={view?.executions}
            isStale={result.isRefetchError}
          />
        </div>
        <Trouble what="The agent" result={result} />
        {view && (
          <Dashboard view={view} isOutdated={result.isPlaceholderData} overview={<AgentOverview view={view} />} />
        )}
      </div>
    </PlaceContext>
  );
}

function Identity({ view, agent }: { view: AgentView; agent: AgentIdentity }): ReactElement {
  const place = usePlace();
  const nowMs = useNow();
  const run = view.runs.find((scoped) => scoped.run.id === agent.lastRunId)?.run;
  const status = phaseStatus(agent, lastHeardOf(run) ?? agent.lastSeenAt, nowMs);
  const goesOn = status === "running" || status === "waiting" || status === "idle";
  const { parentId, rootId, depth } = agent;
  return (
    <div className="agent-identity">
      <span className="agent-avatar">
        <Bot size={20} aria-hidden />
      </span>
      <div>
        <div className="agent-title">
          <h1 className="truncate">{visibleText(agent.name)}</h1>
          <PhaseMark agent={agent} lastHeardAt={lastHeardOf(run)} badge />
          <span className="quiet truncate figure">
            {goesOn && `For ${formatDuration(nowMs - Date.parse(agent.phaseSince))} `}
            {goesOn ? "in " : "In "}
            <WaterfallLink runId={agent.lastRunId}>
              {run ? visibleText(run.workflowName) : "its last run"}
            </WaterfallLink>
          </span>
        </div>
        <div className="run-facts">
          <span>
            <Link href={directoryHref(place)}>Agents</Link>
          </span>
          <span className="agent-id">
            <code className="truncate">{visibleText(agent.id)}</code>
            <CopyButton text={agent.id} label="Copy the agent id" />
          </span>
          <span>
            {visibleText(typeLabel(agent))}
            {depth === null ? ", parent unresolved" : depth > 0 && ` at depth ${depth}`}
            {view.overview.descendants > 0 && ` with ${plural(view.overview.descendants, "descendant")}`}
          </span>
          {parentId !== null && parentId !== agent.id && (
            <span>
              <Link href={agentHref(place, parentId)}>Parent</Link>
            </span>
          )}
          {rootId !== agent.id && rootId !== parentId && (
            <span>
              <Link href={agentHref(place, rootId)}>Root</Link>
            </span>
          )}
          <span>{sourceLabel(agent.connector)}</span>
          {agent.service && <span className="run-service truncate">{visibleText(agent.service)}</span>}
          <span>
            Last seen&nbsp;
            <Age at={view.overview.lastSeenAt ?? agent.lastSeenAt} />
          </span>
        </div>
      </div>
    </div>
  );
}
