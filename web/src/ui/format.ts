import type { RunCost, RunSource, Usage } from "../api/schema.gen";

export const NOT_REPORTED = "Not reported";
export const UNPRICED_NOTE = "No price is known for the model. A [[price]] in the settings gives it one";

export const SOURCE_LABELS: Readonly<Record<RunSource, string>> = {
  logs: "Log records",
  opentelemetry: "OpenTelemetry",
  sdk: "SDK",
  demo: "Demo",
  "coding-agent": "Coding agent",
};

/** `40ms`, `3.9s`, `1m 56s`, `2h 5m`. Each bound is where rounding would reach the next unit. */
export function formatDuration(ms: number): string {
  if (ms <= 0) return "0ms";
  if (ms < 0.0005) return "<1µs";
  if (ms < 0.9995) return `${Math.round(ms * 1000)}µs`;
  if (ms < 9.95) return `${Number(ms.toFixed(1))}ms`;
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 1440) return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
  const hours = Math.round(minutes / 60);
  return `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** `1,284`. Written out because the first `Intl` call costs tens of milliseconds on the way to the first paint. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** `1 error`, `2 errors`. */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** `412`, `14.1k`, `2.1M`. */
export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  if (tokens < 999_950) return `${(tokens / 1e3).toFixed(1)}k`;
  if (tokens < 999_950_000) return `${(tokens / 1e6).toFixed(1)}M`;
  return `${(tokens / 1e9).toFixed(1)}B`;
}

/** `$0.197`. A cost above zero never reads as zero. */
export function formatCost(usd: number): string {
  if (usd === 0) return "$0";
  if (usd < 0.0001) return "<$0.0001";
  if (usd < 0.001) return `$${usd.toFixed(4)}`;
  if (usd < 10) return `$${usd.toFixed(3)}`;
  return usd < 1000 ? `$${usd.toFixed(2)}` : `$${formatCount(usd)}`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${Math.round(bytes)} B`;
  return bytes < 999_950 ? `${(bytes / 1e3).toFixed(1)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** `10:36:02` in the viewer's zone, after the date unless that is today. */
export function formatTime(time: string | number, nowMs: number = Date.now()): string {
  const date = new Date(time);
  const today = new Date(nowMs);
  const clock = [date.getHours(), date.getMinutes(), date.getSeconds()]
    .map((part) => String(part).padStart(2, "0"))
    .join(":");
  if (date.toDateString() === today.toDateString()) return clock;
  const year = date.getFullYear() === today.getFullYear() ? "" : ` ${date.getFullYear()}`;
  return `${MONTHS[date.getMonth()]} ${date.getDate()}${year}, ${clock}`;
}

/** Input plus output, or `null` if neither was reported. */
export function totalTokens(usage: Usage | null | undefined): number | null {
  if (usage?.inputTokens == null && usage?.outputTokens == null) return null;
  return (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
}

/** A lower bound while some calls are unpriced; `null` if none is priced. */
export function totalCost(cost: RunCost): number | null {
  if (cost.reportedUsd === null && cost.estimatedUsd === null) return null;
  return (cost.reportedUsd ?? 0) + (cost.estimatedUsd ?? 0);
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose.
const INVISIBLE = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

/** Shows control characters, and those that would reorder the text around them. Tabs and line ends stay. */
export function visibleText(text: string): string {
  return text.replace(INVISIBLE, (character) => {
    const code = character.charCodeAt(0);
    if (code < 0x20) return String.fromCharCode(0x2400 + code);
    return code === 0x7f ? "\u2421" : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}
