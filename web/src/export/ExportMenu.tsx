import { Download } from "lucide-react";
import { type ReactElement, useCallback, useMemo, useState } from "react";
import { errorMessage, request, runPath, saveFile } from "../api/client";
import { useCommands } from "../commands/registry";
import { announce } from "../ui/announcer";
import { Menu, MenuItem } from "../ui/Menu";
import "./export.css";

interface Choice {
  readonly title: string;
  readonly note: string;
  readonly format: string;
  readonly payloads: boolean;
}

const CHOICES: readonly Choice[] = [
  { title: "HTML page", note: "This page as one file that opens offline", format: "html", payloads: true },
  { title: "HTML page without payloads", note: "Only names, times and figures", format: "html", payloads: false },
  { title: "Markdown digest", note: "For an issue or a model's context", format: "markdown", payloads: true },
  { title: "OTLP JSON", note: "For other tracing tools", format: "otlp", payloads: true },
  { title: "Runtower bundle", note: "Everything, for another Runtower", format: "bundle", payloads: true },
];

export function ExportMenu({ runId, canReadPayloads }: { runId: string; canReadPayloads: boolean }): ReactElement {
  const [underWay, setUnderWay] = useState(0);
  const [problem, setProblem] = useState<string>();
  const choices = useMemo(() => CHOICES.filter((choice) => canReadPayloads || !choice.payloads), [canReadPayloads]);
  const save = useCallback(
    async ({ format, payloads }: Choice): Promise<void> => {
      setProblem(undefined);
      setUnderWay((count) => count + 1);
      try {
        const response = await request(runPath(runId, "/export"), { query: { format, payloads } });
        const name = /filename="(.+)"/.exec(response.headers.get("Content-Disposition") ?? "")?.[1] ?? "run";
        saveFile(await response.blob(), name);
        announce(`Exported as ${name}`);
      } catch (error) {
        setProblem(errorMessage(error));
      }
      setUnderWay((count) => count - 1);
    },
    [runId],
  );
  useCommands(
    useMemo(
      () => choices.map((choice) => ({ group: "Run", title: `Export: ${choice.title}`, run: () => void save(choice) })),
      [choices, save],
    ),
  );
  return (
    <>
      <div className="export-menu">
        <Menu label="Export" text={underWay > 0 ? "Exporting…" : "Export"} icon={Download} align="end">
          {choices.map((choice) => (
            <MenuItem key={choice.title} onSelect={() => save(choice)}>
              <span className="export-choice">
                {choice.title} <span className="quiet">{choice.note}</span>
              </span>
            </MenuItem>
          ))}
        </Menu>
      </div>
      {problem !== undefined && (
        <p className="export-problem" role="alert">
          Not exported. {problem}
        </p>
      )}
    </>
  );
}
