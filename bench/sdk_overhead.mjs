// What the TypeScript SDK adds to each span, with the server at RUNTOWER_URL up and down. Build the SDK first.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, flush } from "../sdk/typescript/dist/index.js";

const fromSdk = createRequire(new URL("../sdk/typescript/", import.meta.url));
const { ROOT_CONTEXT, trace } = fromSdk("@opentelemetry/api");
const { NodeTracerProvider } = fromSdk("@opentelemetry/sdk-trace-node");

const [WARM_UP, ROUNDS, SPANS] = [10, 25, 200];
const attributes = {
  "gen_ai.operation.name": "execute_tool",
  "gen_ai.tool.call.arguments": JSON.stringify({ text: "tea ".repeat(250) }),
};

/** Node has one thread, so this counts all the time that the event loop is busy: encoding and sending too. */
async function busyMicroseconds(provider) {
  const tracer = provider.getTracer("bench");
  const rounds = [];
  for (let round = 0; round < WARM_UP + ROUNDS; round++) {
    const before = performance.eventLoopUtilization();
    const root = tracer.startSpan("run");
    const inRun = trace.setSpan(ROOT_CONTEXT, root);
    for (let span = 1; span < SPANS; span++) tracer.startSpan("tool", { attributes }, inRun).end();
    root.end();
    await sleep(50);
    rounds.push((performance.eventLoopUtilization(before).active * 1000) / SPANS);
  }
  return rounds.slice(WARM_UP).sort((a, b) => a - b)[ROUNDS >> 1];
}

const rounded = (value) => Math.round(value * 10) / 10;
const [, script, url] = process.argv;
const plain = await busyMicroseconds(new NodeTracerProvider());
if (url) {
  const spanProcessors = [connect({ url, project: "sdk-overhead", attach: false })];
  const connected = await busyMicroseconds(new NodeTracerProvider({ spanProcessors }));
  console.log(JSON.stringify({ addedUs: rounded(connected - plain), delivered: await flush() }));
} else {
  if (!process.env.RUNTOWER_URL) throw new Error("set RUNTOWER_URL to a running server");
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const closed = `http://127.0.0.1:${listener.address().port}`;
  listener.close();
  // A process connects once, so each case has its own.
  const [down, up] = [closed, process.env.RUNTOWER_URL].map((at) =>
    JSON.parse(execFileSync(process.execPath, [script, at])),
  );
  console.log(JSON.stringify({ sdk: "typescript", plainUs: rounded(plain), up, down }));
}
