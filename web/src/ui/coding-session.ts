import type { AgentRun, Connector } from "../api/schema.gen";

const CONNECTOR_LABELS: Readonly<Record<Connector, string>> = {
  "claude-code": "Claude Code",
  codex: "Codex",
  "gemini-cli": "Gemini CLI",
  cursor: "Cursor",
  generic: "Coding agent",
  defenseclaw: "DefenseClaw",
};

export function connectorLabel(connector: Connector): string {
  return CONNECTOR_LABELS[connector] ?? CONNECTOR_LABELS.generic;
}

/** Only these have a hook that can answer the agent's own permission prompt. */
export function canForwardPrompts(connector: Connector): boolean {
  return connector === "claude-code" || connector === "codex";
}

/** The last part of a path, which is what tells one project from another. */
export function folderName(folder: string): string {
  return folder.split(/[\\/]/).findLast(Boolean) ?? folder;
}

/** The figures that a run's sources cannot show in full. */
export interface LowerBounds {
  /** Model calls, and so tokens and cost. */
  readonly spending: boolean;
  /** Failed tools, and so errors. */
  readonly errors: boolean;
  readonly agents: boolean;
}

export function lowerBoundsOf({ session, counts }: AgentRun): LowerBounds {
  const has = (count: string): boolean => session?.lowerBounds.includes(count) ?? false;
  const spending = has("modelCalls") || counts.callsWithoutUsage > 0;
  return { spending, errors: has("failedTools"), agents: has("agents") };
}

export const LOWER_BOUND_NOTE = "A lower bound: this run's sources do not show everything";
