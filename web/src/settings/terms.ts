import type { Grant } from "../api/schema.gen";

export const ROLE_LABELS = { ingest: "Ingest", viewer: "Viewer", operator: "Operator", admin: "Admin" } as const;

export function roleLabel({ role, payloads }: Grant): string {
  return role === "viewer" && !payloads ? "Viewer, no payloads" : ROLE_LABELS[role];
}

export function daysFromNow(days: number): string {
  return new Date(Date.now() + days * 86_400_000).toISOString();
}
