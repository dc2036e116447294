import type { ComponentProps, ReactElement } from "react";
import "./field.css";

interface FieldProps extends Omit<ComponentProps<"input">, "onChange"> {
  readonly label: string;
  readonly onChange: (value: string) => void;
}

export function Field({ label, onChange, ...input }: FieldProps): ReactElement {
  return (
    <label className="field">
      {label}
      <input autoComplete="off" spellCheck={false} {...input} onChange={(event) => onChange(event.target.value)} />
    </label>
  );
}
