import type { ReactElement } from "react";
import { chosenProject } from "../api/chosen-project";
import { useAddress } from "../app/router";
import { Dialog } from "../ui/Dialog";
import { SetupSnippets } from "./SetupSnippets";

export function ConnectDialog({ onClose }: { onClose: () => void }): ReactElement {
  const projectId = useAddress().query.get("projectId") ?? chosenProject() ?? undefined;
  return (
    <Dialog label="Connect an agent" className="wide" onClose={onClose}>
      <SetupSnippets projectId={projectId} />
    </Dialog>
  );
}
