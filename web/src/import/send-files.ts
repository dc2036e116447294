import { chosenProject } from "../api/chosen-project";
import { ApiError, errorMessage, request } from "../api/client";
import type { ImportReceipt } from "../api/schema.gen";
import { navigate, runHref } from "../app/router";
import { Store } from "../ui/store";

export type ImportState =
  | { readonly phase: "idle" }
  | { readonly phase: "sending"; readonly name: string }
  | {
      readonly phase: "done";
      readonly files: number;
      readonly runs: readonly string[];
      readonly problems: readonly string[];
    };

/** A larger file is compressed on the way, so that more fits within the server's limit. */
const PLAIN_BYTES = 512 << 10;

export const importState = new Store<ImportState>({ phase: "idle" });

/** The server reads every format. One run that came in whole is opened; anything else is reported. */
export async function sendFiles(files: readonly File[]): Promise<void> {
  const project = new URLSearchParams(location.search).get("projectId") ?? chosenProject() ?? undefined;
  const runs = new Set<string>();
  const problems: string[] = [];
  let imported = 0;
  for (const file of files) {
    importState.set({ phase: "sending", name: file.name });
    try {
      const options = { method: "POST", query: { file: file.name }, file: await packed(file), project } as const;
      const receipt: ImportReceipt = await (await request("/import", options)).json();
      for (const run of receipt.runIds) runs.add(runHref(run, { projectId: receipt.projectId }));
      problems.push(...receipt.problems);
      imported += 1;
    } catch (error) {
      const cause = error instanceof ApiError ? errorMessage(error) : "it is not a file that can be read";
      problems.push(cause.startsWith(file.name) ? cause : `${file.name}: ${cause}`);
    }
  }
  const [only] = runs;
  const opens = only !== undefined && runs.size === 1 && problems.length === 0;
  importState.set(
    opens || files.length === 0 ? { phase: "idle" } : { phase: "done", files: imported, runs: [...runs], problems },
  );
  if (opens) navigate(only);
}

async function packed(file: File): Promise<Blob> {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  if (file.size <= PLAIN_BYTES || (first === 0x1f && second === 0x8b)) return file;
  return new Response(file.stream().pipeThrough(new CompressionStream("gzip"))).blob();
}
