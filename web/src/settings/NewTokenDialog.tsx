import { useMutation } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import { chosenProject } from "../api/chosen-project";
import { postJson } from "../api/client";
import type { CreatedToken, Role, Session } from "../api/schema.gen";
import { Button, CheckButton } from "../ui/Button";
import { Choice } from "../ui/Choice";
import { CopyButton } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { FormDialog } from "./FormDialog";
import { daysFromNow, ROLE_LABELS } from "./terms";

const ABILITIES: Readonly<Record<Role, string>> = {
  ingest: "For an agent: it sends telemetry and asks for approval, and reads nothing.",
  viewer: "Reads runs and agents.",
  operator: "Reads, approves, denies, stops and retries.",
  admin: "Does everything, including deleting runs and making tokens.",
};
const LIFETIMES = { 7: "7 days", 30: "30 days", 90: "90 days", never: "Never" } as Record<string, string>;

export function NewTokenDialog({ session, onClose }: { session: Session; onClose: () => void }): ReactElement {
  const [name, setName] = useState("");
  const [role, setRole] = useState<Role>("ingest");
  const [payloads, setPayloads] = useState(true);
  const [isEverywhere, setEverywhere] = useState(false);
  const [projects, setProjects] = useState(chosenProject() ?? session.projects[0] ?? "default");
  const [days, setDays] = useState("90");
  const create = useMutation({
    // The secret must not outlive the dialog in a cache.
    gcTime: 0,
    mutationFn: () =>
      postJson<CreatedToken>("/tokens", {
        name,
        role,
        payloads: role === "viewer" ? payloads : undefined,
        projects: isEverywhere ? undefined : projects.split(/[\s,]+/).filter(Boolean),
        expiresAt: days === "never" ? undefined : daysFromNow(Number(days)),
      }),
  });
  if (create.data) return <SecretDialog created={create.data} onClose={onClose} />;
  return (
    <FormDialog title="New token" verb="Create" action={create} onClose={onClose}>
      <Field label="Name" required maxLength={64} value={name} onChange={setName} />
      <div className="field">
        Role
        <Choice label="Role" options={ROLE_LABELS} value={role} onChange={setRole} />
        <p className="quiet">{ABILITIES[role]}</p>
        {role === "viewer" && <CheckButton label="Can read payloads" checked={payloads} onChange={setPayloads} />}
      </div>
      <div className="field">
        <Field label="Projects, with commas" required disabled={isEverywhere} value={projects} onChange={setProjects} />
        {session.hasEveryProject && (
          <CheckButton label="Every project" checked={isEverywhere} onChange={setEverywhere} />
        )}
      </div>
      <div className="field">
        Expires
        <Choice label="Expires" options={LIFETIMES} value={days} onChange={setDays} />
      </div>
    </FormDialog>
  );
}

function SecretDialog({ created, onClose }: { created: CreatedToken; onClose: () => void }): ReactElement {
  return (
    <Dialog label={`Created ${created.token.name}`} className="settings-dialog" onClose={onClose}>
      <div className="settings-form">
        <p>Copy it now. The server keeps only its hash, so it is not shown again.</p>
        <div className="command-line">
          <code>{created.secret}</code>
          <CopyButton text={created.secret} label="Copy the token" />
        </div>
        <div className="settings-buttons">
          <Button variant="primary" onClick={onClose}>
            Done
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
