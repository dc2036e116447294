import { Download } from "lucide-react";
import { type ReactElement, useState } from "react";
import { errorMessage, type Query, request } from "../../api/client";
import { Button, IconButton } from "../../ui/Button";

interface DownloadButtonProps {
  readonly path: string;
  readonly query?: Query;
  /** Without its ending, which follows the type of the answer. */
  readonly fileName: string;
  readonly label: string;
  readonly iconOnly?: boolean;
}

/** A plain link could not carry the bearer, so the file is fetched and then saved from memory. */
export function DownloadButton({ path, query, fileName, label, iconOnly }: DownloadButtonProps): ReactElement {
  const [problem, setProblem] = useState<string>();
  const download = async (): Promise<void> => {
    setProblem(undefined);
    try {
      const blob = await (await request(path, { query })).blob();
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
      link.download = `${fileName}.${blob.type.includes("json") ? "json" : "txt"}`;
      link.click();
      // Some browsers read the blob only after the click has returned.
      setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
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
