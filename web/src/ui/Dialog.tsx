import { X } from "lucide-react";
import { type ReactElement, type ReactNode, useLayoutEffect, useRef } from "react";
import { announceWithin } from "./announcer";
import { IconButton } from "./Button";

interface ModalProps {
  readonly label: string;
  readonly onClose: () => void;
  readonly className?: string;
  readonly children: ReactNode;
}

/** Open while mounted. The browser keeps focus inside, and gives it back on closing. */
export function Modal({ label, onClose, className = "dialog", children }: ModalProps): ReactElement {
  const dialogRef = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = dialogRef.current as HTMLDialogElement;
    dialog.showModal();
    const announceOutside = announceWithin(dialog);
    return () => {
      announceOutside();
      dialog.close();
    };
  }, []);
  return (
    <dialog
      ref={dialogRef}
      className={className}
      aria-label={label}
      onCancel={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onClose();
      }}
      onPointerDown={(event) => event.target === event.currentTarget && onClose()}
    >
      {children}
    </dialog>
  );
}

export function Dialog({ label, onClose, className = "", children }: ModalProps): ReactElement {
  return (
    <Modal label={label} onClose={onClose} className={`dialog ${className}`}>
      <div className="dialog-head">
        <h2>{label}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it. */}
      <div className="dialog-body" tabIndex={0}>
        {children}
      </div>
    </Modal>
  );
}
