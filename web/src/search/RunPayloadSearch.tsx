import type { ReactElement } from "react";
import { useAddress } from "../app/router";
import { HitList, tabOfHit } from "./HitList";
import { useHits } from "./use-hits";

interface RunPayloadSearchProps {
  readonly runId: string;
  readonly query: string;
  readonly onSelect: (spanId: string, tab?: "input" | "output" | "error" | "attributes" | "events") => void;
}

export function RunPayloadSearch(props: RunPayloadSearchProps): ReactElement {
  if (props.query.trim() !== "") return <RunHits key={props.query} {...props} />;
  return <p className="hits quiet">Type to search this run's names, errors and payloads.</p>;
}

function RunHits({ runId, query, onSelect }: RunPayloadSearchProps): ReactElement {
  const projectId = useAddress().query.get("projectId") ?? undefined;
  return (
    <HitList
      search={useHits({ q: query.trim(), runId, projectId })}
      drawHit={(hit, content) => (
        <button type="button" className="hit" onClick={() => onSelect(hit.spanId, tabOfHit(hit))}>
          {content}
        </button>
      )}
    />
  );
}
