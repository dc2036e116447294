import { FileUp } from "lucide-react";
import { type ReactElement, useEffect, useState } from "react";
import { Link } from "../app/router";
import { type Command, useCommands } from "../commands/registry";
import { Button } from "../ui/Button";
import { Modal } from "../ui/Dialog";
import { plural, visibleText } from "../ui/format";
import { useStore } from "../ui/store";
import { chooseFiles } from "./ImportButton";
import { importState, sendFiles } from "./send-files";
import "./import.css";

const COMMANDS: readonly Command[] = [{ group: "Everywhere", title: "Import trace files", run: chooseFiles }];
const RUNS_LISTED = 8;

/** Takes files that are dropped anywhere on the page, and says what became of them. */
export function DropTarget(): ReactElement | null {
  useCommands(COMMANDS);
  const isDragging = useFileDrag();
  const state = useStore(importState);
  if (isDragging || state.phase === "sending")
    return (
      <div className="drop-target" role="status">
        <div>
          <FileUp size={24} strokeWidth={1.5} aria-hidden />
          <b>{state.phase === "sending" ? `Importing ${visibleText(state.name)}…` : "Drop to import"}</b>
          <p className="quiet">OTLP as JSON, JSON Lines or protobuf, a Runtower bundle, or an AgentsKit trace</p>
        </div>
      </div>
    );
  if (state.phase === "idle") return null;
  const close = (): void => importState.set({ phase: "idle" });
  const title = state.files === 0 ? "Nothing was imported" : `Imported ${plural(state.files, "file")}`;
  return (
    <Modal label={title} className="dialog import-report" onClose={close}>
      <h2>{title}</h2>
      {state.problems.length > 0 && <p className="quiet">This could not be read:</p>}
      {state.problems.length > 0 && (
        <ul className="import-problems" aria-label="What could not be read">
          {[...new Set(state.problems)].map((problem) => (
            <li key={problem}>{visibleText(problem)}</li>
          ))}
        </ul>
      )}
      <div className="import-runs">
        {state.runs.slice(0, RUNS_LISTED).map((href) => (
          <Link key={href} href={href} className="button" onClick={close}>
            Open {href.slice("/runs/".length).slice(0, 8)}
          </Link>
        ))}
        <Button variant="primary" onClick={close}>
          Close
        </Button>
      </div>
    </Modal>
  );
}

function useFileDrag(): boolean {
  // Each element that the pointer crosses reports entering before the last reports leaving.
  const [depth, setDepth] = useState(0);
  useEffect(() => {
    const listening = new AbortController();
    const onFiles = (type: "dragenter" | "dragleave" | "dragover" | "drop", act: (files: FileList) => void): void => {
      const listen = (event: DragEvent): void => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        act(event.dataTransfer.files);
      };
      window.addEventListener(type, listen, { signal: listening.signal });
    };
    onFiles("dragenter", () => setDepth((depth) => depth + 1));
    onFiles("dragleave", () => setDepth((depth) => Math.max(0, depth - 1)));
    onFiles("dragover", () => {});
    onFiles("drop", (files) => {
      setDepth(0);
      void sendFiles([...files]);
    });
    return () => listening.abort();
  }, []);
  return depth > 0;
}
