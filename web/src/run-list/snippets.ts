import type { Session } from "../api/schema.gen";

export type SetupKind = "environment" | "python" | "node";

export interface SetupStep {
  readonly title: string;
  readonly code: string;
}

/** Exporters wait five seconds between batches unless told otherwise, which would make a live run look stuck. */
const BATCH_DELAY_MS = 200;

const PYTHON = `from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()`;

const NODE = `import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

const provider = new NodeTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
process.once("beforeExit", () => provider.shutdown());

// With the Vercel AI SDK, pass experimental_telemetry: { isEnabled: true } to each call.`;

export function setupSteps(
  kind: SetupKind,
  { endpoint, needsIngestKey }: Pick<Session, "endpoint" | "needsIngestKey">,
  projectId?: string,
): SetupStep[] {
  const headers = [
    ...(needsIngestKey ? ["Authorization=Bearer%20$RUNTOWER_KEY"] : []),
    // The project comes from the page's address, and this text is pasted into a shell.
    ...(projectId && projectId !== "default" && /^[\w.-]+$/.test(projectId) ? [`x-runtower-project=${projectId}`] : []),
  ];
  const variables = [
    `OTEL_EXPORTER_OTLP_ENDPOINT='${endpoint.replaceAll("'", "%27")}'`,
    "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
    `OTEL_BSP_SCHEDULE_DELAY=${BATCH_DELAY_MS}`,
    ...(headers.length > 0 ? [`OTEL_EXPORTER_OTLP_HEADERS="${headers.join(",")}"`] : []),
  ];
  const environment = {
    title: needsIngestKey ? "Point it here, with the server's ingest key in RUNTOWER_KEY" : "Point it here",
    code: variables.map((variable) => `export ${variable}`).join("\n"),
  };
  if (kind === "environment") return [environment];
  const [install, code] =
    kind === "python"
      ? ["pip install pydantic-ai opentelemetry-sdk opentelemetry-exporter-otlp-proto-http", PYTHON]
      : ["npm install @opentelemetry/sdk-trace-node @opentelemetry/exporter-trace-otlp-http", NODE];
  return [{ title: "Install the exporter", code: install }, { title: "Run this before your agent", code }, environment];
}
