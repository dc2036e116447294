import { backoffMs } from "./backoff";
import { readBearer, writeBearer } from "./bearer";
import { savedRun } from "./saved-run";

/** The server sends a frame at least every five seconds, so a longer silence is a dead connection. */
const SILENCE_LIMIT_MS = 15_000;
/** How the server closes a connection whose token has expired or been revoked. */
const TOKEN_LAPSED = 4401;

export interface SocketOptions {
  /** Asked again for each attempt, so that it can name the newest cursor. */
  readonly path: () => string;
  /** One message's frames, not yet validated; `undefined` for a message that is no JSON array. */
  readonly onFrames: (frames: readonly unknown[] | undefined) => void;
  /** The connection was lost, or an attempt failed. `failures` counts those in a row. */
  readonly onDown?: (failures: number) => void;
  /** The page was hidden and the connection closed, or it was shown and is connecting again. */
  readonly onPause?: (paused: boolean) => void;
  readonly staysOpenWhileHidden?: boolean;
}

/** A WebSocket that reconnects with backoff, and by default is closed while the page is hidden. */
export class ReconnectingSocket {
  private socket: WebSocket | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private failures = 0;
  private readonly listening = new AbortController();

  constructor(private readonly options: SocketOptions) {
    // An exported file has no server, and never changes.
    if (savedRun !== undefined) this.listening.abort();
    const { signal } = this.listening;
    const followVisibility = (): void => {
      this.reconnect();
      options.onPause?.(document.hidden);
    };
    document.addEventListener("visibilitychange", followVisibility, { signal });
    window.addEventListener("online", () => this.reconnect(), { signal });
    window.addEventListener("offline", () => this.fail(), { signal });
    this.reconnect();
  }

  /** Drops the current connection and tries again at once. */
  reconnect(): void {
    this.disconnect();
    if ((document.hidden && !this.options.staysOpenWhileHidden) || this.listening.signal.aborted) return;
    const url = `${location.origin.replace(/^http/, "ws")}${this.options.path()}`;
    const bearer = readBearer();
    this.socket = new WebSocket(url, ["runtower", `bearer.${base64Url(bearer ?? "")}`]);
    this.socket.onclose = ({ code }) =>
      code === TOKEN_LAPSED && bearer === readBearer() ? writeBearer(null) : this.fail();
    this.socket.onmessage = (message) => {
      this.failures = 0;
      this.watchForSilence();
      this.options.onFrames(parseFrames(message.data));
    };
    this.watchForSilence();
  }

  close(): void {
    this.listening.abort();
    this.disconnect();
  }

  private fail(): void {
    this.disconnect();
    this.timer = setTimeout(() => this.reconnect(), backoffMs(this.failures));
    this.failures += 1;
    this.options.onDown?.(this.failures);
  }

  private watchForSilence(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.fail(), SILENCE_LIMIT_MS);
  }

  private disconnect(): void {
    clearTimeout(this.timer);
    const socket = this.socket;
    this.socket = undefined;
    if (socket === undefined) return;
    socket.onclose = null;
    socket.onmessage = null;
    // Closing in mid-handshake makes the browser log a warning.
    if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
    else socket.close();
  }
}

function parseFrames(message: unknown): readonly unknown[] | undefined {
  try {
    const frames: unknown = JSON.parse(String(message));
    return Array.isArray(frames) ? frames : undefined;
  } catch {
    return undefined;
  }
}

function base64Url(text: string): string {
  const bytes = String.fromCharCode(...new TextEncoder().encode(text));
  return btoa(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
