import { backoffMs } from "../api/backoff";
import { ApiError, apiPath, getJson, runPath } from "../api/client";
import { ReconnectingSocket } from "../api/socket";
import { record } from "../diagnostics/metrics";
import { correctClock, serverNow } from "../ui/clock";
import { RunDocument } from "./document";
import { FrameBatcher } from "./frame-batcher";
import { requestSnapshot } from "./snapshot-request";
import { type Frame, readEventPage, readFrame, readSnapshot } from "./validation";

/** Only `live` claims that nothing is missing. `stale` is a lost connection, and `offline` one that stays lost. */
export type Connection = "connecting" | "live" | "gap" | "stale" | "offline" | "paused";

/** How long a gap may wait for a frame that is merely late. */
const GAP_PATIENCE_MS = 400;
const FAILURES_UNTIL_OFFLINE = 4;
const DELTA_PAGE_SIZE = 1000;
/** Each batch takes a pass over all spans, which from about here is a good part of a frame. */
const LARGE_RUN_SPANS = 20_000;

/** The transport: keeps a `RunDocument` in step with the server, by a snapshot and then the stream from its cursor. */
export class RunFeed {
  /** Absent until the first snapshot. */
  document: RunDocument | undefined;
  /** Why the latest snapshot could not be had. */
  failure: ApiError | undefined;
  /** Events that were set aside because a newer server wrote them. */
  quarantined = 0;
  /** When the document was last known to be complete, by the server's clock. */
  freshAtMs = 0;

  private link: "connecting" | "open" | "stale" | "offline" | "paused" | "rebasing" = "connecting";
  private socket: ReconnectingSocket | undefined;
  private readonly batcher = new FrameBatcher(
    (frames) => this.reduce(frames),
    () => this.isLarge,
  );
  /** Ends every request that belongs to the current snapshot. */
  private requests = new AbortController();
  private timer: ReturnType<typeof setTimeout> | undefined;
  private fetchingDeltas = false;
  /** Snapshots taken since the feed was last live. It spaces them out, so that recovery cannot become a storm. */
  private rebases = 0;
  private lostAtMs: number | undefined;

  constructor(
    private readonly runId: string,
    private readonly onChange: () => void,
  ) {}

  get connection(): Connection {
    if (this.link === "rebasing") return this.failure ? "offline" : "gap";
    if (this.link === "open" || this.link === "connecting") {
      if (this.document?.hasGap) return "gap";
      return this.link === "open" ? "live" : "connecting";
    }
    return this.link;
  }

  get isLarge(): boolean {
    return (this.document?.spans.ids.count ?? 0) > LARGE_RUN_SPANS;
  }

  start(): void {
    void this.takeSnapshot();
  }

  stop(): void {
    this.requests.abort();
    this.socket?.close();
    this.socket = undefined;
    this.batcher.clear();
    this.cancelTimer();
  }

  /** A person's "try now": skips whatever wait is in progress. */
  retry(): void {
    if (this.socket === undefined || this.connection === "gap") void this.takeSnapshot();
    else this.socket.reconnect();
  }

  private async takeSnapshot(): Promise<void> {
    this.stop();
    this.requests = new AbortController();
    const { signal } = this.requests;
    if (this.document !== undefined) this.link = "rebasing";
    try {
      const snapshot = readSnapshot(await requestSnapshot(this.runId, signal));
      if (signal.aborted) return;
      if (snapshot === undefined)
        throw new ApiError(
          200,
          "UNREADABLE",
          "This page cannot read the server's answer. Reload it to get the server's own version.",
        );
      correctClock(snapshot.serverTime);
      if (this.document === undefined) this.document = new RunDocument(snapshot);
      else this.document.rebase(snapshot);
      this.failure = undefined;
      this.freshAtMs = serverNow();
      this.follow(this.document);
    } catch (error) {
      if (signal.aborted) return;
      this.failure = error instanceof ApiError ? error : new ApiError(0, "UNREACHABLE", "The answer was cut off.");
      if (this.document !== undefined && this.failure.isPassing) this.rebaseSoon();
    }
    this.publish();
  }

  private rebaseSoon(): void {
    this.stop();
    this.link = "rebasing";
    const waitMs = this.rebases === 0 ? 0 : backoffMs(this.rebases);
    this.rebases += 1;
    this.timer = setTimeout(() => void this.takeSnapshot(), waitMs);
    this.publish();
  }

  private follow(document: RunDocument): void {
    this.link = window.document.hidden ? "paused" : "connecting";
    this.socket = new ReconnectingSocket({
      path: () => apiPath(runPath(document.run.id, "/events"), { after: document.cursor }),
      onFrames: (frames) => this.batcher.add((frames ?? [undefined]).map((frame) => readFrame(frame, document.run.id))),
      onDown: (failures) => {
        this.changeLink(failures >= FAILURES_UNTIL_OFFLINE || !navigator.onLine ? "offline" : "stale");
        record("reconnect_attempts", 1);
        // A refused upgrade gives a page no reason. A plain request does, and gets past a proxy that bars WebSockets.
        if (failures > 1) void this.fetchDeltas(document);
      },
      onPause: (paused) => this.changeLink(paused ? "paused" : "connecting"),
    });
  }

  private changeLink(link: "connecting" | "stale" | "offline" | "paused"): void {
    // A heartbeat still queued from the old connection must not vouch for the new state.
    this.batcher.flush();
    if (this.link === "rebasing") return;
    this.link = link;
    this.publish();
  }

  private reduce(frames: readonly Frame[]): void {
    for (const frame of frames) {
      this.document?.apply(frame);
      if (frame.type === "rejected" && frame.reason === "newer-version") this.quarantined += 1;
      if (frame.type === "stream.heartbeat") this.link = "open";
      if (frame.type === "stream.expired") {
        this.expire();
        return;
      }
    }
    const heartbeat = frames.findLast((frame) => frame.type === "stream.heartbeat");
    if (heartbeat !== undefined) correctClock(heartbeat.serverTime);
    this.publish();
  }

  private expire(): void {
    record("cursor_expiries", 1);
    this.rebaseSoon();
  }

  /** Reads on from the cursor over plain HTTP. A gap that a page does not narrow needs a new snapshot. */
  private async fetchDeltas(document: RunDocument): Promise<void> {
    if (this.fetchingDeltas) return;
    this.fetchingDeltas = true;
    const { signal } = this.requests;
    try {
      const { sequence: before, hasGap: hadGap } = document;
      const query = { after: document.cursor, limit: DELTA_PAGE_SIZE };
      const page = readEventPage(await getJson(runPath(document.run.id, "/events"), { query, signal }));
      if (signal.aborted) return;
      document.observe(page.latestSequence);
      this.batcher.add(page.items.map((item) => readFrame(item, document.run.id)));
      this.batcher.flush();
      if (!document.hasGap) this.freshAtMs = serverNow();
      else if (hadGap && document.sequence === before) this.giveUpOnGap();
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof ApiError && error.code === "CURSOR_EXPIRED") this.expire();
      else if (!(error instanceof ApiError && error.isPassing) || this.connection === "gap") this.giveUpOnGap();
    } finally {
      this.fetchingDeltas = false;
      if (!signal.aborted) this.publish();
    }
  }

  private giveUpOnGap(): void {
    record("unresolved_gaps", 1);
    this.rebaseSoon();
  }

  private publish(): void {
    const { connection, document } = this;
    if (document !== undefined && this.link !== "rebasing") {
      if (connection !== "gap") this.cancelTimer();
      else if (!this.fetchingDeltas) {
        this.timer ??= setTimeout(() => {
          this.timer = undefined;
          void this.fetchDeltas(document);
        }, GAP_PATIENCE_MS);
      }
    }
    if (connection === "stale" || connection === "offline") this.lostAtMs ??= performance.now();
    if (connection === "live") this.noteLive();
    this.onChange();
  }

  private noteLive(): void {
    this.freshAtMs = serverNow();
    this.rebases = 0;
    if (this.lostAtMs === undefined) return;
    record("reconnect_successes", 1);
    record("stale_ms", performance.now() - this.lostAtMs);
    this.lostAtMs = undefined;
  }

  private cancelTimer(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }
}
