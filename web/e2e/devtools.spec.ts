import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, test } from "./support/fixtures";
import { spanId, Trace } from "./support/spans";

// The consumer knows only what AgentsKit's documentation says: open an EventSource, and parse each message.
const DASHBOARD = `<!doctype html><title>Dashboard</title><link rel="icon" href="data:,"><script>
  const envelopes = [];
  new EventSource(location.hash.slice(1)).onmessage = (message) => envelopes.push(JSON.parse(message.data));
</script>`;

interface Envelope {
  readonly type: string;
  readonly seq?: number;
  readonly at?: number;
  readonly serverId?: string;
  readonly event?: { readonly type: string };
}

test("an EventSource on another origin gets hello, the replay, replay-end and then live events", async ({
  server,
  page,
  expectedErrors,
}) => {
  const site = createServer((_request, response) => response.setHeader("Content-Type", "text/html").end(DASHBOARD));
  await new Promise<void>((listening) => site.listen(0, "127.0.0.1", listening).unref());
  const origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
  await server.restart({ RUNTOWER_ALLOWED_ORIGIN: origin });
  const trace = new Trace();
  const secret = "Authorization: Bearer abcdefghijklmnop0123456789";
  await server.send([
    trace.agent("triage", { id: 1, start: 0, end: null }),
    trace.model("gpt-4o", { id: 2, parent: 1, start: 1, end: 11, tokens: [30, 5], input: "Hi", output: "Asking" }),
  ]);

  const token = readFileSync(join(server.dataDir, "read-token"), "utf8").trim();
  await page.goto(`${origin}/#${server.url}/agentskit/devtools?token=${token}`);
  const received = async (count: number): Promise<Envelope[]> => {
    await expect.poll(() => page.evaluate("envelopes.length")).toBe(count);
    return page.evaluate("envelopes");
  };
  await received(4);
  await server.send([
    trace.tool("look", { id: 4, parent: 3, start: 20, end: 25, input: { note: secret }, error: "no shelf" }),
    trace.agent("finder", { id: 3, parent: 1, start: 20, end: 25 }),
  ]);
  await received(9);
  await server.send([trace.agent("triage", { id: 1, start: 0, end: 40, attributes: { "runtower.stopped": true } })]);

  const envelopes = await received(10);
  const event = (seq: number, span: [number, number] | undefined, fields: object): object => {
    const ids = span && { spanId: spanId(span[0]), parentSpanId: spanId(span[1]) };
    const all = { ...fields, ...ids, runId: trace.id, projectId: "default" };
    return { type: "agent-event", seq, at: expect.any(Number), event: all };
  };
  const usage = { promptTokens: 30, completionTokens: 5 };
  expect(envelopes).toEqual([
    { type: "hello", protocol: 1, serverId: expect.any(String), since: expect.stringMatching(/^\d{4}-.*\.\d{3}Z$/) },
    event(1, [2, 1], { type: "llm:start", model: "gpt-4o", messageCount: 1 }),
    event(2, [2, 1], { type: "llm:end", content: "Asking", usage, durationMs: 10 }),
    { type: "replay-end", seq: 2 },
    event(3, [3, 1], { type: "agent:delegate:start", name: "finder", task: "", depth: 1 }),
    event(4, [4, 3], { type: "tool:start", name: "look", args: { note: expect.stringContaining("[REDACTED:") } }),
    event(5, [4, 3], { type: "error", error: { name: "Error", message: "no shelf" } }),
    event(6, [4, 3], { type: "tool:end", name: "look", result: "Error: no shelf", durationMs: 5 }),
    event(7, [3, 1], { type: "agent:delegate:end", name: "finder", result: "", durationMs: 5, depth: 1 }),
    event(8, undefined, { type: "run-aborted" }),
  ]);

  // The browser comes back by itself, with an id that the new start must not take for one of its own.
  expectedErrors.push(/ERR_(INCOMPLETE_CHUNKED_ENCODING|CONNECTION_(REFUSED|RESET))/);
  await server.restart({ RUNTOWER_ALLOWED_ORIGIN: origin });
  const [hello, replayEnd] = (await received(12)).slice(10);
  expect(hello?.serverId).not.toBe(envelopes[0]?.serverId);
  expect(replayEnd).toEqual({ type: "replay-end", seq: 0 });
  site.close();
});
