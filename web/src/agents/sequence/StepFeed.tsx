import { type ReactElement, type ReactNode, useState } from "react";
import type { Step } from "../../api/schema.gen";
import { Link } from "../../app/router";
import { hereHref, usePlace } from "../place";
import { Trouble } from "../Trouble";
import { useSteps } from "../use-scoped";

interface StepFeedProps {
  /** Starts a sentence. */
  readonly what: string;
  readonly only: "decisions" | "relationships";
  readonly firstRows: number;
  readonly empty: ReactNode;
  readonly draw: (steps: readonly Step[]) => ReactNode;
}

const MORE_ROWS = 40;
const MOST_ROWS = 200;

/** The newest few steps of one kind. The sequence has the rest. */
export function StepFeed({ what, only, firstRows, empty, draw }: StepFeedProps): ReactElement {
  const place = usePlace();
  const [limit, setLimit] = useState(firstRows);
  const result = useSteps(place, { only, order: "newest", limit });
  const page = result.data;
  return (
    <>
      <Trouble what={what} result={result} />
      {page && (page.items.length === 0 ? empty : draw(page.items))}
      {page?.nextCursor && (
        <p className="panel-foot">
          {limit < MOST_ROWS ? (
            <button type="button" className="link-button" onClick={() => setLimit(limit + MORE_ROWS)}>
              Show earlier ones
            </button>
          ) : (
            <Link href={hereHref(place, { view: "sequence", only, order: "newest" })}>
              See them all in the sequence
            </Link>
          )}
        </p>
      )}
    </>
  );
}
