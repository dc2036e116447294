import type { ReactElement, ReactNode, Ref } from "react";
import { Button } from "../ui/Button";

interface ConfirmButtonProps {
  readonly onConfirm: () => void;
  readonly ref?: Ref<HTMLButtonElement>;
  readonly children: ReactNode;
}

/** The second step of a command. A double click or a held key is one gesture, so neither can take both steps. */
export function ConfirmButton({ onConfirm, ref, children }: ConfirmButtonProps): ReactElement {
  return (
    <Button
      ref={ref}
      variant="primary"
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
      onClick={(event) => event.detail < 2 && onConfirm()}
    >
      {children}
    </Button>
  );
}
