import { Copy } from "lucide-react";
import { type ReactElement, useEffect } from "react";
import type { ClientMetric } from "../api/schema.gen";
import { Button } from "../ui/Button";
import { copyText } from "../ui/CopyButton";
import { useNow } from "../ui/clock";
import { Dialog } from "../ui/Dialog";
import { formatBytes, formatCount, formatDuration } from "../ui/format";
import { METRICS } from "./catalogue";
import { summaryOf } from "./metrics";
import { report } from "./reporting";

const NAMES = Object.keys(METRICS) as ClientMetric[];
const GROUPS = [...new Set(NAMES.map((name) => METRICS[name][0]))];

export function DiagnosticsPanel({ onClose }: { onClose: () => void }): ReactElement {
  useNow();
  // So that `/metrics` agrees with what is on screen.
  useEffect(report, []);
  const copy = (): void =>
    void copyText(JSON.stringify(Object.fromEntries(NAMES.map((name) => [name, summaryOf(name)])), null, 2));
  return (
    <Dialog label="Diagnostics" className="wide" onClose={onClose}>
      <div className="fact-columns">
        {GROUPS.map((group) => (
          <section key={group}>
            <h3>{group}</h3>
            <dl>
              {NAMES.filter((name) => METRICS[name][0] === group).map((name) => (
                <div key={name}>
                  <dt>{METRICS[name][1]}</dt>
                  <dd>{reading(name)}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
      <p className="dialog-note">
        <span>
          Measured in this tab. These figures hold no content, and go only to this server's <code>/metrics</code>.
        </span>
        <Button icon={Copy} onClick={copy}>
          Copy as JSON
        </Button>
      </p>
    </Dialog>
  );
}

function reading(name: ClientMetric): string {
  const summary = summaryOf(name);
  const unit = METRICS[name][2];
  if (unit === "count") return formatCount(summary?.sum ?? 0);
  if (summary === undefined) return "None yet";
  if (unit !== "ms") return (unit === "bytes" ? formatBytes : formatCount)(summary.last);
  if (summary.count === 1) return formatDuration(summary.last);
  return `mean ${formatDuration(summary.sum / summary.count)}, worst ${formatDuration(summary.max)}`;
}
