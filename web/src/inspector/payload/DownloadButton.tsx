import { Download } from "lucide-react";
import { type ReactElement, useState } from "react";
import { errorMessage, type Query, request, saveFile } from "../../api/client";
import { Button, IconButton } from "../../ui/Button";

interface DownloadButtonProps {
  readonly path: string;
  readonly query?: Query;
  /** Without its ending, which follows the type of the answer. */
  readonly fileName: string;
  readonly label: string;
  readonly iconOnly?: boolean;
}

export function DownloadButton({ path, query, fileName, label, iconOnly }: DownloadButtonProps): ReactElement {
  const [problem, setProblem] = useState<string>();
  const download = async (): Promise<void> => {
    setProblem(undefined);
    try {
      const blob = await (await request(path, { query })).blob();
      saveFile(blob, `${fileName}.${blob.type.includes("json") ? "json" : "txt"}`);
    } catch (error) {
      setProblem(errorMessage(error));
    }
  };
  return (
    <>
      {problem !== undefined && <span role="alert">Not downloaded. {problem}</span>}
      {iconOnly ? (
        <IconButton className="small" icon={Download} label={label} onClick={download} />
      ) : (
        <Button icon={Download} onClick={download}>
          {label}
        </Button>
      )}
    </>
  );
}
