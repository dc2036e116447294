// The entry of an exported file: the run page alone, answered from the file itself.

import "@fontsource-variable/inter/wght.css";
import "@fontsource-variable/jetbrains-mono/wght.css";
import "../ui/tokens.css";
import "../ui/base.css";
import "../ui/controls.css";
import "../app/app.css";
import "../commands/commands.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { CircleHelp, FileX, SunMoon, TowerControl } from "lucide-react";
import { type ReactElement, useEffect, useMemo, useState } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "../api/queries";
import { answerFrom, type SavedRun } from "../api/saved-run";
import { chooseTheme, followTheme, useShownTheme } from "../app/theme";
import { KeyHelp } from "../commands/KeyHelp";
import { runKey, useCommands } from "../commands/registry";
import { RunPage } from "../run-page/RunPage";
import { Announcements } from "../ui/announcer";
import { IconButton } from "../ui/Button";
import { stopClock } from "../ui/clock";
import { EmptyState } from "../ui/EmptyState";
import { ErrorBoundary } from "../ui/ErrorBoundary";
import { readSavedRun } from "./answers";

function Viewer({ run }: { run: SavedRun }): ReactElement {
  const otherTheme = useShownTheme() === "dark" ? "light" : "dark";
  const [showsKeys, setShowsKeys] = useState(false);
  useCommands(
    useMemo(
      () => [{ group: "Everywhere", title: "Show keyboard shortcuts", keys: ["?"], run: () => setShowsKeys(true) }],
      [],
    ),
  );
  useEffect(() => {
    const listen = (event: KeyboardEvent): void => runKey(event, "page");
    window.addEventListener("keydown", listen);
    return () => window.removeEventListener("keydown", listen);
  }, []);
  return (
    <QueryClientProvider client={queryClient}>
      <header className="top-bar">
        <span className="brand">
          <TowerControl size={18} aria-hidden />
          <span>Runtower</span>
        </span>
        <span className="quiet truncate">
          Exported {new Date(run.exportedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}
          {run.hasPayloads ? "" : ", without payloads"}
        </span>
        <div className="top-bar-tools">
          <IconButton icon={CircleHelp} label="Keyboard shortcuts" onClick={() => setShowsKeys(true)} />
          <IconButton icon={SunMoon} label={`Use the ${otherTheme} theme`} onClick={() => chooseTheme(otherTheme)} />
        </div>
      </header>
      <main>
        <ErrorBoundary>
          <RunPage runId={run.runId} />
        </ErrorBoundary>
      </main>
      {showsKeys && <KeyHelp onClose={() => setShowsKeys(false)} />}
      <Announcements />
    </QueryClientProvider>
  );
}

async function start(): Promise<void> {
  followTheme();
  const root = createRoot(document.getElementById("root") as HTMLElement);
  try {
    const run = await readSavedRun();
    answerFrom(run);
    stopClock(run.exportedAt);
    root.render(<Viewer run={run} />);
  } catch {
    root.render(
      <main>
        <EmptyState icon={FileX} title="This file is damaged" level={1}>
          <p>It may have been cut off on its way here. Export the run again.</p>
        </EmptyState>
      </main>,
    );
  }
}

void start();
