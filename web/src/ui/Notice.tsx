import { LockKeyhole, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { ApiError, errorMessage } from "../api/client";
import { Button } from "./Button";
import "./notice.css";

interface NoticeProps {
  readonly icon: LucideIcon;
  readonly role?: "alert";
  readonly actions?: ReactNode;
  readonly children: ReactNode;
}

/** Says why something is missing, in the place where it would be. */
export function Notice({ icon: Icon, role, actions, children }: NoticeProps): ReactElement {
  return (
    <div className="inline-notice" role={role}>
      <Icon size={14} aria-hidden />
      <p>{children}</p>
      {actions}
    </div>
  );
}

/** `what` starts the sentence, as in "The input". */
export function LoadFailure(props: { what: string; error: unknown; onRetry: () => unknown }): ReactElement {
  // Trying again cannot help.
  if (props.error instanceof ApiError && props.error.status === 403)
    return (
      <Notice icon={LockKeyhole}>
        {props.what} cannot be shown: {props.error.message}.
      </Notice>
    );
  return (
    <Notice icon={TriangleAlert} role="alert" actions={<Button onClick={() => props.onRetry()}>Try again</Button>}>
      {props.what} could not be loaded. {errorMessage(props.error)}
    </Notice>
  );
}
