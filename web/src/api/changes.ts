import { useSyncExternalStore } from "react";
import * as v from "valibot";
import { correctClock } from "../ui/clock";
import { apiPath } from "./client";
import { ReconnectingSocket } from "./socket";

export interface ChangesState {
  readonly connection: "connecting" | "live" | "reconnecting";
  /** Moves whenever any run may have changed, which includes every reconnection. It rests while the page is hidden. */
  readonly runsVersion: number;
  /** The same, but also while the page is hidden. */
  readonly backgroundRunsVersion: number;
  /** The same for approvals. */
  readonly approvalsVersion: number;
}

const ChangesFrame = v.object({ runsVersion: v.number(), approvalsVersion: v.number(), serverTime: v.string() });

const listeners = new Set<() => void>();
let state: ChangesState = { connection: "connecting", runsVersion: 0, backgroundRunsVersion: 0, approvalsVersion: 0 };
let socket: ReconnectingSocket | undefined;
let lastFrame: v.InferOutput<typeof ChangesFrame> | undefined;

/** Tells a list when to fetch again. All callers share one connection. */
export function useChanges(): ChangesState {
  return useSyncExternalStore(subscribe, () => state);
}

export function reconnectChanges(): void {
  socket?.reconnect();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  socket ??= new ReconnectingSocket({
    path: () => apiPath("/changes"),
    onFrames: (frames) => receive(frames?.at(-1)),
    onDown: () => lose("reconnecting"),
    onPause: () => lose("connecting"),
    // A hidden tab is where the count in the title and a notification matter most.
    staysOpenWhileHidden: true,
  });
  return () => {
    listeners.delete(listener);
    if (listeners.size > 0) return;
    socket?.close();
    socket = undefined;
    lose("connecting");
  };
}

function receive(frame: unknown): void {
  if (!v.is(ChangesFrame, frame)) return;
  correctClock(frame.serverTime);
  const runsChanged = frame.runsVersion !== lastFrame?.runsVersion;
  const approvalsChanged = frame.approvalsVersion !== lastFrame?.approvalsVersion;
  lastFrame = frame;
  if (!runsChanged && !approvalsChanged) return;
  publish({
    connection: "live",
    runsVersion: state.runsVersion + Number(runsChanged && !document.hidden),
    backgroundRunsVersion: state.backgroundRunsVersion + Number(runsChanged),
    approvalsVersion: state.approvalsVersion + Number(approvalsChanged),
  });
}

/** A restarted server counts from the start again, so its versions cannot be compared with the old ones. */
function lose(connection: ChangesState["connection"]): void {
  lastFrame = undefined;
  publish({ ...state, connection });
}

function publish(next: ChangesState): void {
  state = next;
  for (const listener of listeners) listener();
}
