import { randomBytes } from "node:crypto";

type AttributeValue = string | number | bigint | boolean;
type Attributes = Record<string, AttributeValue | undefined>;

export interface OtlpSpan {
  readonly traceId: string;
  readonly spanId: string;
  readonly [field: string]: unknown;
}

export interface SpanOptions {
  /** A small number stands for the id that `spanId` makes of it. */
  readonly id: number;
  readonly parent?: number;
  /** Milliseconds after the trace's start. The default is the id. */
  readonly start?: number;
  /** `null` for a span that is still running. The default is 100 ms after its start. */
  readonly end?: number | null;
  /** Fails the span with this message. */
  readonly error?: string;
  readonly attributes?: Attributes;
  readonly events?: readonly { name: string; at: number; attributes?: Attributes }[];
}

interface ModelOptions extends SpanOptions {
  /** Input, then output. */
  readonly tokens?: readonly [number, number];
  /** Text for one message, or whole GenAI messages. */
  readonly input?: string | readonly unknown[];
  readonly output?: string | readonly unknown[];
}

interface ToolOptions extends SpanOptions {
  /** A string is sent as it is, anything else as JSON. */
  readonly input?: unknown;
  readonly output?: unknown;
}

export function spanId(id: number): string {
  return id.toString(16).padStart(16, "0");
}

/** Builds the spans of one trace in the OpenTelemetry GenAI convention. */
export class Trace {
  readonly id = randomBytes(16).toString("hex");

  constructor(readonly startMs: number = Date.now() - 60_000) {}

  span(name: string, options: SpanOptions, conventional: Attributes = {}): OtlpSpan {
    const { id, parent, start = id, end = start + 100, error, events = [] } = options;
    return {
      traceId: this.id,
      spanId: spanId(id),
      parentSpanId: parent === undefined ? undefined : spanId(parent),
      name,
      startTimeUnixNano: this.nanoseconds(start),
      endTimeUnixNano: end === null ? "0" : this.nanoseconds(end),
      status: error === undefined ? undefined : { code: 2, message: error },
      attributes: keyValues({ ...conventional, ...options.attributes }),
      events: events.map((event) => ({
        name: event.name,
        timeUnixNano: this.nanoseconds(event.at),
        attributes: keyValues(event.attributes ?? {}),
      })),
    };
  }

  agent(name: string, options: SpanOptions): OtlpSpan {
    return this.span(`invoke_agent ${name}`, options, {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": name,
    });
  }

  model(name: string, options: ModelOptions): OtlpSpan {
    return this.span(`chat ${name}`, options, {
      "gen_ai.operation.name": "chat",
      "gen_ai.request.model": name,
      "gen_ai.usage.input_tokens": options.tokens?.[0],
      "gen_ai.usage.output_tokens": options.tokens?.[1],
      "gen_ai.input.messages": messages("user", options.input),
      "gen_ai.output.messages": messages("assistant", options.output),
    });
  }

  tool(name: string, options: ToolOptions): OtlpSpan {
    return this.span(`execute_tool ${name}`, options, {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.arguments": asText(options.input),
      "gen_ai.tool.call.result": asText(options.output),
    });
  }

  private nanoseconds(offsetMs: number): string {
    return String(BigInt(this.startMs) * 1_000_000n + BigInt(Math.round(offsetMs * 1e6)));
  }
}

export function exportRequest(spans: readonly OtlpSpan[], resource: Attributes = {}): unknown {
  const attributes = keyValues({ "service.name": "storefront", ...resource });
  return { resourceSpans: [{ resource: { attributes }, scopeSpans: [{ scope: { name: "e2e" }, spans }] }] };
}

function messages(role: string, content: string | readonly unknown[] | undefined): string | undefined {
  return asText(typeof content === "string" ? [{ role, parts: [{ type: "text", content }] }] : content);
}

function asText(value: unknown): string | undefined {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function keyValues(attributes: Attributes): unknown[] {
  return Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined ? [] : [{ key, value: anyValue(value) }],
  );
}

function anyValue(value: AttributeValue): unknown {
  if (typeof value === "string") return { stringValue: value };
  if (typeof value === "boolean") return { boolValue: value };
  return typeof value === "bigint" || Number.isInteger(value) ? { intValue: String(value) } : { doubleValue: value };
}
