import type { AgentRun, ApprovalRequest, RunCapabilities } from "../api/schema.gen";
import { OPEN, SpanTable } from "./span-table";
import { StreamedText } from "./streamed-text";
import type { Frame, RunEvent, Snapshot } from "./validation";

/**
 * The reducer: what is known of one run. The same frames give the same document in any order and with any repeats.
 * It knows nothing of the network, React or the clock.
 */
export class RunDocument {
  readonly spans = new SpanTable();
  readonly streamedText = new StreamedText();
  /** By the id of the row that stands for each. */
  readonly approvals = new Map<string, ApprovalRequest>();
  run: AgentRun;
  /** Apart from `run`, because run events always carry them as false. */
  capabilities: RunCapabilities;
  redactionVersion = 0;
  /** No event up to this sequence is missing. */
  sequence = 0;
  /** Resumes after `sequence`, never after the highest one seen. */
  cursor = "";
  /** The highest sequence known to exist. */
  private observedSequence = 0;
  private runSequence = 0;
  /** Events that are older than a command's answer must not undo it. */
  private answeredVersion = 0;
  /** The cursors of events that were applied beyond a gap, by sequence. */
  private readonly ahead = new Map<number, string>();

  constructor(snapshot: Snapshot) {
    this.run = snapshot.run;
    this.capabilities = snapshot.run.capabilities;
    this.rebase(snapshot);
  }

  get hasGap(): boolean {
    return this.observedSequence > this.sequence;
  }

  get pendingApprovals(): ApprovalRequest[] {
    return [...this.approvals.values()].filter((approval) => approval.status === "pending");
  }

  /** The approvals that a row stands for, or that its span asked for. */
  approvalsAt(spanId: string): ApprovalRequest[] {
    return [...this.approvals.values()].filter((approval) => approval.rowId === spanId || approval.spanId === spanId);
  }

  /** Starts again from a snapshot. Its sequence may be lower than ours, if it is of another epoch. */
  rebase(snapshot: Snapshot): void {
    this.run = snapshot.run;
    this.capabilities = snapshot.run.capabilities;
    this.redactionVersion = snapshot.redactionVersion;
    this.sequence = this.observedSequence = this.runSequence = snapshot.latestContiguousSequence;
    this.cursor = snapshot.resumeCursor;
    this.answeredVersion = 0;
    this.ahead.clear();
    this.streamedText.clear();
    this.approvals.clear();
    for (const approval of snapshot.approvals) this.mergeApproval(approval);
    this.spans.load(snapshot.columns, this.sequence);
  }

  apply(frame: Frame): void {
    switch (frame.type) {
      case "stream.heartbeat":
        this.capabilities = frame.capabilities;
        this.observe(frame.latestSequence);
        break;
      case "text.chunk":
        if (!this.hasEnded(frame.spanId)) this.streamedText.append(frame.spanId, frame.chunkIndex, frame.text);
        break;
      case "rejected":
        this.observe(frame.sequence ?? 0);
        break;
      case "stream.expired":
        break;
      default:
        this.applyEvent(frame);
    }
  }

  observe(sequence: number): void {
    this.observedSequence = Math.max(this.observedSequence, sequence);
  }

  /** Also for an approval that a command's answer carries. */
  mergeApproval(approval: ApprovalRequest): boolean {
    const known = this.approvals.get(approval.rowId);
    if (known !== undefined && approval.version <= known.version) return false;
    this.approvals.set(approval.rowId, approval);
    return true;
  }

  /** For the run that a command's answer carries, which has a version but no sequence. */
  mergeRun(run: AgentRun): boolean {
    if (run.id !== this.run.id || run.version <= this.run.version) return false;
    this.run = run;
    this.answeredVersion = run.version;
    return true;
  }

  private applyEvent(event: RunEvent): void {
    // Within an epoch an event's id and its sequence stand for each other, so no set of ids has to grow for ever.
    if (event.sequence <= this.sequence || this.ahead.has(event.sequence)) return;
    this.mergeEntity(event);
    this.observe(event.sequence);
    this.ahead.set(event.sequence, event.cursor);
    for (let next = this.ahead.get(this.sequence + 1); next !== undefined; next = this.ahead.get(this.sequence + 1)) {
      this.cursor = next;
      this.ahead.delete(++this.sequence);
    }
  }

  private mergeEntity(event: RunEvent): void {
    switch (event.type) {
      case "span.started":
      case "span.completed":
        this.spans.put(event.data, event.sequence);
        if (event.type === "span.completed") this.streamedText.drop(event.data.id);
        break;
      case "span.removed":
        this.spans.remove(event.data.spanId, event.sequence);
        break;
      case "approval.requested":
      case "approval.resolved":
        this.mergeApproval(event.data);
        break;
      default:
        if (event.sequence < this.runSequence || event.data.version < this.answeredVersion) return;
        this.run = event.data;
        this.runSequence = event.sequence;
    }
  }

  private hasEnded(spanId: string): boolean {
    const slot = this.spans.ids.find(spanId);
    return this.spans.has(slot) && (this.spans.flags[slot] & OPEN) === 0;
  }
}
