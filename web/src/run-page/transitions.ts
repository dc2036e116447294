import type { RunStatus } from "../api/schema.gen";
import type { RunDocument } from "../run/document";
import type { Connection } from "../run/feed";
import { plural, visibleText } from "../ui/format";

/** Announces what changed in meaning since the last look, so a repeated event or a new snapshot says nothing twice. */
export class Transitions {
  private status: RunStatus | undefined;
  private readonly approvalStatuses = new Map<string, string>();
  private isLost = false;

  constructor(private readonly announce: (text: string) => void) {}

  note({ run, approvals }: RunDocument, connection: Connection): void {
    // What the run was like when it was opened is on the page, and is no news.
    const isOpening = this.status === undefined;
    for (const { id, status, prompt } of approvals.values()) {
      if (!isOpening && this.approvalStatuses.get(id) !== status)
        this.announce(`Approval ${status === "pending" ? "requested" : status}: ${visibleText(prompt)}`);
      this.approvalStatuses.set(id, status);
    }
    if (!isOpening && run.status !== this.status) {
      const errors =
        run.status === "completed" && run.counts.errors > 0 ? `, ${plural(run.counts.errors, "error")}` : "";
      this.announce(run.status === "running" ? "Run resumed" : `Run ${run.status}${errors}`);
    }
    this.status = run.status;
    const isLost = connection === "stale" || connection === "offline" || (this.isLost && connection !== "live");
    if (isLost !== this.isLost) this.announce(isLost ? "Connection lost. Reconnecting" : "Caught up");
    this.isLost = isLost;
  }
}
