import { ArrowDownToLine, CircleX, ZoomOut } from "lucide-react";
import { type ReactElement, useState } from "react";
import { showOverlay } from "../commands/overlays";
import type { TraceView } from "../run/trace-view";
import { announce } from "../ui/announcer";
import { Button } from "../ui/Button";
import { formatCount, formatDuration, plural } from "../ui/format";

export function TraceFooter({ view }: { view: TraceView }): ReactElement {
  const { counts, status } = view.document.run;
  const { foldedCount } = view.rows;
  const parts = [
    plural(counts.spans, "span"),
    foldedCount > 0 && `${formatCount(foldedCount)} folded`,
    view.hidePlumbing && "plumbing hidden",
  ];
  return (
    <div className="trace-footer">
      <span className="figure">{parts.filter(Boolean).join(", ")}</span>
      <button type="button" className="shortcuts" onClick={() => showOverlay("keys")}>
        <kbd aria-hidden>?</kbd> Shortcuts
      </button>
      {status === "running" && (
        <Button icon={ArrowDownToLine} aria-pressed={view.following} onClick={() => view.setFollowing(!view.following)}>
          Follow
        </Button>
      )}
      <NewActivity view={view} />
      {view.zoom !== undefined && (
        <Button
          icon={ZoomOut}
          title={`Showing ${formatDuration(view.zoom.toMs - view.zoom.fromMs)}`}
          onClick={() => view.change({ zoom: undefined })}
        >
          Whole run
        </Button>
      )}
      <div className="legend" aria-hidden>
        <span>
          <i className="bar legend-critical" />
          Critical path
        </span>
        <span>
          <i className="bar open legend-running" />
          Running
        </span>
        <span>
          <i className="bar hatched" />
          Waiting for a person
        </span>
        <span>
          <CircleX size={12} className="status-failed" />
          Error inside a folded row
        </span>
      </div>
    </div>
  );
}

/** New spans are never announced one by one. This sums them up when the reader asks. */
function NewActivity({ view }: { view: TraceView }): ReactElement | null {
  const { counts } = view.document.run;
  const [seen, setSeen] = useState(counts);
  if (view.following && seen !== counts) setSeen(counts);
  if (counts.spans <= seen.spans) return null;
  const errors = counts.errors - seen.errors;
  const summary =
    plural(counts.spans - seen.spans, "new span") + (errors > 0 ? `, ${plural(errors, "new error")}` : "");
  const catchUp = (): void => {
    announce(summary);
    setSeen(counts);
    view.show(view.tree.newest, true);
  };
  return (
    <Button className="figure" title="Go to the newest span" onClick={catchUp}>
      {summary}
    </Button>
  );
}
