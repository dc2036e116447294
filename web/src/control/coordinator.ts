// The write path. Commands live here, not in components, so that leaving a page neither cancels nor forgets one.

import { backoffMs } from "../api/backoff";
import { ApiError, errorMessage, postJson, runPath } from "../api/client";
import type { AgentRun, ApprovalRequest, CommandAccepted, Decision } from "../api/schema.gen";
import { record } from "../diagnostics/metrics";
import type { RunDocument } from "../run/document";
import { type Conflict, readConflict } from "../run/validation";
import { Store, useStore } from "../ui/store";

export type Intent =
  | { readonly verb: Decision; readonly rowId: string; readonly reason: string }
  | { readonly verb: "stop"; readonly reason: string }
  | { readonly verb: "retry" };

/** What this tab asked for. What came of it is only ever read from the run. */
export interface LocalCommand {
  readonly intent: Intent;
  readonly path: string;
  readonly projectId: string;
  /** Fixed at the first attempt, key and version included, so that every repeat is the same command. */
  readonly body: object;
  readonly startedAtMs: number;
  /** `unanswered` may or may not have reached the server. `settled` is one whose entity has since moved on. */
  readonly phase: "submitting" | "accepted" | "unanswered" | "refused" | "settled";
  readonly commandId?: string;
  readonly problem?: string;
  readonly conflict?: Conflict;
  readonly expectedVersion: number;
}

/** What a command is made from: a run's document, or for a stop or a retry just the run. */
export type Commanded = Pick<RunDocument, "run" | "capabilities"> & Partial<Pick<RunDocument, "approvals">>;

const ATTEMPTS = 3;
const ANSWER_PATIENCE_MS = 10_000;

/** The newest command for each run and each approval. */
export const localCommands = new Store<ReadonlyMap<string, LocalCommand>>(new Map());

/** With `rowId`, an approval's command; without, the run's. */
export function useLocalCommand(run: AgentRun, rowId?: string): LocalCommand | undefined {
  return useStore(localCommands).get(entityKey(run, rowId));
}

export function runCommandIn(commands: ReadonlyMap<string, LocalCommand>, run: AgentRun): LocalCommand | undefined {
  return commands.get(entityKey(run, undefined));
}

export function isInFlight(command: LocalCommand | undefined): boolean {
  return command?.phase === "submitting" || command?.phase === "accepted";
}

/** The version is read here, from the document, and never from what a component last drew. */
export function submit(document: Commanded, intent: Intent): void {
  const { run } = document;
  const key = entityKey(run, "rowId" in intent ? intent.rowId : undefined);
  const earlier = localCommands.value.get(key);
  const isRepeat = earlier?.phase === "unanswered" && earlier.intent.verb === intent.verb;
  if (isInFlight(earlier) || isRepeat) record("command_duplicates", 1);
  if (isInFlight(earlier)) return;
  const request = isRepeat ? earlier : compose(document, intent);
  if (request === undefined) return;
  const command = { ...request, phase: "submitting", problem: undefined, startedAtMs: performance.now() } as const;
  put(key, command);
  void send(key, command);
}

/** Brings a run's document and this tab's commands into step. Gives whether the document changed. */
export function reconcile(document: RunDocument): boolean {
  let changed = false;
  for (const [key, command] of localCommands.value) {
    const rowId = "rowId" in command.intent ? command.intent.rowId : undefined;
    if (key !== entityKey(document.run, rowId)) continue;
    const { currentApproval, currentRun } = command.conflict ?? {};
    if (currentApproval) changed = document.mergeApproval(currentApproval) || changed;
    if (currentRun) changed = document.mergeRun(currentRun) || changed;
    settle(document, key, command);
  }
  return changed;
}

/** The same for a stop or a retry, on a page that holds the run but not its document. */
export function settleRunCommand(run: AgentRun): void {
  const command = runCommandIn(localCommands.value, run);
  if (command !== undefined) settle({ run, capabilities: run.capabilities }, entityKey(run, undefined), command);
}

function settle(document: Commanded, key: string, command: LocalCommand): void {
  if (isLeftBehind(document.run, command)) {
    forget(key);
    return;
  }
  if (command.phase === "settled" || command.phase === "refused" || !hasMovedOn(document, command)) return;
  record("command_confirmation_ms", performance.now() - command.startedAtMs);
  put(key, { ...command, phase: "settled", problem: undefined });
}

/** A coding session that is given a new prompt drops its stop and goes on, perhaps while this tab was not looking. */
function isLeftBehind(run: AgentRun, { intent, phase, conflict, expectedVersion }: LocalCommand): boolean {
  const cameTooLate = (conflict?.currentRun?.status ?? "running") !== "running";
  const wasJudged = phase === "accepted" || phase === "settled" || cameTooLate;
  return intent.verb === "stop" && wasJudged && run.status === "running" && !run.stop && run.version > expectedVersion;
}

function hasMovedOn({ run, approvals }: Commanded, { intent, expectedVersion }: LocalCommand): boolean {
  if ("rowId" in intent) return approvals?.get(intent.rowId)?.status !== "pending";
  if (intent.verb === "stop") return run.status !== "running" || (run.stop != null && run.version > expectedVersion);
  return run.status !== "failed" || (run.retry != null && run.version > expectedVersion);
}

type Request = Pick<LocalCommand, "intent" | "path" | "projectId" | "body" | "expectedVersion">;

function compose({ run, approvals }: Commanded, intent: Intent): Request | undefined {
  const common = { idempotencyKey: randomKey(), reason: "reason" in intent ? intent.reason || undefined : undefined };
  const { projectId } = run;
  if (!("rowId" in intent)) {
    const body = { ...common, expectedRunVersion: run.version };
    return { intent, projectId, body, path: runPath(run.id, `/${intent.verb}`), expectedVersion: run.version };
  }
  const approval: ApprovalRequest | undefined = approvals?.get(intent.rowId);
  if (approval?.status !== "pending") return undefined;
  const path = runPath(run.id, `/approvals/${encodeURIComponent(approval.id)}/decision`);
  const body = { ...common, decision: intent.verb, expectedApprovalVersion: approval.version };
  return { intent, projectId, body, path, expectedVersion: approval.version };
}

async function send(key: string, { path, body, projectId }: LocalCommand): Promise<void> {
  const isAwaited = (): boolean => current()?.phase === "submitting";
  const current = (): LocalCommand | undefined => {
    const command = localCommands.value.get(key);
    return command?.body === body ? command : undefined;
  };
  // The event may come before the answer, and then the answer only adds detail.
  const note = (phase: LocalCommand["phase"], detail: Partial<LocalCommand>): void => {
    const command = current();
    if (command !== undefined) put(key, { ...command, ...detail, phase: isAwaited() ? phase : command.phase });
  };
  for (let attempt = 1; ; attempt++) {
    try {
      const signal = AbortSignal.timeout(ANSWER_PATIENCE_MS);
      const { commandId } = await postJson<CommandAccepted>(path, body, { query: { projectId }, signal });
      record("command_successes", 1);
      return note("accepted", { commandId });
    } catch (error) {
      if (error instanceof ApiError && !error.isPassing) {
        if (error.status === 409) record("command_conflicts", 1);
        return note("refused", { problem: errorMessage(error), conflict: readConflict(error.body) });
      }
      if (attempt === ATTEMPTS) return note("unanswered", {});
    }
    await new Promise((resume) => setTimeout(resume, backoffMs(attempt - 1)));
    if (!isAwaited()) return;
    record("command_duplicates", 1);
  }
}

function entityKey(run: AgentRun, rowId: string | undefined): string {
  return `${run.projectId}/${run.id}/${rowId ?? ""}`;
}

function put(key: string, command: LocalCommand): void {
  localCommands.set(new Map(localCommands.value).set(key, command));
}

function forget(key: string): void {
  const rest = new Map(localCommands.value);
  rest.delete(key);
  localCommands.set(rest);
}

/** `crypto.randomUUID` is missing on plain HTTP, which is how a phone on a VPN reaches the server. */
function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
