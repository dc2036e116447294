import { Info, LoaderCircle } from "lucide-react";
import { type ReactElement, useEffect } from "react";
import type { AgentRun } from "../api/schema.gen";
import { Link, runHref } from "../app/router";
import { ExactText } from "../inspector/text/ExactText";
import { announce } from "../ui/announcer";
import { Button } from "../ui/Button";
import { formatTime } from "../ui/format";
import { type Commanded, type LocalCommand, submit, useLocalCommand } from "./coordinator";

interface Progress {
  readonly title: string;
  readonly detail: string;
  readonly isUnderWay?: boolean;
}

const ID = "run-progress";

export function focusRunProgress(): void {
  (document.getElementById(ID) ?? document.querySelector("main"))?.focus();
}

/** How a stop or a retry stands, whoever asked for it. */
export function RunProgress({ document }: { document: Commanded }): ReactElement | null {
  const { run } = document;
  const command = useLocalCommand(run);
  const progress = progressOf(run, command);
  // The run's own ending is announced with its other transitions.
  const trouble = command?.phase === "unanswered" || (command?.phase === "refused" && run.status === "running");
  const news =
    trouble || (command?.intent.verb === "retry" && command.phase !== "submitting") ? progress?.title : undefined;
  useEffect(() => {
    if (news !== undefined) announce(news);
  }, [news]);
  if (progress === undefined) return null;
  const Icon = progress.isUnderWay ? LoaderCircle : Info;
  const sendAgain = (unanswered: LocalCommand): void => {
    focusRunProgress();
    submit(document, unanswered.intent);
  };
  return (
    <section id={ID} className="run-notice" aria-label="Stop and retry" tabIndex={-1}>
      <Icon size={14} className={progress.isUnderWay ? "spinning" : undefined} aria-hidden />
      <p>
        <b>{progress.title}.</b> <ExactText text={progress.detail} />
      </p>
      {command?.phase === "unanswered" && <Button onClick={() => sendAgain(command)}>Send again</Button>}
      {run.retry && (
        <Link className="button" href={relatedRunHref(run, run.retry.runId)}>
          Open the retry
        </Link>
      )}
    </section>
  );
}

/** A retry is in the project of the run that it retries. */
export function relatedRunHref({ projectId }: AgentRun, runId: string): string {
  return runHref(runId, { projectId: projectId === "default" ? undefined : projectId });
}

function progressOf(run: AgentRun, command: LocalCommand | undefined): Progress | undefined {
  const { stop, retry, status } = run;
  const verb = command?.intent.verb;
  const lostToAnother = command?.phase === "refused" && retry != null && run.version > command.expectedVersion;
  switch (command?.phase) {
    case "submitting":
    case "accepted":
      return { title: `Submitting the ${verb}`, detail: "", isUnderWay: true };
    case "unanswered":
      return { title: "No answer from the server", detail: `The ${verb} may have arrived. Sending it again is safe.` };
    case "refused":
      if (verb === "retry" ? !lostToAnother : status === "running" && !stop)
        return { title: `The ${verb} was refused`, detail: `The server says: ${command.problem}` };
  }
  if (retry) {
    const detail = `Asked ${lostToAnother ? "elsewhere " : ""}by ${retry.requestedBy} at ${formatTime(retry.requestedAt)}.`;
    if (retry.deliveredAt) return { title: "Retried", detail };
    return { title: "Retry requested", detail: `${detail} The agent has not received it yet.`, isUnderWay: true };
  }
  if (!stop && verb !== "stop") return undefined;
  const reason = stop?.reason ? ` Reason: ${stop.reason}` : "";
  const asked = stop ? `Asked by ${stop.requestedBy} at ${formatTime(stop.requestedAt)}.${reason}` : "";
  if (status === "stopped") return { title: "Stopped", detail: asked };
  if (status !== "running") return { title: `The run ${status} before the stop took effect`, detail: asked };
  if (!stop) return undefined;
  const receipt = stop.deliveredAt ? "The agent has received the stop." : "The agent has not received the stop yet.";
  return { title: "Stopping", detail: `${receipt} ${asked}`, isUnderWay: true };
}
