import { type ReactElement, useId, useState } from "react";
import { useSession } from "../api/queries";
import { CopyButton } from "../ui/CopyButton";
import { SkeletonLines } from "../ui/Skeleton";
import { type Tab, Tabs, tabPanelProps } from "../ui/Tabs";
import { type SetupKind, type SetupStep, setupSteps } from "./snippets";
import "./first-use.css";

const TABS: readonly Tab<SetupKind>[] = [
  { id: "environment", label: "Environment" },
  { id: "python", label: "Pydantic AI" },
  { id: "node", label: "Node" },
];

export function SetupSnippets({ projectId }: { projectId: string | undefined }): ReactElement {
  const session = useSession();
  const panelId = useId();
  const [kind, setKind] = useState<SetupKind>("environment");
  return (
    <div className="setup">
      <p>Point any agent that exports OpenTelemetry at this server. Its run is listed as soon as a span arrives.</p>
      <Tabs label="Set-up" tabs={TABS} selected={kind} onSelect={setKind} panelId={panelId} />
      <div className="setup-steps" {...tabPanelProps(panelId, kind)}>
        {session ? (
          setupSteps(kind, session, projectId).map((step) => <Snippet key={step.title} {...step} />)
        ) : (
          <SkeletonLines label="Loading this server's address" lines={3} />
        )}
        <p className="quiet">OTEL_BSP_SCHEDULE_DELAY shortens the exporter's five-second wait between batches.</p>
      </div>
      <Snippet
        title="Watch a coding agent: claude-code, codex, gemini-cli or cursor"
        code="runtower connect claude-code"
      />
      <Snippet title="No agent at hand? Watch a scripted one" code="runtower demo" />
    </div>
  );
}

function Snippet({ title, code }: SetupStep): ReactElement {
  return (
    <section className="snippet">
      <h2>{title}</h2>
      <div>
        <pre>{code}</pre>
        <CopyButton label={`Copy: ${title}`} text={code} />
      </div>
    </section>
  );
}
