import type { ReactElement } from "react";
import "./control.css";

interface ReasonFieldProps {
  readonly value: string;
  readonly placeholder: string;
  readonly disabled: boolean;
  readonly onChange: (reason: string) => void;
}

export function ReasonField({ onChange, ...input }: ReasonFieldProps): ReactElement {
  return (
    <label className="reason-field">
      <span>
        <b>Reason</b> Optional, sent to the agent
      </span>
      <input {...input} maxLength={2000} autoComplete="off" onChange={(event) => onChange(event.target.value)} />
    </label>
  );
}
