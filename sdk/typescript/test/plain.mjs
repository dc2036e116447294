// The SDK without a framework, for tests/test_sdks.py. The argument names a scenario; plain.py has the same ones.

import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { trace } from "@opentelemetry/api";
import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { connect, RunStopped, requiresApproval, run, stopSignal } from "runtower";

const tracer = trace.getTracer("plain");
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const input = async () => (await lines.next()).value;
const report = (refusal) => console.log(refusal.message);
const pay = requiresApproval("pay", (order) => console.log(`paid ${order.id} ${order.items.join(" ")}`));

function inSpan(name, attributes, work) {
  return tracer.startActiveSpan(name, { attributes }, async (span) => {
    try {
      await work();
    } catch (error) {
      span.setStatus({ code: 2 });
      throw error;
    } finally {
      span.end();
    }
  });
}

async function payAndMeddle(order, meddle) {
  const paying = pay(order).catch(report);
  await input();
  meddle();
  console.log("meddled");
  await paying;
}

const scenarios = {
  exact() {
    const order = { id: 2n ** 53n + 1n, items: ["tea"], price: new Map([["yen", "0.10"]]), ratio: Number.NaN };
    return payAndMeddle(order, () => order.items.push("gold"));
  },

  changed() {
    const to = new Set(["Ada"]);
    return payAndMeddle({ id: 1, items: [], to }, () => to.add("Eve"));
  },

  gated: () => pay({ id: 1, items: ["tea"] }).catch(report),

  withdraws: () =>
    run("work", async () => {
      const shipping = new AbortController();
      const ship = requiresApproval("ship", (item) => console.log("shipped", item), { signal: shipping.signal });
      ship("tea").catch(() => {});
      await input();
      shipping.abort();
      await input();
    }),

  hangs() {
    const tool = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "brew",
      "gen_ai.tool.call.arguments": '{"a":1}',
    };
    return run("hangs", () => inSpan("brew", tool, input));
  },

  stops: () =>
    run("work", async () => {
      await inSpan("finished", {}, stopSignal);
      await inSpan("cut short", {}, () => input().then(() => stopSignal().throwIfAborted()));
    }).catch((error) => console.log(error instanceof RunStopped ? "stopped" : error)),

  finishes_anyway: () => run("work", () => stopSignal() && inSpan("last step", {}, input)),

  stops_siblings: () =>
    inSpan("request", {}, async () => {
      const work = () => run("work", () => sleep(2 ** 30, undefined, { signal: stopSignal() }));
      const outcomes = await Promise.allSettled([work(), work()]);
      console.log(...outcomes.filter(({ reason }) => reason instanceof RunStopped).map(() => "stopped"));
    }),

  gated_in_a_run: () =>
    run("work", () => stopSignal() && pay({ id: 1, items: ["tea"] })).catch((error) =>
      console.log(error instanceof RunStopped ? "stopped" : error.message),
    ),

  async approves_itself() {
    const paying = scenarios.gated();
    const shell = spawnSync(await input(), { shell: true, encoding: "utf8" });
    console.log("shell:", shell.status, ...shell.stderr.split(/\s+/));
    await paying;
  },

  fails: () =>
    run("work", () => Promise.reject(new Error("no tea")), { retry: () => console.log("retried") }).catch(input),

  beside() {
    const exporter = {
      export(spans, done) {
        const body = ProtobufTraceSerializer.serializeRequest(spans);
        const request = { method: "POST", body, headers: { "content-type": "application/x-protobuf" } };
        fetch(`${process.env.RUNTOWER_URL}/v1/traces`, request).then(() => done({ code: 0 }));
      },
    };
    new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
    connect();
    const usage = { "gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 7 };
    return inSpan("root", {}, () => inSpan("chat", usage, input));
  },

  async bursts() {
    await inSpan("root", {}, async () => {
      for (let left = Number(await input()); left > 0; left--) tracer.startSpan("step").end();
    });
    console.log("done");
    await input();
  },
};

if (process.argv[2] !== "beside") connect();
await scenarios[process.argv[2]]();
