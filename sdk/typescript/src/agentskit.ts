// The adapter for AgentsKit. Its events carry no ids, so each becomes part of the run that is at work when it is sent.

import { type Attributes, context, createContextKey, type Span, trace } from "@opentelemetry/api";
import { describe } from "./action.js";
import { NotApproved } from "./approval.js";
import { type GateOptions, requiresApproval } from "./gate.js";
import { type RunOptions, recordFailure, run, stopSignal } from "./run.js";
import { STOPPED } from "./stopping.js";

/** AgentsKit's `AgentEvent`, as far as it is read here. */
export interface AgentEvent {
  readonly type: string;
  readonly name?: string;
  readonly model?: string;
  readonly step?: number;
  readonly messageCount?: number;
  readonly latencyMs?: number;
  readonly content?: string;
  readonly usage?: { readonly promptTokens: number; readonly completionTokens: number };
  readonly args?: unknown;
  readonly task?: string;
  readonly result?: string;
  readonly label?: string;
  readonly status?: string;
  readonly detail?: string;
  readonly error?: unknown;
}

type Role = "agent" | "step" | "model" | "tool";

const TREE = createContextKey("runtower agentskit");
let hasWarned = false;

/** Makes one `runtime.run` into a run. Pass the signal on, so that an operator can stop it. */
export function runAgent<T>(
  name: string,
  work: (signal: AbortSignal) => T | Promise<T>,
  options: RunOptions = {},
): Promise<T> {
  const inTree = async (): Promise<T> => {
    const tree = new Tree((trace.getActiveSpan() as Span).setAttributes(agent(name)));
    const signal = stopSignal() as AbortSignal;
    try {
      const result = await context.with(context.active().setValue(TREE, tree), () => work(signal));
      // An aborted runtime returns as if it had finished.
      signal.throwIfAborted();
      return result;
    } finally {
      tree.endFrom(1);
    }
  };
  return run(name, inTree, options);
}

/** For the runtime's `observers`. One serves any number of runs at once. */
export function observer(): { readonly name: string; readonly on: (event: AgentEvent) => void } {
  const on = (event: AgentEvent): void => {
    const tree = activeTree();
    if (tree) tree.read(event);
    else if (!hasWarned) process.emitWarning("Runtower sees an AgentsKit run only inside runAgent()");
    hasWarned ||= !tree;
  };
  return { name: "runtower", on };
}

/** For the runtime's `onConfirm`. It is true only if an operator approved the call. */
export function onConfirm(
  options: GateOptions = {},
): (call: { readonly name: string; readonly args?: unknown }) => Promise<boolean> {
  return async ({ name, args }) => {
    const span = activeTree()?.innermost;
    const ask = requiresApproval(name, (_args: unknown) => true, options);
    try {
      return await context.with(span ? trace.setSpan(context.active(), span) : context.active(), () => ask(args ?? {}));
    } catch (error) {
      if (error instanceof NotApproved || stopSignal()?.aborted || options.signal?.aborted) return false;
      throw error;
    }
  };
}

/** The spans that are open in one run: agent > step > model call or tool > delegate, and so on. */
class Tree {
  readonly #open: { readonly role: Role; readonly span: Span; error?: unknown }[];

  constructor(root: Span) {
    this.#open = [{ role: "agent", span: root }];
  }

  get innermost(): Span | undefined {
    return this.#open.at(-1)?.span;
  }

  read(event: AgentEvent): void {
    const { type, name = "" } = event;
    if (type === "agent:step") {
      this.endFrom(this.#placeOf("agent") + 1);
      this.#start("step", `Step ${event.step}`, {});
    } else if (type === "llm:start") {
      const attributes = { "gen_ai.request.model": event.model, "agentskit.message_count": event.messageCount };
      this.#start("model", "chat", { "gen_ai.operation.name": "chat", ...attributes });
    } else if (type === "llm:first-token") {
      this.innermost?.setAttribute("gen_ai.response.time_to_first_chunk", (event.latencyMs ?? 0) / 1000);
    } else if (type === "llm:end") {
      const reply = [{ role: "assistant", parts: [{ type: "text", content: event.content }] }];
      this.#end("model", {
        "gen_ai.output.messages": event.content ? JSON.stringify(reply) : undefined,
        "gen_ai.usage.input_tokens": event.usage?.promptTokens,
        "gen_ai.usage.output_tokens": event.usage?.completionTokens,
      });
    } else if (type === "tool:start") {
      const attributes = { "gen_ai.tool.name": name, "gen_ai.tool.call.arguments": asJson(event.args) };
      this.#start("tool", name, { "gen_ai.operation.name": "execute_tool", ...attributes });
    } else if (type === "tool:end") this.#end("tool", { "gen_ai.tool.call.result": event.result });
    else if (type === "agent:delegate:start")
      this.#start("agent", name, { ...agent(name), "gen_ai.task.input": event.task });
    else if (type === "agent:delegate:end") this.#end("agent", { "gen_ai.task.output": event.result });
    else if (type === "error") this.#fail(event.error);
    else if (type === "run-aborted")
      for (const { span } of this.#open.slice(this.#placeOf("agent"))) span.setAttribute(STOPPED, true);
    else if (type === "progress" && event.status === "error")
      this.#addFailedRow(event.label ?? type, event.detail ?? "It failed");
    else {
      const { messageCount, status, detail } = event;
      const attributes = { "agentskit.message_count": messageCount, "agentskit.status": status };
      this.innermost?.addEvent(event.label ?? type, { ...attributes, "agentskit.detail": detail });
    }
  }

  endFrom(place: number): void {
    for (const { span } of this.#open.splice(place).reverse()) span.end();
  }

  #start(role: Role, name: string, attributes: Attributes): void {
    const parent = trace.setSpan(context.active(), this.innermost as Span);
    this.#open.push({ role, span: trace.getTracer("runtower").startSpan(name, { attributes }, parent) });
  }

  #end(role: Role, attributes: Attributes): void {
    const place = this.#placeOf(role);
    const ended = this.#open[place];
    if (place < 1 || !ended) return;
    ended.span.setAttributes(attributes);
    // A delegate that throws has no end of its own, and its error came while one of its steps was innermost.
    const delegate = this.#open[place + 1];
    if (delegate?.role === "agent" && role === "tool")
      for (const { span } of [ended, delegate]) recordFailure(span, delegate.error ?? "The delegate did not finish");
    this.endFrom(place);
  }

  #fail(error: unknown): void {
    const [innermost, owner] = [this.#open.at(-1), this.#open[this.#placeOf("agent")]];
    // The failure of a delegate's model is told once more as it leaves the delegate.
    const isEcho = owner?.error !== undefined;
    if (owner && innermost?.role === "model") owner.error = error;
    if (innermost?.role === "model" || innermost?.role === "tool") recordFailure(innermost.span, error);
    else if (!isEcho) this.#addFailedRow("error", error);
  }

  #addFailedRow(name: string, error: unknown): void {
    this.#start("step", name, {});
    recordFailure(this.innermost as Span, error);
    this.endFrom(this.#open.length - 1);
  }

  #placeOf(role: Role): number {
    return this.#open.findLastIndex((open) => open.role === role);
  }
}

function activeTree(): Tree | undefined {
  return context.active().getValue(TREE) as Tree | undefined;
}

function agent(name: string): Attributes {
  return { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name };
}

/** Arguments that JSON cannot hold must not cost the span. */
function asJson(value: unknown): string {
  try {
    return describe(value);
  } catch (error) {
    return `(${(error as Error).message})`;
  }
}
