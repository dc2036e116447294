import { record } from "../diagnostics/metrics";
import type { Frame } from "./validation";

/** After a batch the main thread is left alone for this many times as long as the batch took. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 500;

const URGENT: ReadonlySet<Frame["type"]> = new Set([
  "approval.requested",
  "approval.resolved",
  "run.completed",
  "run.failed",
  "run.stopped",
]);

/** Hands frames over once per animation frame, or less often if that is costly. Approvals and endings go at once. */
export class FrameBatcher {
  private queue: Frame[] = [];
  private queuedAtMs = 0;
  private restUntilMs = 0;
  private animationFrame: number | undefined;
  private restTimer: ReturnType<typeof setTimeout> | undefined;

  /** `isCostly` says whether even one batch is too much for a frame that is also scrolling. */
  constructor(
    private readonly deliver: (frames: readonly Frame[]) => void,
    private readonly isCostly: () => boolean,
  ) {}

  add(frames: readonly Frame[]): void {
    if (this.queue.length === 0) this.queuedAtMs = performance.now();
    for (const frame of frames) this.queue.push(frame);
    if (frames.some((frame) => URGENT.has(frame.type))) this.flush();
    else this.schedule();
  }

  flush(): void {
    const frames = this.queue;
    this.clear();
    if (frames.length === 0) return;
    const { queuedAtMs } = this;
    const beganMs = performance.now();
    this.deliver(frames);
    const endedMs = performance.now();
    this.restUntilMs = endedMs + Math.min(LONGEST_REST_MS, (endedMs - beganMs) * REST_FACTOR);
    if (!frames.some((frame) => "cursor" in frame)) return;
    record("queued_events", frames.length);
    // A task queued from an animation frame runs after that frame is painted.
    setTimeout(() => record("event_to_visible_ms", performance.now() - queuedAtMs));
  }

  clear(): void {
    this.queue = [];
    if (this.animationFrame !== undefined) cancelAnimationFrame(this.animationFrame);
    clearTimeout(this.restTimer);
    this.animationFrame = undefined;
    this.restTimer = undefined;
  }

  private schedule(): void {
    if (this.animationFrame !== undefined || this.restTimer !== undefined) return;
    const restMs = this.restUntilMs - performance.now();
    // A costly batch, or one of a steady stream, gets a task of its own, so that it does not lengthen a frame.
    if (restMs > 0 || this.isCostly()) this.restTimer = setTimeout(() => this.flush(), restMs);
    else this.animationFrame = requestAnimationFrame(() => this.flush());
  }
}
