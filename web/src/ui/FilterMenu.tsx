import type { ReactElement, ReactNode } from "react";
import { Menu, MenuItem, MenuSeparator } from "./Menu";

export interface FilterOption<Value extends string> {
  readonly value: Value;
  readonly label: string;
  readonly icon?: ReactNode;
}

interface FilterMenuProps<Value extends string> {
  readonly label: string;
  readonly options: readonly FilterOption<Value>[];
  /** Empty means no filter. */
  readonly selected: readonly Value[];
  readonly onChange: (selected: Value[]) => void;
  /** At most one value at a time. */
  readonly single?: boolean;
}

export function FilterMenu<Value extends string>({
  label,
  options,
  selected,
  onChange,
  single = false,
}: FilterMenuProps<Value>): ReactElement {
  const toggle = (value: Value): void => {
    if (selected.includes(value)) onChange(selected.filter((other) => other !== value));
    else onChange(single ? [value] : [...selected, value]);
  };
  const only = options.find((option) => option.value === selected[0])?.label ?? selected[0];
  const text = selected.length === 0 ? label : `${label}: ${selected.length === 1 ? only : selected.length}`;
  return (
    <Menu label={label} text={text} engaged={selected.length > 0}>
      <MenuItem kind="radio" checked={selected.length === 0} onSelect={() => onChange([])}>
        Any
      </MenuItem>
      {options.length > 0 && <MenuSeparator />}
      {options.map((option) => (
        <MenuItem
          key={option.value}
          kind={single ? "radio" : "checkbox"}
          checked={selected.includes(option.value)}
          onSelect={() => toggle(option.value)}
        >
          {option.icon}
          <span className="truncate">{option.label}</span>
        </MenuItem>
      ))}
    </Menu>
  );
}
