import { expect, test } from "vitest";
import type { AgentRun, CodingSession } from "../api/schema.gen";
import { run } from "../run/test-runs";
import { sessionNews } from "./session-news";

function session(fields: Partial<CodingSession>): AgentRun {
  const working = { agentId: "a", prompts: 1, executions: 1, maxDepth: 0, idle: false, needsUser: false };
  return run({ session: { ...working, connector: "codex", rails: [], lowerBounds: [], ...fields } });
}

const [working, idle, asking] = [session({}), session({ idle: true }), session({ needsUser: true })];
const FINISHED = ["A coding agent has finished"];

test.each<[string, AgentRun[], AgentRun[], string[]]>([
  ["goes idle", [working], [idle], FINISHED],
  ["ends while working", [working], [], FINISHED],
  ["does a whole turn between two lists", [idle], [session({ idle: true, prompts: 2 })], FINISHED],
  ["asks its user", [working], [asking], ["A coding agent needs you"]],
  ["keeps asking", [asking], [asking], []],
  ["stays idle", [idle], [idle], []],
  ["ends while idle", [idle], [], []],
  ["starts with no prompt", [], [session({ idle: true, prompts: 0 })], []],
  ["is no coding agent", [run()], [], []],
])("a run that %s", (_, before, items, expected) => {
  expect(sessionNews(before, { items, nextCursor: null }).map(({ text }) => text)).toEqual(expected);
});

test("a session that is only beyond the page has not ended", () => {
  expect(sessionNews([working], { items: [], nextCursor: "more" })).toEqual([]);
});
