// For tests/test_agentskit.py. The runtime is a stand-in that sends events in the order of AgentsKit's source.

import { setImmediate as turn } from "node:timers/promises";
import { connect, RunStopped } from "runtower";
import { observer, onConfirm, runAgent } from "runtower/agentskit";

connect();
const { on } = observer();
const confirm = onConfirm();

/** Each call is one step's tool. */
async function runtime(calls, signal) {
  for (const [index, call] of [...calls, undefined].entries()) {
    if (signal.aborted) return on({ type: "run-aborted" });
    on({ type: "agent:step", step: index + 1, action: index ? "tool-result-loop" : "initial" });
    on({ type: "llm:start", messageCount: index + 1 });
    await turn();
    on({ type: "llm:end", content: "Fine.", usage: { promptTokens: 10, completionTokens: 2 }, durationMs: 1 });
    if (!call || (call.requiresConfirmation && !(await confirm(call)))) continue;
    on({ type: "tool:start", name: call.name, args: call.args });
    const result = await call.execute(signal).catch((error) => {
      on({ type: "error", error });
      return `Error: ${error.message}`;
    });
    on({ type: "tool:end", name: call.name, result, durationMs: 1 });
  }
}

const look = { name: "look", args: {}, execute: () => Promise.reject(new RangeError("no such shelf")) };
const delegate = {
  name: "delegate_finder",
  args: {},
  async execute(signal) {
    on({ type: "agent:delegate:start", name: "finder", task: "Find the tea", depth: 1 });
    await runtime([look], signal);
    on({ type: "progress", label: "index", status: "error", detail: "disk full" });
    on({ type: "agent:delegate:end", name: "finder", result: "None", durationMs: 1, depth: 1 });
    return "None";
  },
};
const pay = (order) => ({
  name: "pay",
  args: { order },
  requiresConfirmation: true,
  execute: async () => console.log(`paid ${order}`),
});

const runs = ["tea", "cake", "jam"].map((order) =>
  runAgent(order, (signal) => runtime([delegate, pay(order)], signal)).catch((error) => {
    if (!(error instanceof RunStopped)) throw error;
  }),
);
await Promise.all(runs);
