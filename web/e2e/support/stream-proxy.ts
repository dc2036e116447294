import type { Page, WebSocketRoute } from "@playwright/test";

export interface WireFrame {
  readonly type: string;
  readonly sequence?: number;
  readonly cursor?: string;
  readonly serverTime?: string;
  readonly data?: { readonly id?: string };
}

const RUN_EVENTS = /\/agent-runs\/\w+\/events/;

/** Sits between the page and the real server's stream of a run, and may tamper with it. */
export class StreamProxy {
  /** Gives the frames to pass on, for each message from the server. */
  tamper: (frames: WireFrame[]) => unknown[] = (frames) => frames;
  refusing = false;
  /** The cursor that each connection asked to resume after. */
  readonly resumedAfter: string[] = [];
  /** Every frame from the server, before tampering. */
  readonly seen: WireFrame[] = [];
  isOpen = false;
  snapshots = 0;
  deltaPages = 0;
  private socket: WebSocketRoute | undefined;

  static async install(page: Page): Promise<StreamProxy> {
    const proxy = new StreamProxy();
    page.on("request", (request) => {
      if (request.url().includes("encoding=compact")) proxy.snapshots += 1;
      if (RUN_EVENTS.test(request.url())) proxy.deltaPages += 1;
    });
    await page.routeWebSocket(RUN_EVENTS, (socket) => proxy.accept(socket));
    return proxy;
  }

  send(frames: readonly unknown[]): void {
    this.socket?.send(JSON.stringify(frames));
  }

  cut(): void {
    void this.socket?.close({ code: 1011 });
    this.socket = undefined;
    this.isOpen = false;
  }

  private accept(socket: WebSocketRoute): void {
    this.socket = socket;
    if (this.refusing) {
      this.cut();
      return;
    }
    this.resumedAfter.push(new URL(socket.url()).searchParams.get("after") ?? "");
    this.isOpen = true;
    const server = socket.connectToServer();
    server.onMessage((message) => {
      if (this.socket !== socket) return;
      const frames: WireFrame[] = JSON.parse(String(message));
      this.seen.push(...frames);
      this.send(this.tamper(frames));
    });
    socket.onClose(() => {
      if (this.socket === socket) this.isOpen = false;
      void server.close();
    });
  }
}

/** Leaves the page's requests for delta pages unanswered, so that a gap stays open. */
export async function stallDeltaPages(page: Page): Promise<void> {
  await page.route(RUN_EVENTS, () => {});
}

/** Replaces each event on the page's delta pages. */
export async function tamperWithDeltaPages(page: Page, change: (frame: WireFrame) => unknown): Promise<void> {
  await page.route(RUN_EVENTS, async (route) => {
    const body = await (await route.fetch()).json();
    await route.fulfill({ json: { ...body, items: body.items.map(change) } });
  });
}
