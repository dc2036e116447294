import { type ReactElement, useId } from "react";
import "./panel.css";

interface ChoiceProps<Value extends string> {
  readonly label: string;
  /** Each value with its text. */
  readonly options: Readonly<Record<Value, string>>;
  readonly value: Value;
  readonly onChange: (value: Value) => void;
}

/** A few radio buttons, drawn as one segmented control. */
export function Choice<Value extends string>({ label, options, value, onChange }: ChoiceProps<Value>): ReactElement {
  const name = useId();
  return (
    <div role="radiogroup" aria-label={label} className="choice">
      {(Object.keys(options) as Value[]).map((option) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </div>
  );
}
