import type { ReactElement, ReactNode } from "react";
import { errorMessage } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";

interface FormDialogProps {
  readonly title: string;
  readonly verb: string;
  readonly action: { readonly mutate: () => void; readonly isPending: boolean; readonly error: Error | null };
  readonly isReady?: boolean;
  readonly onClose: () => void;
  readonly children: ReactNode;
}

export function FormDialog({ title, verb, action, isReady = true, onClose, children }: FormDialogProps): ReactElement {
  return (
    <Dialog label={title} className="settings-dialog" onClose={onClose}>
      <form
        className="settings-form"
        onSubmit={(event) => {
          event.preventDefault();
          action.mutate();
        }}
      >
        {children}
        {action.error && (
          <p role="alert" className="form-problem">
            That did not work: {errorMessage(action.error)}
          </p>
        )}
        <div className="settings-buttons">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" disabled={!isReady || action.isPending}>
            {verb}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
