import { RotateCcw, Square } from "lucide-react";
import { type ReactElement, useEffect, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useCommands } from "../commands/registry";
import { Button } from "../ui/Button";
import { Modal } from "../ui/Dialog";
import { ConfirmButton } from "./ConfirmButton";
import { type Commanded, isInFlight, submit, useLocalCommand } from "./coordinator";
import { ReasonField } from "./ReasonField";
import { focusRunProgress } from "./RunProgress";

type Verb = "stop" | "retry";

const WORDING = {
  stop: {
    name: "Stop",
    icon: Square,
    effect: "The agent is told to stop, and its pending approvals are cancelled. What it has already done stays done.",
  },
  retry: {
    name: "Retry",
    icon: RotateCcw,
    effect: "The agent does the work again as a new run, and may call the same tools again.",
  },
} as const;

interface RunControlsProps {
  readonly document: Commanded;
  /** False where "the run" could mean several. */
  readonly inPalette?: boolean;
}

/** Stop or Retry, in the header and the palette, while an agent that can honour it is connected. */
export function RunControls({ document, inPalette = true }: RunControlsProps): ReactElement {
  const command = useLocalCommand(document.run);
  const offered = isInFlight(command) ? undefined : offeredVerb(document);
  const [confirming, setConfirming] = useState<Verb>();
  useCommands(
    useMemo(
      () =>
        offered && inPalette
          ? [{ group: "Run", title: `${WORDING[offered].name} the run`, run: () => setConfirming(offered) }]
          : [],
      [offered, inPalette],
    ),
  );
  const close = (): void => {
    flushSync(() => setConfirming(undefined));
    // The button that opened the dialog may have gone with the capability.
    if (offered === undefined) focusRunProgress();
  };
  const confirm = (verb: Verb, reason: string): void => {
    flushSync(() => {
      setConfirming(undefined);
      submit(document, { verb, reason });
    });
    focusRunProgress();
  };
  return (
    <>
      {offered && (
        <Button
          className={`run-control ${offered}`}
          icon={WORDING[offered].icon}
          onClick={() => setConfirming(offered)}
        >
          {WORDING[offered].name}
        </Button>
      )}
      {confirming && (
        <Confirmation
          verb={confirming}
          obstacle={offered === confirming ? undefined : obstacleTo(confirming, document)}
          onConfirm={(reason) => confirm(confirming, reason)}
          onClose={close}
        />
      )}
    </>
  );
}

function offeredVerb({ run, capabilities }: Commanded): Verb | undefined {
  if (run.status === "running") return capabilities.canStop && !run.stop ? "stop" : undefined;
  const isRetryOnItsWay = run.retry && !run.retry.deliveredAt;
  return run.status === "failed" && capabilities.canRetry && !isRetryOnItsWay ? "retry" : undefined;
}

function obstacleTo(verb: Verb, { run }: Commanded): string {
  if (verb === "stop" && run.status !== "running") return `The run has ${run.status}, so there is nothing to stop.`;
  if (verb === "stop" && run.stop) return "The run has already been told to stop.";
  if (verb === "retry" && run.status !== "failed") return "The run has resumed.";
  if (verb === "retry" && run.retry && !run.retry.deliveredAt) return "A retry is already on its way.";
  return "The agent is no longer connected.";
}

interface ConfirmationProps {
  readonly verb: Verb;
  /** Why the command can no longer be sent. */
  readonly obstacle: string | undefined;
  readonly onConfirm: (reason: string) => void;
  readonly onClose: () => void;
}

function Confirmation({ verb, obstacle, onConfirm, onClose }: ConfirmationProps): ReactElement {
  const [reason, setReason] = useState("");
  const messageRef = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    if (obstacle !== undefined) messageRef.current?.focus();
  }, [obstacle]);
  const { name, effect } = WORDING[verb];
  return (
    <Modal label={`${name} this run?`} className="dialog run-confirmation" onClose={onClose}>
      <div>
        <h2>{name} this run?</h2>
        <p ref={messageRef} tabIndex={obstacle ? -1 : undefined}>
          {obstacle ?? effect}
        </p>
        {verb === "stop" && (
          <ReasonField
            value={reason}
            placeholder="Why are you stopping it?"
            disabled={!!obstacle}
            onChange={setReason}
          />
        )}
        <div className="command-buttons">
          <Button onClick={onClose}>{obstacle ? "Close" : "Back"}</Button>
          {obstacle === undefined && <ConfirmButton onConfirm={() => onConfirm(reason)}>{name} the run</ConfirmButton>}
        </div>
      </div>
    </Modal>
  );
}
