// The adapter for the Vercel AI SDK, whose own telemetry makes the spans.

import { trace } from "@opentelemetry/api";
import { type TextStreamPart, type ToolSet, wrapLanguageModel } from "ai";
import { streamText } from "./connection.js";
import { type GateOptions, requiresApproval } from "./gate.js";
import { stopSignal } from "./run.js";

type Model = Parameters<typeof wrapLanguageModel>[0]["model"];

/** Settings for `generateText` or `streamText`: telemetry under the agent's name, and the run's stop signal. */
export function controlled(agent: string) {
  // The framework may have a newer copy of the OpenTelemetry API, which would silently ignore our provider.
  const telemetry = { isEnabled: true, functionId: agent, tracer: trace.getTracer("ai") };
  return { abortSignal: stopSignal(), experimental_telemetry: telemetry };
}

/** Makes each of these tools wait for approval. A refusal reaches the model as the tool's error. */
export function withApproval<Tools extends ToolSet>(tools: Tools, options: Omit<GateOptions, "signal"> = {}): Tools {
  const gated = Object.entries(tools).map(([name, tool]) => {
    const { execute } = tool;
    if (!execute) throw new TypeError(`${name} has no execute function, so there is nothing to hold back`);
    const gatedExecute: typeof execute = (input, call) => {
      const work = (approved: unknown) => finalResult(execute.call(tool, approved as never, call));
      return requiresApproval(name, work, { ...options, signal: call.abortSignal })(input);
    };
    return [name, { ...tool, execute: gatedExecute }];
  });
  return Object.fromEntries(gated);
}

/** Shows the model's text on its span while `streamText` generates it. */
export function withLiveText(model: Model): Model {
  return wrapLanguageModel({
    model,
    middleware: {
      specificationVersion: "v3",
      async wrapStream({ doStream }) {
        const span = trace.getActiveSpan();
        const result = await doStream();
        const stream = result.stream.pipeThrough(
          new TransformStream({
            transform(part, controller) {
              if (part.type === "text-delta") streamText(part.delta, span);
              controller.enqueue(part);
            },
          }),
        );
        return { ...result, stream };
      },
    },
  });
}

/** Reads a `streamText` result to its end. Unlike `result.text`, it rejects when any step fails or is aborted. */
export async function finalText<Tools extends ToolSet>(result: {
  readonly fullStream: AsyncIterable<TextStreamPart<Tools>>;
  readonly text: PromiseLike<string>;
}): Promise<string> {
  let failure: { readonly error: unknown } | undefined;
  // Read on after a failure, because the framework ends its spans only when the stream closes.
  for await (const part of result.fullStream) {
    if (part.type === "error") failure ??= part;
    if (part.type === "abort") failure ??= { error: new DOMException(part.reason, "AbortError") };
  }
  if (failure) throw failure.error;
  return result.text;
}

/** A tool may yield preliminary results, and its last one counts. */
async function finalResult(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>);
  return last;
}
