import { Folder, GitBranch } from "lucide-react";
import type { ReactElement } from "react";
import type { CodingSession } from "../api/schema.gen";
import { connectorLabel, folderName } from "../ui/coding-session";
import { visibleText } from "../ui/format";

/** Which coding agent ran, and where. */
export function SessionFacts({ session: { connector, folder, branch } }: { session: CodingSession }): ReactElement {
  return (
    <>
      <span className="run-service truncate">{connectorLabel(connector)}</span>
      {folder && (
        <span className="session-fact" title={visibleText(folder)}>
          <Folder size={12} role="img" aria-label="Folder" />
          <span className="truncate">{visibleText(folder.length > 32 ? `…/${folderName(folder)}` : folder)}</span>
        </span>
      )}
      {branch && (
        <span className="session-fact" title={visibleText(branch)}>
          <GitBranch size={12} role="img" aria-label="Branch" />
          <span className="truncate">{visibleText(branch)}</span>
        </span>
      )}
    </>
  );
}
