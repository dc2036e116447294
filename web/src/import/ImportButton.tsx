import { Upload } from "lucide-react";
import type { ReactElement } from "react";
import { Button } from "../ui/Button";
import { sendFiles } from "./send-files";

export function ImportButton({ label = "Import" }: { label?: string }): ReactElement {
  return (
    <Button icon={Upload} onClick={chooseFiles} title="Or drop trace files anywhere on the page">
      {label}
    </Button>
  );
}

export function chooseFiles(): void {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  input.onchange = () => void sendFiles([...(input.files ?? [])]);
  input.click();
}
