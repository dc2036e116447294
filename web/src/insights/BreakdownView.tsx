import { ChartNoAxesColumn } from "lucide-react";
import type { ReactElement } from "react";
import type { AgentFigures, Figures, ModelFigures, ToolFigures } from "../api/schema.gen";
import type { LowerBounds } from "../ui/coding-session";
import { EmptyState } from "../ui/EmptyState";
import { CostFigure, TokenFigure } from "../ui/Figures";
import { formatCount, formatDuration, NOT_REPORTED, totalCost, totalTokens } from "../ui/format";
import { LoadFailure } from "../ui/Notice";
import { SkeletonLines } from "../ui/Skeleton";
import { type Column, FigureTable } from "./FigureTable";
import { useInsights } from "./use-insights";
import "./breakdown.css";

interface BreakdownViewProps extends LowerBounds {
  readonly runId: string;
  readonly sequence: number;
  readonly onSelect: (spanId: string) => void;
}

export function BreakdownView({ runId, sequence, onSelect, ...bounds }: BreakdownViewProps): ReactElement {
  const { data, error, refetch } = useInsights(runId, sequence);
  const failure = error && <LoadFailure what="The figures" error={error} onRetry={refetch} />;
  if (data === undefined)
    return <div className="breakdown">{failure || <SkeletonLines label="Loading the figures" />}</div>;
  const { agents, models, tools } = data;
  if (agents.length + models.length + tools.length === 0) {
    return <EmptyState icon={ChartNoAxesColumn} title="No agents, model calls or tool calls in this run" />;
  }
  const agentTable = (title: string, part: "own" | "withDescendants"): ReactElement => (
    <FigureTable<AgentFigures>
      title={title}
      kind="agent"
      rows={agents}
      onOpen={(agent) => onSelect(agent.spanId)}
      sortedBy="Tokens"
      columns={[
        ...spending((agent: AgentFigures) => agent[part], bounds),
        atLeast(
          bounds.agents,
          count("Executions", (agent) => agent.executions),
        ),
        atLeast(
          bounds.spending,
          count("Model calls", (agent) => agent[part].modelCalls),
        ),
        count("Tool calls", (agent) => agent[part].toolCalls),
        atLeast(
          bounds.errors,
          failures("Errors", (agent) => agent[part].errors),
        ),
      ]}
    />
  );
  return (
    <div className="breakdown">
      {failure}
      {bounds.agents && <p className="quiet">This session may have had more agents than its sources show.</p>}
      {agentTable("Agents, own work", "own")}
      {agentTable("Agents, with descendants", "withDescendants")}
      <FigureTable<ModelFigures>
        title="Models"
        kind="model"
        rows={models}
        sortedBy="Tokens"
        columns={[
          ...spending((model: ModelFigures) => model.figures, bounds),
          atLeast(
            bounds.spending,
            count("Calls", (model) => model.figures.modelCalls),
          ),
          failures("Errors", (model) => model.figures.errors),
          atLeast(
            bounds.spending,
            count("Input", (model) => model.figures.usage.inputTokens),
          ),
          atLeast(
            bounds.spending,
            count("Cache read", (model) => model.figures.usage.cacheReadTokens),
          ),
          atLeast(
            bounds.spending,
            count("Output", (model) => model.figures.usage.outputTokens),
          ),
        ]}
      />
      <FigureTable<ToolFigures>
        title="Tools"
        kind="tool"
        rows={tools}
        sortedBy="Total time"
        columns={[
          count("Calls", (tool) => tool.calls),
          // Without a span of the tool's own, nothing says how its calls ended.
          atLeast(
            bounds.errors,
            failures("Failures", (tool) => (tool.durationMs === null && tool.failures === 0 ? null : tool.failures)),
          ),
          figure("Total time", (tool) => tool.durationMs, formatDuration),
        ]}
      />
    </div>
  );
}

function figure<Row>(name: string, value: Column<Row>["value"], format: (amount: number) => string): Column<Row> {
  const draw = (row: Row): ReactElement | string => {
    const amount = value(row);
    return amount === null ? <span className="quiet">{NOT_REPORTED}</span> : format(amount);
  };
  return { name, value, draw };
}

function count<Row>(name: string, value: Column<Row>["value"]): Column<Row> {
  return figure(name, value, formatCount);
}

function failures<Row>(name: string, value: Column<Row>["value"]): Column<Row> {
  const { draw } = count(name, value);
  return { name, value, draw: (row) => (value(row) ? <b className="failure-mark">{draw(row)}</b> : draw(row)) };
}

function atLeast<Row>(isLowerBound: boolean, column: Column<Row>): Column<Row> {
  const draw: Column<Row>["draw"] = (row) => (
    <>
      {column.value(row) !== null && "≥ "}
      {column.draw(row)}
    </>
  );
  return isLowerBound ? { ...column, draw } : column;
}

function spending<Row>(of: (row: Row) => Figures, bounds: LowerBounds): Column<Row>[] {
  return [
    {
      name: "Tokens",
      value: (row) => totalTokens(of(row).usage),
      draw: (row) => <TokenFigure usage={of(row).usage} atLeast={bounds.spending} />,
    },
    {
      name: "Cost",
      value: (row) => totalCost(of(row).cost),
      draw: (row) => <CostFigure cost={of(row).cost} atLeast={bounds.spending} />,
    },
  ];
}
