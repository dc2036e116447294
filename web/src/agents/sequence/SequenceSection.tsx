import type { ReactElement } from "react";
import type { AgentView, Relationship, Step } from "../../api/schema.gen";
import { type DataColumn, DataTable } from "../../ui/DataTable";
import { formatCount, formatTime, visibleText } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { Empty } from "../Empty";
import { FigureRow } from "../Headline";
import { AgentLink, WaterfallLink } from "../marks";
import { capitalised, METHOD_LABELS } from "../wording";
import { SequencePanel } from "./SequencePanel";
import { StepFeed } from "./StepFeed";
import { describeLink } from "./step-facts";

type Change = Step & { readonly relationship: Relationship };

const CHRONOLOGY = "Relationships and conflicts";

const COLUMNS: readonly DataColumn<Change>[] = [
  { name: "Agent", width: 170, cell: ({ ids }) => <AgentLink agent={{ id: ids.agentId, name: ids.agentName }} /> },
  {
    name: "Relationship",
    isText: true,
    cell: ({ relationship }) => <span title={describeLink(relationship)}>{describeLink(relationship)}</span>,
  },
  {
    name: "Status",
    width: 108,
    isText: true,
    cell: ({ relationship: { status } }) => (
      <span className={status === "active" ? undefined : "tag"}>{capitalised(status)}</span>
    ),
  },
  { name: "Method", width: 90, isText: true, cell: ({ relationship }) => METHOD_LABELS[relationship.method] },
  {
    name: "Rule",
    width: 250,
    isText: true,
    cell: ({ relationship }) => <code>{visibleText(`${relationship.rule_id} v${relationship.rule_version}`)}</code>,
  },
  { name: "Confidence", width: 84, cell: ({ relationship }) => `${relationship.confidence}%` },
  { name: "Evidence", width: 70, cell: ({ relationship }) => formatCount(relationship.evidence_count) },
  {
    name: "Time",
    width: 160,
    cell: ({ runId, rowId, at }) => <WaterfallLink {...{ runId, rowId }}>{formatTime(at)}</WaterfallLink>,
  },
];

export function SequenceSection({ view }: { view: AgentView }): ReactElement {
  const { logicalEvents, rawObservations, relationshipWarnings } = view.overview;
  const figures = [
    {
      name: "Logical events",
      value: formatCount(logicalEvents),
      note: "Each counted once, however many records mirror it",
    },
    { name: "Raw observations", value: formatCount(rawObservations), note: "Every source record, mirrors included" },
    {
      name: "Relationship warnings",
      value: formatCount(relationshipWarnings),
      note: "Parents that are unresolved or conflicted",
    },
  ];
  return (
    <>
      <SequencePanel view={view} />
      <FigureRow label="Correlation" figures={figures} />
      <Panel title={CHRONOLOGY} note="Every change, newest first">
        <StepFeed
          what="The relationships"
          only="relationships"
          firstRows={10}
          empty={<Empty view={view} what="relationships" needs="agents" />}
          draw={(steps) => (
            <DataTable
              label={CHRONOLOGY}
              rows={steps.filter((step): step is Change => step.relationship != null)}
              rowKey={(step) => step.key}
              columns={COLUMNS}
            />
          )}
        />
      </Panel>
    </>
  );
}
