import { LockKeyhole } from "lucide-react";
import type { ReactElement } from "react";
import { useSession } from "../api/queries";
import { useTitle } from "../app/title";
import { EmptyState } from "../ui/EmptyState";
import { ProjectsPanel } from "./ProjectsPanel";
import { TokensPanel } from "./TokensPanel";
import "./settings.css";

export function SettingsPage(): ReactElement | null {
  useTitle("Tokens and projects");
  const session = useSession();
  if (session === undefined) return null;
  if (!session.canAdminister)
    return (
      <EmptyState icon={LockKeyhole} title="This page is for admins" level={1}>
        <p>Ask an admin if you need a token or another role.</p>
      </EmptyState>
    );
  return (
    <div className="settings">
      <h1>Tokens and projects</h1>
      <TokensPanel session={session} />
      <ProjectsPanel projects={session.projects} />
    </div>
  );
}
