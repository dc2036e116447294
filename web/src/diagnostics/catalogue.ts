import type { ClientMetric } from "../api/schema.gen";

/** A `count` is added up. The others are distributions. */
export type MetricUnit = "ms" | "level" | "bytes" | "count";

type Entry = readonly [group: string, label: string, unit: MetricUnit];

export const METRICS: Readonly<Record<ClientMetric, Entry>> = {
  snapshot_to_trace_ms: ["Speed", "Opening to first rows", "ms"],
  event_to_visible_ms: ["Speed", "Event to screen", "ms"],
  search_to_selection_ms: ["Speed", "Search to selection", "ms"],
  failure_discovery_ms: ["Speed", "Opening to a failed span", "ms"],
  row_selector_ms: ["Speed", "Deriving rows", "ms"],
  interaction_ms: ["Speed", "Slow interactions", "ms"],
  long_task_ms: ["Speed", "Long tasks", "ms"],
  dropped_frames: ["Speed", "Dropped frames", "count"],
  reconnect_attempts: ["Stream", "Reconnection attempts", "count"],
  reconnect_successes: ["Stream", "Reconnections", "count"],
  stale_ms: ["Stream", "Time stale", "ms"],
  cursor_expiries: ["Stream", "Expired cursors", "count"],
  unresolved_gaps: ["Stream", "Gaps that needed a snapshot", "count"],
  schema_rejections: ["Stream", "Rejected frames", "count"],
  unknown_span_kinds: ["Stream", "Unknown span kinds", "count"],
  mounted_rows: ["Page", "Mounted rows", "level"],
  retained_entities: ["Page", "Spans in memory", "level"],
  queued_events: ["Page", "Events in a batch", "level"],
  payload_cache_bytes: ["Page", "Payload cache", "bytes"],
  horizontal_overflows: ["Page", "Sideways overflows", "count"],
  payload_requests: ["Requests", "Payload requests", "count"],
  payload_errors: ["Requests", "Payload errors", "count"],
  payload_truncations: ["Requests", "Truncated payloads", "count"],
  unauthorized_requests: ["Requests", "Unauthorized requests", "count"],
  command_successes: ["Requests", "Accepted commands", "count"],
  command_conflicts: ["Requests", "Command conflicts", "count"],
  command_duplicates: ["Requests", "Repeated commands", "count"],
  command_confirmation_ms: ["Requests", "Command to confirmation", "ms"],
};
