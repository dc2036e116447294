import type { EventPage } from "../src/api/schema.gen";
import { RunDocument } from "../src/run/document";
import { contentsOf } from "../src/run/test-runs";
import { readFrame, readSnapshot } from "../src/run/validation";
import { expect, test } from "./support/fixtures";
import { seededRandom, shuffled } from "./support/random";
import { randomBatches } from "./support/random-run";
import { requestApproval } from "./support/run-page";
import type { Server } from "./support/server";
import { Trace } from "./support/spans";

async function openDocument(server: Server, trace: Trace): Promise<RunDocument> {
  const snapshot = readSnapshot(await server.get(`/agent-runs/${trace.id}?encoding=compact`));
  if (snapshot === undefined) throw new Error("The page would refuse this snapshot.");
  return new RunDocument(snapshot);
}

test("the server's snapshot and later events, reduced in any order, equal its later snapshot", async ({ server }) => {
  for (let seed = 1; seed <= 25; seed++) {
    const random = seededRandom(seed * 7919);
    const trace = new Trace();
    const batches = randomBatches(trace, 5 + random(30), random);
    const documents: RunDocument[] = [];
    for (const [index, batch] of batches.entries()) {
      await server.send(batch);
      if (index === 0 || random(4) === 0) documents.push(await openDocument(server, trace));
      // Refused once the run has ended, which is as good a history as any.
      if (random(12) === 0) await requestApproval(server, trace, 2).catch(() => {});
    }
    const later = await openDocument(server, trace);
    for (const document of documents) {
      const page = await server.get<EventPage>(
        `/agent-runs/${trace.id}/events?limit=1000&after=${encodeURIComponent(document.cursor)}`,
      );
      // The server may have moved on by itself, as when it cancels the approvals of a run that has ended.
      const items = page.items.filter((item) => item.sequence <= later.sequence);
      for (const item of shuffled([...items, ...items.filter(() => random(3) === 0)], random))
        document.apply(readFrame(item, trace.id));
      expect(contentsOf(document), `seed ${seed}`).toEqual(contentsOf(later));
    }
  }
});
