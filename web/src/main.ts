// The entry is kept small, so that a run's snapshot is already on its way while the rest of the page loads.

import "@fontsource-variable/inter/wght.css";
import "@fontsource-variable/jetbrains-mono/wght.css";
import "./ui/tokens.css";
import "./ui/base.css";
import "./ui/controls.css";
import { readBearer } from "./api/bearer";
import { currentPath } from "./api/root";
import { reloadWhenBearerChanges, signInFromAddress } from "./app/sign-in";
import { requestSnapshotEarly, runIdIn } from "./run/snapshot-request";

// Not a top-level await: the other chunks import from this one, and would wait for it.
async function start(): Promise<void> {
  const loading = import("./app/mount");
  const signInProblem = await signInFromAddress();
  reloadWhenBearerChanges();
  const signedIn = readBearer() !== null;
  const runId = runIdIn(currentPath());
  if (signedIn && runId !== undefined) requestSnapshotEarly(runId);
  (await loading).mount(signedIn, signInProblem);
}

void start();
