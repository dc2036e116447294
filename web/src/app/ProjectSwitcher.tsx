import { Layers } from "lucide-react";
import type { ReactElement } from "react";
import { chooseProject, chosenProject } from "../api/chosen-project";
import { useSession } from "../api/queries";
import { currentPath, ROOT } from "../api/root";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu";
import { useMediaQuery } from "../ui/use-media-query";

export function ProjectSwitcher(): ReactElement | null {
  const projects = useSession()?.projects ?? [];
  const isNarrow = useMediaQuery("(max-width: 760px)");
  const chosen = chosenProject();
  if (projects.length <= 1 && chosen === null) return null;
  const text = isNarrow ? undefined : (chosen ?? "All projects");
  return (
    <div className="project-switcher">
      <Menu label="Switch project" icon={Layers} text={text} engaged={chosen !== null} align="end">
        <MenuItem kind="radio" checked={chosen === null} onSelect={() => switchTo(null)}>
          All projects
        </MenuItem>
        <MenuSeparator />
        {projects.map((project) => (
          <MenuItem key={project} kind="radio" checked={project === chosen} onSelect={() => switchTo(project)}>
            <span className="truncate">{project}</span>
          </MenuItem>
        ))}
      </Menu>
    </div>
  );
}

/** One run or agent belongs to one project, so the switch leads to its list. */
function switchTo(project: string | null): void {
  chooseProject(project);
  location.assign(`${ROOT}/${currentPath().split("/")[1]}`);
}
