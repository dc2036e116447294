import type { AgentRun, RunPage } from "../api/schema.gen";

const FINISHED = "A coding agent has finished";
const NEEDS_USER = "A coding agent needs you";

/** What happened to coding agents' sessions between two lists of the running runs. */
export function sessionNews(before: readonly AgentRun[], now: RunPage): { run: AgentRun; text: string }[] {
  const earlier = new Map(before.map((run) => [`${run.projectId}/${run.id}`, run]));
  const news = [];
  for (const run of now.items) {
    const key = `${run.projectId}/${run.id}`;
    const [was, is] = [earlier.get(key)?.session, run.session];
    earlier.delete(key);
    if (!is) continue;
    // A whole turn may pass between two lists, and then only the count of prompts shows it.
    const hasWorked = is.prompts > (was?.prompts ?? 0) || (was?.idle === false && is.prompts > 0);
    if (is.needsUser && !was?.needsUser) news.push({ run, text: NEEDS_USER });
    else if (is.idle && hasWorked) news.push({ run, text: FINISHED });
  }
  // A run that left a complete list has ended. One that was idle was announced then.
  const ended = now.nextCursor === null ? [...earlier.values()].filter((run) => run.session?.idle === false) : [];
  return [...news, ...ended.map((run) => ({ run, text: FINISHED }))];
}
