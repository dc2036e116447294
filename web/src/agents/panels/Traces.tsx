import type { ReactElement } from "react";
import type { AgentRun, AgentView } from "../../api/schema.gen";
import { hereHref, usePlace } from "../place";
import { RunTable } from "./RunTable";
import { Waterfall } from "./Waterfall";

export function Traces({ view }: { view: AgentView }): ReactElement {
  const place = usePlace();
  const { trace, projectId } = place.scope;
  const hrefOf = (run: AgentRun): string => {
    // Two projects may hold the same run id, and only then must the address say which is meant.
    const hasTwin = view.runs.some((other) => other.run.id === run.id && other.run.projectId !== run.projectId);
    return hereHref(place, { view: "traces", trace: run.id, projectId: hasTwin ? run.projectId : projectId });
  };
  return (
    <>
      {view.runs.length > 0 && <RunTable title="Traces" view={view} currentId={trace} hrefOf={hrefOf} />}
      {trace !== undefined && <Waterfall key={`${trace} ${projectId}`} runId={trace} />}
    </>
  );
}
