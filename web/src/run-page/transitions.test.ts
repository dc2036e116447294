import { expect, test } from "vitest";
import { RunDocument } from "../run/document";
import type { Connection } from "../run/feed";
import { approval, event, run, snapshot, span } from "../run/test-runs";
import { Transitions } from "./transitions";

test("each change of meaning is announced once, and nothing else is", () => {
  const said: string[] = [];
  const transitions = new Transitions((text) => said.push(text));
  const document = new RunDocument(snapshot([]));
  document.mergeApproval(approval(1, "pending"));
  const connections: Connection[] = ["connecting", "live", "gap", "live", "paused", "stale", "offline", "gap", "live"];
  for (const connection of connections) transitions.note(document, connection);
  const changes: [string, unknown][] = [
    ["span.completed", span(1, undefined)],
    ["approval.resolved", approval(2, "expired")],
    ["approval.resolved", approval(3, "expired")],
    ["run.stopped", run({ status: "stopped" })],
    ["run.updated", run({ status: "stopped" })],
    ["run.updated", run()],
  ];
  for (const [index, [type, data]] of changes.entries()) {
    document.apply(event(index + 1, type, data));
    transitions.note(document, "live");
  }
  expect(said).toEqual([
    "Connection lost. Reconnecting",
    "Caught up",
    "Approval expired: Send the reply?",
    "Run stopped",
    "Run resumed",
  ]);
});
