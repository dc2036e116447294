import { useMutation } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import { chooseProject, chosenProject } from "../api/chosen-project";
import { ApiError, request } from "../api/client";
import type { JobProgress } from "../api/schema.gen";
import { Button } from "../ui/Button";
import { Field } from "../ui/Field";
import { formatCount } from "../ui/format";
import { Panel } from "../ui/Panel";
import { FormDialog } from "./FormDialog";

export function ProjectsPanel({ projects }: { projects: readonly string[] }): ReactElement {
  const [doomed, setDoomed] = useState<string>();
  return (
    <Panel title="Projects" note="A project begins with its first run">
      {projects.length === 0 && <p className="panel-foot">No run has arrived yet.</p>}
      <ul className="settings-projects">
        {projects.map((project) => (
          <li key={project}>
            <span className="truncate">{project}</span>
            <Button aria-label={`Delete ${project}`} onClick={() => setDoomed(project)}>
              Delete
            </Button>
          </li>
        ))}
      </ul>
      {doomed !== undefined && <DeleteDialog project={doomed} onClose={() => setDoomed(undefined)} />}
    </Panel>
  );
}

function DeleteDialog({ project, onClose }: { project: string; onClose: () => void }): ReactElement {
  const [typed, setTyped] = useState("");
  const [progress, setProgress] = useState("");
  const remove = useMutation({
    mutationFn: () => deleteProject(project, setProgress),
    onSuccess: () => {
      if (chosenProject() === project) chooseProject(null);
      // Its runs must leave the page's caches too.
      location.reload();
    },
  });
  return (
    <FormDialog title={`Delete ${project}`} verb="Delete" action={remove} isReady={typed === project} onClose={onClose}>
      <p>Every run of this project is deleted, and that cannot be undone. Its tokens go on working.</p>
      <Field label="Type its name to confirm" value={typed} onChange={setTyped} />
      {remove.isPending && <p role="status">{progress}</p>}
    </FormDialog>
  );
}

async function deleteProject(project: string, report: (progress: string) => void): Promise<void> {
  const { body } = await request(`/projects/${encodeURIComponent(project)}`, { method: "DELETE" });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const step of lines.map((line): JobProgress => JSON.parse(line))) {
      if (step.type === "done") return;
      if (step.type === "failed") throw new ApiError(503, "FAILED", step.message);
      report(`${step.stage}: ${formatCount(step.done)} of ${formatCount(step.total)}`);
    }
  }
  throw new ApiError(0, "UNREACHABLE", "The connection ended before the job did. It is safe to try again.");
}
