import { Check, Minus } from "lucide-react";
import type { ReactElement } from "react";
import type { AgentView, Coverage } from "../../api/schema.gen";
import { Facts } from "../../ui/Facts";
import { formatCount, NOT_REPORTED, plural, visibleText } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { Fix } from "../Empty";
import { Age } from "../marks";
import { NO_DATA, sourceLabel } from "../wording";

export function CoveragePanels({ view }: { view: AgentView }): ReactElement {
  return (
    <>
      {view.coverage.map((source) => (
        <Source key={`${source.connector} ${source.service}`} source={source} />
      ))}
      <Panel title="What a missing value means">
        <div className="panel-body">
          <Facts
            facts={[
              ["0", "The sources report this, and none was seen in scope."],
              [NO_DATA, "Nothing at all matches the time range and the filters."],
              [NOT_REPORTED, "There was work, but its sources leave this value out. It is never guessed."],
              ["≥", "A lower bound: some source in scope cannot show every call or token."],
            ]}
          />
        </div>
      </Panel>
    </>
  );
}

function Source({ source }: { source: Coverage }): ReactElement {
  const title = [sourceLabel(source.connector), source.service].filter(Boolean).join(": ");
  const note = (
    <>
      {plural(source.runs, "run")}, last seen <Age at={source.lastSeenAt} />
    </>
  );
  return (
    <Panel title={visibleText(title)} note={note}>
      <ul className="signals">
        {source.signals.map(({ signal, label, runs, neededFor, fix }) => (
          <li key={signal}>
            <b>{label}</b>
            <span className="status">
              {runs > 0 ? <Check size={13} aria-hidden /> : <Minus size={13} aria-hidden />}
              {runs === 0
                ? "Never sent"
                : runs === source.runs
                  ? "In every run"
                  : `In ${formatCount(runs)} of ${formatCount(source.runs)}`}
            </span>
            <p>
              <span className="quiet">Needed for {neededFor}.</span> {fix && <Fix text={fix} />}
            </p>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
