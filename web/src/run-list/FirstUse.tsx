import { RadioTower } from "lucide-react";
import type { ReactElement } from "react";
import { ImportButton } from "../import/ImportButton";
import { LiveMark } from "./LiveMark";
import { SetupSnippets } from "./SetupSnippets";
import "./first-use.css";

export function FirstUse({ projectId }: { projectId: string | undefined }): ReactElement {
  return (
    <div className="first-use">
      <RadioTower size={24} strokeWidth={1.5} aria-hidden />
      <div className="first-use-title">
        <h1>Waiting for the first span</h1>
        <LiveMark />
      </div>
      <SetupSnippets projectId={projectId} />
      <div>
        <ImportButton label="Import a trace file" />
      </div>
    </div>
  );
}
