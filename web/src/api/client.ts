import { record } from "../diagnostics/metrics";
import { readBearer, writeBearer } from "./bearer";
import { chosenProject } from "./chosen-project";
import { ROOT } from "./root";
import { savedRun } from "./saved-run";

/** The reads across runs, which follow the project switcher. */
const LISTS = /^\/(agent-runs|run-activity|run-facets|search|approvals|agents(\/.*)?|agent-activity|agent-steps)$/;

export type Query = Readonly<Record<string, string | number | boolean | null | undefined>>;

export interface RequestOptions {
  readonly query?: Query;
  readonly signal?: AbortSignal;
  readonly method?: "GET" | "POST" | "PUT" | "DELETE";
  /** In place of the stored one. */
  readonly bearer?: string;
  readonly body?: unknown;
  /** Sent as it is, in place of `body`. */
  readonly file?: Blob;
  /** Where what is sent belongs. */
  readonly project?: string | undefined;
  readonly keepalive?: boolean;
}

/** A refusal from the server, or status 0 when it could not be reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    /** The whole answer, for refusals that carry more, such as a command's conflict. */
    readonly body?: unknown,
  ) {
    super(message);
  }

  /** Whether the same request may succeed later. */
  get isPassing(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

/** `path` is relative to `/api/v1`. */
export async function getJson<Body>(path: string, options: RequestOptions = {}): Promise<Body> {
  return (await request(path, options)).json();
}

export async function postJson<Body>(path: string, body: unknown, options: RequestOptions = {}): Promise<Body> {
  return (await request(path, { ...options, method: "POST", body })).json();
}

/** Gives a successful response, or throws an `ApiError` or the signal's abort reason. */
export async function request(path: string, options: RequestOptions = {}): Promise<Response> {
  const bearer = options.bearer ?? readBearer();
  const headers: Record<string, string> = {};
  if (bearer !== null) headers.Authorization = `Bearer ${bearer}`;
  if (options.body !== undefined) headers["Content-Type"] = "application/json";
  if (options.project !== undefined) headers["x-runtower-project"] = options.project;
  let response: Response;
  try {
    response = await (savedRun?.answer(path, options.query ?? {}) ??
      fetch(apiPath(path, options.query), {
        method: options.method,
        headers,
        body: options.body === undefined ? options.file : JSON.stringify(options.body),
        signal: options.signal,
        keepalive: options.keepalive,
        cache: "no-store",
      }));
  } catch {
    options.signal?.throwIfAborted();
    throw new ApiError(0, "UNREACHABLE", "The server cannot be reached.");
  }
  if (response.ok) return response;
  if (response.status === 401 || response.status === 403) record("unauthorized_requests", 1);
  if (response.status === 401 && bearer !== null && bearer === readBearer()) writeBearer(null);
  const problem: { code?: string; message?: string } | null = await response.json().catch(() => null);
  const message = problem?.message ?? `The server answered ${response.status}.`;
  throw new ApiError(response.status, problem?.code ?? "UNKNOWN", message, problem);
}

export function apiPath(path: string, query: Query = {}): string {
  // Two projects may hold the same run id. The page's address then says which is meant, for every read of that run.
  const named = path.startsWith("/agent-runs/") ? new URLSearchParams(location.search).get("projectId") : null;
  const projectId = query.projectId || (LISTS.test(path) ? chosenProject() : named);
  return `${ROOT}/api/v1${path}${queryString({ ...query, projectId })}`;
}

/** Leaves out empty values, and is empty itself if all are. */
export function queryString(query: Query): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== null && value !== "") parameters.set(name, String(value));
  }
  return parameters.size === 0 ? "" : `?${parameters}`;
}

/** The API path of a run, or of something under it. */
export function runPath(runId: string, rest = ""): string {
  return `/agent-runs/${encodeURIComponent(runId)}${rest}`;
}

/** A plain link could not carry the bearer, so a file is fetched and then saved from memory. */
export function saveFile(content: Blob, name: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  // Some browsers read the blob only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}

export function errorMessage(error: unknown): string {
  return error instanceof ApiError ? error.message : "The server's answer could not be read.";
}
